import random
from datetime import UTC, date, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from models.values.errors import Invalid, NotFound
from models.values.events import WEEKDAYS, Person, Window
from providers.ical import Owner, find, parse, problems, split_file
from providers.ical.expansion import TOO_COSTLY, TOO_MANY
from providers.ical.recurrence import starts_between
from providers.ical.zone_writing import definition
from providers.ical.zones import DefinedZone
from tests.providers.ical.samples import (
    BERLIN,
    ME,
    OWNER,
    agenda,
    at,
    berlin,
    calendar,
    event,
    fixed_zone,
    read,
    starts,
)

NINE = berlin("DTSTART", "0301T0900")


def only(*lines, owner=OWNER):
    [found] = read(calendar(event(*lines)), owner=owner).occurrences
    return found


def test_a_series_from_january_has_its_own_times_in_june():
    text = calendar(event(berlin("DTSTART", "0104T0900"), "DURATION:PT1H", "RRULE:FREQ=WEEKLY"))
    [found] = read(text, Window(at("06-07"), at("06-14"))).occurrences
    assert (found.start, found.end) == (at("06-07 09:00"), at("06-07 10:00"))
    assert (found.recurrence_id, found.time_zone) == ("20270607T070000Z", "Europe/Berlin")


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_an_all_day_series_keeps_its_dates_in_every_zone(zone):
    text = calendar(event("DTSTART;VALUE=DATE:20270301", "RRULE:FREQ=WEEKLY;COUNT=2"))
    found = read(text, owner=Owner(ZoneInfo(zone))).occurrences
    assert [(one.start, one.end) for one in found] == [
        (date(2027, 3, 1), date(2027, 3, 2)),
        (date(2027, 3, 8), date(2027, 3, 9)),
    ]


def test_a_date_with_a_zone_is_still_all_day():
    assert only("DTSTART;TZID=Europe/Berlin;VALUE=DATE:20270301").start == date(2027, 3, 1)


def test_free_events_are_listed_as_free_and_cancelled_ones_are_absent():
    text = calendar(event(NINE, "TRANSP:TRANSPARENT"), event(NINE, "STATUS:CANCELLED", uid="two"))
    assert [(found.ref, found.free) for found in read(text).occurrences] == [("one", True)]


@pytest.mark.parametrize(
    ("start", "until"),
    [
        ("DTSTART;TZID=America/New_York:20270301T210000", "20270315T210000"),
        ("DTSTART;TZID=America/New_York:20270301T210000", "20270315"),
        ("DTSTART;TZID=America/New_York:20270301T210000", "20270316T010000Z"),
        ("DTSTART;VALUE=DATE:20270301", "20270314T230000Z"),
        ("DTSTART;VALUE=DATE:20270301", "20270321T225959Z"),
    ],
)
def test_the_last_occurrence_is_listed_however_until_is_written(start, until):
    assert len(starts(calendar(event(start, f"RRULE:FREQ=WEEKLY;UNTIL={until}")))) == 3


def test_two_files_each_keep_their_own_definition_of_a_zone():
    timed = event("DTSTART;TZID=Customized Time Zone:20270301T090000")
    first, second = (calendar(fixed_zone(offset), timed) for offset in ("+0100", "-0500"))
    assert [starts(text) for text in (first, second, first)] == [
        ["03-01 09:00"],
        ["03-01 15:00"],
        ["03-01 09:00"],
    ]


def test_an_undefined_zone_is_reported_and_the_event_is_kept():
    reading = read(calendar(event("DTSTART;TZID=Somewhere:20270301T090000")))
    assert [found.start for found in reading.occurrences] == [at("03-01 09:00")]
    assert reading.problems == [problems.UNKNOWN_ZONE]


@pytest.mark.parametrize(
    "name",
    [
        "Europe/Berlin",
        "America/New_York",
        "Australia/Lord_Howe",
        "Asia/Jerusalem",
        "Africa/Cairo",
        "America/Sao_Paulo",
        "Africa/Casablanca",
        "Europe/Dublin",
        "Asia/Kolkata",
        "America/Santiago",
    ],
)
def test_a_written_zone_reads_back_like_the_zone_database(name):
    written, real = DefinedZone(definition(name, 2015)), ZoneInfo(name)
    chance = random.Random(name)
    days = [datetime(2011, 1, 1, tzinfo=UTC) + timedelta(days) for days in range(0, 14_000, 2)]
    changes = [
        day
        for day in days
        if day.astimezone(real).utcoffset() != (day + timedelta(2)).astimezone(real).utcoffset()
    ]
    for day in [*chance.sample(days, 5), *changes[::5]]:
        for moment in (day + timedelta(hours=hours) for hours in range(48)):
            local = moment.astimezone(written)
            assert local.isoformat() == moment.astimezone(real).isoformat()


