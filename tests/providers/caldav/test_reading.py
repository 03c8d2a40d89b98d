import asyncio
import logging
import threading
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial

import pytest

from models.values.clock import now
from models.values.errors import CredentialsRejected, ProviderError
from models.values.events import Window
from providers import index
from providers.caldav import pacing, reading
from providers.guard import fetch
from tests.dav_servers import event_text
from tests.fixtures.loopback import Answer
from tests.fixtures.subjects import ZONE

START = datetime(2027, 3, 1, 9, tzinfo=UTC)
MARCH = Window(datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 4, 1, tzinfo=UTC))


async def titles(provider, ref, window=MARCH):
    found = await provider.read(ref, window)
    assert found.problems == []
    return sorted(x.title for x in found.occurrences)


def multistatus(inner):
    return Answer(207, f'<multistatus xmlns="DAV:">{inner}</multistatus>'.encode())


async def test_a_transparent_all_day_event_is_shown_as_free(provider, work, ref):
    work.add("Fair", date(2027, 3, 2), transp="TRANSPARENT")
    assert [(x.start, x.free) for x in (await provider.read(ref, MARCH)).occurrences] == [
        (date(2027, 3, 2), True)
    ]


async def test_a_floating_event_is_found_at_the_owners_wall_time(provider, work, ref):
    work.add("Floating", START.replace(tzinfo=None))
    nine = START.replace(tzinfo=ZONE)
    assert await titles(provider, ref, Window(nine, nine + timedelta(minutes=30))) == ["Floating"]


@pytest.mark.parametrize(
    ("first", "rule"),
    [(date(2027, 2, 10), "WEEKLY"), (date(2027, 1, 10), "MONTHLY"), (date(2025, 3, 10), "YEARLY")],
)
async def test_the_last_day_of_an_all_day_series_from_exchange_is_found(provider, work, ref, first, rule):
    work.add("Last", first, lines=[f"RRULE:FREQ={rule};UNTIL=20270309T230000Z"])
    work.add("Long past", date(2026, 6, 1))
    day = datetime(2027, 3, 10, tzinfo=ZONE)
    found = await provider.read(ref, Window(day, day + timedelta(days=1)))
    assert [(x.title, x.start) for x in found.occurrences] == [("Last", day.date())]


async def test_events_without_etags_are_read_and_their_changes_seen(provider, work, ref, dav_proxy):
    dav_proxy.rewrite("<getetag>.*?</getetag>", "")
    for title in ("Before", "After"):
        work.add(title, START, name="a.ics", uid="a")
        assert await titles(provider, ref) == [title]


async def test_only_what_changed_is_parsed_again(provider, work, ref, monkeypatch):
    parsed, parse = [], index.parse
    monkeypatch.setattr(
        index, "parse", lambda text, name, *rest: parsed.append(name) or parse(text, name, *rest)
    )
    for name in "abc":
        work.add(name, START, name=name, uid=name)
    await provider.read(ref, MARCH)
    work.add("changed", START, name="a", uid="a")
    work.delete("b")
    assert await titles(provider, ref) == ["c", "changed"]
    assert sorted(parsed) == ["a", "a", "b", "c"]


async def test_one_broken_event_costs_only_itself(provider, work, ref, dav_proxy):
    work.add("Fine", START, description="bell")
    work.add("Broken", START.replace(day=5))
    dav_proxy.rewrite("DTSTART:20270305T090000Z", "DTSTART:soon")
    dav_proxy.rewrite("bell", "\x07")
    found = await provider.read(ref, MARCH)
    assert ([x.title for x in found.occurrences], len(found.problems)) == (["Fine"], 1)


async def test_events_that_a_query_only_names_are_fetched_or_reported(provider, work, ref, dav_proxy):
    def without_data(request, forward):
        if b"calendar-query" in request.body:
            request.body = request.body.replace(b"<C:calendar-data/>", b"")
        return forward(request)

    work.add("Dentist", START)
    dav_proxy.on("REPORT", without_data)
    dav_proxy.rewrite("</multistatus>", f"<response><href>{work.path}</href></response></multistatus>")
    assert await titles(provider, ref) == ["Dentist"]
    dav_proxy.rewrite("<C:calendar-data>.*?</C:calendar-data>", "")
    work.add("Lunch", START)
    assert (await provider.read(ref, MARCH)).problems == [reading.WITHHELD]
    dav_proxy.rule = lambda request, forward: forward(request)
    assert await titles(provider, ref) == ["Dentist", "Lunch"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(500, b"secret trace"), "HTTP 500"),
        (Answer(429), "limiting"),
        (Answer(200, b"<html>Sign in</html>"), "not CalDAV"),
        (Answer(207, b'<multistatus xmlns="DAV:"><response>'), "not CalDAV"),
        (Answer(207), "not CalDAV"),
        (multistatus("<response><href>/a/</href><status>HTTP/1.1 404 Gone</status></response>"), "no longer"),
        (None, "broke off"),
    ],
)
async def test_a_failed_read_never_looks_like_free_time(provider, work, ref, dav_proxy, answer, cause):
    work.add("Dentist", START)
    dav_proxy.on("REPORT", lambda *_: answer)
    with pytest.raises(ProviderError, match=cause) as caught:
        await provider.read(ref, MARCH)
    assert "secret" not in caught.value.message


