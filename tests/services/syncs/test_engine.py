"""What a sync copies and when, between built-in calendars."""

from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import text

from models.system.database import read, reading, write
from models.values.clock import now
from models.values.errors import Forbidden, Invalid, ProviderError
from models.values.grants import Level
from services import syncs
from services.groups import sharing
from services.syncs import applying
from tests.fixtures.calendars import at, day, tomorrow_at, vevent
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import End

DETAILS = ("LOCATION:Main Street", "DESCRIPTION:Root canal")


@pytest.fixture
async def target(user, work):
    return await End.of(user, work.id)


@both_databases
async def test_each_level_copies_its_fields_and_lowering_it_scrubs_even_a_paused_sync(
    personal, target, start_sync
):
    personal.add("Dentist", tomorrow_at(9), *DETAILS)
    personal.add("Therapy", tomorrow_at(11), "CLASS:PRIVATE", *DETAILS)

    async def copied():
        return [(each.title, each.location, each.description) for each in await target.events()]

    sync, busy = await start_sync(personal, target, "full"), ("Busy", "", "")
    assert await copied() == [("Dentist", "Main Street", "Root canal"), busy]
    await sync.do(syncs.change_options, syncs.Options(level=Level.TITLE))
    assert await copied() == [("Dentist", "", ""), busy]
    await sync.do(syncs.set_paused, paused=True)
    personal.add("Later", tomorrow_at(13))
    await sync.do(syncs.change_options, syncs.Options(level=Level.BUSY))
    assert (await copied(), await sync.state()) == ([busy, busy], "paused")
    await sync.do(syncs.set_paused, paused=False)
    assert await copied() == [busy] * 3
    await sync.do(syncs.delete_sync)
    assert await copied() == []


@pytest.mark.parametrize(
    ("option", "left_out"),
    [
        ({"skip_free": True}, {9, 10}),
        ({"skip_declined": True}, {10}),
        ({"skip_all_day": True}, {None}),
        ({"skip_keywords": (" CAFÉ ", "")}, {11}),
    ],
)
async def test_filters_leave_events_out_even_at_busy(option, left_out, personal, target, user, start_sync):
    declined = ("ORGANIZER:mailto:bo@example.org", f"ATTENDEE;PARTSTAT=DECLINED:mailto:{user.email}")
    personal.add("Optional", at(1, 9), "TRANSP:TRANSPARENT")
    personal.add("Meeting", at(1, 10), *declined)
    personal.add("Lunch", at(1, 11), "LOCATION:Cafe\u0301 Central")
    personal.add("Holiday", day(1))
    await start_sync(personal, target, "busy", **option)
    starts = [copy.start for copy in await target.events()]
    hours = {each.astimezone(user.actor.user.zone).hour if hasattr(each, "hour") else None for each in starts}
    assert hours == {9, 10, 11, None} - left_out


async def test_the_window_rolls_on_its_own(personal, target, start_sync, run_jobs):
    personal.put(*(vevent(f"Day {offset}", at(offset, 9)) for offset in (-93, -92, 184, 185)))
    await start_sync(personal, target)
    assert await target.titles() == ["Day -92", "Day 184"]
    with time_machine.travel(at(1, 12), tick=True):
        await run_jobs()
    assert await target.titles() == ["Day 184", "Day 185"]


async def test_an_outside_change_arrives_within_five_minutes(personal, target, start_sync, run_jobs):
    await start_sync(personal, target)
    personal.add("Dentist", tomorrow_at(9))
    await run_jobs()
    assert await target.titles() == []
    with time_machine.travel(now() + timedelta(minutes=5, seconds=1), tick=True):
        await run_jobs()
    assert await target.titles() == ["Dentist"]


async def test_a_ring_of_syncs_copies_nothing_onward(make_end, start_sync):
    ring = [await make_end("builtin") for _ in range(3)]
    await ring[0].add("Dentist", tomorrow_at(9))
    for sync in [await start_sync(ring[n], ring[(n + 1) % 3]) for n in range(3)]:
        await sync.run()
    assert [await end.titles() for end in ring] == [["Dentist"], ["Dentist"], []]


async def test_a_duplicate_that_someone_made_of_a_copy_is_never_touched(personal, target, start_sync):
    personal.add("Dentist", tomorrow_at(9))
    sync = await start_sync(personal, target)
    [copy] = await target.events()
    await target.add("My own", tomorrow_at(9), copy_marker=copy.copy_marker)
    await sync.run()
    await sync.do(syncs.delete_sync)
    assert await target.titles() == ["My own"]


