import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from models.system.database import transaction
from services.access import consent
from services.access.grants import parse_grants
from services.accounts.calendar_settings import change_calendar
from tests.fixtures.calendars import at, day, days, events, tomorrow_at, vevent
from tests.fixtures.instance import both_databases

READING_TOOLS = {"list_calendars", "get_availability", "search_events", "send_feedback"}
BUSY_FIELDS = {"calendar_id", "start", "end", "blocks_time"}
MEETING = (
    "LOCATION:Room 4",
    "DESCRIPTION:Bring figures",
    "ORGANIZER:mailto:bo@example.org",
    "ATTENDEE;PARTSTAT=ACCEPTED:mailto:ada@example.org",
)


async def test_the_tool_list_follows_the_switches(assistant, work):
    assert set(await assistant(work.shared("full")).tools()) == READING_TOOLS
    writing = {"create_event", "update_event", "delete_event"}
    assert set(await assistant(work.shared("busy+create")).tools()) == READING_TOOLS | writing
    assert set(await assistant(work.shared("full+manage")).tools()) == READING_TOOLS | writing
    assert (await assistant(work.shared("full")).error("delete_event", event_id="1"))["type"] == "forbidden"


async def test_only_shared_calendars_are_listed(assistant, work, personal):
    listed = await assistant(work.shared("title+create")).call("list_calendars")
    assert listed["timezone"] == "Europe/Berlin"
    assert listed["calendars"] == [
        {
            "calendar_id": work.id,
            "name": "Work",
            "detail_level": "title",
            "readable": True,
            "writable": True,
            "can_manage": False,
            "sends_mail": False,
            "owner": "Ada",
            "counts_as_mine": True,
        }
    ]


@both_databases
async def test_each_level_shows_its_fields_and_no_more(assistant, work):
    work.add("Review", tomorrow_at(9), *MEETING)
    full = BUSY_FIELDS | {"title", "event_id", "location", "description", "invitation", "my_response"}
    for grant, fields in {
        "busy": BUSY_FIELDS,
        "title": BUSY_FIELDS | {"title"},
        "full": full,
        "full+people": full | {"organizer", "attendees"},
    }.items():
        [event] = await events(assistant(work.shared(grant)))
        assert set(event) == fields
        assert event["start"] == tomorrow_at(9).isoformat()


async def test_a_private_event_is_busy_and_cannot_be_found_or_addressed(assistant, work):
    work.add("Therapy", tomorrow_at(9), "CLASS:PRIVATE")
    [seen] = await events(assistant(work.shared("full+private")))
    claude = assistant(work.shared("full+manage"))
    assert [set(event) for event in await events(claude)] == [BUSY_FIELDS]
    assert (await claude.call("search_events", query="therapy"))["events"] == []
    assert await claude.error("delete_event", event_id=seen["event_id"]) == await claude.error(
        "delete_event", event_id="987654"
    )


async def test_a_changed_grant_applies_to_the_next_call_despite_the_cache(assistant, work, user):
    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("full"))
    assert (await events(claude))[0]["title"] == "Review"
    with transaction() as db:
        consent.set_grants(db, user.actor, claude.id, parse_grants([work.shared("busy")], []))
    assert "title" not in (await events(claude))[0]


async def test_what_blocks_time(assistant, work, personal, user):
    work.add("Free", tomorrow_at(8), "TRANSP:TRANSPARENT")
    work.add("Cancelled", tomorrow_at(9), "STATUS:CANCELLED")
    work.add("Maybe", tomorrow_at(10), "STATUS:TENTATIVE")
    work.add(
        "Declined",
        tomorrow_at(11),
        "ORGANIZER:mailto:bo@example.org",
        "ATTENDEE;PARTSTAT=DECLINED:mailto:ada@example.org",
    )
    personal.add("Holiday", day(2))
    with transaction() as db:
        change_calendar(db, user.actor, personal.id, never_blocks=True)
    found = await events(assistant(work.shared("title"), personal.shared("title")))
    assert [(event["title"], event["blocks_time"]) for event in found] == [
        ("Free", False),
        ("Maybe", True),
        ("Declined", False),
        ("Holiday", False),
    ]
    assert found[1]["tentative"] is True


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
async def test_an_all_day_event_is_on_its_day_and_no_other(assistant, make_user, make_calendar, zone):
    traveller = make_user("Tess", timezone=zone)
    trips = make_calendar("Trips", traveller)
    trips.add("Fair", day(5))
    claude = assistant(trips.shared("busy"), owner=traveller)
    [event] = await events(claude, **days(5, 5))
    assert (event["start"], event["end"], event["all_day"]) == (str(day(5)), str(day(5)), True)
    assert await events(claude, **days(4, 4)) == await events(claude, **days(6, 6)) == []


