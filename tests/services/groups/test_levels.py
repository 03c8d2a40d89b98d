"""Sharing a calendar with a group as busy or titles only."""

import pytest

from models.values.errors import Invalid
from models.values.events import Window
from models.values.grants import Level
from services import groups
from services.events import read_events
from tests.fixtures.automation import do
from tests.fixtures.calendars import tomorrow_at
from tests.fixtures.groups import act


def share(team, calendar, level, permission="read"):
    act(team.owner, groups.attach_calendars, team.id, [calendar.id], permission, None, level)


@pytest.mark.parametrize(("level", "title"), [(Level.BUSY, None), (Level.TITLE, "Interview")])
async def test_members_and_their_assistants_see_no_more_than_the_level(team, work, assistant, level, title):
    work.add("Interview", tomorrow_at(9), "LOCATION:Lab")
    share(team, work, Level.FULL, "write")
    claude = assistant(work.shared("full+manage+people"), owner=team.member)
    share(team, work, level)

    [event] = (await read_events(team.member.actor, Window(tomorrow_at(0), tomorrow_at(23)))).events
    assert (event.title, event.location, event.event_id) == (title, "", None)
    with pytest.raises(Invalid, match="only at the level"):
        assistant(work.shared("full"), owner=team.member)
    share(team, work, Level.FULL, "write")
    [listed] = (await claude.call("list_calendars"))["calendars"]
    assert (listed["detail_level"], listed["writable"]) == (level.label, False)


async def test_writing_needs_full_and_an_assistant_cannot_raise_the_level(team, work, primecal):
    with pytest.raises(Invalid, match="only if it is shared in full"):
        share(team, work, Level.TITLE, "write")
    share(team, work, Level.BUSY)
    claude = primecal(work.shared("full+manage+people"), allow=[f"groups={team.id}"])
    await claude.call(
        "primecal_calendar_userGroups_attachCalendars",
        groupId=team.id,
        calendarIds=[work.id],
        permission="read",
    )
    with pytest.raises(Invalid, match="only if it is shared in full"):
        team.attach(work, "write")
    assert team.member.actor.calendars[work.id].level is Level.BUSY


def test_with_several_groups_the_highest_level_counts(team, work, make_group):
    share(team, work, Level.BUSY)
    make_group(team.owner, team.member, calendars={work.id: "read"})
    assert [each.actor.calendars[work.id].level for each in (team.member, team.admin)] == [
        Level.FULL,
        Level.BUSY,
    ]


async def test_a_members_rule_stops_and_hides_its_runs_below_full(
    team, work, make_rule, assistant, rule_clock
):
    share(team, work, Level.FULL)
    rule = make_rule("created", [work], do("notify", "{{event.title}}"), owner=team.member)
    claude = assistant(work.shared("full+create"))

    async def runs_after_a_new_event(hour):
        start, end = (tomorrow_at(each).isoformat() for each in (hour, hour + 1))
        await claude.call("create_event", calendar_id=work.id, title="Interview", start=start, end=end)
        await rule_clock.scan()
        return len(await rule.runs())

    await rule_clock.scan()
    assert await runs_after_a_new_event(9) == 1
    share(team, work, Level.TITLE)
    assert await runs_after_a_new_event(11) == 0
    with pytest.raises(Invalid, match="cannot be watched"):
        make_rule("created", [work], do("notify", "New"), owner=team.member)
