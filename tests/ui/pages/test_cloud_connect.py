import re

import httpx
import pytest
from playwright.async_api import expect

from models.values.errors import CredentialsRejected
from providers.guard import tls_context
from services.accounts.outside import check_account
from tests.doubles.cloud import CLIENT_ID, CLIENT_SECRET
from tests.fixtures.browser import ready, sign_in_cookie
from tests.fixtures.calendars import at

LOGIN = "ada@work.example"


async def test_an_admin_sets_a_provider_up_then_connects_reconnects_and_removes_an_account(
    page, visit, cloud, instance, user, server
):
    setattr(instance.settings, f"{cloud.kind}_client_id", None)
    cloud.put(cloud.add_user(LOGIN), "Quarterly review", at(0, 12), at(0, 13))

    async def press(name, within=page, role="button"):
        await within.get_by_role(role, name=name).first.click()

    async def consent():
        await expect(page.get_by_role("heading", name=f"Sign in with {cloud.name}")).to_be_visible()
        await press(LOGIN)
        await page.wait_for_url("**/calendars")
        await ready(page)
        await expect(page.get_by_text("Quarterly review").first).to_be_visible()

    way = re.compile(f"^{cloud.name}")
    await visit("/calendars")
    await press(way)
    await page.get_by_text(f"Set up {cloud.name}").click()
    await page.wait_for_url("**/admin/providers")
    await ready(page)
    section = page.get_by_role("region", name=cloud.name)
    await expect(section).to_contain_text(f"{server.url}/providers/{cloud.kind}/callback")
    await section.get_by_label("Client id").fill(CLIENT_ID)
    await section.get_by_label("Client secret").fill(CLIENT_SECRET)
    await press("Save", section)
    await expect(section).to_contain_text("0 accounts connected")

    await visit("/calendars")
    await press(way)
    await consent()

    (calendar,) = user.actor.calendars.values()
    cloud.kill_grants()
    with pytest.raises(CredentialsRejected):
        await check_account(user.actor, calendar.account_id)
    await visit("/calendars")
    await press("Reconnect")
    await consent()

    await press(f"More for the account {LOGIN}")
    await press("Remove", role="menuitem")
    await press("Remove account")
    await expect(page.get_by_text("Account removed")).to_be_visible()
    assert user.actor.calendars == {}
    assert all(grant.dead for grant in cloud.grants.values()) == (cloud.kind == "google")


async def test_the_providers_page_is_for_admins(server, make_user):
    async with httpx.AsyncClient(cookies=sign_in_cookie(make_user("Bo")), verify=tls_context()) as http:
        assert (await http.get(f"{server.url}/admin/providers")).status_code == 403
