import gzip

import pytest

import providers.index
from models.values.errors import Forbidden, NotFound, ProviderError
from models.values.events import EventRef, Scope
from providers.base import MAX_REPLY_BYTES
from providers.feed import CALENDAR_REF, FeedProvider
from tests.fixtures.loopback import Answer
from tests.fixtures.subjects import connection_for
from tests.providers.ical.samples import ME, YEAR, at, berlin, calendar, event

NINE = berlin("DTSTART", "0301T0900")
ONE = calendar(event(NINE, "SUMMARY:Match", "RRULE:FREQ=DAILY;COUNT=2", uid="secret-uid"))


@pytest.fixture
async def subscribe(instance):
    made = []

    def make(url, name="Club"):
        made.append(FeedProvider(connection_for({"url": url, "name": name}, ME)))
        return made[-1]

    yield make
    for feed in made:
        await feed.close()


async def test_refs_hold_neither_the_address_nor_the_uid_and_find_the_event_again(feed_server, subscribe):
    url = feed_server.publish(ONE)
    [listed] = (await subscribe(url).list_calendars()).calendars
    assert (listed.ref, listed.name, listed.writable) == (CALENDAR_REF, "Club", False)
    second = (await subscribe(url).read(listed.ref, YEAR)).occurrences[1]
    assert "secret" not in second.ref
    found = await subscribe(url).get(listed.ref, EventRef(second.ref, second.recurrence_id))
    assert found.start == at("03-02 09:00")
    with pytest.raises(NotFound):
        await subscribe(url).get(listed.ref, EventRef("unknown"))
    with pytest.raises(Forbidden):
        await subscribe(url).delete(listed.ref, EventRef(second.ref), Scope.SERIES, None)


@pytest.mark.parametrize(
    ("name", "start", "expected"),
    [
        ("Holidays in Germany", "DTSTART;VALUE=DATE:20270101", True),
        ("Geburtstage", "DTSTART;VALUE=DATE:20270101", True),
        ("Trips", "DTSTART;VALUE=DATE:20270101", False),
        ("Ferienwohnung", "DTSTART;VALUE=DATE:20270101", False),
        ("My holidays (HR)", "DTSTART;VALUE=DATE:20270101\nTRANSP:OPAQUE", False),
        ("Meetings and holidays", NINE, False),
    ],
)
async def test_a_name_only_suggests_that_a_feed_never_blocks(feed_server, subscribe, name, start, expected):
    feed = subscribe(feed_server.publish(calendar(event(start))), name)
    [listed] = (await feed.list_calendars()).calendars
    assert (listed.never_blocks, listed.may_never_block) == (False, expected)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer(500, b"Oops"), "HTTP 500"),
        (Answer(404), "no longer shared"),
        (Answer(200, b"<html>Sign in</html>"), "not a calendar"),
        (Answer(200, b""), "not a calendar"),
        (Answer(200, ONE.encode()[:-20]), "cut off"),
    ],
)
async def test_a_failing_feed_is_an_error_and_never_an_empty_or_stale_calendar(
    feed_server, subscribe, answer, words
):
    url = feed_server.publish(ONE)
    feed = subscribe(url)
    await feed.read(CALENDAR_REF, YEAR)
    feed_server.publish(Answer(302, headers={"Location": feed_server.publish(answer)}), url)
    for attempt in (feed.list_calendars, lambda: feed.read(CALENDAR_REF, YEAR)):
        with pytest.raises(ProviderError, match=words) as refusal:
            await attempt()
        assert "127.0.0.1" not in refusal.value.message


async def test_the_size_limit_counts_after_decompression(feed_server, subscribe):
    body = gzip.compress(ONE.encode().ljust(MAX_REPLY_BYTES + 1), compresslevel=1)
    feed = subscribe(feed_server.publish(Answer(200, body, {"Content-Encoding": "gzip"})))
    with pytest.raises(ProviderError, match="50 MiB"):
        await feed.read(CALENDAR_REF, YEAR)


async def test_webcal_means_https(feed_server, subscribe):
    feed = subscribe(feed_server.publish(ONE).replace("http://", " WEBCAL://"))
    with pytest.raises(ProviderError) as refusal:
        await feed.list_calendars()
    assert refusal.value.reason == "no_tls"


async def test_only_what_changed_and_is_near_the_window_is_parsed(feed_server, subscribe, monkeypatch):
    parsed, parse = [], providers.index.parse
    monkeypatch.setattr(
        providers.index, "parse", lambda text, *rest: parsed.append(text) or parse(text, *rest)
    )

    def version(stamp, title):
        far, same = (
            event("DTSTART:20100101T090000Z", "DURATION:PT1H", uid="far"),
            event(NINE, f"DTSTAMP:{stamp}"),
        )
        return calendar(far, same, event(NINE, f"SUMMARY:{title}", uid="two"))

    url = feed_server.publish(version("20270101T000000Z", "Old"))
    feed = subscribe(url)
    assert await feed.read(CALENDAR_REF, YEAR) == await feed.read(CALENDAR_REF, YEAR)
    assert ["If-None-Match" in request.headers for request in feed_server.requests] == [False, True]
    feed_server.publish(version("20270102T000000Z", "New"), url)
    assert [found.title for found in (await feed.read(CALENDAR_REF, YEAR)).occurrences] == ["", "New"]
    assert len(parsed) == 3


async def test_a_date_that_is_none_is_reported_wherever_it_would_sort(feed_server, subscribe):
    url = feed_server.publish(
        calendar(event("DTSTART;VALUE=DATE:25122026"), event("DTSTART;VALUE=DATE:00000000"))
    )
    assert len((await subscribe(url).read(CALENDAR_REF, YEAR)).problems) == 2


async def test_a_huge_zone_that_every_event_uses_is_refused_before_it_is_copied(feed_server, subscribe):
    zone = f"BEGIN:VTIMEZONE\nTZID:Custom\nCOMMENT:{'x' * 2**20}\nEND:VTIMEZONE\n"
    events = (f"BEGIN:VEVENT\nUID:{n}\nDTSTART;TZID=Custom:20270301T090000\nEND:VEVENT\n" for n in range(51))
    url = feed_server.publish(f"BEGIN:VCALENDAR\n{zone}{''.join(events)}END:VCALENDAR\n")
    with pytest.raises(ProviderError, match="limit of 50 MiB"):
        await subscribe(url).read(CALENDAR_REF, YEAR)
