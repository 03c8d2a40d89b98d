"""Leaving, detaching and deleting end access at once, and for good."""

import pytest
from sqlmodel import select

from models.system.database import reading, transaction
from models.tables.calendars import Calendar
from models.tables.groups import Group
from models.tables.jobs import Job
from models.tables.users import User
from models.values.errors import Invalid
from services import groups, tasks
from services.accounts.changes import CALENDAR_GONE
from services.tasks import TaskFields
from tests.fixtures.calendars import days, tomorrow_at
from tests.fixtures.groups import act, roles_in, token_of
from tests.fixtures.instance import both_databases
from tests.fixtures.tasks import notices_of

ENDINGS = {
    "leaving": lambda team, _: act(team.member, groups.leave_group, team.id),
    "removal": lambda team, _: act(team.owner, groups.remove_member, team.id, team.member.id),
    "detaching": lambda team, calendar: act(team.owner, groups.detach_calendars, team.id, [calendar.id]),
    "the sharer leaving": lambda team, _: act(team.admin, groups.leave_group, team.id),
    "deleting": lambda team, _: act(team.owner, groups.delete_group, team.id),
}


@pytest.mark.parametrize("ending", ENDINGS)
async def test_access_ends_at_once_and_no_grant_revives_when_it_returns(
    team, make_calendar, make_group, primecal, ending
):
    shifts = make_calendar("Shifts", team.admin)
    shifts.add("Early shift", tomorrow_at(6))
    team.attach(shifts, "write", by=team.admin)
    claude = primecal(shifts.shared("full+manage"), owner=team.member)
    [event] = await claude.call("primecal_calendars_events_list", **days())

    ENDINGS[ending](team, shifts)
    assert shifts.id not in team.member.actor.calendars
    assert (await claude.error("primecal_calendars_events_get_v2", id=event["id"]))["type"] == "not_found"
    with reading() as db:
        assert db.exec(select(Job.payload).where(Job.kind == CALENDAR_GONE)).all() == [
            {"calendar_id": shifts.id}
        ]

    make_group(team.admin, team.member, calendars={shifts.id: "write"})
    assert shifts.id in team.member.actor.calendars
    assert await claude.call("primecal_calendars_list") == []


async def test_a_lowered_permission_takes_the_switches_away_for_good(team, work, primecal):
    team.attach(work, "write")
    claude = primecal(work.shared("full+manage"), owner=team.member)
    team.attach(work, "read")
    team.attach(work, "write")
    [calendar] = await claude.call("primecal_calendars_list")
    assert (calendar["permission"], calendar["detailLevel"], calendar["writable"]) == ("write", "full", False)


async def test_a_calendar_that_another_group_still_shares_stays(team, work, make_group, primecal):
    team.attach(work, "write")
    make_group(team.owner, team.member, calendars={work.id: "read"})
    claude = primecal(work.shared("full+manage"), owner=team.member)
    act(team.member, groups.leave_group, team.id)
    [calendar] = await claude.call("primecal_calendars_list")
    assert (calendar["permission"], calendar["canManage"]) == ("read", False)


def test_attaching_is_all_or_nothing_and_a_read_only_calendar_is_shared_only_for_reading(
    team, work, personal
):
    with transaction() as db:
        db.get_one(Calendar, personal.id).writable = False
    with pytest.raises(Invalid, match="Personal is read-only"):
        act(team.owner, groups.attach_calendars, team.id, [work.id, personal.id], "write")
    assert team.member.actor.calendars == {}


def test_handing_a_group_on_leaves_one_owner_and_lets_the_old_one_go(team):
    act(team.owner, groups.set_role, team.id, team.member.id, "owner")
    assert roles_in(team.id, team.member) == {"Cleo": "owner", "Ada": "admin", "Ben": "admin"}
    act(team.owner, groups.leave_group, team.id)
    assert list(roles_in(team.id, team.member)) == ["Cleo", "Ben"]


@both_databases
def test_a_deleted_users_groups_pass_on_with_their_tasks_or_end(team, work, make_group):
    make_group(team.owner, name="Alone")
    team.attach(work, "read")
    team.invite(team.outsider.email)
    act(team.owner, tasks.create_task, TaskFields(title="Book the hall", group_id=team.id))
    with transaction() as db:
        groups.release_user(db, team.owner.id)
        db.delete(db.get_one(User, team.owner.id))
    assert roles_in(team.id, team.admin) == {"Ben": "owner", "Cleo": "member"}
    assert [each.task.title for each in act(team.member, tasks.list_tasks).tasks] == ["Book the hall"]
    assert notices_of(team.outsider) == []
    with reading() as db:
        assert db.exec(select(Group.name)).all() == ["Team"]


def test_a_deleted_groups_task_stays_with_whoever_had_it(team):
    fields = TaskFields(title="Book the hall", group_id=team.id, assignee_id=team.member.id)
    act(team.owner, tasks.create_task, fields)
    act(team.owner, groups.delete_group, team.id)
    assert [each.task.title for each in act(team.member, tasks.list_tasks).tasks] == ["Book the hall"]
    assert "Ada deleted the group Team." in notices_of(team.admin)


def test_the_owner_is_told_who_left_was_removed_or_declined(team):
    invitation = act(team.admin, groups.invite, team.id, team.outsider.email, "")
    act(team.outsider, groups.decline_invitation, token_of(invitation))
    assert "Dan declined the invitation to Team." in notices_of(team.admin)
    act(team.admin, groups.remove_member, team.id, team.member.id)
    act(team.admin, groups.leave_group, team.id)
    assert notices_of(team.owner)[:3] == [
        "Ben left Team.",
        "Ben removed Cleo from Team.",
        "Dan declined the invitation to Team.",
    ]