async def test_a_removed_calendar_and_a_changed_password_are_told_apart(radicale, work, caldav_provider):
    with pytest.raises(CredentialsRejected):
        await caldav_provider(radicale, password="old").read(work.url, MARCH)
    work.remove()
    with pytest.raises(ProviderError, match="no longer exists"):
        await caldav_provider(radicale).read(work.url, MARCH)


async def test_a_stalled_calendar_times_out_and_holds_up_no_other(
    radicale, provider, work, ref, dav_proxy, serve, monkeypatch
):
    monkeypatch.setattr(pacing, "PATIENCE_SECONDS", 0.05)
    home, arrived = radicale.calendar("Home"), threading.Event()
    home.add("Dinner", START)
    dav_proxy.on(
        "REPORT", lambda r, forward: arrived.set() or serve.stall() if r.path == work.path else forward(r)
    )
    stalled = asyncio.create_task(provider.read(ref, MARCH))
    await asyncio.to_thread(arrived.wait)
    assert await titles(provider, dav_proxy.url + home.path) == ["Dinner"]
    assert not stalled.done()
    stalled.cancel()
    monkeypatch.setattr("providers.caldav.session.fetch", partial(fetch, seconds=0.1))
    with pytest.raises(ProviderError, match="in time"):
        await provider.read(ref, MARCH)


async def test_a_slow_radicale_gets_at_most_two_queries_at_once(provider, radicale, dav_proxy, monkeypatch):
    monkeypatch.setattr(pacing, "PATIENCE_SECONDS", 0.01)
    three = threading.Barrier(3, timeout=0.5)

    def wait_for_two_more(request, forward):
        with suppress(threading.BrokenBarrierError):
            three.wait()
        return forward(request)

    dav_proxy.on("REPORT", wait_for_two_more)
    refs = [dav_proxy.url + radicale.calendar().path for _ in range(3)]
    await asyncio.gather(*(provider.read(ref, MARCH) for ref in refs))
    assert three.broken


@pytest.mark.parametrize(("says_radicale", "at_once"), [(True, False), (False, True)])
async def test_only_radicale_gets_one_query_at_a_time(provider, radicale, dav_proxy, says_radicale, at_once):
    together = threading.Barrier(3, timeout=20 if at_once else 0.3)

    def wait_for_the_others(request, forward):
        try:
            together.wait()
        except threading.BrokenBarrierError:
            assert not at_once
        return forward(request)

    dav_proxy.on("REPORT", wait_for_the_others)
    if not says_radicale:
        dav_proxy.rewrite("radicale.org", "example.org")
    refs = [dav_proxy.url + radicale.calendar().path for _ in range(3)]
    await asyncio.gather(*(provider.read(ref, MARCH) for ref in refs))
    assert together.broken is not at_once


async def test_radicale_gets_the_next_listing_while_one_is_still_being_downloaded(
    radicale, provider, work, ref, dav_proxy, monkeypatch
):
    monkeypatch.setattr(pacing, "PATIENCE_SECONDS", 600)
    home, arrived = radicale.calendar("Home"), threading.Event()
    home.add("Dinner", START)
    unfinished = Answer(207, b"<multistatus", {"Content-Length": 1000})
    dav_proxy.on(
        "REPORT", lambda r, forward: arrived.set() or unfinished if r.path == work.path else forward(r)
    )
    downloading = asyncio.create_task(provider.read(ref, MARCH))
    await asyncio.to_thread(arrived.wait)
    assert await asyncio.wait_for(titles(provider, dav_proxy.url + home.path), 20) == ["Dinner"]
    assert not downloading.done()
    downloading.cancel()


async def test_a_first_read_asks_once_whether_the_server_is_radicale(provider, radicale, dav_proxy):
    refs = [dav_proxy.url + radicale.calendar().path for _ in range(3)]
    await asyncio.gather(*(provider.read(ref, MARCH) for ref in refs))
    assert [request.method for request in dav_proxy.seen] == ["PROPFIND", *["REPORT"] * 3]


async def test_a_further_read_uses_the_same_connection(provider, ref, dav_proxy):
    for _ in range(2):
        await provider.read(ref, MARCH)
    assert [request.method for request in dav_proxy.seen] == ["PROPFIND", "REPORT"] * 2
    assert len({request.client_port for request in dav_proxy.seen}) == 1


async def test_a_read_beyond_a_sliding_window_is_not_called_complete(provider, ref, monkeypatch):
    monkeypatch.setattr(reading, "_SLIDING_HOSTS", ("127.0.0.1",))
    assert (await provider.read(ref, Window(now(), now() + timedelta(92)))).problems == []
    assert (await provider.read(ref, Window(now() - timedelta(92), now()))).problems == [reading.OUT_OF_REACH]


async def test_nothing_of_the_account_reaches_the_log(provider, work, ref, radicale, caplog):
    work.put(event_text("Dentist", START))
    caplog.set_level(logging.DEBUG)
    await provider.list_calendars()
    assert await titles(provider, ref) == ["Dentist"]
    assert not any(word in caplog.text for word in ("Dentist", radicale.username, radicale.password))
