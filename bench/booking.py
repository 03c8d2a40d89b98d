"""A booking page's week at ten times the usual data: `python -m bench.booking`.

The page is compared with `get_availability` for the same week and calendars, at the level `busy`. The figures
are the server's CPU time. Then a crowd opens every week at once, while `/healthz` shows how long others wait.
"""

import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil

from bench.harness import (
    Client,
    Server,
    actor_of,
    add_key,
    add_user,
    outdate,
    print_table,
    scratch_instance,
    seconds_of,
    served,
)
from bench.speed.data import HOME, Span, as_file, generate
from models.system.database import transaction
from models.values.clock import today_in
from providers import builtin
from services import booking_links
from services.accounts.builtin import create_calendar
from services.reservations.hosts import Calendars

CALENDARS, OBJECTS = 5, 20_000
REPEATS, CROWD = 20, 60
"""Together they stay under a visitor's limit of pages a minute."""
WEEK = Span(7, today_in(HOME) + timedelta(days=7))


def _fill(user_id: int) -> list[int]:
    actor, ids = actor_of(user_id), []
    for number in range(CALENDARS):
        # With so many events, those of whole days would leave no slot at all.
        events = [each for each in generate(f"booking-{number}", OBJECTS) if not each.all_day]
        parsed = builtin.parse_file(as_file(events), HOME)
        with transaction() as db:
            ids.append(create_calendar(db, actor, f"Calendar {number}").id)
            builtin.import_objects(db, ids[-1], parsed)
    return ids


def _add_link(user_id: int, ids: list[int]) -> str:
    wanted = booking_links.LinkSettings(
        title="Call", calendars=Calendars(ids[0], ids), hours=["05:00-18:00"] * 7
    )
    actor = actor_of(user_id)
    with transaction() as db:
        return urlsplit(booking_links.save_link(db, actor, wanted).url).path


def _get(server: Server, path: str) -> str:
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    connection.request("GET", path)
    reply = connection.getresponse()
    if reply.status != 200:
        raise RuntimeError(f"{path} answered {reply.status}")
    return reply.read().decode()


def _open_page(path: str, server: Server, week: Span) -> None:
    if ">05:00<" not in _get(server, f"{path}?day={week.first}&tz={HOME}"):
        raise RuntimeError("The page lacks a slot that is free.")


def _read_week(key: str, server: Server, week: Span) -> None:
    if not Client(server.port, key).timed("get_availability", week.question)[1]["events"]:
        raise RuntimeError("The week was not read.")


def _cpu_seconds(server: Server, work: Callable[[], None], runs: int) -> float:
    process = psutil.Process(server.pid)
    before = sum(process.cpu_times()[:2])
    for _ in range(runs):
        work()
    return (sum(process.cpu_times()[:2]) - before) / runs


def _costs(ask: Callable[[Server, Span], None], ids: list[int]) -> Iterator[float]:
    def after_writes() -> None:
        outdate(ids)
        ask(server, WEEK)

    with served() as server:
        # A distant week loads the code, and none of the events that are measured.
        ask(server, Span(7, WEEK.first + timedelta(days=42)))
        yield _cpu_seconds(server, partial(ask, server, WEEK), 1)
        yield _cpu_seconds(server, after_writes, 5)
        yield _cpu_seconds(server, partial(ask, server, WEEK), REPEATS)


def _waits_beside_a_crowd(path: str) -> list[float]:
    weeks = [Span(7, WEEK.first + timedelta(weeks=number % 7)) for number in range(CROWD)]
    with served() as server, ThreadPoolExecutor(CROWD) as pool:
        _get(server, f"{path}?day={WEEK.first - timedelta(days=7)}")
        visits, waits = [pool.submit(_get, server, f"{path}?day={week.first}") for week in weeks], []
        while not all(visit.done() for visit in visits):
            waits.append(seconds_of(partial(_get, server, "/healthz")))
        for visit in visits:
            visit.result()
    return waits


def main() -> None:
    with scratch_instance():
        user_id = add_user()
        ids = _fill(user_id)
        asks = partial(_open_page, _add_link(user_id, ids)), partial(_read_week, add_key(user_id, "busy"))
        # The first read of an event also stores its handle, which neither side should pay for alone.
        list(_costs(asks[0], ids))
        pages, reads = (list(_costs(ask, ids)) for ask in asks)
        cases = ("First", "After a write to each calendar", "Repeated")
        print_table(
            ["Case", "Page", "Read", "Ratio"],
            (
                [case, f"{page * 1000:,.0f} ms", f"{read * 1000:,.0f} ms", f"{page / read:.2f}×"]
                for case, page, read in zip(cases, pages, reads, strict=True)
            ),
        )
        waits = _waits_beside_a_crowd(asks[0].args[0])
        median, longest = statistics.median(waits) * 1000, max(waits) * 1000
        print(f"\nBeside {CROWD} visitors, /healthz took {median:,.0f} ms, and at most {longest:,.0f} ms.")


if __name__ == "__main__":
    main()