def random_rule(chance):
    frequency = chance.choice(["HOURLY", "DAILY", "WEEKLY", "WEEKLY", "MONTHLY", "MONTHLY", "YEARLY"])
    numbered = chance.choice(["", "2", "-1"]) if frequency in ("MONTHLY", "YEARLY") else ""
    days = "BYDAY=" + ",".join(numbered + day for day in chance.sample(WEEKDAYS, chance.randint(1, 3)))
    options = [
        f"INTERVAL={chance.choice([2, 3, 5])}",
        f"COUNT={chance.randint(1, 60)}",
        "WKST=SU",
        "BYMINUTE=0,30",
    ]
    options += [chance.choice([days, days, "BYMONTHDAY=1,15,-1"]), "BYMONTH=1,3,6,12"]
    parts = [part for part in options if chance.random() < 0.45]
    if frequency in ("MONTHLY", "YEARLY") and days in parts and chance.random() < 0.4:
        parts.append("BYSETPOS=1,-1")
    if frequency == "YEARLY" and not any(part.startswith(("BYDAY", "BYMONTH")) for part in parts):
        parts.append(chance.choice(["BYWEEKNO=1,20,53;BYDAY=MO,SU", "BYYEARDAY=60,-1"]))
    return ";".join([f"FREQ={frequency}", *parts])


def test_rules_give_the_same_starts_as_dateutil_walking_from_the_beginning():
    chance, compared = random.Random(7), 0
    for _ in range(300):
        rule = random_rule(chance)
        start = next(iter(rrulestr(rule, dtstart=at("01-01 09:00") + timedelta(chance.randrange(400)))), None)
        if start is None:
            continue
        first = start.date() + timedelta(chance.randrange(40 if "HOURLY" in rule else 500))
        last = first + timedelta(10 if "HOURLY" in rule else 400)
        walked = takewhile(lambda one, last=last: one.date() <= last, rrulestr(rule, dtstart=start))
        expected = [one for one in walked if one.date() >= first]
        assert list(starts_between(rule, start, first, last)) == expected, rule
        compared += len(expected)
    assert compared > 5000


@pytest.mark.parametrize(("year", "rest"), [(1900, ""), (2027, ""), (1900, ";COUNT=999999999999")])
def test_a_series_of_every_second_is_cut_at_the_limit_wherever_it_starts(year, rest):
    text = calendar(
        event(f"DTSTART:{year}0101T000000Z", f"RRULE:FREQ=SECONDLY{rest}"), event(NINE, uid="two")
    )
    reading = read(text, Window(at("03-01"), at("03-08")))
    assert (len(reading.occurrences), reading.problems) == (10_001, [TOO_MANY])


def test_a_file_full_of_costly_series_is_stopped_as_a_whole():
    costly = (
        event("DTSTART:00100101T090000Z", "RRULE:FREQ=DAILY;COUNT=99999999", uid=str(n)) for n in range(500)
    )
    reading = read(calendar(*costly, event(NINE, uid="single")))
    assert [found.ref for found in reading.occurrences] == ["single"]
    assert reading.problems[-1].endswith("Series left out: 495.")


@pytest.mark.parametrize(
    ("start", "rule", "problem"),
    [
        ("19000101", "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", problems.NO_MATCH),
        ("20260101", "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", problems.NO_MATCH),
        ("00100101", "FREQ=DAILY;COUNT=99999999", TOO_COSTLY),
        ("20260101", "FREQ=FORTNIGHTLY", problems.BAD_RULE),
        ("20260101", "FREQ=DAILY;INTERVAL=0", problems.BAD_RULE),
    ],
)
def test_a_rule_that_cannot_be_followed_is_reported_and_costs_only_its_series(start, rule, problem):
    reading = read(calendar(event(f"DTSTART:{start}T090000Z", f"RRULE:{rule}"), event(NINE, uid="two")))
    assert ([found.ref for found in reading.occurrences], reading.problems) == (["two"], [problem])


