import asyncio
import json
import random
from datetime import date, datetime, timedelta
from itertools import combinations

import pytest

from models.system.database import write
from models.values.errors import Conflict, Invalid, NotFound
from services import tasks
from services.tasks import TaskFields
from services.tasks.calendar import own_calendar
from services.tasks.fields import minutes_of
from tests.fixtures.calendars import BERLIN, vevent
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import End
from tests.fixtures.tasks import berlin, titles

CREATE, UPDATE, SCHEDULE = "primecal_tasks_create", "primecal_tasks_update", "primecal_tasks_auto_schedule"
WEEK = {"from": "2027-03-22", "to": "2027-03-28"}


@pytest.fixture
def planner(assistant, work, set_clock):
    return assistant(work.shared("busy"), allow=["tasks"])


async def slot_for(who, minutes=60, **fields):
    task = await who.call(CREATE, title="T", durationMinutes=minutes, autoScheduled=True, **fields)
    return task["scheduledStart"][5:16]


async def test_block_30_minutes_of_deep_work_for_the_report(planner, work, personal, set_clock):
    work.add("Standup", berlin("2027-03-23T09:00"))
    work.add("Optional", berlin("2027-03-23T10:00"), "TRANSP:TRANSPARENT")
    personal.add("Unshared", berlin("2027-03-23T10:00"))
    set_clock("2027-03-22T13:00")
    task = await planner.call(CREATE, title="Report", durationMinutes=30, context="deep_work")
    placed = await planner.call(SCHEDULE, taskId=task["id"])
    assert (placed["scheduledStart"], placed["scheduledEnd"]) == (
        "2027-03-23T10:00:00+01:00",
        "2027-03-23T10:30:00+01:00",
    )
    assert placed["checkedCalendars"] == [{"id": work.id, "name": "Work"}]
    assert "calendarId" not in placed
    assert (await planner.call(SCHEDULE, id=task["id"]))["scheduledStart"] == placed["scheduledStart"]


async def test_a_slot_is_the_earliest_that_hours_context_and_due_date_allow(planner, set_clock):
    set_clock("2027-03-26T12:02")
    assert await slot_for(planner) == "03-26T12:05"
    assert await slot_for(planner, context="low_energy") == "03-26T14:00"
    assert await slot_for(planner, context="deep_work", dueDate="2027-03-26") == "03-26T15:00"
    assert await slot_for(planner, 90) == "03-29T09:00"
    assert await slot_for(planner, preferredWindowStartHour=7, preferredWindowEndHour=9) == "03-27T07:00"
    assert await slot_for(planner, preferredWindowStartHour=20) == "03-26T20:00"
    assert await slot_for(planner, preferredWindowStartHour=20, context="deep_work") == "03-26T21:00"


async def test_a_slot_keeps_its_length_when_the_clocks_change(planner, set_clock):
    set_clock("2027-03-27T12:00")
    night = {"preferredWindowStartHour": 1, "preferredWindowEndHour": 4}
    assert await slot_for(planner, 150, **night) == "03-29T01:00"
    task = await planner.call(CREATE, title="T", durationMinutes=120, autoScheduled=True, **night)
    assert (task["scheduledStart"], task["scheduledEnd"]) == (
        "2027-03-28T01:00:00+01:00",
        "2027-03-28T04:00:00+02:00",
    )
    assert "clock change" in (await planner.error(CREATE, title="T", dueDate="2027-03-28T02:30"))["message"]


async def test_a_task_is_placed_after_what_it_waits_on(planner):
    first, second = [(await planner.call(CREATE, title=title))["id"] for title in ("Buy paint", "Paint")]
    await planner.call("primecal_tasks_dependencies_add", taskId=second, dependsOnTaskId=first)
    assert "Buy paint" in (await planner.error(SCHEDULE, id=second))["message"]
    await planner.call(UPDATE, id=first, scheduledStart="2027-03-24T15:00", durationMinutes=45)
    assert (await planner.call(SCHEDULE, id=second))["scheduledStart"] == "2027-03-24T15:45:00+01:00"


async def test_a_task_that_outgrows_its_slot_gets_another(planner):
    task = await planner.call(CREATE, title="T", autoScheduled=True)
    assert await slot_for(planner) == "03-22T09:30"
    assert (await planner.call(UPDATE, id=task["id"], title="U"))["scheduledStart"] == task["scheduledStart"]
    assert (await planner.call(UPDATE, id=task["id"], durationMinutes=60))["scheduledStart"][11:16] == "10:30"
    assert await slot_for(planner) == "03-22T11:30"
    longer = await planner.call(UPDATE, id=task["id"], durationMinutes=90, clear=["assigneeId"])
    assert longer["scheduledStart"][11:16] == "12:30"


