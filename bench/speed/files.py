"""Built-in calendars, and large files as imports and as feeds."""

import asyncio
from collections.abc import Iterator
from functools import partial

import icalendar

from bench.harness import Client, actor_of, add_key, outdate, seconds_of, served
from bench.speed import data
from bench.speed.data import WEEK, Event
from bench.speed.lab import CALENDARS, Lab, Row, Timing, ask, at_most, faster, interleaved
from bench.speed.relay import relayed
from models.system.runtime import runtime, settings
from services.accounts.builtin import import_file
from services.accounts.outside import connect_feed
from tests.processes import environment_of, run_command

_SAMPLE = 2000


def events_of_size(lab: Lab, megabytes: int) -> list[Event]:
    """As dense as the five calendars of the default size together, so that 92 days fit in one answer."""
    seed = f"{lab.seed}-file"
    objects = megabytes * 10**6 * _SAMPLE // len(data.as_file(data.generate(seed, _SAMPLE)))
    return data.generate(seed, objects, data.DAYS * objects // 10_000)


def builtin_user(lab: Lab, calendars: list[list[Event]]) -> int:
    user_id = lab.new_user()
    for number, events in enumerate(calendars):
        asyncio.run(import_file(actor_of(user_id), data.as_file(events), f"Calendar {number}"))
    return user_id


def builtin_calendars(lab: Lab) -> Iterator[Row]:
    longer = [
        data.generate(f"{lab.seed}-long-{number}", 10 * lab.size, 10 * data.DAYS)
        for number in range(CALENDARS)
    ]

    def first_call(key: str, calendars: list[list[Event]]) -> float:
        with served() as server:
            return ask(Client(server.port, key), WEEK, data.expected(calendars, WEEK))

    # A server reads a day of its oldest built-in calendar when it starts, which must not be a timed one.
    builtin_user(lab, [data.generate(f"{lab.seed}-oldest", lab.size, data.DAYS)])
    calls = [partial(first_call, add_key(builtin_user(lab, each)), each) for each in (lab.events, longer)]
    small, large, baseline = interleaved(lab.rounds, *calls, partial(lab.baseline, WEEK))
    case, objects = "Built-in calendars, first call, 7 days out of {:,} events", CALENDARS * lab.size
    yield faster(case.format(objects), small, Timing("baseline", baseline), 20)
    yield at_most(case.format(10 * objects), large, Timing(f"out of {objects:,}", small), 2)


def _library_parse(lab: Lab) -> Timing:
    """Of 1 MB, times twenty: the whole would take longer than all that is measured against it."""
    content = data.as_file(events_of_size(lab, 1))
    return Timing(
        "`icalendar` parse, 20 × 1 MB,", 20 * seconds_of(lambda: icalendar.Calendar.from_ical(content))
    )


def importing(lab: Lab) -> Iterator[Row]:
    actor, path, events = actor_of(lab.new_user()), settings().data_dir / "large.ics", events_of_size(lab, 20)
    path.write_bytes(data.as_file(events))
    arguments = "calendar", "import", path, "--user", actor.user.email, "--name", "Large"
    seconds = seconds_of(lambda: run_command(environment_of(runtime()), *arguments).check_returncode())
    with served() as server:
        ask(Client(server.port, add_key(actor.user.id)), WEEK, data.expected([events], WEEK))
    yield faster(f"`kalends calendar import` of 20 MB ({len(events):,} events)", seconds, _library_parse(lab))


def large_feed(lab: Lab) -> Iterator[Row]:
    user_id, events = lab.new_user(), events_of_size(lab, 20)
    with relayed() as relay:
        asyncio.run(connect_feed(actor_of(user_id), relay.offer("/feed.ics", data.as_file([])), "Large"))
        with served() as server:
            client = Client(server.port, add_key(user_id))

            def read(shown: list[Event]) -> float:
                relay.offer("/feed.ics", data.as_file(shown))
                outdate(actor_of(user_id).calendars)
                return ask(client, WEEK, data.expected([shown], WEEK))

            first, unchanged = read(events), read(events)
            removed = next(event for event in events if any(event.within(WEEK)))
            changed = read([event for event in events if event is not removed])
    parse = _library_parse(lab)
    yield faster("A feed of 20 MB, first call, 7 days", first, parse)
    yield faster("The feed fetched again, unchanged and without an etag", unchanged, parse)
    yield faster("The feed fetched again, one event removed", changed, parse)
