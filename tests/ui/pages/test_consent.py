import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from playwright.async_api import expect

from models.system.database import read, write
from models.values.errors import NotFound
from models.values.grants import CalendarGrant, Level
from services import oauth
from services.access import consent
from tests.fixtures.browser import ready, sign_in_cookie
from tests.fixtures.loopback import Answer
from tests.fixtures.oauth import NothingShared, parameters_of


@pytest.fixture
def callback(serve):
    return serve(lambda _: Answer(200, b"Done")) + "/callback"


async def press(page, name, callback):
    await page.get_by_role("button", name=name, exact=True).click()
    await page.wait_for_url(f"{callback}?*")
    return parameters_of(page.url)


async def accesses(user):
    return [summary.access for summary in await read(consent.list_accesses, user.actor)]


async def test_a_name_is_shown_as_unverified_text_and_denying_shares_nothing(
    page, visit, register_app, callback, user, work, server
):
    name = "<img src=x onerror=alert(1)>{{7*7}}"
    app = await register_app(callback, client_name=name)
    await visit(f"/oauth/authorize?{app.query()}")
    await expect(page.get_by_role("heading", level=1)).to_contain_text(name)
    for shown in ("Unverified name", "a program on this device (127.0.0.1)", "whatever name it gives"):
        await expect(page.get_by_text(shown)).to_be_visible()
    await expect(page.get_by_role("group", name="Work").get_by_role("button", name="Off")).to_have_attribute(
        "aria-pressed", "true"
    )
    await page.get_by_role("button", name="Only when I am busy").click()
    answer = await press(page, "Deny", callback)
    assert (answer["error"], answer["state"], answer["iss"]) == ("access_denied", "a b&c", server.url)
    assert await accesses(user) == []


async def test_an_earlier_access_is_preselected_for_its_own_client_and_only_offered_to_a_namesake(
    page, visit, register_app, callback, user, work
):
    async def connect(app, *steps):
        await visit(f"/oauth/authorize?{app.query()}")
        for role, name in steps:
            await page.get_by_role(role, name=name).click()
        assert await app.works((await app.redeem((await press(page, "Allow", callback))["code"])).json())
        return [(access.name, access.grants.calendars) for access in await accesses(user)]

    busy = [("Claude", {work.id: CalendarGrant(level=Level.BUSY)})]
    first, second, namesake = [await register_app(callback) for _ in range(3)]
    assert await connect(first, ("button", "Only when I am busy")) == busy
    assert await connect(second, ("radio", "Keep using “Claude”")) == busy
    assert await connect(second) == busy
    assert await connect(namesake) == [*busy, ("Claude 2", {})]


async def test_allow_back_deny_revokes_what_was_allowed(page, visit, register_app, callback, user, work):
    app = await register_app(callback)
    await visit(f"/oauth/authorize?{app.query()}")
    await page.get_by_role("button", name="Only when I am busy").click()
    tokens = (await app.redeem((await press(page, "Allow", callback))["code"])).json()
    assert await app.works(tokens)
    await page.go_back()
    await ready(page)
    await expect(
        page.get_by_text("You have already allowed this request. Deny revokes “Claude”.")
    ).to_be_visible()
    assert (await press(page, "Deny", callback))["error"] == "access_denied"
    assert not await app.works(tokens)
    assert await accesses(user) == []


@pytest.mark.parametrize(
    ("allowed", "said"),
    [
        ([], "Nothing was shared"),
        (["a"], "You revoked “Claude”"),
        (["b"], "What you gave “Claude” stays until you revoke it"),
    ],
)
async def test_deny_says_what_is_left_even_if_another_tab_allowed_meanwhile(
    page, visit, register_app, allowed, said
):
    app = await register_app("kalends-test://app/callback")
    await visit(f"/oauth/authorize?{app.query(code_challenge='a' * 43)}")
    for letter in allowed:
        await app.approved(code_challenge=letter * 43)
    await page.get_by_role("button", name="Deny", exact=True).click()
    await expect(page.get_by_text(said)).to_be_visible()
    await expect(page.get_by_text("Nothing was shared")).to_have_count(0 if allowed else 1)