@pytest.mark.parametrize(
    "broken",
    [
        event("DTSTART:secret"),
        event("SUMMARY:secret"),
        event("DTSTART:20270230T090000Z"),
        event(NINE, "DURATION:secret"),
        event(NINE, "DURATION:P99999999999W"),
        event(NINE, "BEGIN:VALARM"),
        event(NINE).removesuffix("END:VEVENT"),
        event(NINE).removeprefix("BEGIN:VEVENT"),
    ],
)
def test_a_broken_event_costs_that_event_and_a_sentence(broken):
    reading = read(calendar(event(NINE, uid="before"), broken, event(NINE, uid="after")))
    assert [found.ref for found in reading.occurrences] == ["before", "after"]
    [problem] = reading.problems
    assert "secret" not in problem


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not an iCalendar"),
        (b"<html><pre>\n" + calendar().encode(), "not an iCalendar"),
        (b"BEGIN:VCARD\r\nEND:VCARD\r\n", "not an iCalendar"),
        (calendar(event(NINE)).encode()[:-16], "cut off"),
        ((calendar() + calendar(event(NINE))).encode()[:-30], "cut off"),
    ],
)
def test_what_is_not_a_whole_calendar_is_refused(data, words):
    with pytest.raises(Invalid, match=words):
        split_file(data, BERLIN)


def test_a_fold_in_the_middle_of_a_character_is_mended():
    data = calendar(event(NINE, "SUMMARY:Café")).encode().replace(b"\xc3", b"\xc3\r\n ")
    assert read(data).occurrences[0].title == "Café"


def test_events_that_share_a_uid_are_revisions_only_where_their_sequence_says_so():
    old, other = event(NINE, "SUMMARY:Old"), event(berlin("DTSTART", "0302T0900"), "SUMMARY:Other")
    assert len(agenda(calendar(old, other, old))) == 2
    assert agenda(calendar(event(NINE, "SEQUENCE:1", "SUMMARY:New"), old)) == ["03-01 09:00-09:00 New"]


def test_the_uid_of_an_alarm_is_not_taken_for_the_events():
    alarm = "BEGIN:VALARM\nUID:alarm\nSUMMARY:Ring\nEND:VALARM"
    text = calendar(event(NINE, alarm), event(NINE, alarm, uid="two"))
    assert [(found.ref, found.title) for found in read(text).occurrences] == [("one", ""), ("two", "")]


def test_overrides_without_their_series_are_listed():
    assert starts(calendar(event(berlin("RECURRENCE-ID", "0308T0900"), NINE))) == ["03-01 09:00"]


def test_an_override_that_names_no_class_is_as_private_as_its_series():
    override = event(berlin("RECURRENCE-ID", "0308T0900"), berlin("DTSTART", "0308T1000"))
    text = calendar(event(NINE, "RRULE:FREQ=WEEKLY;COUNT=2", "CLASS:CONFIDENTIAL"), override)
    assert [found.private for found in read(text).occurrences] == [True, True]


def test_a_long_occurrence_that_began_before_the_window_is_listed():
    text = calendar(event(NINE, "DURATION:P20D", "RRULE:FREQ=MONTHLY"))
    assert starts(text, Window(at("06-15"), at("06-16"))) == ["06-01 09:00"]


def test_people_links_and_formatted_text_are_read():
    found = only(
        NINE,
        'ORGANIZER;CN="Boss: Ada":MAILTO:Ada@example.org',
        f"ATTENDEE;EMAIL={ME};PARTSTAT=DECLINED:/123/principal/",
        "DESCRIPTION:<p>Fish &amp\\; chips</p>",
        "CATEGORIES:a\\,b,c",
        "X-GOOGLE-CONFERENCE:https://meet.example.org/x",
    )
    assert (found.organizer, found.invitation) == (Person("ada@example.org", "Boss: Ada"), True)
    assert (found.attendees, found.my_response) == ((Person(ME, "", "declined"),), "declined")
    assert (found.description, found.description_is_html) == ("Fish & chips", True)
    assert (found.tags, found.meeting_url) == (("a,b", "c"), "https://meet.example.org/x")


def test_all_day_events_can_count_as_free():
    owner = Owner(BERLIN, all_day_is_free=True)
    assert (only("DTSTART:20270301", owner=owner).free, only(NINE, owner=owner).free) == (True, False)


@pytest.mark.parametrize(
    "wanted", ["20270301T080000Z", "20270309T080000Z", "20270308", "20270322T080000Z", "x"]
)
def test_only_occurrences_that_a_series_has_are_found(wanted):
    text = calendar(event(NINE, "RRULE:FREQ=WEEKLY;COUNT=3", berlin("EXDATE", "0301T0900")))
    parsed = parse(text, "ref", None, OWNER)
    assert find(parsed, None).start == at("03-08 09:00")
    with pytest.raises(NotFound):
        find(parsed, wanted)
