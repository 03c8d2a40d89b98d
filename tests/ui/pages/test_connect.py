import base64
import json
from urllib.parse import unquote

import pytest
from playwright.async_api import expect

from services import oauth
from tests.fixtures.oauth import parameters_of
from ui.pages import connect


async def test_the_page_gives_each_set_up_and_shows_the_first_call(
    page, visit, assistant, server, monkeypatch
):
    monkeypatch.setattr(connect, "POLL_SECONDS", 0.2)
    address = f"{server.url}/mcp"
    assistant(name="Older")
    await visit("/connect")
    await expect(page.get_by_text("works only on the computer that runs Kalends")).to_be_visible()
    await page.get_by_role("tab", name="ChatGPT").click()
    await expect(page.get_by_text("ChatGPT cannot reach this address")).to_be_visible()
    await page.get_by_role("tab", name="Cursor").click()
    link = await page.get_by_role("link", name="Add to Cursor").get_attribute("href")
    assert json.loads(base64.b64decode(parameters_of(link)["config"])) == {"url": address}
    await page.get_by_role("tab", name="VS Code").click()
    link = await page.get_by_role("link", name="Add to VS Code").get_attribute("href")
    assert json.loads(unquote(link.partition("?")[2]))["url"] == address

    await expect(page.get_by_text("Waiting for an assistant")).to_be_visible()
    claude = assistant()
    await expect(page.get_by_text("has not called yet")).to_be_visible()
    await claude.tools()
    await expect(page.get_by_text("It has fetched its tools")).to_be_visible()
    await claude.call("send_feedback", message="This is my first call.", category="other")
    await expect(page.get_by_text("Its first call arrived")).to_contain_text("send_feedback")
    await expect(page.get_by_text("Older")).to_have_count(0)


@pytest.mark.parametrize(
    ("address", "reach"),
    [
        ("https://localhost:8443", "loopback"),
        ("http://kalends.example.org", "plain_http"),
        ("https://192.168.1.5", "private"),
        ("https://nas", "private"),
        ("https://kalends.home.arpa", "private"),
        ("https://93.184.216.34", "public"),
    ],
)
async def test_an_address_tells_whether_a_hosted_assistant_could_reach_it(instance, address, reach):
    instance.settings.public_url = address
    assert await oauth.public_address_kind() == reach
