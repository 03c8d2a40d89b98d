"""The `primecal_calendars_*` tools, through the real client."""

import json
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from mcp_tools.primecal import calendar_reading
from mcp_tools.primecal.json_views import EVENT_FIELDS
from models.system.database import write
from services.accounts.outside import connect_caldav, discover, save_account
from tests.fixtures.calendars import at, day, days, moment_line, tomorrow_at, vevent
from tests.fixtures.cloud import OWNER

LIST, SEARCH, GET, CREATE, UPDATE, DELETE = (
    f"primecal_calendars_events_{name}"
    for name in ("list", "search_v2", "get_v2", "create", "update", "delete")
)
TOMORROW = str(day(1))
TOKYO = ZoneInfo("Asia/Tokyo")


def picked(event, *names):
    return tuple(event.get(name) for name in names)


async def connect_cloud(user, double):
    calendar = double.add_user(OWNER)
    secrets = double.secrets_for(OWNER)
    found = await discover(user.actor, double.kind, secrets)
    await write(save_account, user.actor, double.kind, OWNER, secrets, found)
    return calendar, next(each.id for each in user.actor.calendars.values() if each.ref == calendar)


@pytest.fixture(params=["builtin", "radicale", "google", "microsoft"])
async def writable_id(request, user, make_calendar):
    if request.param == "builtin":
        return make_calendar("Work").id
    outside = request.getfixturevalue(request.param)
    if request.param != "radicale":
        return (await connect_cloud(user, outside))[1]
    outside.calendar()
    await connect_caldav(user.actor, **outside.secrets)
    return max(user.actor.calendars)


async def test_a_series_is_created_found_changed_and_deleted_on_every_provider(primecal, writable_id):
    claude, rule = primecal(f"{writable_id}=full+manage"), "FREQ=DAILY;COUNT=3"
    times = {"startDate": TOMORROW, "startTime": "17:00", "endTime": "17:45", "timezone": "Asia/Tokyo"}
    made = await claude.call(
        CREATE, event={"title": "Sync", "location": "Hall", "recurrenceRule": rule, **times}
    )
    assert picked(made, *times) == tuple(times.values())

    first, second, third = await claude.call(LIST, **days())
    assert picked(first, *times) == tuple(times.values())
    [once] = await claude.call(LIST, expandRecurrences=False, **days())
    assert once["id"] == first["id"]
    assert {"FREQ=DAILY", "COUNT=3"} <= set(once["recurrenceRule"].split(";"))
    ruled = await claude.call(LIST, fields=["recurrenceRule"], **days())
    assert [each["recurrenceRule"] for each in ruled] == [once["recurrenceRule"]] * 3

    assert "scope" in (await claude.error(UPDATE, id=second["id"], event={"title": "Late"}))["message"]
    await claude.call(
        UPDATE, id=second["id"], scope="occurrence", event={"title": "Late", "startTime": "18:00"}
    )
    changed = await claude.call(GET, eventId=second["id"])
    assert picked(changed, "title", "location") == ("Late", "Hall")
    assert changed["start"] == at(2, 18).replace(tzinfo=TOKYO).astimezone(at(2, 18).tzinfo).isoformat()
    assert (await claude.call(DELETE, eventId=third["id"], scope="occurrence"))["deleted"]
    found = await claude.call(SEARCH, query="hall")
    assert [each["title"] for each in found["items"]] == ["Sync", "Late"]


async def test_a_refusal_names_no_tool_of_the_other_path(primecal, user, google):
    calendar, cloud_id = await connect_cloud(user, google)
    google.put(calendar, "Review", at(1, 7), at(1, 8), organizer="boss@example.org", guests=[OWNER])
    claude = primecal(f"{cloud_id}=full+manage")
    [event] = await claude.call(LIST, **days())
    assert (await claude.error(DELETE, id=event["id"]))["message"].endswith("Answer it in the calendar app.")


