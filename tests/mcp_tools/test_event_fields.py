"""Free or busy, privacy, dates left out, the end's zone, reminders and named guests, on every provider."""

from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from models.system.database import reading
from models.values.events import Window
from services.events import decisions, read_events, undo
from tests.fixtures.calendars import at, day, days, events, tomorrow_at

TIMES = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
WEEKLY = "FREQ=WEEKLY;COUNT=4"
INVITATION = ("ORGANIZER:mailto:chair@example.org", "ATTENDEE:mailto:bo@example.org", "SEQUENCE:3")


@pytest.fixture
def claude(assistant, any_calendar):
    return assistant(any_calendar.shared("full+manage+people+private"))


async def stored(user):
    return (await read_events(user.actor, Window(at(0, 0), at(30, 0)), live=True)).events


async def days_of(user):
    return [(each.start.date() - day()).days for each in await stored(user)]


async def undo_last(user):
    with reading() as db:
        change = undo.list_undoable(db, user.actor)[0]
    await undo.undo(user.actor, change.id)
    return change.difference


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


async def test_free_private_and_a_guests_name_are_stored_and_can_be_changed_back(user, claude):
    guest = "Müller, Anna <Anna@example.org>"
    made = await claude.call(
        "create_event", title="Party", blocks_time=False, private=True, attendees=[guest], **TIMES
    )
    (event,) = await stored(user)
    assert (event.blocks_time, event.private) == (False, True)
    assert event.attendees[0][:2] == ("anna@example.org", "Müller, Anna")
    await claude.call(
        "update_event", event_id=made["event_id"], blocks_time=True, private=False, remove_attendees=[guest]
    )
    (event,) = await stored(user)
    assert (event.blocks_time, event.private, event.attendees) == (True, False, ())


async def test_dates_are_left_out_by_argument_or_exdate_and_undo_brings_them_back(user, claude):
    rule = f"RRULE:{WEEKLY}\nEXDATE;TZID=Europe/Berlin:{day(8):%Y%m%d}T090000"
    made = await claude.call(
        "create_event", title="Yoga", recurrence=rule, except_dates=[str(day(22))], **TIMES
    )
    assert await days_of(user) == [1, 15]
    await claude.call("update_event", event_id=made["event_id"], except_dates=[str(day(1))])
    assert await days_of(user) == [15]
    card = await undo_last(user)
    assert (card.after["Leaves out"], card.after["When"]) == (f"{day(1):%a %d %b %Y}", card.before["When"])
    assert await days_of(user) == [1, 15]


async def test_leaving_out_no_date_or_every_date_is_refused(user, claude):
    new = {"title": "Yoga", "recurrence": "FREQ=WEEKLY;COUNT=1", **TIMES}
    assert "no regular" in (await claude.error("create_event", except_dates=[str(day(2))], **new))["message"]
    assert "every occ" in (await claude.error("create_event", except_dates=[str(day(1))], **new))["message"]
    assert await stored(user) == []


async def test_a_single_event_becomes_a_series_with_a_gap(user, claude):
    made = await claude.call("create_event", title="Yoga", **TIMES)
    await claude.call(
        "update_event", event_id=made["event_id"], recurrence=WEEKLY, except_dates=[str(day(8))]
    )
    assert await days_of(user) == [1, 15, 22]


async def test_a_flight_keeps_the_zone_of_its_end_when_it_is_delayed(user, claude):
    landing = tomorrow_at(18).astimezone(ZoneInfo("America/New_York"))
    times = {"start": TIMES["start"], "end": landing.isoformat()}
    made = await claude.call("create_event", title="Flight", end_time_zone="America/New_York", **times)
    assert codes(made) == []
    await claude.call("update_event", event_id=made["event_id"], start=tomorrow_at(10).isoformat())
    (event,) = await stored(user)
    assert (event.end, event.time_zone, event.end_time_zone) == (
        tomorrow_at(19),
        "Europe/Berlin",
        "America/New_York",
    )


