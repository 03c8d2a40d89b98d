"""Tokens, retries, limits and paging, at both services."""

import asyncio
import time
from datetime import timedelta

import httpx2
import pytest

from models.values.errors import CredentialsRejected, ProviderError
from models.values.events import Window
from providers.rest import api
from tests.cloud_support import SPRING, at
from tests.doubles import contracts
from tests.doubles.cloud import Reply
from tests.fixtures.cloud import OWNER, PROVIDERS
from tests.fixtures.subjects import connection_for
from tests.support import shared_data


@pytest.fixture
async def connect(cloud):
    """A provider of its own for the owner's account, and the secrets that it saves to."""
    providers = []

    def make(**overrides):
        secrets = cloud.secrets_for(OWNER) | overrides
        providers.append(PROVIDERS[cloud.kind](connection_for(secrets, OWNER)))
        return providers[-1], secrets

    yield make
    for provider in providers:
        await provider.close()


def rewriting(change):
    def action(request, proceed):
        reply = proceed()
        change(request, reply.body)
        return reply

    return action


async def test_every_page_is_read(remote):
    for day in range(1, 17):
        remote.put(f"Day {day}", at(day))
    assert len(await remote.read()) == 16
    assert len(remote.double.requests) == 2


async def test_two_thousand_events_take_the_fewest_requests_that_page_sizes_allow(remote):
    remote.double.page_size = None
    for number in range(1909):
        remote.put("Single", at(1) + timedelta(hours=number))
    remote.put(rule="FREQ=DAILY;COUNT=91")
    assert len(await remote.read(Window(at(1), at(1) + timedelta(days=92)))) == 2000
    assert len(remote.double.requests) == {"google": 1, "microsoft": 2}[remote.double.kind]


async def test_twelve_years_take_the_fewest_requests_and_list_each_event_once(remote):
    remote.double.page_size = None
    start = at(1)
    # The second of these lies across the end of the longest span that Microsoft accepts.
    for days in (1, 1823, 4000):
        remote.put(f"Day {days}", start + timedelta(days=days), end=start + timedelta(days=days + 3))
    found = await remote.read(Window(start, start + timedelta(days=12 * 365)))
    assert sorted(each.title for each in found) == ["Day 1", "Day 1823", "Day 4000"]
    assert len(remote.double.requests) == {"google": 1, "microsoft": 3}[remote.double.kind]


@pytest.mark.parametrize("fresh_links", [False, True])
async def test_a_page_that_repeats_ends_the_read_with_a_warning_and_no_duplicates(remote, fresh_links):
    for day in range(1, 17):
        remote.put(f"Day {day}", at(day))
    pages = []

    def repeat(_request, proceed):
        pages.append(pages[0] if pages else proceed().body)
        page = dict(pages[0])
        link = "nextPageToken" if "nextPageToken" in page else "@odata.nextLink"
        page[link] += "0" * len(pages) * fresh_links
        return Reply(200, page)

    remote.double.intercept(repeat, times=100)
    reading = await remote.provider.read(remote.ref, SPRING)
    assert (len(reading.occurrences), len(pages)) == (10, 2)
    assert "may be missing" in reading.problems[0]


async def test_a_failing_later_page_fails_the_whole_read(remote):
    for day in range(1, 17):
        remote.put(start=at(day))
    remote.double.fail(500, "backendError", skip=1, times=100)
    with pytest.raises(ProviderError, match="HTTP 500") as failure:
        await remote.read()
    assert failure.value.retriable


async def test_the_token_is_not_sent_to_a_next_link_on_another_server(at_microsoft, serve):
    asked = []
    elsewhere = serve(asked.append)
    at_microsoft.double.intercept(
        rewriting(lambda _, page: page.update({"@odata.nextLink": f"{elsewhere}/v1.0/x"}))
    )
    with pytest.raises(ProviderError, match="another server"):
        await at_microsoft.read()
    assert asked == []


async def test_pages_that_add_up_to_more_than_the_size_limit_are_refused(remote, monkeypatch):
    monkeypatch.setattr(api, "MAX_REPLY_BYTES", 2**20)
    for day in range(1, 26):
        remote.put("x" * 50_000, at(day))
    with pytest.raises(ProviderError, match="more than 1 MiB"):
        await remote.read()


async def test_a_web_page_in_place_of_data_is_no_empty_calendar(remote):
    remote.double.intercept(lambda *_: Reply(200, "<html>Sign in to the network</html>"))
    with pytest.raises(ProviderError, match="other than calendar data"):
        await remote.read()


async def test_one_unreadable_event_costs_only_itself(remote):
    remote.put("Broken")
    remote.put("Fine", at(2))
    remote.double.intercept(rewriting(lambda _, page: (page.get("items") or page["value"])[0].pop("end")))
    reading = await remote.provider.read(remote.ref, SPRING)
    assert ([found.title for found in reading.occurrences], len(reading.problems)) == (["Fine"], 1)


async def test_failures_and_throttling_are_retried_after_the_wait_asked_for(remote):
    remote.put()
    remote.double.fail(503)
    remote.double.lose_reply("GET")
    remote.double.fail(429, headers={"Retry-After": "0.2"})
    started = time.monotonic()
    assert len(await remote.read()) == 1
    assert time.monotonic() - started >= 0.2


async def test_a_wait_beyond_the_deadline_is_reported_at_once_and_kept_to(remote):
    remote.double.fail(429, headers={"Retry-After": "120"})
    for _ in range(2):
        with pytest.raises(ProviderError, match=r"limiting requests. Try again in 1\d\d s"):
            await remote.read()
    assert len(remote.double.requests) == 1


