from datetime import timedelta
from urllib.parse import urlencode

import lxml.html
import pyotp
import pytest
import time_machine

from models.system.database import read, write
from models.values.clock import now
from services import identity
from services.identity.two_factor import add_two_factor
from tests.fixtures.browser import KeyedClient

NEWCOMER = {
    "name": "Grace",
    "email": "grace@example.org",
    "password": "a long password",
    "timezone": "Asia/Tokyo",
}


@pytest.fixture
async def http(server):
    async with KeyedClient(base_url=server.url, verify=False, trust_env=False, timeout=60) as client:
        yield client


def fields_of(response):
    return dict(lxml.html.fromstring(response.text).forms[0].fields)


async def submit(http, path, **typed):
    return await http.post(path, data=fields_of(await http.get(path)) | typed)


async def log_in(http, user, path="/login"):
    return await submit(http, path, email=user.email, password=user.password)


async def test_a_page_sends_a_stranger_to_sign_in_and_back(http, user):
    login = (await http.get("/settings?tab=1")).headers["location"]
    admitted = await log_in(http, user, login)
    assert admitted.headers["location"] == "/settings?tab=1"
    assert {"HttpOnly", "SameSite=lax"} <= set(admitted.headers["set-cookie"].split("; "))
    assert user.email in (await http.get("/settings")).text


async def test_next_never_leads_to_another_site(http, user):
    await log_in(http, user)
    for target in (
        "https://other.example",
        "//other.example",
        "/\\other.example",
        "/\t/other.example",
        "javascript:x",
    ):
        assert (await http.get(f"/login?{urlencode({'next': target})}")).headers["location"] == "/"


async def test_a_wrong_password_keeps_the_address_as_text(http, user):
    typed = f'"><b>Ada</b> {user.email}'
    for email in (typed, user.email):
        refused = await submit(http, "/login", email=email, password="wrong")
        assert (refused.status_code, fields_of(refused)["email"]) == (400, email)
        assert "<b>" not in refused.text
    assert "password is wrong" in refused.text


async def test_a_form_without_this_browsers_token_does_nothing(http, user):
    foreign = fields_of(await http.get("/login"))["csrf_token"]
    http.cookies.clear()
    credentials = {"email": user.email, "password": user.password}
    for token in (foreign, foreign, "", "é"):
        assert (await http.post("/login", data={**credentials, "csrf_token": token})).status_code == 403
    await log_in(http, user)
    assert (await http.post("/logout", data={"csrf_token": foreign})).status_code == 403
    assert (await http.get("/logout")).status_code == 200


async def test_an_oversized_form_is_refused(http, user):
    refused = await submit(http, "/login", email=user.email, password="x" * 300_000)
    assert refused.status_code == 400
    assert "at most 256 KiB" in refused.text


async def test_signing_out_ends_the_sign_in_on_the_server(http, user):
    await log_in(http, user)
    token = http.token
    assert await identity.visit(token)
    await submit(http, "/logout")
    assert "kalends_session" not in http.cookies
    assert await identity.visit(token) is None
    assert (await http.get("/logout?next=/consent")).headers["location"] == "/login?next=%2Fconsent"


async def test_cookies_are_secure_behind_https(http, user, instance):
    instance.settings.public_url = "https://kalends.example"
    form = await http.get("/login")
    data = fields_of(form) | {"email": user.email, "password": user.password}
    admitted = await http.post(
        "/login", data=data, headers={"cookie": form.headers["set-cookie"].split(";")[0]}
    )
    assert admitted.headers["set-cookie"].startswith("__Host-kalends_session=")
    assert "; Secure" in admitted.headers["set-cookie"]


async def test_with_two_factor_the_password_alone_opens_no_page(http, user):
    app = pyotp.TOTP(pyotp.random_base32())
    recovery = await write(add_two_factor, user.id, app.secret, app.now())
    step = (await log_in(http, user, "/login?next=/settings")).headers["location"]
    assert (await http.get("/settings")).status_code == 303
    refused = await submit(http, step, code="12345")
    assert "code is wrong" in refused.text
    assert '<a href="/login?next=%2Fsettings">Start again' in refused.text
    assert (await submit(http, step, code=recovery[0])).headers["location"] == "/settings"
    assert (await http.get("/settings")).status_code == 200


async def test_the_first_link_makes_the_admin_once_and_survives_bad_input(http):
    assert "Nobody has an account yet" in (await http.get("/login")).text
    link = await write(identity.first_user_link)
    refused = await submit(http, link, **NEWCOMER | {"timezone": "Mars"})
    assert "not a time zone" in refused.text
    assert fields_of(refused)["name"] == "Grace"
    assert NEWCOMER["password"] not in refused.text
    assert (await submit(http, link, **NEWCOMER)).status_code == 303
    user = (await identity.visit(http.token)).actor.user
    assert (user.name, user.zone.key, user.is_admin) == ("Grace", "Asia/Tokyo", True)
    assert (await http.get(link)).status_code == 404


async def test_the_first_link_stops_working_once_a_user_was_added_another_way(http, make_user):
    link = await write(identity.first_user_link)
    make_user("Ada")
    assert (await http.get(link)).status_code == 404


async def test_an_invitation_for_an_address_makes_only_that_ordinary_user(http, user):
    link = await write(identity.invitation_link, user.id, "Guest@Example.org")
    joined = await submit(http, link.replace("/join/", "/setup/") + "?next=/groups", **NEWCOMER)
    assert joined.headers["location"] == "/groups"
    guest = (await identity.visit(http.token)).actor.user
    assert (guest.email, guest.is_admin) == ("guest@example.org", False)
    assert (await http.get(link)).status_code == 404


async def test_an_invitation_ends_when_withdrawn_expired_or_its_sender_is_disabled(http, make_user):
    first, second = [make_user(name, is_admin=True).actor for name in ("Ada", "Ben")]
    expiring, orphaned, withdrawn = [
        await write(identity.invite_user, admin) for admin in (first, second, first)
    ]
    await write(identity.withdraw_invitation, first, (await read(identity.list_invitations, first))[0].id)
    await write(identity.set_disabled, first, second.user.id, disabled=True)
    assert [(await http.get(link)).status_code for link in (expiring, orphaned, withdrawn)] == [200, 404, 404]
    with time_machine.travel(now() + timedelta(days=8)), pytest.raises(identity.LinkUnusable):
        await read(identity.open_invitation, expiring.rsplit("/", 1)[1])


async def test_no_response_may_be_framed_or_sniffed(http, user):
    await log_in(http, user)
    for path in ("/logout", "/settings", "/static/theme.css", "/no-such-page"):
        headers = (await http.get(path)).headers
        assert (headers["x-frame-options"], headers["x-content-type-options"]) == ("DENY", "nosniff")
        assert headers["referrer-policy"] == "same-origin"
        assert "frame-ancestors 'none'" in headers["content-security-policy"]


async def test_only_the_public_host_and_loopback_names_are_answered(http, instance):
    instance.settings.public_url = "https://kalends.example"

    async def status(host, path="/login"):
        return (await http.get(path, headers={"host": host})).status_code

    assert {
        await status(host) for host in ("kalends.example", "KALENDS.example:443", "localhost:1", "[::1]:80")
    } == {200}
    foreign = (
        "other.example",
        "kalends.example.other.example",
        "other.example@localhost",
        "localhost/x",
        "[",
    )
    assert {await status(host) for host in foreign} == {421}
    assert await status("other.example", "/healthz") == 200
