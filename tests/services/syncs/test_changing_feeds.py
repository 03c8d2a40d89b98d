"""Syncs from feeds that renew their UIDs, or that hold an event which cannot be read."""

import pytest

from services import syncs
from tests.fixtures.calendars import days
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import lesson
from tests.services.syncs.test_providers import count_writes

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
