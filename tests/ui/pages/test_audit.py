import csv
from datetime import timedelta

import httpx
from playwright.async_api import expect

from models.values.clock import now
from services.audit.browsing import PAGE_SIZE
from tests.fixtures.browser import sign_in_cookie
from tests.fixtures.calendars import at, day


async def test_the_log_is_paged_filtered_and_exported_as_filtered(page, visit, work, personal, log_call):
    log_call("search_events", personal.id, at=at(-3, 12), outcome="forbidden", access_name="=Siri")
    for minutes in range(PAGE_SIZE):
        log_call("get_availability", work.id, at=now() - timedelta(minutes=minutes + 1))
    await visit("/audit?who=others")
    tools = page.locator(".k-log code")
    await expect(tools).to_have_count(PAGE_SIZE)
    await page.get_by_role("button", name="Older").click()
    await expect(tools).to_have_text(["search_events"])
    await page.get_by_role("button", name="Newer").click()
    await expect(tools).to_have_count(PAGE_SIZE)

    await page.get_by_role("button", name="1 call, 1 refused").click()
    await expect(page.get_by_label("From", exact=True)).to_have_value(str(day(-3)))
    await expect(tools).to_have_text(["search_events"])
    async with page.expect_download() as started:
        await page.get_by_role("link", name="Export CSV").click()
    text = (await (await started.value).path()).read_text("utf-8-sig")
    [row] = csv.DictReader(text.splitlines())
    assert (row["assistant"], row["calendars"], row["outcome"]) == ("'=Siri", "Personal", "forbidden")

    await page.get_by_label("Calendar", exact=True).click()
    await page.get_by_role("option", name="Work").click()
    await expect(page.get_by_text("Nothing matches these filters")).to_be_visible()
    await page.get_by_label("To", exact=True).fill(str(day(-9)))
    await expect(page.get_by_text("The last day lies before the first.")).to_be_visible()


async def test_the_export_needs_a_sign_in_and_a_valid_filter(server, user):
    async with httpx.AsyncClient(base_url=server.url) as http:
        assert (await http.get("/audit.csv")).headers["location"].startswith("/login")
        http.cookies.update(sign_in_cookie(user))
        refused = await http.get("/audit.csv?first_day=soon")
    assert (refused.status_code, "first day" in refused.text) == (400, True)