async def test_a_reminder_is_added_to_the_others_and_clear_removes_them(user, claude, provider_kind):
    keeps_one = provider_kind[0] == "microsoft"
    event_id = (await claude.call("create_event", title="Dentist", reminder_minutes=60, **TIMES))["event_id"]
    for _ in range(2):
        answer = await claude.call("update_event", event_id=event_id, reminder_minutes=30)
    assert sorted((await stored(user))[0].reminders) == ([30] if keeps_one else [30, 60])
    assert codes(answer) == ["one_reminder"] * keeps_one
    await claude.call("update_event", event_id=event_id, reminder_minutes=5, clear=["reminder_minutes"])
    assert (await stored(user))[0].reminders == (5,)


async def test_a_reminder_at_google_keeps_those_of_the_calendar(user, assistant, google, connect_cloud):
    claude = assistant((await connect_cloud(google)).shared("full+create"))
    made = await claude.call("create_event", title="Dentist", **TIMES)
    await claude.call("update_event", event_id=made["event_id"], reminder_minutes=30)
    assert (await stored(user))[0].reminders == (10, 30)


async def test_an_online_meeting_is_added_later_and_undone(user, claude, provider_kind):
    add = {
        "event_id": (await claude.call("create_event", title="Call", **TIMES))["event_id"],
        "online_meeting": True,
    }
    if provider_kind[0] in ("builtin", "radicale"):
        assert "Only Google and Microsoft" in (await claude.error("update_event", **add))["message"]
        return
    assert codes(await claude.call("update_event", **add)) == []
    assert (await stored(user))[0].meeting_url.startswith("https://")
    assert (await undo_last(user)).after["Online meeting"] == "yes"
    assert (await stored(user))[0].meeting_url is None


async def test_an_offset_that_is_not_the_users_is_warned_of(assistant, work):
    wrong = tomorrow_at(9).replace(tzinfo=UTC).isoformat()
    made = await assistant(work.shared("busy+create")).call(
        "create_event", title="Call", start=wrong, end=tomorrow_at(15).isoformat()
    )
    assert codes(made) == ["offset_differs"]
    assert TIMES["start"] in made["warnings"][0]["message"]


async def test_making_an_event_private_without_the_switch_is_said_and_waits_for_approval(
    user, assistant, work
):
    claude = assistant(work.shared("full+create+approve"))
    made = await claude.call("create_event", title="Gift", **TIMES)
    held = await claude.call("update_event", event_id=made["event_id"], private=True)
    assert (held["pending"], codes(held), (await stored(user))[0].private) == (True, ["private"], False)
    await decisions.approve(user.actor, held["approval_id"])
    assert "title" not in (await events(claude))[0]
    assert (await claude.call("create_event", title="Other", private=True, **TIMES))["pending"]


async def test_nobody_makes_a_private_event_in_a_calendar_of_someone_else(
    user, assistant, make_user, make_calendar, make_group
):
    partner = make_user("Bo")
    family = make_calendar("Family", partner)
    make_group(partner, user, calendars={family.id: "write"})
    refusal = await assistant(family.shared("full+create")).error(
        "create_event", title="Gift", private=True, **TIMES
    )
    assert "Only the owner" in refusal["message"]


async def test_a_guest_sets_their_own_things_and_removes_a_copy_that_cannot_be_declined(
    user, assistant, work
):
    work.add("Board", tomorrow_at(9), *INVITATION)
    claude = assistant(work.shared("full+manage"))
    event_id = (await events(claude))[0]["event_id"]
    assert (
        codes(await claude.call("update_event", event_id=event_id, reminder_minutes=30, blocks_time=False))
        == []
    )
    (event,) = await stored(user)
    assert (event.reminders, event.blocks_time, "SEQUENCE:3" in work.text()) == ((30,), False, True)
    refusal = await claude.error("update_event", event_id=event_id, reminder_minutes=5, title="Mine")
    assert refusal["reason"] == "not_organizer"
    assert codes(await claude.call("delete_event", event_id=event_id)) == ["organizer_not_notified"]
    assert await stored(user) == []
    await undo_last(user)
    assert "Board" in work.text()


