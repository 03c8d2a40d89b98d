"""What an event holds besides its times and texts, and who sees it."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from models.system.database import read
from models.values.events import EventDraft, Link, Window
from models.values.meeting_links import find_meeting_link
from services.access import access_actor
from services.events import create_event, read_events
from tests.fixtures.calendars import at, tomorrow_at

ZOOM = "https://us02web.zoom.us/j/123456?pwd=a.1"


@pytest.fixture
def flight(work):
    work.add(
        "Flight",
        tomorrow_at(9),
        "CREATED:20260102T030405Z",
        "LAST-MODIFIED:20260203T040506Z",
        f"URL:{ZOOM}",
        "ATTACH;FILENAME=ticket.pdf:https://example.org/t",
        "ATTACH;ENCODING=BASE64;VALUE=BINARY;X-FILENAME=visa.txt:aGk=",
        "ATTENDEE;ROLE=OPT-PARTICIPANT:mailto:bo@example.org",
        "ATTENDEE;CUTYPE=ROOM:mailto:room@example.org",
        *("BEGIN:VALARM", "ACTION:DISPLAY", "TRIGGER:-PT2H", "END:VALARM"),
        *("BEGIN:VALARM", "ACTION:NONE", "TRIGGER;VALUE=DATE-TIME:19760401T005545Z", "END:VALARM"),
        end=tomorrow_at(18).astimezone(ZoneInfo("America/New_York")),
    )


async def seen_by(claude):
    (event,) = (await read_events(await read(access_actor, claude.id), Window(at(0, 0), at(3, 0)))).events
    return event


async def test_full_detail_shows_all_that_an_event_holds(assistant, work, flight):
    event = await seen_by(assistant(work.shared("full+people")))
    assert (event.reminders, event.end_time_zone, event.meeting_url) == ((120,), "America/New_York", ZOOM)
    files = (Link("https://example.org/t", "ticket.pdf", True), Link("", "visa.txt", True))
    assert event.links == (Link(ZOOM), *files)
    assert [guest.role for guest in event.attendees] == ["optional", "resource"]
    assert event.created == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert event.updated == datetime(2026, 2, 3, 4, 5, 6, tzinfo=UTC)


@pytest.mark.parametrize(("grant", "hide"), [("busy", []), ("title", []), ("full", ["visa"])])
async def test_a_lower_level_or_a_hidden_word_in_a_file_name_shows_none_of_it(
    assistant, work, flight, grant, hide
):
    event = await seen_by(assistant(work.shared(grant), hide=hide))
    held = (
        event.reminders,
        event.end_time_zone,
        event.meeting_url,
        event.links,
        event.created,
        event.updated,
    )
    assert not any(held)


async def test_a_new_event_says_when_it_was_made(user, work):
    draft = EventDraft(title="Review", start=tomorrow_at(9), end=tomorrow_at(10))
    event = (await create_event(user.actor, work.id, draft)).event
    assert abs(event.created - datetime.now(UTC)) < timedelta(hours=1)
    assert event.updated >= event.created


async def test_a_cloud_listing_has_reminders_and_timestamps(user, assistant, cloud_calendar):
    draft = EventDraft(title="Review", start=tomorrow_at(9), end=tomorrow_at(10), reminder_minutes=20)
    await create_event(user.actor, cloud_calendar.id, draft)
    event = await seen_by(assistant(cloud_calendar.shared("full")))
    assert event.reminders == (20,)
    assert event.created <= event.updated


@pytest.mark.parametrize(
    ("text", "link"),
    [
        (f"Help: https://support.zoom.us/hc Join ({ZOOM}).", ZOOM),
        ("https://meet.google.com/abc-defg-hij\nDial in", "https://meet.google.com/abc-defg-hij"),
        (
            "Join<https://teams.microsoft.com/l/meetup-join/19%3a>",
            "https://teams.microsoft.com/l/meetup-join/19%3a",
        ),
        ("https://acme.webex.com/acme/j.php?MTID=m1", "https://acme.webex.com/acme/j.php?MTID=m1"),
        ("https://teams.microsoft.com/meetingOptions/?id=1", None),
        ("https://zoom.us.example.org/j/1 https://notzoom.us/j/1", None),
    ],
)
def test_only_a_link_that_joins_a_meeting_is_found(text, link):
    assert find_meeting_link("Room 4", text) == link
