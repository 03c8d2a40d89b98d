from datetime import datetime

import pytest

from tests.fixtures.calendars import at, day, days, tomorrow_at
from tests.fixtures.instance import both_databases


def span(hour, days_ahead=1):
    return {"start": at(days_ahead, hour).isoformat(), "end": at(days_ahead, hour + 1).isoformat()}


async def events(claude):
    return (await claude.call("get_availability", **days(0, 40)))["events"]


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


@both_databases
async def test_an_access_creates_moves_and_deletes_its_own_event_even_at_busy(assistant, work):
    claude = assistant(work.shared("busy+create"))
    created = await claude.call("create_event", title="Focus", **span(9))
    assert created == {
        "created": True,
        "weekday": f"{day(1):%A}",
        "change_id": created["change_id"],
        "event_id": created["event_id"],
        "calendar_id": work.id,
        **span(9),
        "warnings": [],
    }
    assert [event["event_id"] for event in await events(claude)] == [created["event_id"]]
    moved = await claude.call(
        "update_event", event_id=created["event_id"], start=span(14)["start"], end="", location=None
    )
    assert (moved["updated"], moved["end"]) == (True, span(14)["end"])
    assert (await claude.call("delete_event", event_id=int(created["event_id"])))["deleted"]
    assert await events(claude) == []


async def test_others_events_need_manage_and_look_like_none_without_it(assistant, work):
    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("full+create"))
    [event] = await events(claude)
    refusal = await claude.error("update_event", event_id=event["event_id"], title="Mine")
    assert refusal == await claude.error("update_event", event_id="nonsense", title="Mine")
    assert refusal["type"] == "not_found"
    await assistant(work.shared("full+manage")).call("update_event", event_id=event["event_id"], title="Ours")
    assert (await events(claude))[0]["title"] == "Ours"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"start": "2027-07-01T18:00:00", "end": "2027-07-01T19:00:00"}, "write 2027-07-01T18:00:00+02:00"),
        ({"start": span(10)["start"], "end": span(8)["end"]}, "after the start"),
        ({"start": "2027-07-02", "end": "2027-07-01"}, "last day"),
        ({"start": "2027-07-01", "end": span(9)["end"]}, "both"),
        (span(9) | {"all_day": True}, "plain dates"),
        (span(9) | {"time_zone": "Mars/Olympus"}, "time zone"),
        (span(9) | {"recurrence": "every week"}, "FREQ"),
        (span(9) | {"attendees": ["bo"]}, "email address"),
    ],
)
async def test_bad_values_are_refused_and_nothing_is_written(assistant, work, arguments, cause):
    error = await assistant(work.shared("full+create+people")).error("create_event", title="Bad", **arguments)
    assert (error["type"], cause in error["message"]) == ("validation_error", True), error
    assert "VEVENT" not in work.text()


async def test_the_calendar_must_be_named_shared_and_writable(assistant, work, personal, make_calendar):
    secret, shown = make_calendar("Secret"), make_calendar("Shown")
    claude = assistant(work.shared("busy+create"), personal.shared("busy+create"), shown.shared("full"))
    which = await claude.error("create_event", title="X", **span(9))
    assert f"{work.id} (Work), {personal.id} (Personal)." in which["message"]
    assert (await claude.error("create_event", title="X", **span(9), calendar_id=secret.id))[
        "type"
    ] == "not_found"
    assert (await claude.error("create_event", title="X", **span(9), calendar_id=shown.id))[
        "type"
    ] == "forbidden"
    created = await claude.call("create_event", title="X", **span(9), calendar_id=work.id)
    moving = await claude.error("update_event", event_id=created["event_id"], calendar_id=shown.id)
    assert "may not be moved" in moving["message"]


async def test_overlaps_are_warned_of_through_the_gate(assistant, work, personal, make_calendar):
    personal.add("Dentist", tomorrow_at(9, 30))
    personal.add("Ends just before", tomorrow_at(8))
    personal.add("Birthday", day(1), "TRANSP:TRANSPARENT")
    make_calendar("Secret").add("Unshared", tomorrow_at(9))
    created = await assistant(work.shared("full+create"), personal.shared("busy")).call(
        "create_event", title="Focus", **span(9)
    )
    [warning] = created["warnings"]
    assert (warning["code"], warning["calendar_id"]) == ("overlap", personal.id)
    assert "Dentist" not in str(warning)


async def test_a_later_date_of_a_new_series_is_checked_too(assistant, work):
    work.add("Offsite", at(15, 9))
    created = await assistant(work.shared("title+create")).call(
        "create_event", title="Weekly", **span(9), recurrence="FREQ=WEEKLY"
    )
    assert [warning["title"] for warning in created["warnings"]] == ["Offsite"]


async def test_the_same_title_and_time_is_a_duplicate_only_where_titles_show(assistant, work):
    work.add("Focus", tomorrow_at(9))
    assert "duplicate" not in codes(
        await assistant(work.shared("busy+create")).call("create_event", title="focus", **span(9))
    )
    assert "duplicate" in codes(
        await assistant(work.shared("title+create")).call("create_event", title="focus", **span(9))
    )


async def test_a_repeated_request_id_returns_the_first_event(assistant, work):
    claude = assistant(work.shared("full+create"))
    first = await claude.call("create_event", title="Once", **span(9), request_id="abc")
    again = await claude.call("create_event", title="Once", **span(9), request_id="abc")
    assert again["event_id"] == first["event_id"]
    await assistant(work.shared("full+create")).call(
        "create_event", title="Other", **span(9), request_id="abc"
    )
    assert [event["title"] for event in await events(claude)] == ["Once", "Other"]