async def test_a_reopened_task_keeps_its_slot_unless_another_has_taken_it(planner):
    task = await planner.call(CREATE, title="T", autoScheduled=True)
    await planner.call(UPDATE, id=task["id"], status="done")
    assert (await planner.call(UPDATE, id=task["id"], status="todo"))["scheduledStart"]
    await planner.call(UPDATE, id=task["id"], status="done")
    assert await slot_for(planner) == "03-22T09:00"
    assert (await planner.call(UPDATE, id=task["id"], status="todo"))["scheduledStart"] is None


async def test_a_sync_of_the_tasks_calendar_follows_each_change_at_once(
    organiser, user, work, start_sync, run_jobs
):
    task = await organiser.call(CREATE, title="T", scheduledStart="2027-03-23T10:00")
    target = await End.of(user, work.id)
    await start_sync(own_calendar(user.actor), target)
    await organiser.call(UPDATE, id=task["id"], scheduledStart="2027-03-24T10:00")
    await run_jobs()
    assert [copy.start for copy in await target.copies()] == [berlin("2027-03-24T10:00")]
    await organiser.call("primecal_tasks_delete", id=task["id"])
    await run_jobs()
    assert await target.copies() == []


async def test_without_a_slot_or_a_readable_calendar_nothing_is_created(
    planner, work, assistant, broken_calendar
):
    work.add("Trip", date(2027, 3, 22))
    full = await planner.error(CREATE, title="T", autoScheduled=True, dueDate="2027-03-22")
    assert (full["type"], "before its due date" in full["message"]) == ("conflict", True)
    assert (
        "already due"
        in (await planner.error(CREATE, title="T", autoScheduled=True, dueDate="2027-03-01"))["message"]
    )

    blinded = assistant(work.shared("busy"), broken_calendar.shared("busy"), allow=["tasks"])
    unread = await blinded.error(CREATE, title="T", autoScheduled=True)
    assert (unread["type"], "Club could not be read" in unread["message"]) == ("conflict", True)
    assert await planner.call("primecal_tasks_list") == []


async def test_creating_tasks_is_no_right_to_search_the_calendars(assistant, work):
    narrow = assistant(work.shared("busy"), allow=["tasks.create"])
    assert (await narrow.error(CREATE, title="T", autoScheduled=True))["type"] == "forbidden"


@both_databases
async def test_parallel_calls_never_share_a_slot_whichever_tasks_each_can_see(planner, family):
    own = (slot_for(planner) for _ in range(3))
    starts = await asyncio.gather(*own, *(slot_for(family.adas, groupId=family.id) for _ in range(3)))
    assert sorted(starts) == [f"03-22T{hour:02}:00" for hour in range(9, 15)]


@pytest.mark.parametrize("seed", range(3))
async def test_scheduling_never_overlaps(user, work, set_clock, seed):
    chance, first = random.Random(seed), berlin("2027-03-26T00:00+01:00")
    set_clock("2027-03-26T07:00")
    starts = [first + timedelta(minutes=5 * chance.randrange(2000)) for _ in range(40)]
    events = [(start, start + timedelta(minutes=chance.randrange(5, 200))) for start in starts]
    work.put(*(vevent("Busy", start, end=end) for start, end in events))

    async def schedule():
        hour = chance.choice([None, chance.randrange(19)])
        fields = TaskFields(
            title="T",
            auto_scheduled=True,
            duration_minutes=chance.randrange(1, 180),
            context=chance.choice([None, "deep_work", "low_energy"]),
            window_start_hour=hour,
            window_end_hour=None if hour is None else hour + chance.randrange(2, 6),
            due=chance.choice([None, first + timedelta(hours=chance.randrange(150))]),
        )
        try:
            return (await tasks.save_task(user.actor, None, fields)).view.task
        except Conflict:
            return None

    placed = [task for task in await asyncio.gather(*(schedule() for _ in range(30))) if task]
    assert len(placed) >= 15
    slots = [block for task in placed for block in task.blocks]
    for one, other in [*combinations(slots, 2), *((slot, event) for slot in slots for event in events)]:
        assert one[1] <= other[0] or other[1] <= one[0]
    for task in placed:
        start, end = (moment.astimezone(BERLIN) for moment in (task.scheduled_start, task.scheduled_end))
        opens, closes = (
            (9, 17) if task.window_start_hour is None else (task.window_start_hour, task.window_end_hour)
        )
        assert minutes_of(task.blocks) == task.duration_minutes
        assert opens <= start.hour
        assert end.hour + end.minute / 60 <= max(closes, 3)
        assert task.scheduled_end <= (task.due_at or task.scheduled_end)


