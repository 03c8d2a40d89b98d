import asyncio
from datetime import timedelta

import time_machine
from sqlmodel import select

from models.system.database import read, reading, write
from models.tables.access import Credential
from models.tables.oauth import Authorization, RefreshToken
from models.values.clock import now
from services import oauth
from services.access import consent
from services.notices import list_notices
from tests.fixtures.instance import both_databases


def later(**span):
    return time_machine.travel(now() + timedelta(**span))


def error_of(answer):
    assert answer.status_code in (400, 401)
    return answer.json()["error"]


async def test_a_token_works_on_both_endpoints_for_an_hour(oauth_app):
    answer = await oauth_app.redeem(await oauth_app.code())
    tokens = answer.json()
    assert (tokens["token_type"], tokens["expires_in"], tokens["scope"]) == ("Bearer", 3600, "kalends")
    assert answer.headers["Cache-Control"] == "no-store"
    assert not await oauth_app.works({"access_token": tokens["refresh_token"]})
    with later(minutes=59):
        for path in ("/mcp", "/mcp/", "/api/mcp"):
            assert await oauth_app.works(tokens, path)
    with later(minutes=61):
        assert not await oauth_app.works(tokens)


async def test_a_token_for_another_address_is_refused(oauth_app, instance):
    tokens = await oauth_app.tokens()
    assert (
        error_of(await oauth_app.refresh(tokens, resource="https://other.example.org/mcp"))
        == "invalid_target"
    )
    instance.settings.public_url = "https://moved.example.org"
    assert not await oauth_app.works(tokens)
    assert error_of(await oauth_app.refresh(tokens)) == "invalid_grant"


async def test_no_secret_is_stored_as_it_was_given(register_app, instance):
    app = await register_app(token_endpoint_auth_method="client_secret_post")
    secret, code = app.registration["client_secret"], await app.code()
    tokens = (await app.redeem(code, client_secret=secret)).json()
    stored = b"".join(file.read_bytes() for file in instance.settings.data_dir.glob("kalends.db*"))
    assert app.client_id.encode() in stored
    for value in (secret, code, tokens["access_token"], tokens["refresh_token"]):
        assert value.encode() not in stored


async def test_a_code_needs_its_client_verifier_address_and_resource(oauth_app, register_app):
    code = await oauth_app.code()
    for changes, error in [
        ({"code_verifier": "w" * 50}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "é" * 50}, "invalid_request"),
        ({"client_id": (await register_app()).client_id}, "invalid_grant"),
        ({"client_id": "unknown"}, "invalid_client"),
        ({"redirect_uri": "http://127.0.0.1:2/callback"}, "invalid_grant"),
        ({"redirect_uri": [oauth_app.redirect_uri] * 2}, "invalid_request"),
        ({"resource": "https://other.example.org/mcp"}, "invalid_target"),
    ]:
        assert error_of(await oauth_app.redeem(code, **changes)) == error
    assert error_of(await oauth_app.post("/oauth/token", grant_type='pass"wörd')) == "unsupported_grant_type"
    assert error_of(await oauth_app.post("/oauth/token", code=code)) == "invalid_request"
    with later(minutes=6):
        assert error_of(await oauth_app.redeem(code)) == "invalid_grant"
    assert await oauth_app.works((await oauth_app.redeem(code, redirect_uri=None)).json())


@both_databases
async def test_of_parallel_uses_of_a_code_one_succeeds(oauth_app):
    code = await oauth_app.code()
    answers = await asyncio.gather(*(oauth_app.redeem(code) for _ in range(6)))
    assert sorted(answer.status_code for answer in answers) == [200] + [400] * 5


async def test_a_replayed_code_ends_its_tokens_but_only_with_the_verifier(oauth_app):
    code = await oauth_app.code()
    tokens = (await oauth_app.redeem(code)).json()
    assert error_of(await oauth_app.redeem(code, code_verifier="w" * 50)) == "invalid_grant"
    assert await oauth_app.works(tokens)
    assert error_of(await oauth_app.redeem(code)) == "invalid_grant"
    assert not await oauth_app.works(tokens)
    assert error_of(await oauth_app.refresh(tokens)) == "invalid_grant"