async def test_an_all_day_event_keeps_its_days_through_a_rename(assistant, work):
    claude = assistant(work.shared("full+create"))
    dates = {"start": str(day(3)), "end": str(day(4))}
    created = await claude.call("create_event", title="Fair", **dates)
    renamed = await claude.call("update_event", event_id=created["event_id"], title="Trade fair")
    assert renamed.items() >= dates.items()
    assert f"DTEND;VALUE=DATE:{day(5):%Y%m%d}" in work.text()


async def test_an_offset_is_kept_as_an_instant(assistant, work):
    created = await assistant(work.shared("full+create")).call(
        "create_event", title="Call", start="2027-06-10T10:00:00-04:00", end="2027-06-10T11:00:00-04:00"
    )
    assert created["start"] == "2027-06-10T16:00:00+02:00"


async def test_a_series_needs_a_scope_and_each_scope_does_its_part(assistant, work):
    claude = assistant(work.shared("title+create"))
    await claude.call("create_event", title="Weekly", **span(9), recurrence="RRULE:FREQ=WEEKLY;COUNT=5")
    ids = [event["event_id"] for event in await events(claude)]
    assert "Ask the user" in (await claude.error("delete_event", event_id=ids[1]))["message"]
    await claude.call("delete_event", event_id=ids[1], scope="occurrence")
    split = await claude.call("update_event", event_id=ids[3], scope="following", title="Later")
    moved = await claude.call("update_event", event_id=ids[2], scope="series", start=at(15, 11).isoformat())
    found = await events(claude)
    assert [(event["title"], datetime.fromisoformat(event["start"]).hour) for event in found] == [
        ("Weekly", 11),
        ("Weekly", 11),
        ("Later", 9),
        ("Later", 9),
    ]
    assert [moved["event_id"], split["event_id"]] == [found[1]["event_id"], found[2]["event_id"]]


async def test_a_long_description_is_not_overwritten_unasked(assistant, work):
    work.add("Review", tomorrow_at(9), "DESCRIPTION:" + "x" * 201)
    claude = assistant(work.shared("full+manage"))
    event_id = (await events(claude))[0]["event_id"]
    assert (
        "replace_description"
        in (await claude.error("update_event", event_id=event_id, description="Short"))["message"]
    )
    await claude.call("update_event", event_id=event_id, append_description="More")
    assert "x" * 201 + "\\n" in work.text()
    await claude.call("update_event", event_id=event_id, description="Short", replace_description=True)
    assert (await events(claude))[0]["description"] == "Short"
    await claude.call("update_event", event_id=event_id, clear=["description"])
    assert "description" not in (await events(claude))[0]


async def test_someone_elses_meeting_is_not_edited(assistant, work):
    work.add(
        "Their meeting", tomorrow_at(9), "ORGANIZER:mailto:bo@example.org", "ATTENDEE:mailto:ada@example.org"
    )
    claude, before = assistant(work.shared("full+manage")), work.text()
    event_id = (await events(claude))[0]["event_id"]
    refusal = await claude.error("update_event", event_id=event_id, **span(11))
    assert (refusal["reason"], "calendar app" in refusal["message"]) == ("not_organizer", True)
    assert work.text() == before


async def test_involving_people_needs_its_switch(assistant, work):
    claude = assistant(work.shared("full+create"))
    assert (await claude.error("create_event", title="X", **span(9), attendees="bo@example.org"))[
        "type"
    ] == "forbidden"
    event_id = (await claude.call("create_event", title="X", **span(9)))["event_id"]
    invited = await assistant(work.shared("full+manage+people")).call(
        "update_event", event_id=event_id, add_attendees=["Bo <BO@example.org>"]
    )
    assert codes(invited) == ["guests_not_notified"]
    assert "mailto:bo@example.org" in work.text()
    assert (await claude.error("delete_event", event_id=event_id))["type"] == "forbidden"


async def test_hidden_words_hide_an_event_but_never_what_the_access_wrote(assistant, work):
    work.add("Weekly session", tomorrow_at(9), "LOCATION:THERAPY centre")
    work.add("Lunch", tomorrow_at(12))
    claude = assistant(work.shared("full+manage"), hide=["therapy"])
    hidden, lunch = await events(claude)
    assert "title" not in hidden
    assert (await claude.call("search_events", query="session"))["events"] == []
    await claude.call("update_event", event_id=lunch["event_id"], append_description="therapy?")
    probe = await claude.call("create_event", title="Therapy", **span(9))
    assert "Weekly" not in str(probe)
    assert [event.get("title") for event in await events(claude)] == [None, "Therapy", "Lunch"]
    other = assistant(work.shared("full"), hide=["therapy"])
    assert [event.get("title") for event in await events(other)] == [None, None, None]


async def test_an_event_may_end_at_24_o_clock(assistant, work):
    end = f"{day(1)}T24:00:00{at(2, 0).isoformat()[-6:]}"
    claude = assistant(work.shared("busy+create"))
    created = await claude.call("create_event", title="Party", start=span(20)["start"], end=end)
    assert created["end"] == at(2, 0).isoformat()


async def test_thunderbirds_formatted_description_is_not_overwritten_unasked(assistant, work):
    work.add("Review", tomorrow_at(9), 'DESCRIPTION;ALTREP="data:text/html,%3Cb%3EBring%3C%2Fb%3E":Bring')
    claude = assistant(work.shared("full+manage"))
    refusal = await claude.error(
        "update_event", event_id=(await events(claude))[0]["event_id"], description="x"
    )
    assert "replace_description" in refusal["message"]
