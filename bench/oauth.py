"""Calls with a token and with a key, and refreshes as tokens pile up: `python -m bench.oauth`."""

import statistics
from datetime import timedelta

import httpx
from sqlalchemy import insert

from bench.harness import Client, add_key, add_user, print_table, scratch_instance, seconds_of, served
from models.system.database import add, table_of, transaction
from models.system.secrets import hash_token, new_token
from models.tables.oauth import Authorization, OAuthClient, RefreshToken
from models.values.clock import now
from services.access import authenticate

SIZES = (100, 200_000)


def _stored_tokens(key: str, audience: str, count: int) -> str:
    """One sign-in of the client `bench`, with `count` refresh tokens. Returns one of them."""
    tokens, later = [new_token() for _ in range(count)], now() + timedelta(days=1)
    with transaction() as db:
        client = add(db, OAuthClient(identifier="bench", name="Bench", redirect_uris=[], expires_at=later))
        family = Authorization(
            access_id=authenticate(db, key).access_id or 0,
            client_id=client.id,
            audience=audience,
            code_hash="",
            code_challenge="",
            redirect_uri="",
            expires_at=later,
        )
        shared = {"authorization_id": add(db, family).id, "expires_at": later}
        rows = [shared | {"token_hash": hash_token(token)} for token in tokens]
        db.connection().execute(insert(table_of(RefreshToken)), rows)
    return tokens[0]


def _measure(count: int) -> list[str]:
    with scratch_instance(), served() as server, httpx.Client(trust_env=False) as http:
        url, key = f"http://127.0.0.1:{server.port}", add_key(add_user())
        pair = {"refresh_token": _stored_tokens(key, f"{url}/mcp", count)}

        def refresh() -> None:
            form = {
                "grant_type": "refresh_token",
                "client_id": "bench",
                "refresh_token": pair["refresh_token"],
            }
            pair.update(http.post(f"{url}/oauth/token", data=form).raise_for_status().json())

        refreshing = statistics.median(seconds_of(refresh) for _ in range(100))
        clients = [Client(server.port, credential) for credential in (key, pair["access_token"])]
        # Taken in turns, so that other load on the machine hits both alike.
        turns = [[client.timed("list_calendars")[0] for client in clients] for _ in range(300)]
        with_key, with_token = map(statistics.median, zip(*turns, strict=True))
    return [
        f"{count:,}",
        f"{with_key * 1000:.1f} ms",
        f"{with_token / with_key:.2f}×",
        f"{refreshing / with_key:.1f}×",
    ]


if __name__ == "__main__":
    print_table(
        ["Stored refresh tokens", "Call with a key", "Call with a token", "Refresh"], map(_measure, SIZES)
    )
