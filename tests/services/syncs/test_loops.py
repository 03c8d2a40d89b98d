"""Users who sync each other's published feeds."""

import re
from functools import partial

import httpx
import pytest

from models.system.database import write
from models.system.secrets import checksum
from models.values.grants import Level
from services import feeds
from services.accounts import outside
from services.syncs import trails
from tests.fixtures.calendars import at
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import End


@pytest.fixture
def publishers(server, feed_server, make_user, make_calendar, start_sync):
    async def start(count, routes):
        """Each user publishes a calendar at `busy`. A route is (publisher, subscriber)."""
        people = [make_user(f"User{number}") for number in range(count)]
        ends = [await End.of(each, make_calendar("Main", each).id) for each in people]
        addresses = [
            await write(feeds.publish, each.actor, "Mine", [end.id], Level.BUSY)
            for each, end in zip(people, ends, strict=True)
        ]
        running = []
        for publisher, subscriber in routes:
            person = people[subscriber]
            await outside.connect_feed(person.actor, addresses[publisher], f"Feed {publisher}")
            source = await End.of(person, max(person.actor.calendars))
            running.append(await start_sync(source, ends[subscriber], "busy", owner=person))

        async def settle():
            for sync in running * 3:
                await sync.run()
            assert {await sync.state() for sync in running} <= {"ok", "pending"}
            return [len(await end.events()) for end in ends]

        return ends, addresses, settle

    return start


@both_databases
async def test_two_users_get_one_copy_of_each_others_events_which_goes_with_its_original(publishers):
    ends, _, settle = await publishers(2, [(0, 1), (1, 0)])
    ref = await ends[0].add("Dentist", at(1, 9))
    await ends[1].add("At the same time", at(1, 9))
    assert await settle() == [2, 2]
    await ends[0].remove(ref)
    await ends[0].add("Later", at(2, 9))
    await ends[0].add("Latest", at(3, 9))
    assert await settle() == [3, 3]
    assert [copy.start for copy in await ends[1].copies()] == [at(2, 9), at(3, 9)]


async def test_three_users_who_all_subscribe_to_each_other_get_one_copy_each(publishers):
    ends, _, settle = await publishers(3, [(a, b) for a in range(3) for b in range(3) if a != b])
    await ends[0].add("Dentist", at(1, 9))
    assert await settle() == [1, 1, 1]


async def test_copies_that_piled_up_without_trails_are_cleared(publishers, monkeypatch):
    ends, _, settle = await publishers(2, [(0, 1), (1, 0)])
    await ends[0].add("Dentist", at(1, 9))
    with monkeypatch.context() as patch:
        patch.setattr("services.syncs.running.well_formed", lambda trail: None)
        assert await settle() == [4, 3]
    assert await settle() == [1, 1]


async def test_a_busy_feed_does_not_tell_copies_from_originals(publishers):
    ends, addresses, settle = await publishers(2, [(0, 1)])
    await ends[0].add("Dentist", at(1, 9))
    await ends[1].add("Own", at(2, 9))
    await settle()
    async with httpx.AsyncClient() as http:
        files = [(await http.get(each)).text.replace("\r\n ", "") for each in addresses]
    copy, own = (
        re.sub(r"[\w+/=]", "x", each) for each in re.findall(r"(?s)BEGIN:VEVENT.*?END:VEVENT", files[1])
    )
    assert copy == own
    stamps = re.findall(r".{12}", "".join(re.findall(r"X-KALENDS-TRAIL:(\S+)", files[1])))
    assert len(set(stamps)) == 2 * trails.LENGTH
    assert (await ends[1].copies())[0].copy_marker not in files[1]


def test_every_installation_on_its_way_recognises_an_event_that_returns(instance, monkeypatch):
    def at_installation(number, function, *arguments):
        monkeypatch.setattr(trails, "checksum", partial(checksum, number))
        return function(*arguments)

    trail, installations = None, range(trails.LENGTH - 1)
    for latest in installations:
        trail = at_installation(latest, trails.stamped, trail, "key")
        recognising = [each for each in installations if at_installation(each, trails.was_relayed, trail)]
        assert recognising == list(range(latest))


@pytest.mark.parametrize("trail", ["", "é", "aaaa", "a" * 83 + "\n", "a" * 10_000])
def test_a_malformed_trail_counts_as_none(instance, trail):
    assert (trails.well_formed(trail), trails.was_relayed(trail)) == (None, False)
    assert trails.stamped(trail, "key") == trails.stamped(None, "key")