async def test_calendars_come_as_a_bare_array_and_only_on_their_own_path(primecal, assistant, work, personal):
    claude = primecal(work.shared("title+create"))
    result = await claude.result("primecal_calendars_list")
    [calendar] = json.loads(result.content[0].text)
    assert result.structured_content is None
    assert picked(calendar, "id", "name", "detailLevel", "writable") == (work.id, "Work", "title", True)
    assert (await claude.call("primecal_calendars_get", id=work.id)).items() >= calendar.items()
    assert (await claude.error("primecal_calendars_get", calendarId=personal.id))["type"] == "not_found"
    assert (await claude.error(LIST, calendarId=personal.id))["type"] == "not_found"
    assert len(await claude.tools()) == 8
    assert len(await primecal(work.shared("full")).tools()) == 5
    assert (await assistant(work.shared("full")).error(LIST))["type"] == "forbidden"


async def test_each_level_shows_its_fields_and_no_more(primecal, work):
    start = tomorrow_at(17).replace(tzinfo=TOKYO)
    details = [
        "LOCATION:Hall",
        f"DESCRIPTION:{'x' * 201}",
        "COLOR:red",
        "CATEGORIES:a,b",
        "RRULE:FREQ=YEARLY",
    ]
    work.add("Review", start, *details, "ORGANIZER:mailto:ada@example.org")
    shown = {
        level: (await primecal(work.shared(level)).call(LIST, **days()))[0]
        for level in ("busy", "title", "full")
    }
    local, end = (each.astimezone(tomorrow_at(0).tzinfo) for each in (start, start + timedelta(hours=1)))
    assert shown["busy"] == {
        "calendarId": work.id,
        "start": local.isoformat(),
        "end": end.isoformat(),
        "startDate": TOMORROW,
        "startTime": f"{local:%H:%M}",
        "endDate": TOMORROW,
        "endTime": f"{end:%H:%M}",
        "isAllDay": False,
        "timezone": "Europe/Berlin",
        "blocksTime": True,
    }
    assert shown["title"] == shown["busy"] | {"title": "Review"}
    assert shown["full"] == shown["title"] | {
        "id": shown["full"]["id"],
        "updatedAt": "2026-01-01T01:00:00+01:00",
        "startTime": "17:00",
        "endTime": "18:00",
        "timezone": "Asia/Tokyo",
        "location": "Hall",
        "description": "x" * 200,
        "descriptionTruncated": True,
        "status": "confirmed",
        "color": shown["full"]["color"],
        "tags": ["a", "b"],
        "isRecurring": True,
        "recurrenceRule": "FREQ=YEARLY",
    }
    assert set(shown["full"]) <= set(EVENT_FIELDS)
    assert (await primecal(work.shared("title")).error(GET, id=shown["full"]["id"]))["type"] == "not_found"

    claude = primecal(work.shared("full"))
    [cut] = await claude.call(LIST, fields="description", **days())
    assert set(cut) == {"id", "description", "descriptionTruncated"}
    whole = await claude.call(GET, id=cut["id"], includeFullDescription=True, userTimezone="asia/tokyo")
    assert picked(whole, "description", "start") == ("x" * 201, start.isoformat())


async def test_a_series_is_collapsed_only_where_the_level_shows_that_it_repeats(primecal, work):
    work.put(
        vevent("Gym", at(1, 7), "RRULE:FREQ=DAILY;COUNT=4", uid="gym"),
        vevent("Gym, late", at(1, 8), moment_line("RECURRENCE-ID", at(1, 7)), uid="gym"),
        vevent("Therapy", at(1, 18), "RRULE:FREQ=DAILY;COUNT=2", "CLASS:PRIVATE"),
    )
    once = await primecal(work.shared("full")).call(LIST, expandRecurrences=False, **days())
    assert [picked(each, "title", "start", "recurrenceRule") for each in once] == [
        (None, at(1, 18).isoformat(), None),
        ("Gym", at(2, 7).isoformat(), "FREQ=DAILY;COUNT=4"),
        (None, at(2, 18).isoformat(), None),
    ]
    titles = primecal(work.shared("title"))
    assert await titles.call(LIST, expandRecurrences=False, **days()) == await titles.call(LIST, **days())