@pytest.mark.parametrize("scope", ["occurrence", "series"])
async def test_a_guests_own_things_in_the_cloud_send_no_mail_and_can_be_undone(
    user, assistant, cloud_calendar, scope
):
    guests = [cloud_calendar.login, "bo@example.org"]
    cloud_calendar.add("Board", tomorrow_at(9), organizer="chair@example.org", guests=guests, rule=WEEKLY)
    claude = assistant(cloud_calendar.shared("full+manage"))
    first = (await events(claude))[0]["event_id"]
    assert codes(await claude.call("update_event", event_id=first, scope=scope, blocks_time=False)) == []
    assert [each.blocks_time for each in await stored(user)] == [False] + [scope == "occurrence"] * 3
    await undo_last(user)
    assert ([each.blocks_time for each in await stored(user)], cloud_calendar.double.mail) == ([True] * 4, [])


async def test_api_mcp_takes_and_shows_guests_reminders_free_private_colour_and_timestamps(
    user, assistant, work
):
    claude = assistant(work.shared("full+create+people+private"), path="/api/mcp")
    fields = {
        "attendees": ["Bo <bo@example.org>"],
        "reminderMinutes": 30,
        "blocksTime": False,
        "isPrivate": True,
    }
    made = await claude.call(
        "primecal_calendars_events_create", event={"title": "Party", "startDate": days()["to"], **fields}
    )
    assert (made["attendees"][0]["name"], made["reminders"], made["blocksTime"], made["isPrivate"]) == (
        "Bo",
        [30],
        False,
        True,
    )
    assert made["color"] == user.actor.calendars[work.id].color
    assert made["createdAt"] <= made["updatedAt"]
    changed = await claude.call(
        "primecal_calendars_events_update",
        id=made["id"],
        event={"isPrivate": False},
        clear=["reminderMinutes", "attendees"],
    )
    assert not changed.keys() & {"isPrivate", "reminders", "attendees"}


async def test_a_refusal_offers_no_grant_that_would_not_help(assistant, radicale, connect_dav):
    radicale.calendar("Work")
    claude = assistant((await connect_dav(radicale))["Work"].shared("full+manage"))
    reply = (await claude.error("respond_to_event", event_id="1", response="accept"))["message"]
    unknown = (await claude.error("book_flight"))["message"]
    assert ("calendar app" in reply, "no such tool" in unknown, "grant" in reply + unknown) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize("grant", ["full+people", "title"])
async def test_a_write_says_what_was_stored_as_far_as_it_is_shared(assistant, work, grant):
    claude = assistant(work.shared(f"{grant}+create"))
    rule = f"FREQ=WEEKLY;UNTIL={day(22):%Y%m%d}"
    settings = {
        "recurrence": rule,
        "reminder_minutes": 30,
        "attendees": ["bo@example.org"] * (grant != "title"),
    }
    made = await claude.call("create_event", title="Yoga", blocks_time=False, **settings, **TIMES)
    assert (made["weekday"], made["blocks_time"]) == (f"{day(1):%A}", False)
    if grant == "full+people":
        assert (made["repeats_until"], made["reminders"]) == (str(day(22)), [30])
        assert (made["rule"][:11], made["attendees"][0]["email"]) == ("FREQ=WEEKLY", "bo@example.org")
    else:
        assert not made.keys() & {"rule", "repeats_until", "reminders", "attendees"}


async def test_the_users_own_reminder_is_no_news_for_guests(assistant, work):
    claude = assistant(work.shared("full+create+people"))
    made = await claude.call("create_event", title="Call", attendees=["bo@example.org"], **TIMES)
    assert codes(made) == ["guests_not_notified"]
    assert codes(await claude.call("update_event", event_id=made["event_id"], reminder_minutes=5)) == []


async def test_times_without_an_offset_are_taken_in_the_named_zones(assistant, work):
    claude = assistant(work.shared("full+create"))
    flight = {"title": "Flight", "start": "2027-06-10T10:00", "end": "2027-06-10T13:00"}
    made = await claude.call(
        "create_event", time_zone="Europe/London", end_time_zone="America/New_York", **flight
    )
    assert (made["start"], made["end"]) == ("2027-06-10T11:00:00+02:00", "2027-06-10T19:00:00+02:00")
    assert (made["end_time_zone"], codes(made)) == ("America/New_York", [])
    assert "needs an offset" in (await claude.error("create_event", **flight))["message"]
    for unclear in ("2027-03-28T02:30", "2027-10-31T02:30"):
        change = {"event_id": made["event_id"], "start": unclear, "time_zone": "Europe/Berlin"}
        assert "skip or repeat" in (await claude.error("update_event", **change))["message"]
