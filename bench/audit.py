"""The audit log's pages and queries on a small log and on one of a million rows: `python -m bench.audit`."""

import random
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from itertools import islice

import httpx
from sqlalchemy import insert

from bench.harness import actor_of, add_user, print_table, scratch_instance, seconds_of, served
from models.system.database import Db, add, reading, table_of, transaction
from models.tables.access import Access
from models.tables.audit import AuditEntry
from models.values.actor import Actor
from models.values.clock import now
from services import identity
from services.audit import AuditFilter, browsing, usage
from tests.fixtures.browser import BROWSER

SIZES = (10_000, 1_000_000)
SPAN = timedelta(days=365)
_TOOLS = {"get_availability": 70, "search_events": 15, "list_calendars": 10, "create_event": 5}
_OUTCOMES = {"ok": 970, "incomplete": 20, "forbidden": 10}


def _rows(user_id: int, accesses: list[Access], count: int) -> Iterator[dict[str, object]]:
    chance, first = random.Random(1), now() - SPAN
    for number in range(count):
        access = chance.choice(accesses)
        [tool] = chance.choices(list(_TOOLS), list(_TOOLS.values()))
        yield {
            "user_id": user_id,
            "at": first + SPAN * number / count,
            "access_id": access.id,
            "access_name": access.name,
            "tool": tool,
            "calendar_ids": chance.choice((",1,2,3,", ",1,", ",2,")),
            "outcome": chance.choices(list(_OUTCOMES), list(_OUTCOMES.values()))[0],
            "is_write": tool == "create_event",
        }


def fill_log(user_id: int, count: int) -> Access:
    with transaction() as db:
        accesses = [add(db, Access(user_id=user_id, name=name)) for name in ("Claude", "ChatGPT", "Cursor")]
        rows = _rows(user_id, accesses, count)
        while batch := list(islice(rows, 20_000)):
            db.connection().execute(insert(table_of(AuditEntry)), batch)
    return accesses[0]


def _queries(db: Db, actor: Actor, access: Access) -> dict[str, Callable[[], object]]:
    today = now().date()
    days = [today - timedelta(days=back) for back in reversed(range(30))]
    long_ago = AuditFilter(last_day=today - timedelta(days=300))
    page = partial(browsing.list_entries, db, actor)
    return {
        "first page": partial(page, AuditFilter()),
        "a page 300 days back": partial(page, AuditFilter(), before=page(long_ago)[0]),
        "by assistant": partial(page, AuditFilter(who=access.id)),
        "by a tool never called": partial(page, AuditFilter(tool="delete_event")),
        "by a rare outcome and a tool": partial(page, AuditFilter(outcome="forbidden", tool="create_event")),
        "by calendar": partial(page, AuditFilter(calendar_id=3)),
        "by a calendar never used": partial(page, AuditFilter(calendar_id=9)),
        "by the user in person": partial(page, AuditFilter(who="me")),
        "by date": partial(page, long_ago),
        "filter choices": partial(browsing.filter_choices, db, actor),
        "chart of 30 days": partial(browsing.calls_per_day, db, actor, AuditFilter(), days),
        "chart, live update": partial(browsing.calls_per_day, db, actor, AuditFilter(), days[-1:]),
        "an assistant's summary": partial(usage.recent_usage, db, access),
    }


def _page_seconds(user_id: int, access: Access) -> dict[str, float]:
    with transaction() as db:
        token = identity.start_sign_in(db, user_id, BROWSER)
    cookies = {identity.cookie_name(): token}
    with (
        served() as server,
        httpx.Client(base_url=f"http://127.0.0.1:{server.port}", cookies=cookies) as http,
    ):

        def get(path: str) -> None:
            http.get(path, timeout=300).raise_for_status()

        pages = {
            f"GET {path}": _best(partial(get, path)) for path in ("/audit", "/", f"/assistants/{access.id}")
        }
        return pages | {"GET /audit.csv, all rows": seconds_of(partial(get, "/audit.csv"))}


def _best(work: Callable[[], object]) -> float:
    return min(seconds_of(work) for _ in range(5))


def _measure(count: int) -> dict[str, float]:
    with scratch_instance():
        user_id = add_user()
        access = fill_log(user_id, count)
        with reading() as db:
            queries = {name: _best(query) for name, query in _queries(db, actor_of(user_id), access).items()}
        return _page_seconds(user_id, access) | queries


def main() -> None:
    small, large = map(_measure, SIZES)
    print_table(
        ("A year of calls, on SQLite", *(f"{size:,} rows, ms" for size in SIZES), "Ratio"),
        (
            (
                name,
                f"{small[name] * 1000:,.1f}",
                f"{large[name] * 1000:,.1f}",
                f"{large[name] / small[name]:.1f}",
            )
            for name in small
        ),
    )


if __name__ == "__main__":
    main()