async def test_the_record_of_copies_holds_no_content(personal, target, start_sync):
    personal.add("Dentist", tomorrow_at(9), *DETAILS)
    await start_sync(personal, target, "full", skip_keywords=("therapy",))
    with reading() as db:
        tables = ("calendar_sync", "sync_copy", "event_handle", "job")
        dump = str([db.connection().execute(text(f"SELECT * FROM {name}")).all() for name in tables])
    assert (await target.events())[0].ref in dump
    assert not any(word in dump for word in ("Dentist", "Main Street", "Root canal", "therapy"))


async def test_an_event_that_the_target_refuses_does_not_hold_up_the_others(
    personal, target, start_sync, monkeypatch
):
    personal.put(*(vevent("Fine" if hour == 20 else "Odd", at(1, hour)) for hour in range(10, 21)))
    create = target.provider.create

    async def picky(calendar, draft, key):
        if draft.title == "Odd":
            raise Invalid("Odd is no title.")
        return await create(calendar, draft, key)

    monkeypatch.setattr(target.provider, "create", picky)
    view = await (await start_sync(personal, target)).view()
    assert (await target.titles(), view.health.state, view.problem_detail) == (["Fine"], "error", None)


async def test_an_unconfirmed_copy_is_removed_wherever_it_was_moved(
    personal, target, start_sync, monkeypatch
):
    personal.add("Dentist", tomorrow_at(9))
    create = target.provider.create

    async def unanswered(*arguments):
        await create(*arguments)
        raise ProviderError("No answer.")

    with monkeypatch.context() as patch:
        patch.setattr(target.provider, "create", unanswered)
        sync = await start_sync(personal, target)
    [copy] = await target.events()
    await target.edit(copy.ref, start=at(500, 9), end=at(500, 10))
    await sync.do(syncs.delete_sync)
    assert await target.events() == []


async def test_a_sync_whose_writes_were_all_forbidden_can_be_deleted(
    personal, target, user, start_sync, monkeypatch
):
    personal.add("Daily", tomorrow_at(9), "RRULE:FREQ=DAILY;COUNT=20")
    attempts = []

    async def forbidden(*arguments):
        attempts.append(arguments)
        raise Forbidden("Read-only.")

    monkeypatch.setattr(target.provider, "create", forbidden)
    sync = await start_sync(personal, target)
    assert ((await sync.view()).problem_detail, len(attempts)) == ("Read-only.", 5)
    await sync.do(syncs.delete_sync)
    assert await read(syncs.list_syncs, user.actor) == []


async def test_pausing_stops_a_long_run_after_its_batch(personal, target, user, start_sync, monkeypatch):
    personal.add("Daily", tomorrow_at(9), "RRULE:FREQ=DAILY;COUNT=6")
    create, seen = target.provider.create, []

    async def pausing(*arguments):
        [view] = await read(syncs.list_syncs, user.actor)
        seen.append((view.steps_done, view.steps_planned))
        if view.steps_done:
            await write(syncs.set_paused, user.actor, view.id, paused=True)
        return await create(*arguments)

    monkeypatch.setattr(applying, "BATCH", 2)
    monkeypatch.setattr(target.provider, "create", pausing)
    sync = await start_sync(personal, target)
    assert seen == [(0, 6), (0, 6), (2, 6), (2, 6)]
    assert ((await sync.view()).copies, await sync.state()) == (4, "paused")


async def test_a_member_syncs_into_a_group_calendar_but_not_out_of_it_and_detaching_ends_that(
    work, target, user, make_user, make_group, make_calendar, start_sync, run_jobs
):
    bo = make_user("Bo")
    group, own = make_group(user, bo, calendars={work.id: "admin"}), make_calendar("Bo's", bo)
    own.add("Dentist", tomorrow_at(9))
    for refused in ((work, own, False), (own, work, True)):
        with pytest.raises(Forbidden, match="Only its owner"):
            await start_sync(*refused[:2], two_way=refused[2], owner=bo)
    await start_sync(own, work, owner=bo)
    assert await target.titles() == ["Dentist"]
    await write(sharing.detach_calendars, user.actor, group, [work.id])
    await run_jobs()
    assert (await target.titles(), await read(syncs.list_syncs, bo.actor)) == ([], [])
