"""Everyday questions about events, each answered by one call."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine

from mcp_tools.registry import all_tools
from models.system.database import write
from models.values.errors import ProviderError
from services.accounts.changes import raise_version
from tests.fixtures.calendars import BERLIN, at, day, days, titles, tomorrow_at
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import End

ANNA = "ATTENDEE;CN=Anna Müller;PARTSTAT=ACCEPTED:mailto:am@acme.example"
DECLINED = ("ORGANIZER:mailto:bo@example.org", "ATTENDEE;PARTSTAT=DECLINED:mailto:ada@example.org")


@pytest.fixture
def claude(assistant, work, personal):
    return assistant(work.shared("full+people"), personal.shared("full+people"), allow=["planning"])


def named(events):
    return [event.get("title") for event in events]


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


async def found(claude, **arguments):
    return named((await claude.call("search_events", **arguments))["events"])


async def test_words_match_in_any_order_and_guests_only_where_they_are_shared(
    claude, assistant, work, personal
):
    work.add("Budget review", tomorrow_at(9), "LOCATION:Café", ANNA)
    assert await found(claude, query="cafe REVIEW mueller") == ["Budget review"]
    assert await found(claude, query="review", calendar_ids=[personal.id]) == []
    assert await found(assistant(work.shared("full")), query="mueller") == []


async def test_a_person_is_found_by_name_address_or_domain_and_not_by_a_likeness(claude, work):
    work.add("Review", at(1, 9), ANNA)
    work.add("Lunch with Anna Muller", at(2, 9))
    work.add("Hanna Müller", at(3, 9), "DESCRIPTION:Ask Anna", "ATTENDEE:mailto:sam@not-acme.example")
    work.add("Pitch", at(4, 9), "ORGANIZER:mailto:sam@eu.acme.example")
    assert await found(claude, person="Mueller, Anna") == ["Review", "Lunch with Anna Muller"]
    assert await found(claude, person="Anna <AM@acme.example>") == ["Review"]
    for domain in ("acme.example", "@acme.example"):
        assert await found(claude, person=domain) == ["Review", "Pitch"]


async def test_the_last_and_next_meetings_are_found_however_far_and_nearest_first(claude, work):
    for offset in (-400, -300, -200, 500, 1700, 1900):
        work.add(str(offset), at(offset, 9), ANNA)
    assert await found(claude, person="anna", find="last") == ["-200", "-300"]
    assert await found(claude, person="anna", find="next") == ["500", "1700"]
    assert await found(claude, person="anna", find="last", to=str(day(-250))) == ["-300"]
    one = await claude.call("search_events", person="anna", find="last", limit=1)
    assert (named(one["events"]), one["complete"]) == (["-200"], True)
    assert (one["truncated"], one["events"][0]["weekday"]) == (True, f"{day(-200):%A}")
    assert not (await claude.call("search_events", person="anna", find="last", limit=2))["truncated"]
    assert (await claude.call("list_calendars"))["earliest_readable_date"] == str(day(-365))
    assert one["searched"]["from"] == at(-365, 0).isoformat()


async def test_what_is_under_way_is_next_and_not_last(claude, work):
    work.add("Birthday", day(0))
    work.add("Earlier", day(-3))
    assert (await found(claude, find="next"), await found(claude, find="last")) == (["Birthday"], ["Earlier"])


async def test_an_empty_span_names_the_closest_match_on_each_side(claude, work):
    for offset in (-300, -30, 200, 300):
        work.add(f"Dentist {offset}", at(offset, 9))
    answer = await claude.call("search_events", query="dentist")
    assert answer["searched"] == {"from": at(-7, 0).isoformat(), "to": at(85, 0).isoformat()}
    assert (answer["events"], named(answer["nearest"])) == ([], ["Dentist -30", "Dentist 200"])


@pytest.mark.parametrize("grant", ["busy", "title", "full"])
async def test_guests_that_are_not_shared_give_no_confident_never_or_total(assistant, work, grant):
    work.add("Review", at(-3, 9), ANNA)
    claude = assistant(work.shared(grant), allow=["planning"])
    last = await claude.call("search_events", person="anna", find="last")
    total = await claude.call("sum_event_time", person="anna", **days(-7))
    assert (last["events"], last["nearest"], total["hours"]) == ([], [], 0)
    for answer in (last, total):
        assert (answer["complete"], codes(answer)) == (False, ["not_searchable"])


async def test_an_unreadable_calendar_makes_every_answer_incomplete(make_end, assistant, monkeypatch):
    async def down(*_):
        raise ProviderError("Down.")

    source = await make_end("radicale")
    monkeypatch.setattr(source.provider, "read", down)
    await write(raise_version, [source.id])
    claude = assistant(f"{source.id}=full", allow=["planning"])
    for answer in (
        await claude.call("search_events", query="anna", find="last"),
        await claude.call("sum_event_time", **days()),
        await claude.call("find_conflicts", **days()),
    ):
        assert (answer["complete"], codes(answer)) == (False, ["calendar_unreadable"])


async def test_changes_list_a_series_once_and_say_what_cannot_be_known(claude, assistant, work):
    changed = f"LAST-MODIFIED:{at(0, 0).astimezone(UTC):%Y%m%dT%H%M%SZ}"
    work.add("Standup", at(-30, 9), "RRULE:FREQ=DAILY", changed)
    work.add("Past", at(-200, 9), changed, changed.replace("LAST-MODIFIED", "CREATED"))
    work.add("Trip", at(430, 9), changed, "CREATED:20200101T000000Z")
    work.add("Untouched", at(2, 9), "LAST-MODIFIED:20200101T000000Z")
    answer = await claude.call("search_events", changed_since=str(day(-1)))
    assert (named(answer["events"]), codes(answer)) == (["Past", "Standup", "Trip"], ["deletions_unknown"])
    assert [event.get("change") for event in answer["events"]] == ["new", None, "edited"]
    assert answer["events"][1]["start"] >= str(day(0))
    assert answer["events"][1]["updated"] == at(0, 0).isoformat()
    titled = await assistant(work.shared("title")).call("search_events", changed_since=str(day(-1)))
    assert (titled["events"], titled["complete"]) == ([], False)


async def test_a_search_for_nothing_is_refused(claude):
    for arguments in ({}, {"query": "a"}, {"person": "@,"}, {"changed_since": "yesterday"}):
        assert (await claude.error("search_events", **arguments))["type"] == "validation_error"


@both_databases
async def test_a_hiding_word_hides_all_that_a_search_for_it_would_find(assistant, work):
    work.add("Mueller", at(1, 9), "LOCATION:Praxis")
    work.add("Miller", at(2, 9), "LOCATION:Praxis")
    writer = assistant(allow=["tasks"])
    for title in ("Muller", "Miller"):
        await writer.call("primecal_tasks_create", title=title, place="Praxis")
    claude = assistant(work.shared("full"), allow=["tasks"], hide=["Praxis Müller"])
    assert await titles(claude) == [None, "Miller"]
    assert await found(claude, query="praxis") == ["Miller"]
    tasks = json.dumps(await claude.call("primecal_tasks_list"))
    assert ("Miller" in tasks, "Muller" in tasks) == (True, False)


async def test_an_event_is_given_in_full(claude, work):
    work.add(
        "Review",
        tomorrow_at(9),
        "DESCRIPTION:" + "x" * 300,
        "RRULE:FREQ=WEEKLY",
        "URL:https://example.org/agenda",
        "ATTACH;FILENAME=plan.pdf:https://example.org/1",
        "ATTENDEE;ROLE=OPT-PARTICIPANT;PARTSTAT=TENTATIVE:mailto:bo@example.org",
        "CREATED:20260105T080000Z",
        "BEGIN:VALARM\r\nACTION:DISPLAY\r\nTRIGGER:-PT30M\r\nEND:VALARM",
    )
    [listed] = (await claude.call("search_events", find="next", limit=1))["events"]
    event = await claude.call("get_event", event_id=listed["event_id"])
    assert {
        "description": "x" * 300,
        "rule": "FREQ=WEEKLY",
        "time_zone": "Europe/Berlin",
        "reminders": [30],
        "links": ["https://example.org/agenda"],
        "attachments": [{"name": "plan.pdf", "url": "https://example.org/1"}],
        "attendees": [{"email": "bo@example.org", "response": "tentative", "role": "optional"}],
        "created": "2026-01-05T09:00:00+01:00",
    }.items() <= event.items()


async def test_only_blocking_events_that_overlap_conflict(claude, work, personal):
    work.add("Review", at(1, 9), end=at(1, 11))
    personal.add("Dentist", at(1, 10))
    work.add("Right after", at(1, 11))
    work.add("Free", at(1, 11), "TRANSP:TRANSPARENT")
    work.add("Declined", at(1, 11), *DECLINED)
    personal.add("Away", day(2))
    work.add("Call", at(2, 9))
    answer = await claude.call("find_conflicts", **days())
    assert [(each["start"], each["end"], named(each["events"])) for each in answer["conflicts"]] == [
        (at(1, 10).isoformat(), at(1, 11).isoformat(), ["Review", "Dentist"]),
        (at(2, 9).isoformat(), at(2, 10).isoformat(), ["Away", "Call"]),
    ]
    assert answer["complete"]


async def test_conflicts_that_do_not_fit_are_counted_and_said_to_be_cut(claude, work):
    for title in ("One", "Two"):
        work.add(title, at(1, 9), "RRULE:FREQ=DAILY;COUNT=300")
    answer = await claude.call("find_conflicts", **days(0, 365))
    assert (answer["count"], answer["complete"], codes(answer)) == (300, False, ["truncated"])


async def test_a_synced_copy_is_no_conflict_and_counts_once(claude, work, personal, user, start_sync):
    work.add("Review", tomorrow_at(9))
    await start_sync(await End.of(user, work.id), await End.of(user, personal.id), "full")
    assert await titles(claude) == ["Review", "Review"]
    assert (await claude.call("find_conflicts", **days()))["conflicts"] == []
    assert (await claude.call("sum_event_time", **days()))["count"] == 1
    assert (await claude.call("sum_event_time", calendar_ids=[personal.id], **days()))["count"] == 1
    assert await found(claude, query="review", find="next") == ["Review"]


async def test_a_sum_counts_overlaps_once_and_says_what_it_left_out(claude, work):
    work.add("Workshop", at(1, 9), ANNA, end=at(1, 12))
    work.add("Call", at(1, 11, 30), ANNA)
    work.add("Other", at(2, 9))
    work.add("Fair", day(6), ANNA, end=day(20))
    work.add("Maybe", at(3, 9), ANNA, "TRANSP:TRANSPARENT")
    work.add("I declined", at(4, 9), ANNA, *DECLINED)
    work.add("She declined", at(5, 9), ANNA.replace("ACCEPTED", "DECLINED"))
    total = await claude.call("sum_event_time", person="acme.example", **days())
    assert (total["count"], total["hours"], total["overlap_hours"], total["complete"]) == (2, 3.5, 0.5, True)
    assert total["matched_people"] == [{"email": "am@acme.example", "name": "Anna Müller"}]
    assert total["not_counted"] == {
        "all_day": {"count": 1, "days": 2},
        "free": {"count": 1, "hours": 1},
        "declined": {"count": 2, "hours": 2},
    }
    assert (await claude.call("sum_event_time", group_by="person", **days()))["groups"] == [
        {"key": "am@acme.example", "name": "Anna Müller", "count": 2, "hours": 3.5},
        {"key": None, "count": 2, "hours": 2},
    ]


async def test_a_sum_by_person_says_who_and_what_matched(claude, work):
    work.add("Review", at(1, 9), ANNA)
    work.add("Pitch", at(2, 9), "ATTENDEE;CN=Anna Berg:mailto:ab@example.org")
    work.add("Gift for Anna", at(3, 9))
    total = await claude.call("sum_event_time", person="anna", **days())
    assert [each["name"] for each in total["matched_people"]] == ["Anna Berg", "Anna Müller"]
    assert (total["count"], total["matched_by_title_only"]) == (3, 1)


async def test_a_sum_by_words_is_not_complete_beside_a_private_event(claude, work):
    work.add("Gym", at(1, 9), "CLASS:PRIVATE")
    assert (await claude.call("sum_event_time", **days()))["complete"]
    assert not (await claude.call("sum_event_time", query="gym", **days()))["complete"]


async def test_months_and_weeks_split_an_event_and_count_real_hours(assistant, work):
    with time_machine.travel(date(2027, 3, 1)):
        for start in (datetime(2027, 3, 27, 22, tzinfo=BERLIN), datetime(2027, 3, 31, 22, tzinfo=BERLIN)):
            work.add("Night shift", start, end=start + timedelta(hours=8))
        claude = assistant(work.shared("busy"), allow=["planning"])

        async def hours(group_by, first, last):
            answer = await claude.call("sum_event_time", group_by=group_by, **{"from": first, "to": last})
            return {group["key"]: group["hours"] for group in answer["groups"]}

        assert await hours("month", "2027-02-10", "2027-04-30") == {"2027-02": 0, "2027-03": 9, "2027-04": 6}
        assert await hours("week", "2027-03-24", "2027-03-31") == {"2027-03-22": 7, "2027-03-29": 2}
        assert await hours("calendar", "2027-01-01", "2027-12-31") == {"Work": 15}


async def test_primecal_lists_a_year_at_once(assistant, work):
    work.add("Far", at(360, 9))
    primecal = assistant(work.shared("full"), path="/api/mcp")
    assert "Far" in json.dumps(await primecal.call("primecal_calendars_events_list", **days(0, 365)))
    assert "366 days" in (await primecal.error("primecal_calendars_events_list", **days(0, 366)))["message"]


async def test_the_fullest_calendar_preset_lists_in_14_kb(assistant, work):
    claude = assistant(work.shared("full+create+manage+people+approve"), allow=["planning"])
    async with claude.connected() as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert listed.keys() >= {"get_event", "find_conflicts", "sum_event_time", "get_approval"}
    listed["respond_to_event"] = all_tools()["respond_to_event"].listing
    on_the_wire = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in listed.values()]
    assert len(json.dumps(on_the_wire, separators=(",", ":"))) <= 14_000
