"""Providers that are far away, and many users at once."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from bench.harness import Client, actor_of, outdate, resident_mib, served
from bench.speed import data
from bench.speed.data import QUARTER, WEEK
from bench.speed.lab import CALENDARS, Lab, Person, Row, Timing, ask, at_most, interleaved, verdict
from bench.speed.relay import relayed

DELAY_SECONDS = 0.1
USERS = 200


def _together_and_alone(lab: Lab, port: int, person: Person) -> list[float]:
    """The time for five calendars, spread over the person's accounts, and then the time for each."""
    client, reached = Client(port, person.key), actor_of(person.id).calendars.values()
    accounts = sorted({calendar.account_id for calendar in reached})
    by_place = {(calendar.account_id, calendar.name): calendar.id for calendar in reached}
    ids = [by_place[accounts[number % len(accounts)], f"Calendar {number}"] for number in range(CALENDARS)]

    def anew(*numbers: int) -> float:
        outdate(ids)
        wanted = data.expected((lab.events[number] for number in numbers), WEEK)
        return ask(client, WEEK, wanted, calendar_ids=[ids[number] for number in numbers])

    # The relays learn Radicale's replies, one by one.
    alone = [partial(anew, number) for number in range(CALENDARS)]
    interleaved(2, *alone, partial(anew, *range(CALENDARS)))
    return interleaved(lab.rounds, partial(anew, *range(CALENDARS)), *alone)


def behind_delay(lab: Lab) -> Iterator[Row]:
    with ExitStack() as stack:
        relays = [stack.enter_context(relayed(lab.server.url)) for _ in range(CALENDARS)]
        people = {
            "Five accounts": lab.person(*(relay.url for relay in relays)),
            "Five calendars of one hosted account": lab.person(relays[0].url),
        }
        for relay in relays:
            relay.delay = DELAY_SECONDS
        server = stack.enter_context(served())
        for case, person in people.items():
            together, *alone = _together_and_alone(lab, server.port, person)
            yield at_most(f"{case} behind 100 ms, 7 days", together, Timing("slowest alone", max(alone)), 1.3)


def many_users(lab: Lab) -> Iterator[Row]:
    """Bounded means that the second hundred users add at most a tenth."""
    with relayed(lab.server.url) as relay:
        people = [lab.person(relay.url) for _ in range(USERS)]
        with served() as server:
            memory = []
            # The relay learns Radicale's replies, one by one.
            for calendar_id in actor_of(people[0].id).calendars:
                question = QUARTER.question | {"calendar_ids": [calendar_id]}
                Client(server.port, people[0].key).timed("get_availability", question)
            for person in people:
                ask(Client(server.port, person.key), QUARTER, lab.expected(QUARTER))
                memory.append(resident_mib(server))
    half, whole = max(memory[: USERS // 2]), max(memory)
    yield Row(
        f"Memory while {USERS} users read 92 days each",
        f"{whole} MiB",
        f"{USERS // 2} users {half} MiB",
        f"{whole / half:.2f}×",
        "bounded (≤ 1.1×)",
        verdict(whole <= 1.1 * half),
    )