async def test_denying_a_reconnection_ends_its_sign_in_and_leaves_the_earlier_ones(oauth_app, user):
    class Unchanged:
        def save(self, db, actor, access_id):
            """The form was left as it was."""

    first = await oauth_app.tokens()
    [access], verifier = await accesses(user), "w" * 50
    again = await oauth.check_request(
        oauth_app.query(code_challenge=create_s256_code_challenge(verifier)), "test"
    )
    location = await write(oauth.reconnect, user.actor, again, access.id, Unchanged())
    second = (await oauth_app.redeem(parameters_of(location)["code"], code_verifier=verifier)).json()
    assert await oauth_app.works(second)

    denial = await write(oauth.deny, user.actor, again)
    assert (denial.revoked, denial.remaining) == ([], ["Claude"])
    assert (await oauth_app.works(first), await oauth_app.works(second)) == (True, False)
    assert (await oauth_app.refresh(second)).status_code == 400


async def test_only_a_live_access_of_the_same_user_name_and_host_is_offered(register_app, user, make_user):
    async def request_of(*uris, **metadata):
        return await oauth.check_request((await register_app(*uris, **metadata)).query(), "test")

    await (await register_app("https://chat.example.org/one")).approved()
    [access] = await accesses(user)
    same = await request_of("https://chat.example.org/two")
    for request, recognised in [(same, False), (await request_of("https://chat.example.org/one"), True)]:
        [offered] = await read(oauth.earlier_accesses, user.actor, request)
        assert (offered.access.id, offered.recognised) == (access.id, recognised)
    for person, request in [
        (make_user("Bob"), same),
        (user, await request_of("https://other.example.org/one")),
        (user, await request_of("https://chat.example.org/one", client_name="Other")),
    ]:
        with pytest.raises(NotFound):
            await write(oauth.reconnect, person.actor, request, access.id, NothingShared())
    await write(consent.revoke_access, user.actor, access.id)
    assert await read(oauth.earlier_accesses, user.actor, same) == []


async def test_a_user_without_calendars_adds_one_and_comes_back_to_the_request(
    page, visit, register_app, callback
):
    app = await register_app(callback)
    await visit(f"/oauth/authorize?{app.query()}")
    await page.get_by_role("link", name="Connect a calendar").click()
    await page.wait_for_url("**/calendars?*")
    await ready(page)
    await page.get_by_role("button", name="New calendar").click()
    await page.get_by_label("Name").fill("Holidays")
    await page.get_by_role("button", name="Create", exact=True).click()
    await page.wait_for_url("**/consent?*")
    await ready(page)
    await expect(page.get_by_role("group", name="Holidays")).to_be_visible()
    assert (await press(page, "Allow", callback))["state"] == "a b&c"


async def test_an_app_with_its_own_scheme_is_opened_and_the_tab_says_so(page, visit, register_app):
    app = await register_app("kalends-test://app/callback")
    await visit(f"/oauth/authorize?{app.query()}")
    await expect(page.get_by_text("the app that opens kalends-test:// links")).to_be_visible()
    async with page.expect_request(lambda request: request.url.startswith(app.redirect_uri)) as opened:
        await page.get_by_role("button", name="Allow", exact=True).click()
    location = (await opened.value).url
    await expect(page.get_by_role("link", name="Return to the app")).to_have_attribute("href", location)
    assert await app.works((await app.redeem(parameters_of(location)["code"])).json())


async def test_the_screen_checks_the_request_itself_and_cannot_be_framed(anonymous, register_app, user):
    app = await register_app("https://chat.example.org/callback")
    anonymous.cookies.update(sign_in_cookie(user))
    sound = await anonymous.get(f"/consent?{app.query()}")
    assert "added Kalends at chat.example.org" in sound.text
    assert sound.headers["X-Frame-Options"] == "DENY"
    forged = await anonymous.get(f"/consent?{app.query(redirect_uri='https://other.example.org/')}")
    assert forged.status_code == 400
    assert "This assistant cannot connect" in forged.text
