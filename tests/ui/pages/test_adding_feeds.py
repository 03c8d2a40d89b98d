from base64 import b64encode

import pytest
from playwright.async_api import expect

from tests.fixtures.loopback import Answer
from tests.providers.ical.samples import calendar, event


@pytest.mark.parametrize(("answer", "never_blocks"), [("Never block time", True), ("Block time", False)])
async def test_a_feed_asks_for_its_login_and_whether_holidays_block(
    page, visit, user, serve, answer, never_blocks
):
    def locked(request):
        assert request.headers["User-Agent"].startswith("Mozilla/5.0 (compatible; Kalends/")
        if request.headers.get("Authorization") != f"Basic {b64encode(b'pat:secret').decode()}":
            return Answer(401, headers={"WWW-Authenticate": "Basic"})
        return Answer(200, calendar(event("DTSTART;VALUE=DATE:20270301")).encode())

    await visit("/calendars")
    await page.get_by_role("button", name="Calendar feed").click()
    await page.get_by_label("Feed address").fill(serve(locked))
    await page.get_by_label("Name", exact=True).fill("My holidays (HR)")
    await page.get_by_role("button", name="Subscribe", exact=True).click()
    await expect(page.get_by_text("asks for a user name and password")).to_be_visible()
    await page.get_by_label("User name").fill("pat")
    await page.get_by_label("Password", exact=True).fill("secret")
    await page.get_by_role("button", name="Subscribe", exact=True).click()
    await page.get_by_role("button", name=answer, exact=True).click()
    await expect(page.get_by_text("Connected", exact=True).first).to_be_visible()
    assert [each.never_blocks for each in user.actor.calendars.values()] == [never_blocks]
