"""Calendars of ten times the size: as dense, but with a history ten times as long."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.harness import Client, actor_of, outdate, resident_mib, served
from bench.speed import data
from bench.speed.data import QUARTER, Seen
from bench.speed.lab import Lab, Row, Timing, at_most, duration, interleaved
from bench.speed.search import all_years

_MOST_TRIES = 60


def _until_complete(client: Client, wanted: Counter[Seen]) -> float:
    """Ask again while the answer says that it is incomplete, as it does when Radicale takes too long."""
    seconds = 0.0
    for _ in range(_MOST_TRIES):
        waited, answer = client.timed("get_availability", QUARTER.question)
        seconds += waited
        if answer["complete"]:
            break
    data.check_answer(answer, wanted)
    return seconds


def large_calendars(small: Lab) -> Iterator[Row]:
    lab = replace(small, size=10 * small.size, days=10 * data.DAYS)
    person, floor = lab.person(), partial(lab.floor, QUARTER.start, QUARTER.end)
    with served() as server:
        question = partial(_until_complete, Client(server.port, person.key), lab.expected(QUARTER))

        def confirmed() -> float:
            outdate(actor_of(person.id).calendars)
            return question()

        raw = floor()
        yield at_most(f"5 × {lab.size:,} objects, first call, 92 days", question(), Timing("floor", raw))
        # This waits for Radicale's first tokens, which Kalends asks for after its first answer.
        confirmed()
        ours, raw = interleaved(lab.rounds, confirmed, floor)
        yield at_most("The same after a write, which confirms all five", ours, Timing("floor", raw))
        question()
        follow_up = statistics.median(question() for _ in range(10))
        yield Row("Its follow-up", duration(follow_up))
        yield Row("Memory", f"{resident_mib(server)} MiB")
    yield at_most("A search over all years, once loaded", all_years(lab), Timing("follow-up", follow_up))
