from datetime import date, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from models.values.errors import Invalid, ProviderError
from models.values.events import Scope, Window
from providers.rest.zones import windows_name
from tests.cloud_support import ADA, WEEKLY, at, hour_from


@pytest.fixture
def remote(at_microsoft):
    return at_microsoft


async def test_calendars_are_listed_and_block_time_whatever_their_name(remote, microsoft):
    microsoft.add_calendar(remote.owner, "Team holidays", canEdit=False)
    microsoft.add_calendar(remote.owner, "Our holidays", hexColor="#e3a100")
    found = await remote.provider.list_calendars()
    assert [(x.writable, x.never_blocks, x.color) for x in found.calendars] == [
        (True, False, None),
        (False, False, None),
        (True, False, "#e3a100"),
    ]
    assert found.addresses == {remote.owner}


@pytest.mark.parametrize("reader", ["Europe/Berlin", "America/Los_Angeles"])
async def test_an_all_day_event_is_its_date_wherever_it_is_read(remote, reader):
    made_in = {"timeZone": "New Zealand Standard Time"}
    times = {
        "start": {"dateTime": "2027-05-05T00:00:00", **made_in},
        "end": {"dateTime": "2027-05-06T00:00:00", **made_in},
    }
    remote.double.edit(remote.ref, remote.put(), isAllDay=True, **times)
    evening = datetime(2027, 5, 5, 22, tzinfo=ZoneInfo(reader))
    (found,) = await remote.read(Window(evening, evening + timedelta(hours=1)))
    assert (found.start, found.end) == (date(2027, 5, 5), date(2027, 5, 6))


@pytest.mark.parametrize("zone", ["W. Europe", "New Zealand", "Hawaiian"])
async def test_an_exception_in_an_all_day_series_keeps_its_original_day(remote, zone):
    start, end = (
        {"dateTime": f"2027-03-0{day}T00:00:00", "timeZone": f"{zone} Standard Time"} for day in "12"
    )
    remote.double.edit(remote.ref, remote.put(rule=WEEKLY), isAllDay=True, start=start, end=end)
    second = (await remote.read())[1]
    await remote.update(second, Scope.OCCURRENCE, start=date(2027, 3, 10), end=date(2027, 3, 11))
    assert ((await remote.read())[1].recurrence_id, (await remote.get(second)).start) == (
        "20270308",
        date(2027, 3, 10),
    )


async def test_bare_occurrences_take_their_details_from_a_master_that_is_not_listed(remote, microsoft):
    microsoft.bare_occurrences = True
    remote.put("Therapy", rule=WEEKLY, sensitivity="private")
    found = await remote.read()
    assert [(x.start, x.title, x.private) for x in found] == [
        (at(day), "Therapy", True) for day in (1, 8, 15, 22)
    ]
    assert (await remote.get(found[1])).title == "Therapy"


async def test_free_private_and_cancelled_events_are_told_apart(remote):
    remote.put("Elsewhere", at(1), showAs="workingElsewhere")
    remote.put("Away", at(2), showAs="oof", sensitivity="confidential")
    remote.put("Called off", at(3), organizer=ADA, isCancelled=True)
    assert [(x.title, x.free, x.private) for x in await remote.read()] == [
        ("Elsewhere", True, False),
        ("Away", False, True),
    ]


async def test_zones_are_written_and_read_by_their_windows_names(remote):
    created = (await remote.create(time_zone="America/Toronto", rule=WEEKLY)).occurrence
    assert remote.stored(created.ref)["start"] == {
        "dateTime": "2027-03-01T03:00:00",
        "timeZone": "Eastern Standard Time",
    }
    assert created.time_zone == "America/New_York"
    assert [windows_name(name) for name in ("Asia/Kolkata", "UTC")] == ["India Standard Time", "UTC"]


async def test_the_second_of_the_hours_that_a_clock_change_repeats_is_stored_as_that(remote):
    start = datetime.fromisoformat("2027-10-31T02:30:00+01:00")
    assert (await remote.create(start=start)).occurrence.start == start


async def test_a_series_in_a_custom_zone_is_read_and_renamed_but_not_moved(remote):
    custom = {"timeZone": "W. Europe Standard Time", "label": "tzone://Microsoft/Custom"}
    event = remote.put(rule=WEEKLY)
    master = remote.double.calendars[remote.ref].events[event]
    master["start"] |= custom
    master["recurrence"]["range"]["recurrenceTimeZone"] = "Customized Time Zone"
    with pytest.raises(Invalid, match="custom time zone"):
        await remote.update(event, **hour_from(at(1, 11)))
    await remote.update(event, title="Sync")
    assert await remote.agenda() == [(at(day), "Sync") for day in (1, 8, 15, 22)]


