from datetime import timedelta

import pytest
import time_machine
from sqlmodel import select

from models.system.database import reading
from models.tables.oauth import OAuthClient
from models.values.clock import now
from services.oauth.redirects import is_registered, redirect_problem
from tests.fixtures.oauth import CALLBACK, parameters_of

CURSOR = "cursor://anysphere.cursor-mcp/oauth/callback"


@pytest.mark.parametrize(
    "uri",
    [
        "javascript:alert(1)",
        "JavaScript://example.org/%0Aalert(1)",
        " javascript:alert(1)",
        "java\tscript:alert(1)",
        "data:text/html,hello",
        "file:///callback",
        "http://example.org/callback",
        "http://localhost.example.org/callback",
        "http://localhost@example.org/callback",
        "https://claude.ai@example.org/callback",
        "https://example.org\\@claude.ai/",
        "https://clаude.ai/callback",
        "https://%65xample.org/",
        "https:example.org",
        "https://example.org/callback#part",
        "https://example.org:99999/",
        "https://[/",
        "/callback",
        "https://example.org/" + "a" * 1000,
    ],
    ids=lambda uri: uri[:40],
)
def test_an_unsafe_or_misleading_redirect_address_is_refused(uri):
    assert redirect_problem(uri)


@pytest.mark.parametrize(
    ("registered", "asked", "matches"),
    [
        ("http://localhost/callback", "http://localhost:50123/callback", True),
        ("http://127.0.0.1:33418/", "http://127.0.0.1:50123/", True),
        ("http://[::1]/callback", "http://[::1]:50123/callback", True),
        ("com.example.app:/callback", "com.example.app:/callback", True),
        ("http://localhost/callback", "http://127.0.0.1:50123/callback", False),
        ("http://localhost/callback", "http://localhost:50123/callback/", False),
        ("http://localhost/callback", "http://localhost:50123/callback?a=1", False),
        ("http://localhost", "http://localhost:1@example.org", False),
        ("https://example.org/callback", "https://example.org:8443/callback", False),
        ("https://example.org/callback", "https://example.org/callback/../other", False),
        (CURSOR, CURSOR + "2", False),
    ],
)
def test_redirects_match_exactly_except_for_a_loopback_port(registered, asked, matches):
    assert is_registered(asked, [registered]) is matches


async def test_a_program_may_listen_on_a_port_that_it_did_not_register(register_app):
    app = await register_app("http://localhost/callback")
    app.redirect_uri = "http://localhost:50123/callback"
    assert (await app.approved()).startswith("http://localhost:50123/callback?code=")
    assert await app.works(await app.tokens())


@pytest.mark.parametrize("application_type", ["web", None])
async def test_an_app_scheme_works_beside_a_loopback_address(register_app, application_type):
    app = await register_app(CURSOR, CALLBACK, application_type=application_type)
    location = await app.approved()
    assert location.startswith(f"{CURSOR}?")
    assert await app.works((await app.redeem(parameters_of(location)["code"])).json())


async def test_what_a_client_can_do_beyond_the_code_flow_is_dropped(register_app):
    device_flow = "urn:ietf:params:oauth:grant-type:device_code"
    app = await register_app(grant_types=["authorization_code", device_flow], scope="claudeai", logo_uri="")
    assert app.registration["grant_types"] == ["authorization_code", "refresh_token"]
    assert "client_secret" not in app.registration


async def test_a_name_loses_what_could_disguise_it(register_app):
    app = await register_app(client_name=" Cla\u200bude\u202e\n\0Code " + "x" * 100)
    assert app.registration["client_name"] == ("Claude Code " + "x" * 100)[:60]


async def test_bad_registrations_get_the_standard_errors(anonymous):
    sound = {"redirect_uris": [CALLBACK]}
    for body, error in [
        ({}, "invalid_redirect_uri"),
        ({"redirect_uris": CALLBACK}, "invalid_redirect_uri"),
        ({"redirect_uris": [CALLBACK, "javascript:alert(1)"]}, "invalid_redirect_uri"),
        ([], "invalid_client_metadata"),
        (sound | {"client_name": 7}, "invalid_client_metadata"),
        (sound | {"grant_types": ["client_credentials"]}, "invalid_client_metadata"),
        (sound | {"response_types": ["token"]}, "invalid_client_metadata"),
        (sound | {"token_endpoint_auth_method": "private_key_jwt"}, "invalid_client_metadata"),
    ]:
        answer = await anonymous.post("/oauth/register", json=body)
        assert (answer.status_code, answer.json()["error"]) == (400, error)
    assert (await anonymous.post("/oauth/register", content=b"\xff{")).status_code == 400
    assert (await anonymous.post("/oauth/register", json=sound | {"x": "x" * 17000})).status_code == 413


async def test_registration_is_rate_limited(anonymous):
    answers = [await anonymous.post("/oauth/register", json={"redirect_uris": [CALLBACK]}) for _ in range(61)]
    assert [answer.status_code for answer in answers] == [201] * 60 + [429]


async def test_a_client_that_nobody_used_expires(register_app, run_jobs):
    used, unused = await register_app(), await register_app()
    await used.tokens()
    with time_machine.travel(now() + timedelta(days=8)):
        assert (await unused.authorize()).json()["error"] == "invalid_client"
        await run_jobs()
    with reading() as db:
        assert db.exec(select(OAuthClient.identifier)).all() == [used.client_id]
