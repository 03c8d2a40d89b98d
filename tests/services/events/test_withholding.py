"""The approval and undo lists show no more of someone else's event than its calendar does now."""

import pytest

from models.system.database import read, reading, transaction
from models.values.events import EventChange
from models.values.grants import Level
from services import groups
from services.access import access_actor
from services.events import move_event
from services.events.write import operations
from services.events.write.approval import approval_list, decisions
from services.events.write.history import undo
from tests.fixtures.calendars import events, tomorrow_at
from tests.fixtures.groups import act


async def listed(person):
    with reading() as db:
        changes, items = undo.list_undoable(db, person.actor), approval_list.list_approvals(db, person.actor)
    return [
        *await undo.as_seen_now(person.actor, changes),
        *await approval_list.as_seen_now(person.actor, items),
    ]


@pytest.fixture
def claude(assistant, team, work):
    work.add("Interview", tomorrow_at(9))
    team.attach(work, "write")
    return assistant(work.shared("full+manage+approve"), owner=team.member)


async def test_a_members_lists_stop_naming_an_event_that_its_owner_marks_private(claude, team):
    [event_id] = [each["event_id"] for each in await events(claude)]

    async def ask(place):
        return (await claude.call("update_event", event_id=event_id, location=place))["approval_id"]

    await decisions.approve(team.member.actor, await ask("Lab"))
    rejected = await ask("Roof")
    with transaction() as db:
        decisions.reject(db, team.member.actor, rejected)
    await ask("Yard")
    assert ["Interview" in repr(each) for each in await listed(team.member)] == [True] * 4

    await operations.update_event(team.owner.actor, event_id, EventChange(private=True))
    assert ["Interview" in repr(each) for each in await listed(team.member)] == [False] * 4
    await operations.delete_event(team.owner.actor, event_id)
    assert ["Interview" in repr(each) for each in await listed(team.member)] == [False] * 4
    assert ["Interview" in repr(each) for each in await listed(team.owner)] == [True]


async def test_a_members_lists_still_name_what_their_assistant_deleted(claude, team):
    asked = await claude.call("delete_event", event_id=(await events(claude))[0]["event_id"])
    await decisions.approve(team.member.actor, asked["approval_id"])
    assert ["Interview" in repr(each) for each in await listed(team.member)] == [True] * 2


async def test_an_owner_undoes_a_move_into_their_calendar_without_learning_where_it_came_from(
    assistant, team, work, make_calendar
):
    team.attach(work, "write")
    diary = make_calendar("Diary", team.member)
    diary.add("Dinner", tomorrow_at(9))
    claude = assistant(diary.shared("full+manage"), work.shared("full+manage"), owner=team.member)
    event_id = (await events(claude))[0]["event_id"]
    await move_event(await read(access_actor, claude.id), event_id, work.id, cause="rule")

    [change] = await listed(team.owner)
    assert (change.difference.title, "Diary" in repr(change)) == ("Dinner", False)
    await undo.undo(team.owner.actor, change.id)
    assert ("Dinner" in diary.text(), "Dinner" in work.text()) == (True, False)


async def test_a_members_lists_stop_naming_events_once_the_calendar_is_shared_as_busy(claude, team, work):
    [event_id] = [each["event_id"] for each in await events(claude)]
    first = await claude.call("update_event", event_id=event_id, location="Lab")
    await decisions.approve(team.member.actor, first["approval_id"])
    await claude.call("update_event", event_id=event_id, location="Roof")
    act(team.owner, groups.attach_calendars, team.id, [work.id], "read", None, Level.BUSY)
    assert ["Interview" in repr(each) for each in await listed(team.member)] == [False] * 3