async def test_events_are_ordered_by_instant_and_shown_in_the_users_zone(assistant, work):
    work.add("New York", tomorrow_at(9).replace(tzinfo=ZoneInfo("America/New_York")))
    work.add("Berlin", tomorrow_at(10))
    found = await events(assistant(work.shared("title")))
    assert [event["title"] for event in found] == ["Berlin", "New York"]
    assert datetime.fromisoformat(found[1]["start"]).utcoffset() == tomorrow_at(9).utcoffset()


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        (days(0, 92), "92 days"),
        (days(-366, -360), "365 days back"),
        (days(3, 1), "after"),
        ({"from": "next week", "to": "2027-01-01"}, "ISO 8601"),
        ({"start_time": "2027-01-01", "to": "2027-01-02"}, "from, to"),
    ],
)
async def test_a_bad_window_is_refused_with_its_cause(assistant, work, window, cause):
    error = await assistant(work.shared("busy")).error("get_availability", **window)
    assert error["type"] == "validation_error"
    assert cause in error["message"]


async def test_ninety_two_days_are_counted_on_the_users_clock(assistant, work):
    with time_machine.travel(datetime(2027, 9, 1, tzinfo=UTC)):
        answer = await assistant(work.shared("busy")).call(
            "get_availability", from_="2027-09-01", to="2027-12-01"
        )
    assert answer["complete"]


async def test_calendar_ids_may_come_in_any_form_and_unshared_ones_do_not_exist(assistant, work, personal):
    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("busy"))
    for form in ([work.id], f"[{work.id}]", str(work.id), work.id, [], "", None):
        assert len(await events(claude, calendar_ids=form)) == 1
    unshared = await claude.error("get_availability", **days(), calendar_ids=[personal.id])
    assert unshared == await claude.error("get_availability", **days(), calendar_ids=[10**12])
    assert unshared["type"] == "not_found"


async def test_a_large_answer_is_bounded_says_so_and_pages_to_the_end(assistant, work):
    long = "DESCRIPTION:" + "words " * 340
    work.put(*(vevent(f"Event {n}", tomorrow_at(9) + timedelta(hours=n // 7), long) for n in range(500)))
    claude, titles, cursor = assistant(work.shared("full")), [], None
    while True:
        result = await claude.result("get_availability", **days(), cursor=cursor)
        page = json.loads(result.content[0].text)
        assert len(result.content[0].text.encode()) <= 60_000
        titles += [event["title"] for event in page["events"]]
        if not (cursor := page.get("next_cursor")):
            break
        assert (page["complete"], page["warnings"][0]["code"]) == (False, "truncated")
        work.add("Added before the cursor", at(0, 1))
        foreign = await assistant(work.shared("full")).error("get_availability", **days(), cursor=cursor)
        assert foreign["type"] == "validation_error"
    assert sorted(titles) == sorted(f"Event {n}" for n in range(500))
    assert (len(page["events"][0]["description"]), page["events"][0]["description_truncated"]) == (200, True)


async def test_search_reads_whole_descriptions_but_only_where_they_are_shared(assistant, work):
    work.add("Review", tomorrow_at(9), "DESCRIPTION:" + "x" * 300 + " Große Straße")
    assert (
        len((await assistant(work.shared("full")).call("search_events", query="GROSSE str"))["events"]) == 1
    )
    assert (await assistant(work.shared("title")).call("search_events", query="straße"))["events"] == []
    busy = await assistant(work.shared("busy")).call("search_events", query="review")
    assert (busy["events"], [warning["code"] for warning in busy["warnings"]]) == ([], ["not_searchable"])


async def test_search_gives_the_earliest_fifty_within_its_default_window(assistant, work):
    work.add("Standup", at(-20, 9), "RRULE:FREQ=DAILY")
    found = await assistant(work.shared("title")).call("search_events", query="stand")
    assert (len(found["events"]), found["truncated"], found["complete"]) == (50, True, False)
    assert found["events"][0]["start"] == at(-7, 9).isoformat()


async def test_an_access_without_calendars_is_not_told_that_the_user_is_free(assistant):
    answer = await assistant().call("get_availability", **days())
    assert [warning["code"] for warning in answer["warnings"]] == ["no_calendars"]


async def test_a_search_up_to_a_distant_day_is_refused_and_never_skips_the_coming_weeks(assistant, work):
    refusal = await assistant(work.shared("full")).error("search_events", query="dentist", to=str(day(400)))
    assert "366 days" in refusal["message"]
