"""The Groups pages in Chromium."""

from playwright.async_api import expect

from models.values.grants import Level
from services import groups
from tests.browsing import from_menu, press, submit
from tests.fixtures.browser import NARROW, ready
from tests.fixtures.groups import act, roles_in
from tests.fixtures.people import PASSWORD


async def test_a_group_is_made_and_a_newcomer_joins_it_once_an_admin_agrees(
    page, visit, new_page, user, work, personal
):
    await visit("/groups")
    await press(page, "Create a group")
    await page.get_by_label("Name").fill("<i>Family</i>")
    await press(page, "Create group")
    await expect(page.get_by_role("heading", name="<i>Family</i>")).to_be_visible()
    await ready(page)
    await press(page, "Share a calendar")
    await page.get_by_role("checkbox", name="Personal").click()
    await page.get_by_role("radio", name="See, add, change").click()
    await submit(page, "Share")
    await press(page, "Invite someone")
    await page.get_by_label("Email").fill("eve at example.org")
    await press(page, "Invite")
    await expect(page.get_by_role("dialog")).to_contain_text("not a valid email address")
    await page.get_by_label("Email").fill("eve@example.org")
    await page.get_by_label("Message").fill("Come and plan the summer with us.")
    await press(page, "Invite")
    link = await page.get_by_role("group", name="Invitation link").locator("code").inner_text()

    eve = await new_page(viewport=NARROW)
    await eve.goto(link)
    await press(eve, "I need an account")
    await expect(eve.get_by_role("status")).to_contain_text("an admin has been asked")
    await visit("/groups")
    await press(page, "Allow")
    await expect(page.get_by_text("Requests for an account")).to_have_count(0)

    await eve.reload()
    await eve.get_by_role("link", name="Create your account").click()
    await eve.get_by_label("Password").fill(PASSWORD)
    await press(eve, "Create account")
    await press(eve, "Join the group")
    await expect(eve.get_by_text("Shared by Ada · members can edit")).to_be_visible()
    await expect(eve.get_by_role("button", name="Invite someone")).to_have_count(0)
    await ready(eve)
    await from_menu(eve, "Manage this group", "Leave group")
    await press(eve, "Leave group")
    await expect(eve.get_by_text("No groups yet")).to_be_visible()


async def test_the_owner_confirms_an_assistants_invitation_and_runs_the_group(
    page, visit, team, work, make_calendar, primecal
):
    team.attach(work, "write")
    school = make_calendar("School", team.member)
    team.attach(school, "admin", by=team.member)
    claude = primecal(allow=[f"groups={team.id}"])
    await claude.call("primecal_calendar_userGroups_createInvite", groupId=team.id, email=team.outsider.email)
    await visit(f"/groups/{team.id}")
    await press(page, "Review")
    await expect(page.get_by_role("dialog")).to_contain_text("its calendars (Work, School)")
    await press(page, "Send invitation")
    await submit(page, "Done")
    assert len(act(team.outsider, groups.offers_for)) == 1
    await press(page, "Withdraw")
    await expect(page.get_by_text("Open invitations")).to_have_count(0)

    await from_menu(page, "Manage School", "Rename or recolour")
    await page.get_by_label("Name", exact=True).fill("Kids")
    await submit(page, "Save")
    assert team.member.actor.calendars[school.id].name == "Kids"
    act(team.member, groups.detach_calendars, team.id, [school.id])

    await from_menu(page, "Manage Work", "Change permission")
    await page.get_by_role("radio", name="See events").click()
    await submit(page, "Save")
    assert team.member.actor.calendars[work.id].permission == "read"
    await from_menu(page, "Manage Work", "Stop sharing")
    await submit(page, "Stop sharing")
    await expect(page.get_by_text("Nothing is shared yet")).to_be_visible()

    await from_menu(page, "Manage Cleo", "Make admin")
    await expect(page.get_by_text("Cleo’s role is now admin")).to_be_visible()
    await from_menu(page, "Manage Ben", "Remove from group")
    await submit(page, "Remove member")
    await expect(page.get_by_role("heading", name="2 members")).to_be_visible()
    assert roles_in(team.id, team.owner) == {"Ada": "owner", "Cleo": "admin"}

    await from_menu(page, "Manage this group", "Rename")
    await page.get_by_label("Name", exact=True).fill("Crew")
    await submit(page, "Save")
    await expect(page.get_by_role("heading", name="Crew")).to_be_visible()
    await from_menu(page, "Manage this group", "Delete group")
    await press(page, "Delete group")
    await expect(page.get_by_text("No groups yet")).to_be_visible()


async def test_a_calendar_is_shared_as_titles_and_a_member_overrules_whose_time_it_is(
    page, visit, team, work, make_calendar
):
    shifts = make_calendar("Shifts", team.member)
    act(team.member, groups.attach_calendars, team.id, [shifts.id], "read", "owner", Level.TITLE)
    await visit(f"/groups/{team.id}")
    await from_menu(page, "Manage Shifts", "Count as my time")
    await expect(page.get_by_text("members see titles · counts as your time")).to_be_visible()
    await press(page, "Share a calendar")
    await page.get_by_role("radio", name="See only when it is busy").click()
    await submit(page, "Share")
    await expect(page.get_by_text("members see busy times · your own time")).to_be_visible()
    seen = team.member.actor.calendars[work.id]
    assert (seen.level, seen.counts_as_mine) == (Level.BUSY, False)