async def test_a_failing_provider_never_shortens_the_array_unasked(primecal, user, work, google):
    calendar, cloud_id = await connect_cloud(user, google)
    google.put(calendar, "Gym", at(1, 7), at(1, 8), "FREQ=DAILY;COUNT=2")
    work.add("Review", tomorrow_at(9))
    claude = primecal(work.shared("full"), f"{cloud_id}=full")
    assert len(await claude.call(LIST, **days())) == 3
    google.fail(500, times=1000)

    ruleless = await claude.call(SEARCH, fields=["recurrenceRule"], **days())
    assert (ruleless["complete"], ruleless["warnings"][0]["code"]) == (False, "rule_unreadable")
    assert len(ruleless["warnings"][0]["ids"]) == 1, "one lookup serves a whole series"

    far = days(0, 7) | {"from": str(day(-80))}
    error = await claude.error(LIST, **far)
    assert picked(error, "type", "retriable") == ("http_error", True)
    events, more = (
        json.loads(part.text) for part in (await claude.result(LIST, allowPartial=True, **far)).content
    )
    assert [each["title"] for each in events] == ["Review"]
    assert more["complete"] is False
    assert picked(more["warnings"][0], "code", "calendarId") == ("calendar_unreadable", cloud_id)
    assert (await claude.call(SEARCH, **far))["complete"] is False


