"""Syncs from feeds that renew their UIDs, or that hold an event which cannot be read."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
import time_machine

from services import syncs
from services.accounts import outside
from tests.fixtures.calendars import days
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import End, lesson
from tests.services.syncs.test_providers import count_writes

FETCHES = Path(__file__).with_name("fetches")
UNREADABLE = "BEGIN:VEVENT\r\nUID:nan\r\nDTSTART;VALUE=DATE-TIME:0NaNaNaNTaNaNaN\r\nEND:VEVENT\r\n"
UNENDED = "BEGIN:VEVENT\r\nUID:nan\r\nSUMMARY:Cut short\r\n"


@both_databases
@pytest.mark.parametrize("extra", ["", UNREADABLE], ids=["sound", "one unreadable"])
async def test_new_uids_rewrite_only_what_changed(extra, school, make_end, start_sync, monkeypatch):
    (source, serve), target = school, await make_end("builtin")
    await serve(lesson(1), lesson(1), lesson(2, "RRULE:FREQ=DAILY;COUNT=2"), lesson(5), extra)
    sync = await start_sync(source, target)
    writes = count_writes(monkeypatch, target)
    for _ in range(2):
        await serve(lesson(1), lesson(1), lesson(2, "RRULE:FREQ=DAILY;COUNT=2"), lesson(5), extra)
        await sync.run()
    assert (writes, (await sync.view()).copies) == ([], 5)
    await serve(lesson(1), lesson(5), lesson(6), extra)
    await sync.run()
    assert await target.titles() == ["Lesson 1", "Lesson 5", "Lesson 6"]
    assert sorted(writes) == ["create", "delete", "delete", "delete"]


async def test_a_copy_follows_its_original_under_a_new_uid(school, work, start_sync, assistant):
    source, serve = school
    await serve(lesson(1), lesson(2))
    sync = await start_sync(source, work)
    reader = assistant(f"{source.id}=full", work.shared("full"))

    async def titles():
        found = await reader.call("get_availability", **days(), calendar_ids=[work.id])
        return [event.get("title") for event in found["events"]]

    await serve(lesson(1), lesson(2))
    assert await titles() == ["Lesson 1", "Lesson 2"]
    await sync.run()
    assert await titles() == ["Lesson 1", "Lesson 2"]
    await serve(lesson(1), lesson(2, "CLASS:PRIVATE"))
    assert await titles() == ["Lesson 1", None]
    await sync.do(syncs.set_paused, paused=True)
    assert ("Lesson 1" in work.text(), "Lesson 2" in work.text()) == (True, False)


@pytest.mark.parametrize("broken", [UNREADABLE, UNENDED], ids=["no start", "no end line"])
async def test_an_unreadable_event_keeps_its_own_copy_and_no_other(broken, school, make_end, start_sync):
    (source, serve), target = school, await make_end("builtin")
    series = "RRULE:FREQ=DAILY;COUNT="
    await serve(lesson(1, uid="nan"), lesson(2, uid="b"), lesson(3, f"{series}2", uid="c"))
    sync = await start_sync(source, target)
    await serve(broken, lesson(3, f"{series}1", uid="c"), lesson(6, uid="d"))
    await sync.run()
    assert (await target.titles(), await sync.state()) == (["Lesson 1", "Lesson 3", "Lesson 6"], "error")


@pytest.mark.parametrize(
    ("name", "deletions"), [("new-uids", 0), ("new-uids-one-bad", 0), ("removed-old-zone", 1)]
)
async def test_a_second_fetch_costs_only_the_events_that_left(
    name, deletions, feed_server, user, make_end, start_sync, monkeypatch
):
    first, second = (path.read_bytes() for path in sorted(FETCHES.glob(f"sync-{name}-?.ics")))
    with time_machine.travel(datetime(2027, 1, 2, tzinfo=UTC), tick=True):
        url = feed_server.publish(first)
        await outside.connect_feed(user.actor, url, "School")
        source, target = await End.of(user, max(user.actor.calendars)), await make_end("builtin")
        sync = await start_sync(source, target)
        writes = count_writes(monkeypatch, target)
        feed_server.publish(second, url)
        await sync.run()
        assert await target.titles() == ["Lesson 3", "Lesson 4", "Lesson 5"][: 3 - deletions]
    assert writes == ["delete"] * deletions
