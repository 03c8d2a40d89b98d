"""From the bare address through the consent screen to revocation, with the official clients."""

import asyncio
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import pytest
from mcp.server.subscriptions import ToolsListChanged
from sqlmodel import col, update

from models.system.database import read, transaction, write
from models.tables.access import Credential
from models.values.clock import now
from services.access import consent
from services.access.grants import parse_grants
from tests.fixtures.browser import ready
from tests.fixtures.calendars import days, tomorrow_at
from tests.fixtures.loopback import Answer
from tests.fixtures.oauth import parameters_of
from tests.fixtures.real_clients import PythonClient, TypeScriptClient
from tests.support import free_port


class Visitor:
    """The user in front of the browser, who signs in when asked to and shares busy times."""

    def __init__(self, page, user, callback):
        self.page, self.user, self.callback = page, user, callback
        self.consents = 0

    async def consent(self, address):
        page = self.page
        await page.goto(address)
        if urlsplit(page.url).path == "/login":
            await page.get_by_label("Email").fill(self.user.email)
            await page.get_by_label("Password").fill(self.user.password)
            await page.get_by_role("button", name="Sign in").click()
        await page.wait_for_url("**/consent?*")
        await ready(page)
        await page.get_by_role("button", name="Only when I am busy").click()
        await page.get_by_role("button", name="Allow", exact=True).click()
        await page.wait_for_url(f"{self.callback}?*")
        self.consents += 1
        return parameters_of(page.url)


@pytest.fixture
async def visitor(new_page, user, work, serve):
    work.add("Dentist", tomorrow_at(9))
    callback = serve(lambda _: Answer(200, b"Done")) + "/callback"
    return Visitor(await new_page(ignore_https_errors=True), user, callback)


@pytest.fixture
def connect(visitor, proxy_certificates):
    return lambda client, url: client.connected(
        url, visitor.callback, visitor.consent, proxy_certificates.authority
    )


async def assert_it_works(client):
    [event] = (await client.call("get_availability", **days()))["structuredContent"]["events"]
    assert event["start"] == tomorrow_at(9).isoformat()
    assert "title" not in event


async def assert_errors_arrive(client):
    refusal = await client.call("get_availability", when="soon")
    assert (refusal["isError"], refusal["structuredContent"]["error"]["type"]) == (True, "validation_error")


async def assert_it_refreshes(client):
    _, before = await client.saved()
    with transaction() as db:
        db.exec(update(Credential).where(col(Credential.family).is_not(None)).values(expires_at=now()))
    await assert_it_works(client)
    _, after = await client.saved()
    assert after["refresh_token"] != before["refresh_token"]


async def access_of(client, user):
    accesses = (summary.access for summary in await read(consent.list_accesses, user.actor))
    [access_id] = [access.id for access in accesses if access.name == client.name]
    return access_id


async def assert_it_hears_of_a_change_made_in_another_process(client, user, work):
    async with asyncio.timeout(60), client.session.listen(tools_list_changed=True) as changes:
        grants = parse_grants([work.shared("busy+create")], [])
        await write(consent.set_grants, user.actor, await access_of(client, user), grants)
        assert await anext(changes) == ToolsListChanged()


async def assert_revocation_brings_back_the_consent_screen(client, visitor):
    await write(consent.revoke_access, visitor.user.actor, await access_of(client, visitor.user))
    consents = visitor.consents
    await assert_it_works(client)
    assert visitor.consents == consents + 1


async def test_each_client_connects_behind_a_tls_proxy_and_outlasts_a_restart(
    connect, visitor, spawn, proxy, user, work
):
    port = free_port()
    public_url = proxy(port)
    first = await asyncio.to_thread(spawn, port, public_url=public_url)
    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(connect(client, f"{public_url}/mcp"))
            for client in (PythonClient("legacy"), PythonClient("2026-07-28"), TypeScriptClient())
        ]
        for client in clients:
            await assert_it_works(client)
            await assert_errors_arrive(client)
        await assert_it_hears_of_a_change_made_in_another_process(clients[1], user, work)
        await asyncio.to_thread(first.stop)
        await asyncio.to_thread(spawn, port, public_url=public_url)
        for client in clients:
            await assert_it_works(client)
        for client in clients:
            await assert_it_refreshes(client)
        assert visitor.consents == len(clients)
        for client in clients:
            await assert_revocation_brings_back_the_consent_screen(client, visitor)


@pytest.mark.parametrize(
    ("make_client", "address"),
    [
        (lambda: PythonClient("auto"), "http://127.0.0.1:{}/api/mcp/"),
        (TypeScriptClient, "http://localhost:{}/api/mcp"),
    ],
    ids=["python", "typescript"],
)
async def test_a_client_connects_to_the_other_endpoint_as_its_user_typed_it(
    connect, port, make_client, address
):
    async with connect(make_client(), address.format(port)) as client:
        assert "list_calendars" not in client.tools
        assert (await client.call("list_calendars"))["structuredContent"]["error"]["type"] == "forbidden"