async def test_a_client_with_a_secret_must_show_it(register_app):
    app = await register_app(token_endpoint_auth_method=None)
    code, secret = await app.code(), app.registration["client_secret"]
    for changes in ({}, {"client_secret": "wrong"}, {"auth": (app.client_id, "wrong")}):
        assert error_of(await app.redeem(code, **changes)) == "invalid_client"
    tokens = (await app.redeem(code, auth=(app.client_id, secret))).json()
    assert await app.works((await app.refresh(tokens, client_secret=secret)).json())


@both_databases
async def test_parallel_refreshes_all_work_and_later_reuse_ends_the_family(oauth_app, user):
    first, unrelated = await oauth_app.tokens(), await oauth_app.tokens()
    renewed = [
        answer.json() for answer in await asyncio.gather(*(oauth_app.refresh(first) for _ in range(4)))
    ]
    with later(minutes=55):
        renewed.append((await oauth_app.refresh(first, scope="claudeai")).json())
        assert [await oauth_app.works(tokens) for tokens in renewed] == [True] * 5
    assert len({tokens["refresh_token"] for tokens in [first, *renewed]}) == 6
    with later(minutes=61):
        assert await oauth_app.works(renewed[-1])
        assert error_of(await oauth_app.refresh(first)) == "invalid_grant"
        for tokens in renewed:
            assert not await oauth_app.works(tokens)
            assert error_of(await oauth_app.refresh(tokens)) == "invalid_grant"
        assert await oauth_app.works((await oauth_app.refresh(unrelated)).json())
    [notice] = await read(list_notices, user.actor)
    assert "Claude was signed out" in notice.text
    assert sorted(each.signed_in for each in (await read(oauth.connections, user.actor)).values()) == [
        False,
        True,
    ]


@both_databases
async def test_parallel_processes_with_pairs_of_their_own_may_idle_for_days(oauth_app):
    first = await oauth_app.tokens()
    pairs = [(await oauth_app.refresh(first)).json() for _ in range(2)]
    for day, process in enumerate((0, 0, 1, 0, 1), start=1):
        with later(days=day):
            pairs[process] = (await oauth_app.refresh(pairs[process])).raise_for_status().json()
            assert await oauth_app.works(pairs[process])


@both_databases
async def test_a_refresh_token_lasts_ninety_idle_days_and_then_leaves_no_rows(oauth_app, run_jobs):
    tokens = await oauth_app.tokens()
    for days in (89, 178):
        with later(days=days):
            await run_jobs()
            tokens = (await oauth_app.refresh(tokens)).json()
            assert await oauth_app.works(tokens)
    with later(days=178 + 91):
        assert error_of(await oauth_app.refresh(tokens)) == "invalid_grant"
        await run_jobs()
    with reading() as db:
        assert [db.exec(select(table)).all() for table in (Authorization, RefreshToken, Credential)] == [
            []
        ] * 3


async def test_another_client_can_neither_use_nor_revoke_a_token(oauth_app, register_app):
    tokens, other = await oauth_app.tokens(), await register_app()
    assert error_of(await other.refresh(tokens)) == "invalid_grant"
    assert error_of(await other.post("/oauth/revoke", token=tokens["refresh_token"])) == "invalid_grant"
    assert await oauth_app.works(tokens)


async def test_a_client_revokes_one_access_token_or_the_whole_family(oauth_app, assistant):
    first = await oauth_app.tokens()
    assert (
        await oauth_app.post("/oauth/revoke", token=first["access_token"], token_type_hint="odd")
    ).status_code == 200
    assert not await oauth_app.works(first)
    second = (await oauth_app.refresh(first)).json()
    assert await oauth_app.works(second)
    await oauth_app.post("/oauth/revoke", token=second["refresh_token"], token_type_hint="access_token")
    assert not await oauth_app.works(second)
    assert error_of(await oauth_app.refresh(second)) == "invalid_grant"
    key = assistant().key
    for token in ("unknown", key):
        assert (await oauth_app.post("/oauth/revoke", token=token)).status_code == 200
    assert await oauth_app.works({"access_token": key})


async def test_revoking_the_access_ends_its_codes_and_tokens(oauth_app, user):
    tokens, code = await oauth_app.tokens(), await oauth_app.code()
    for access_id in await read(oauth.connections, user.actor):
        await write(consent.revoke_access, user.actor, access_id)
    assert not await oauth_app.works(tokens)
    assert error_of(await oauth_app.refresh(tokens)) == "invalid_grant"
    assert error_of(await oauth_app.redeem(code)) == "invalid_grant"