async def test_microsoft_never_gets_more_than_four_requests_at_once(at_microsoft):
    at_microsoft.double.latency = 0.02
    await asyncio.gather(*(at_microsoft.read() for _ in range(12)))
    assert (at_microsoft.double.most_parallel, len(at_microsoft.double.requests)) == (4, 12)


async def test_a_create_whose_reply_is_lost_makes_one_event(remote):
    remote.double.lose_reply("POST")
    assert (await remote.create()).occurrence.title == "Standup"
    assert len(await remote.read()) == 1


async def test_an_update_whose_reply_is_lost_is_not_sent_again(remote):
    event = remote.put()
    remote.double.lose_reply("PATCH")
    with pytest.raises(ProviderError, match="may or may not have been made") as failure:
        await remote.update(event, append_description="Once")
    assert not failure.value.retriable
    assert [found.description for found in await remote.read()] == ["Once"]


@pytest.mark.parametrize("known_to_be_expired", [True, False])
async def test_an_expired_token_is_refreshed_once_and_saved(remote, connect, known_to_be_expired):
    provider, secrets = connect(**({"expires_at": "0"} if known_to_be_expired else {}))
    before = dict(secrets)
    remote.double.expire_tokens()
    await asyncio.gather(*(provider.read(remote.ref, SPRING) for _ in range(10)))
    assert len(remote.double.token_requests) == 1
    assert secrets["access_token"] in remote.double.access_tokens
    assert secrets["refresh_token"] in remote.double.grants
    assert (secrets["refresh_token"] != before["refresh_token"]) == (remote.double.kind == "microsoft")


@pytest.mark.parametrize(
    ("cloud", "days", "description", "cause"),
    [
        ("google", 8, "Token has been expired or revoked.", "still in Testing"),
        ("google", 2, "Token has been expired or revoked.", "Most likely access was withdrawn"),
        ("microsoft", 100, "AADSTS700082: The refresh token has expired.", "unused for 90 days"),
        ("microsoft", 2, "AADSTS50173: The provided grant has expired.", "password was changed"),
    ],
    indirect=["cloud"],
)
async def test_a_dead_grant_is_reported_with_its_likely_cause(remote, connect, days, description, cause):
    connected = int(time.time()) - days * 86_400
    provider, _ = connect(connected_at=str(connected), expires_at=str(connected + 86_400))
    remote.double.kill_grants(description)
    for _ in range(2):
        with pytest.raises(CredentialsRejected, match=f"{cause}.*Reconnect"):
            await provider.read(remote.ref, SPRING)
    assert len(remote.double.token_requests) == 1


async def test_a_failing_token_service_is_asked_again(remote, monkeypatch):
    outages, token = [Reply(503, "Busy")], remote.double.token
    monkeypatch.setattr(remote.double, "token", lambda request: outages.pop() if outages else token(request))
    remote.double.expire_tokens()
    assert (await remote.read(), outages) == ([], [])


async def test_an_expired_client_secret_is_the_admins_problem_and_not_the_grants(remote, instance):
    setattr(instance.settings, f"{remote.double.kind}_client_id", "another")
    remote.double.expire_tokens()
    with pytest.raises(ProviderError, match="An admin can enter a new one") as failure:
        await remote.read()
    assert not isinstance(failure.value, CredentialsRejected)


async def test_the_doubles_replies_fit_the_published_schemas(remote):
    shared_data("contracts")
    await remote.provider.list_calendars()
    await remote.create(online_meeting=True, attendees=("ada@example.org",), start=at(2, month=7))
    first, *_ = await remote.series_with_exceptions(copy_marker="m", reminder_minutes=5, private=True)
    await remote.update(first, title="Sync")
    replies = [
        r for r in remote.double.requests if r.reply.status < 300 and r.reply.body and r.path != "/v1.0/me"
    ]
    assert len(replies) > 15
    for request in replies:
        body = request.reply.body
        if remote.double.kind == "google":
            assert contracts.google_faults(body, request.contract["response"]) == []
        else:
            kind = "calendar" if "calendars" in request.segments[-2:] else "event"
            assert [f for item in body.get("value", [body]) for f in contracts.graph_faults(item, kind)] == []


def test_the_schemas_catch_what_does_not_fit():
    shared_data("contracts")
    assert contracts.google_faults({"start": {"time": "9"}, "summary": 1}, {"$ref": "Event"}) == [
        ".start.time is unknown",
        ".summary is no string",
    ]
    assert len(contracts.graph_faults({"showAs": "Busy", "title": "x"}, "event")) == 2


async def test_neither_token_nor_calendar_requests_use_a_proxy_from_the_environment(
    remote, serve, monkeypatch
):
    proxied = []
    proxy = serve(proxied.append)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy)
    monkeypatch.setenv("no_proxy", "")
    remote.double.expire_tokens()
    assert await remote.read() == []
    assert proxied == []


async def test_the_doubles_refuse_a_request_that_the_published_schemas_do_not_allow(remote):
    shared_data("contracts")
    double = remote.double
    headers = {"Authorization": f"Bearer {double.secrets_for(OWNER)['access_token']}"}
    headers["Prefer"] = 'IdType="ImmutableId"'
    calendars = "calendars" if double.kind == "google" else "me/calendars"
    address = f"{double.settings[f'{double.kind}_api_url']}/{calendars}/{remote.ref}/events"
    times = {"dateTime": "2027-03-01T09:00:00", "timeZone": "UTC"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        fitting = await http.post(address, json={"start": times, "end": times})
        unknown = await http.post(address, json={"start": times, "end": times, "headline": "Lunch"})
    assert (fitting.is_success, unknown.status_code) == (True, 400)