async def test_pages_are_stable_and_a_cursor_serves_one_access_and_question(primecal, work, monkeypatch):
    work.put(*(vevent(f"Talk {number}", at(2, 9 + number // 2)) for number in range(5)))
    claude = primecal(work.shared("full"))
    page = await claude.call(SEARCH, query="talk", limit=3)
    assert set(page) == {"items", "nextCursor", "complete", "warnings"}
    assert page["complete"] is False
    work.add("Talk before", at(1, 9))
    rest = await claude.call(SEARCH, query="talk", limit=3, cursor=page["nextCursor"])
    assert [each["title"] for each in page["items"] + rest["items"]] == [f"Talk {n}" for n in range(5)]
    assert picked(rest, "nextCursor", "complete") == (None, True)
    for caller, query in ((primecal(work.shared("full")), "talk"), (claude, "tal")):
        assert "cursor" in (await caller.error(SEARCH, query=query, cursor=page["nextCursor"]))["message"]

    assert len((await claude.result(LIST)).content) == 1
    cursor = json.loads((await claude.result(LIST, limit=4)).content[1].text)["nextCursor"]
    assert [each["title"] for each in await claude.call(LIST, cursor=cursor)] == ["Talk 3", "Talk 4"]
    monkeypatch.setattr(calendar_reading, "MAX_PAGE_EVENTS", 5)
    assert "`limit`" in (await claude.error(LIST))["message"]


async def test_search_says_which_calendars_it_could_not_look_into(primecal, work):
    work.add("Dentist", tomorrow_at(9))
    found = await primecal(work.shared("busy")).call(SEARCH, query="dentist")
    assert found["items"] == []
    assert [each["code"] for each in found["warnings"]] == ["not_searchable"]


async def test_an_event_keeps_all_its_fields_and_ids_are_those_of_the_short_tools(primecal, assistant, work):
    claude = primecal(work.shared("full+manage"))
    given = {
        "title": "Trip",
        "startDate": TOMORROW,
        "endDate": str(day(3)),
        "isAllDay": True,
        "location": "Rome",
        "description": "Bring a hat",
        "status": "tentative",
        "color": "#3b82f6",
        "tags": ["travel", "summer"],
        "calendarId": work.id,
    }
    made = await claude.call(CREATE, event=json.dumps(given), requestId="trip")
    assert made.items() >= given.items()
    assert (await claude.call(CREATE, event=given, requestId="trip"))["id"] == made["id"]
    [short] = (await assistant(work.shared("full")).call("get_availability", **days()))["events"]
    assert picked(short, "event_id", "start", "end") == picked(made, "id", "start", "end")

    changed = await claude.call(UPDATE, id=int(made["id"]), event={"startDate": str(day(2))}, clear=["tags"])
    assert picked(changed, "endDate", "location", "tags") == (str(day(4)), "Rome", None)
    await claude.call(DELETE, id=int(made["id"]))
    assert "Trip" not in work.text()


async def test_sending_an_event_back_as_it_was_shown_keeps_its_time_and_zone(primecal, work):
    work.add("In Tokyo", tomorrow_at(17).replace(tzinfo=TOKYO), "RRULE:FREQ=YEARLY")
    work.add("In UTC", at(2, 9).astimezone(UTC))
    claude = primecal(work.shared("full+manage"))
    writable = ("title", "startDate", "startTime", "endDate", "endTime", "isAllDay", "timezone")
    before = await claude.call(LIST, userTimezone="America/Lima")
    for event in before:
        sent = {name: event[name] for name in writable}
        await claude.call(UPDATE, id=event["id"], scope="series", event=sent, userTimezone="America/Lima")
    after = await claude.call(LIST, userTimezone="America/Lima")
    assert [each | {"updatedAt": None} for each in after] == [each | {"updatedAt": None} for each in before]
    assert "Lima" not in work.text()


async def test_writes_obey_the_switches_and_approvals(primecal, work):
    work.add("Review", tomorrow_at(9))
    [event] = await primecal(work.shared("full")).call(LIST)
    creator, later = primecal(work.shared("busy+create")), {"startTime": "11:00"}
    assert await creator.error(UPDATE, id=event["id"], event=later) == await creator.error(DELETE, id=999)
    own = await creator.call(CREATE, event={"title": "Mine", "startDate": TOMORROW, "startTime": "9:30"})
    assert "title" not in own
    assert [each["code"] for each in own["warnings"]] == ["overlap"]
    assert (await creator.call(UPDATE, id=own["id"], event=later))["endTime"] == "12:00"

    stored = work.text()
    held = await primecal(work.shared("full+manage+approve")).call(UPDATE, id=event["id"], event=later)
    assert held["pending"]
    assert held["approvalUrl"].endswith(str(held["approvalId"]))
    assert work.text() == stored


async def test_bad_input_names_its_field(primecal, work, personal):
    claude = primecal(work.shared("full+manage"), personal.shared("full+manage"))
    good = {"title": "A", "startDate": TOMORROW, "startTime": "09:00", "calendarId": work.id}
    await claude.call(CREATE, event=good | {"description": "x" * 201})
    stored = work.text() + personal.text()
    for field, tool, arguments in (
        ("`from`", LIST, {"from": "soon"}),
        ("userTimezone", LIST, {"userTimezone": "Mars"}),
        ("fields", LIST, {"fields": ["name"]}),
        ("limit", SEARCH, {"limit": 0}),
        ("eventId", GET, {}),
        ("event.title", CREATE, {"event": good | {"title": " "}}),
        ("startTime", CREATE, {"event": good | {"startTime": "25:00"}}),
        ("event.timezone", CREATE, {"event": good | {"timezone": "Mars"}}),
        ("event.status", CREATE, {"event": good | {"status": "maybe"}}),
        ("color", CREATE, {"event": good | {"color": "#12"}}),
        ("recurrenceRule", CREATE, {"event": good | {"recurrenceRule": "often"}}),
        ("recurrenceRule", CREATE, {"event": good | {"recurrenceRule": "FREQ=SECONDLY"}}),
        ("recurrenceRule", UPDATE, {"id": 1, "event": {"recurrenceRule": "x"}, "clear": "recurrenceRule"}),
        ("appendDescription", UPDATE, {"id": 1, "event": {"description": "Short"}}),
        ("tags", CREATE, {"event": good | {"tags": ["x" * 101]}}),
        ("calendarId", CREATE, {"event": good, "calendarId": personal.id}),
        ("calendarId", CREATE, {"event": good | {"calendarId": None}}),
    ):
        error = await claude.error(tool, **arguments)
        assert error["type"] == "validation_error"
        assert field in error["message"]
    assert work.text() + personal.text() == stored


async def test_the_shared_fields_are_taken_beside_an_event_id(primecal, work, personal):
    claude = primecal(work.shared("busy+create"), personal.shared("full+manage"))
    assert [each["id"] for each in await claude.call("primecal_calendars_list", calendarIds=[2])] == [2]
    made = await claude.call(CREATE, calendarId=work.id, event={"title": "Trip", "startDate": TOMORROW})
    for tool in (GET, DELETE):
        assert await claude.error(tool, id=made["id"], calendarId=personal.id) == await claude.error(
            tool, id=99
        )
        await claude.call(tool, id=made["id"], calendarId=work.id, userTimezone="UTC")
    assert "Trip" not in work.text()
    called_off = {"title": "Trip", "startDate": TOMORROW, "status": "cancelled"}
    assert not (await claude.call(CREATE, calendarId=personal.id, event=called_off))["blocksTime"]
