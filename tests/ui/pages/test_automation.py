"""The Automation pages in Chromium."""

from playwright.async_api import expect

from models.values.events import EventChange, Scope
from services import automation
from services.events.write import operations
from tests.browsing import press
from tests.fixtures.automation import do
from tests.fixtures.browser import ready
from tests.fixtures.calendars import at, tomorrow_at


async def choose(page, scope, label, option):
    await scope.get_by_label(label, exact=True).click()
    await page.get_by_role("option", name=option, exact=True).click()


async def test_a_rule_is_built_dry_run_saved_run_and_edited(page, visit, work, personal):
    work.add("Dentist <b>now</b>", tomorrow_at(9))
    work.add("Lunch", at(2, 12))
    await visit("/automation")
    await page.get_by_role("link", name="New rule").click()
    await ready(page)
    await page.get_by_label("Name", exact=True).fill("Mark health")
    await choose(page, page, "Calendars", "Work")
    await page.keyboard.press("Escape")
    await press(page, "Add condition")
    await press(page, "Add action")
    condition, action = (page.get_by_role("group", name=name) for name in ("Condition 1", "Action 2"))
    await choose(page, condition, "Comparison", "matches the pattern")
    await condition.get_by_label("Regular expression").fill("dentist|(")
    await choose(page, action, "Action", "Change the title")
    await action.get_by_label("New title").fill("[Health] {{event.title}}")
    await press(page, "Save rule")
    await expect(page.get_by_role("alert")).to_contain_text(
        "Condition 1: The regular expression is not valid"
    )
    await condition.get_by_label("Regular expression").fill("dentist|doctor")
    sentence = (
        "When an event in Work is created, if its title matches the pattern “dentist|doctor”, "
        "colour it red and change its title to “[Health] ‹event title›”."
    )
    await expect(page.get_by_text(sentence)).to_be_visible()

    await press(page, "Dry run")
    dialog = page.get_by_role("dialog")
    await expect(dialog).to_contain_text("1 of 2 events in the next 28 days would match.")
    await expect(dialog).to_contain_text("Would change its title to “[Health] Dentist <b>now</b>”.")
    assert "Health" not in work.text()
    await press(dialog, "Done")
    await press(page, "Save rule")
    await page.wait_for_url("**/automation/rules/*")
    await ready(page)
    await press(page, "Run now")
    await expect(dialog).to_contain_text("Would change its title to “[Health] Dentist <b>now</b>”.")
    await press(dialog, "Run rule")
    await expect(page.get_by_text("Change the title: done")).to_be_visible()
    await expect(page.get_by_text("Its title matches the pattern “dentist|doctor”: no")).to_be_visible()
    assert "SUMMARY:[Health] Dentist <b>now</b>" in work.text()
    await choose(page, page, "Outcome", "Skipped")
    await expect(page.get_by_text("Change the title: done")).to_be_hidden()
    await expect(page.get_by_text("1 run", exact=True)).to_be_visible()

    await page.get_by_role("link", name="Edit").click()
    await ready(page)
    await expect(page.get_by_text(sentence)).to_be_visible()

    await visit("/audit")
    await press(page, "Undo everything since…")
    await expect(dialog).to_contain_text("Rule “Mark health”")
    await press(dialog, "Review")
    await press(page, "Undo 1 change")
    await expect(page.get_by_text("Undid 1 change")).to_be_visible()
    assert "Health" not in work.text()


async def test_a_recipe_becomes_a_rule_with_an_address_and_is_deleted(page, visit, server):
    await visit("/automation")
    await page.get_by_role("link", name="Use this: Tasks from other apps").click()
    await ready(page)
    await page.get_by_label("Sample data").fill('{"title": "Buy milk"}')
    await press(page, "Dry run")
    await expect(page.get_by_role("dialog")).to_contain_text("Would create the task “Buy milk”.")
    await press(page, "Done")
    await press(page, "Save rule")
    await expect(page.get_by_text(f"{server.url}/webhooks/automation/")).to_be_visible()
    await ready(page)
    await page.get_by_label("Sample data").fill('{"title": "Buy tea"}')
    await press(page, "Dry run")
    await expect(page.get_by_role("dialog")).to_contain_text("Would create the task “Buy tea”.")
    await press(page, "Done")
    await press(page, "Run now")
    await expect(page.get_by_text("Create a task: done")).to_be_visible()
    await press(page, "More for Tasks from other apps")
    await page.get_by_role("menuitem", name="Delete").click()
    await press(page, "Delete rule")
    await expect(page.get_by_text("No rules yet")).to_be_visible()


async def test_a_runs_link_shows_the_nearest_date_of_a_series_that_has_new_times(
    page, visit, user, outside, make_rule
):
    outside.add("Training", at(25, 9), "RRULE:FREQ=WEEKLY;COUNT=3")
    rule = make_rule("created", [outside], do("notify", "Seen"))
    await automation.trigger_rule(user.actor, rule.id)
    [view] = await rule.runs()
    change = EventChange(start=at(25, 14), end=at(25, 15))
    await operations.update_event(user.actor, view.run.event_id, change, Scope.SERIES)
    await visit(f"/automation/rules/{rule.id}")
    await page.get_by_role("button", name="Event", exact=True).click()
    await expect(page.get_by_role("dialog", name="Training")).to_contain_text("14:00")
    await expect(page.get_by_text("nearest date of its series")).to_be_visible()