@pytest.mark.parametrize(
    ("rule", "day"),
    [
        ("FREQ=DAILY;INTERVAL=3;UNTIL=20270310T075959Z", 1),
        ("FREQ=DAILY;UNTIL=20270310T080000Z", 1),
        ("FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR;COUNT=12", 1),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,SU;COUNT=9", 1),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,SU;WKST=SU;COUNT=9", 1),
        ("FREQ=MONTHLY", 15),
        ("FREQ=MONTHLY;BYDAY=2TU", 9),
        ("FREQ=MONTHLY;BYMONTHDAY=-1", 31),
        ("FREQ=MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1", 30),
        ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", 31),
        ("FREQ=YEARLY", 31),
        ("FREQ=YEARLY;BYMONTH=3;BYDAY=-1WE", 31),
    ],
)
async def test_a_rule_gives_the_same_dates_at_microsoft_and_when_read_back(remote, rule, day):
    remote.double.page_size = None
    created = (await remote.create(start=at(day), rule=rule)).occurrence
    starts = [found.start for found in await remote.read(Window(at(1), at(1) + timedelta(days=1200)))]
    for text in (rule, created.rule):
        assert starts[:14] == [x for x in islice(rrulestr(text, dtstart=at(day)), 14) if x.year < 2031]


@pytest.mark.parametrize(
    ("rule", "day", "reason"),
    [
        ("FREQ=HOURLY", 1, "more often than daily"),
        ("FREQ=MONTHLY;BYMONTHDAY=1,15", 1, "several days of a month"),
        ("FREQ=MONTHLY", 31, "BYMONTHDAY=-1"),
        ("FREQ=MONTHLY;BYDAY=1MO,3MO", 1, "first four weekdays"),
        ("FREQ=MONTHLY;BYDAY=MO", 1, "first four weekdays"),
        ("FREQ=YEARLY;BYMONTH=3,9", 1, "several months"),
        ("FREQ=WEEKLY;BYMONTH=3", 1, "by BYMONTH"),
    ],
)
async def test_a_rule_that_microsoft_cannot_express_is_refused_with_the_reason(remote, rule, day, reason):
    with pytest.raises(Invalid, match=reason):
        await remote.create(start=at(day), rule=rule)
    assert remote.double.writes() == []


async def test_a_teams_meetings_description_is_appended_to_but_never_replaced(remote):
    created = (await remote.create(online_meeting=True, description="Agenda")).occurrence
    with pytest.raises(Invalid, match="append_description"):
        await remote.update(created, description="New")
    found = (await remote.update(created, append_description="More")).occurrence
    assert (found.meeting_url, found.description_is_html) == (created.meeting_url, True)
    assert found.description.endswith("More")


async def test_a_plain_description_stays_plain_when_appended_to(remote):
    created = (await remote.create(description="One\ntwo")).occurrence
    found = (await remote.update(created, append_description="Three")).occurrence
    assert (found.description, found.description_is_html) == ("One\ntwo\n\nThree", False)


async def test_a_declined_meeting_leaves_the_calendar(remote):
    written = await remote.respond(remote.put(organizer=ADA, guests=[remote.owner]), "declined")
    assert (written.occurrence, [mail.response for mail in remote.double.mail]) == (None, ["declined"])


async def test_a_meeting_that_wants_no_replies_is_not_answered(remote):
    with pytest.raises(Invalid, match="no replies"):
        await remote.respond(
            remote.put(organizer=ADA, guests=[remote.owner], responseRequested=False), "accepted"
        )


async def test_a_series_with_guests_is_not_made_anew_to_bring_back_one_date(remote):
    await remote.create(rule=WEEKLY, attendees=(ADA,))
    second = (await remote.read())[1]
    earlier = await remote.provider.snapshot(remote.ref, second.ref)
    await remote.delete(second, Scope.OCCURRENCE)
    present = await remote.provider.snapshot(remote.ref, second.ref)
    with pytest.raises(Invalid, match="cannot bring back"):
        await remote.provider.restore(remote.ref, second.ref, earlier, present.revision)
    assert len(await remote.read()) == 3


async def test_a_new_meeting_that_is_not_yet_readable_is_not_made_again(remote, microsoft):
    microsoft.fail(404, "ErrorItemNotFound", method="GET", times=3)
    assert (await remote.create(attendees=(ADA,))).occurrence.title == "Standup"
    assert [mail.to for mail in microsoft.mail] == [ADA]


async def test_a_shared_calendar_that_microsoft_keeps_closed_is_unreadable_with_the_cause(remote, microsoft):
    microsoft.fail(403, "ErrorAccessDenied")
    with pytest.raises(ProviderError, match="no longer be shared"):
        await remote.read()


async def test_a_calendar_shared_as_free_or_busy_is_read_from_its_times_alone(remote, microsoft):
    def times_only(_request, proceed):
        reply, kept = proceed(), ("id", "type", "seriesMasterId", "start", "end", "showAs")
        reply.body["value"] = [{name: event[name] for name in kept} for event in reply.body["value"]]
        return reply

    remote.put(rule="FREQ=WEEKLY;COUNT=2")
    remote.put(start=at(9), showAs="free")
    microsoft.intercept(times_only)
    microsoft.fail(403, "ErrorAccessDenied")
    assert [(x.start, x.free) for x in await remote.read()] == [(at(1), False), (at(8), False), (at(9), True)]
