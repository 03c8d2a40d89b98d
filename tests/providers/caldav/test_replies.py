"""Replies that are unusual, and a calendar home that fails while its calendars work."""

import asyncio
import threading

import pytest

from models.values.errors import ProviderError
from tests.fixtures.loopback import Answer
from tests.providers.caldav.test_reading import MARCH, START, titles


async def test_several_deletions_under_one_status_are_all_seen(provider, work, ref, dav_proxy):
    for name in "abc":
        work.add(name, START, name=name)
    for _ in range(2):
        await provider.read(ref, MARCH)
    work.delete("a")
    work.delete("b")
    dav_proxy.rewrite("<status>[^<]*404[^<]*</status></response><response>", "")
    assert await titles(provider, ref) == ["c"]


async def test_several_failures_under_one_status_are_all_reported(provider, work, ref, dav_proxy):
    for name in "ab":
        work.add(name, START, name=name)
    hrefs = f"<href>{work.path}a</href><href>{work.path}b</href>"
    failed = f"<response>{hrefs}<status>HTTP/1.1 503 Busy</status></response>"
    listing = Answer(207, f'<multistatus xmlns="DAV:">{failed}</multistatus>'.encode())
    dav_proxy.on("REPORT", lambda r, forward: listing if b"calendar-query" in r.body else forward(r))
    assert await titles(provider, ref) == ["a", "b"]


@pytest.mark.parametrize("aside", ["<!-- note -->", "<?note?>"])
@pytest.mark.parametrize("after", ["<href>", "<C:calendar-data>", "SUMMARY:Den"])
async def test_an_xml_comment_changes_nothing(provider, work, ref, dav_proxy, after, aside):
    work.add("Dentist", START)
    dav_proxy.rewrite(after, after + aside)
    assert await titles(provider, ref) == ["Dentist"]


@pytest.mark.parametrize("href", ["", "<href/>"])
async def test_an_event_without_an_address_never_looks_like_free_time(provider, work, ref, dav_proxy, href):
    work.add("Dentist", START, name="a.ics")
    dav_proxy.rewrite(r"<href>[^<]*a\.ics</href>", href)
    with pytest.raises(ProviderError, match="without an address"):
        await provider.read(ref, MARCH)


@pytest.mark.parametrize("answer", [None, Answer(207, b"<html"), Answer(500)])
async def test_calendars_are_read_although_their_home_fails(provider, radicale, dav_proxy, answer):
    calendars = [radicale.calendar(name) for name in "AB"]
    for calendar in calendars:
        calendar.add("Dentist", START)
    dav_proxy.on("PROPFIND", lambda r, forward: answer if r.path == radicale.home else forward(r))
    for _ in range(3):
        dav_proxy.seen.clear()
        found = await asyncio.gather(*(titles(provider, dav_proxy.url + each.path) for each in calendars))
        assert found == [["Dentist"]] * 2
    assert radicale.home not in {request.path for request in dav_proxy.seen}


async def test_closing_ends_a_request_to_the_home(provider, radicale, dav_proxy, serve):
    arrived = threading.Event()
    dav_proxy.on("PROPFIND", lambda *_: arrived.set() or serve.stall())
    before = asyncio.all_tasks()
    reads = asyncio.gather(*(provider.read(dav_proxy.url + radicale.calendar().path, MARCH) for _ in "AB"))
    await asyncio.to_thread(arrived.wait)
    reads.cancel()
    await asyncio.wait([reads])
    [shared] = asyncio.all_tasks() - before
    await provider.close()
    await asyncio.wait([shared], timeout=5)
    assert shared.cancelled()
