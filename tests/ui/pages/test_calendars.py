from datetime import date

import httpx
import pytest
from playwright.async_api import expect

from models.system.database import transaction
from models.values.events import Window
from services.accounts.changes import raise_version
from services.events.read.agenda import read_events
from tests.browsing import press
from tests.fixtures.browser import NARROW, ready, sign_in_cookie
from tests.fixtures.calendars import at, day, vcalendar, vevent
from tests.fixtures.loopback import Answer
from ui.components.calendars.view import days_shown

MONDAY = -day().weekday()


async def stored(user):
    agenda = await read_events(user.actor, Window(at(MONDAY, 0), at(MONDAY + 7, 0)))
    return [(event.title, event.start, event.end) for event in agenda.events]


async def drag(page, event, hours):
    await expect(page.get_by_role("dialog")).to_have_count(0)
    slot = await page.locator(".fc-timegrid-slot-lane").first.bounding_box()
    await event.hover()
    box = await event.bounding_box()
    await page.mouse.down()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    await page.mouse.move(x, y + hours * 2 * slot["height"], steps=4)
    await page.mouse.up()


async def menu(page, owner, item):
    await press(page, f"More for {owner}")
    await page.get_by_role("menuitem", name=item).click()


@pytest.mark.parametrize(
    ("view", "given", "first", "after"),
    [
        ("day", "2027-02-28", "2027-02-28", "2027-03-01"),
        ("week", "2027-01-03", "2026-12-28", "2027-01-04"),
        ("month", "2027-02-14", "2027-02-01", "2027-03-01"),
        ("month", "2027-05-31", "2027-04-26", "2027-06-07"),
    ],
)
def test_a_view_reads_every_day_that_it_shows(view, given, first, after):
    assert tuple(map(str, days_shown(view, date.fromisoformat(given)))) == (first, after)


async def test_events_are_created_dragged_edited_and_deleted_in_the_users_zone(
    new_page, user, work, assistant
):
    work.add("Yoga", at(MONDAY, 9), "RRULE:FREQ=DAILY;COUNT=3", "X-KEPT:yes", "LOCATION:Studio")
    planner = assistant(allow=["tasks"])
    await planner.call("primecal_tasks_create", title="Tax return", dueDate=at(MONDAY + 5, 11).isoformat())
    page = await new_page(user, timezone_id="America/Los_Angeles")
    await page.goto("/calendars")
    await ready(page)
    yoga, title = page.locator(".fc-event", has_text="Yoga"), "<img src=x onerror=alert(1)>"
    await expect(yoga.first).to_contain_text("09:00")

    await press(page, "New event")
    await page.get_by_label("Start date").fill(str(day(MONDAY + 4)))
    await page.get_by_label("Start time").fill("12:00")
    await expect(page.get_by_label("End time")).to_have_value("13:00")
    await press(page, "Add event")
    await expect(page.get_by_role("dialog")).to_contain_text("The title must not be empty.")
    await page.get_by_label("Title").fill(title)
    await press(page, "Add event")
    await drag(page, page.locator(".fc-event", has_text=title), 2)

    await drag(page, page.locator(".fc-event", has_text="Tax return"), 1)
    await drag(page, yoga.nth(1), 1)
    await press(page, "Cancel")
    await expect(yoga.nth(1)).to_contain_text("09:00")
    await drag(page, yoga.nth(1), 1)
    await press(page, "Move")
    await expect(page.get_by_role("dialog")).to_have_count(0)

    await yoga.first.click()
    await page.get_by_label("Location").fill("")
    await page.get_by_role("radio", name="All events").click()
    await press(page, "Save")
    await expect(yoga.first).not_to_contain_text("Studio")
    await yoga.last.click()
    await press(page, "Delete")
    await press(page, "Delete event")
    await expect(yoga).to_have_count(2)

    *events, (_, task_due, _) = await stored(user)
    assert task_due == at(MONDAY + 5, 12)
    assert events == [
        ("Yoga", at(MONDAY, 9), at(MONDAY, 10)),
        ("Yoga", at(MONDAY + 1, 10), at(MONDAY + 1, 11)),
        (title, at(MONDAY + 4, 14), at(MONDAY + 4, 15)),
    ]
    assert "X-KEPT:yes" in work.text()
    await press(page, "Month")
    await expect(page.locator(".fc-dayGridMonth-view")).to_be_visible()
    await page.set_viewport_size(NARROW)
    await press(page, "Week")
    await expect(page.locator(".fc-list-event")).to_have_count(4)
    assert await page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]


async def test_a_file_and_a_feed_are_added_mended_and_removed(page, visit, user, feed_server):
    async def upload(text):
        file = {"name": "Club.ics", "mimeType": "text/calendar", "buffer": text.encode()}
        await page.get_by_role("button", name="Import an .ics file").click()
        async with page.expect_file_chooser() as chooser:
            await page.locator(".k-upload").click()
        await (await chooser.value).set_files(file)
        await expect(page.get_by_label("Name of the new calendar")).to_have_value("Club")
        await press(page, "Import")

    await visit("/calendars")
    await upload("a shopping list")
    await expect(page.get_by_role("dialog").locator(".k-bad")).to_contain_text("alendar")
    await press(page, "Cancel")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await upload(vcalendar(vevent("Choir", at(0, 10))))
    await expect(page.locator(".fc-event")).to_contain_text("Choir")

    await menu(page, "Club", "Edit")
    await page.get_by_label("Name", exact=True).fill("Music/Club")
    await page.get_by_role("checkbox", name="Never blocks").click()
    await press(page, "Save")
    await expect(page.locator(".fc-event.k-free")).to_contain_text("Choir")
    async with page.expect_download() as started:
        await menu(page, "Music/Club", "Export")
    download = await started.value
    assert download.suggested_filename == "MusicClub.ics"
    assert "SUMMARY:Choir" in (await download.path()).read_text()

    holidays = vcalendar(vevent("Half term", day()))
    address = feed_server.publish(holidays)
    await press(page, "Add calendar")
    await page.get_by_role("button", name="Calendar feed").click()
    await page.get_by_label("Feed address").fill(address)
    await page.get_by_label("Name", exact=True).fill("School")
    await press(page, "Subscribe")
    await expect(page.locator(".fc-event", has_text="Half term")).to_be_visible()

    feed_server.publish(Answer(404), address)
    with transaction() as db:
        raise_version(db, user.actor.calendars)
    await menu(page, "the account School", "Check now")
    await expect(page.get_by_text("Needs attention")).to_be_visible()
    await expect(page.get_by_text("School could not be read")).to_be_visible()
    await menu(page, "the account School", "Reconnect")
    await page.get_by_label("Feed address").fill(feed_server.publish(holidays))
    await press(page, "Subscribe")
    await expect(page.get_by_text("Needs attention")).to_have_count(0)

    await menu(page, "the account School", "Remove")
    await press(page, "Remove account")
    await expect(page.locator(".fc-event")).to_have_count(1)
    await menu(page, "Music/Club", "Delete")
    await press(page, "Delete calendar")
    await expect(page.get_by_text("Where are your calendars?")).to_be_visible()
    assert user.actor.calendars == {}


async def test_the_next_url_never_leaves_the_site(server, user):
    async with httpx.AsyncClient(base_url=server.url, cookies=sign_in_cookie(user)) as http:
        for target, offered in (("/consent?a=1", True), ("//example.org", False), ("javascript:1", False)):
            assert ("Go back now" in (await http.get("/calendars", params={"next": target})).text) == offered