@both_databases
async def test_the_tasks_calendar_follows_the_tasks_and_is_read_only(organiser, user, assistant):
    slot = await organiser.call(CREATE, title="Slot", scheduledStart="2027-03-23T10:00", dueDate="2027-03-26")
    await organiser.call(CREATE, title="Day", dueDate="2027-03-24")
    await organiser.call(CREATE, title="Time", dueDate="2027-03-25T12:00")
    await organiser.call(CREATE, title="Undated")
    calendar_id = own_calendar(user.actor).id
    viewer = assistant(f"{calendar_id}=full", allow=["tasks"])

    events = (await viewer.call("get_availability", **WEEK))["events"]
    assert [(each["title"], each["blocks_time"]) for each in events] == [
        ("Slot", True),
        ("Day", False),
        ("Time", False),
    ]
    [listed] = await viewer.call("primecal_tasks_list", search="slot")
    assert (listed["calendarId"], listed["calendarEventId"]) == (calendar_id, events[0]["event_id"])
    assert "calendar" not in json.dumps(await organiser.call("primecal_tasks_list"))
    assert [each["writable"] for each in (await viewer.call("list_calendars"))["calendars"]] == [False]
    assert own_calendar(user.actor).grant.switches.isdisjoint({"create", "manage"})

    await organiser.call(UPDATE, id=slot["id"], clear=["schedule"])
    assert titles((await viewer.call("get_availability", **WEEK))["events"]) == ["Day", "Time", "Slot"]
    await organiser.call("primecal_tasks_delete", id=slot["id"])
    assert titles((await viewer.call("get_availability", **WEEK))["events"]) == ["Day", "Time"]


async def test_a_groups_task_shows_in_its_holders_calendar_and_as_busy_out_of_scope(
    family, user, assistant, organiser
):
    task = await family.adas.call(CREATE, title="Gift", groupId=family.id, autoScheduled=True)
    viewer = assistant(f"{own_calendar(user.actor).id}=full", allow=["tasks"])
    [event] = (await viewer.call("get_availability", **WEEK))["events"]
    assert set(event) == {"calendar_id", "start", "end", "blocks_time"}

    assert await slot_for(viewer, 30) == "03-22T09:30"
    assert await slot_for(organiser, 30) == "03-22T10:00"
    await family.adas.call(UPDATE, id=task["id"], assigneeId=family.ben.id, dueDate="2027-03-23")
    assert titles((await viewer.call("get_availability", **WEEK))["events"]) == ["T", "T"]
    his = assistant(
        f"{own_calendar(family.ben.actor).id}=title", allow=[f"tasks={family.id}"], owner=family.ben
    )
    assert titles((await his.call("get_availability", **WEEK))["events"]) == ["Gift"]


async def test_dragging_an_entry_moves_the_slot_or_else_the_due_date(organiser, user, make_user):
    await organiser.call(CREATE, title="Due", dueDate="2027-03-24")
    await organiser.call(CREATE, title="Slot", autoScheduled=True, dueDate="2027-03-26")
    slot, due = (view.entry.event_id for view in (await write(tasks.list_tasks, user.actor)).tasks)
    start, end = datetime(2027, 3, 25, 14, tzinfo=BERLIN), datetime(2027, 3, 25, 16, tzinfo=BERLIN)

    moved = (await write(tasks.move_entry, user.actor, slot, start, end)).task
    assert (moved.scheduled_start, moved.duration_minutes, moved.due) == (start, 120, date(2027, 3, 26))
    days = date(2027, 3, 27), date(2027, 3, 28)
    assert (await write(tasks.move_entry, user.actor, due, *days)).task.due == days[0]
    with pytest.raises(Invalid, match="time of day"):
        await write(tasks.move_entry, user.actor, slot, *days)
    with pytest.raises(NotFound):
        await write(tasks.move_entry, make_user("Eve").actor, slot, start, end)
