"""Dates and clock times as the PrimeCal tools take them."""

from datetime import date, datetime
from types import SimpleNamespace

import pytest

from models.values.errors import Invalid
from models.values.events import instant
from services.events.write.wall_clock import WallClock
from tests.fixtures.calendars import BERLIN


def moment(text):
    """`04 09:00` or `04`, in May 2027 in Berlin."""
    if text is None or " " not in text:
        return text and date(2027, 5, int(text))
    return datetime.fromisoformat(f"2027-05-{text}").replace(tzinfo=BERLIN)


def event(start, end):
    seconds = {"starts_at": instant(start, BERLIN).timestamp(), "ends_at": instant(end, BERLIN).timestamp()}
    return SimpleNamespace(start=start, end=end, all_day=not isinstance(start, datetime), **seconds)


@pytest.mark.parametrize(
    ("given", "start", "end"),
    [
        ({}, "04", "05"),
        ({"end_date": "2027-05-06"}, "04", "07"),
        ({"all_day": True, "start_time": "00:00", "end_time": "23:59"}, "04", "05"),
        ({"start_time": "9:00"}, "04 09:00", "04 10:00"),
        ({"start_time": "12 am", "end_time": "12:30 PM"}, "04 00:00", "04 12:30"),
        ({"start_time": "22.15", "end_time": "24:00"}, "04 22:15", "05 00:00"),
        (
            {"start_time": "22:00:00.000", "end_date": "2027-05-05", "end_time": "01:00"},
            "04 22:00",
            "05 01:00",
        ),
        ({"start_date": "2027-05-04T07:00:00Z", "end_date": "2027-05-04T11:00"}, "04 09:00", "04 11:00"),
    ],
)
def test_a_new_event_gets_the_span_that_was_meant(given, start, end):
    assert WallClock(**{"start_date": "2027-05-04"} | given).new_span(BERLIN) == (moment(start), moment(end))


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"start_date": "04.05.2027"}, "startDate"),
        ({"start_date": "2027-05-04T00:00:00Z", "start_time": "09:00"}, "startDate"),
        ({"end_date": "2027-05-03"}, "endDate"),
        ({"all_day": False}, "startTime"),
        ({"end_time": "10:00"}, "startTime"),
        ({"all_day": True, "start_time": "09:00"}, "isAllDay"),
        ({"start_time": "13 pm"}, "startTime"),
        ({"start_time": "09:60"}, "startTime"),
        ({"start_time": "22:00", "end_time": "01:00"}, "endDate"),
        ({"start_time": "09:00", "end_date": "2027-05-06"}, "endTime"),
        ({"start_date": "2027-03-28", "start_time": "02:30"}, "clocks skip it"),
    ],
)
def test_what_is_unclear_is_refused_by_name(given, named):
    with pytest.raises(Invalid, match=named):
        WallClock(**{"start_date": "2027-05-04"} | given).new_span(BERLIN)


@pytest.mark.parametrize(
    ("before", "given", "after"),
    [
        (("04 09:00", "04 10:30"), {"start_time": "14:00"}, ("04 14:00", None)),
        (("04 09:00", "04 10:30"), {"start_date": "2027-05-06"}, ("06 09:00", None)),
        (("04 09:00", "04 10:30"), {"end_time": "12:00"}, ("04 09:00", "04 12:00")),
        (
            ("04 09:00", "04 10:30"),
            {"start_date": "2027-05-06", "end_time": "12:00"},
            ("06 09:00", "06 12:00"),
        ),
        (("04 09:00", "04 10:30"), {"end_date": "2027-05-05"}, ("04 09:00", "05 10:30")),
        (("04 22:00", "05 01:00"), {"end_time": "02:00"}, ("04 22:00", "05 02:00")),
        (("04 22:00", "05 01:00"), {"end_time": "23:00"}, ("04 22:00", "04 23:00")),
        (("04 09:00", "06 17:00"), {"start_time": "10:00", "end_time": "16:00"}, ("04 10:00", "06 16:00")),
        (("04 22:00", "05 00:00"), {"all_day": True, "start_date": "2027-05-07"}, ("07", "08")),
        (("04", "07"), {"start_date": "2027-05-10"}, ("10", "13")),
        (("04", "07"), {"end_date": "2027-05-04"}, ("04", "05")),
        (("04", "05"), {"start_time": "09:00"}, ("04 09:00", "04 10:00")),
        (("04", "05"), {"start_time": "09:00", "end_time": "11:00"}, ("04 09:00", "04 11:00")),
    ],
)
def test_a_change_keeps_what_it_does_not_name(before, given, after):
    assert WallClock(**given).changed_span(event(*map(moment, before)), BERLIN) == tuple(map(moment, after))


def test_an_event_in_the_repeated_hour_stays_in_it():
    start = datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=BERLIN)
    night = event(start, start.replace(hour=4))
    assert WallClock(start_time="02:30", end_time="05:00").changed_span(night, BERLIN)[0].fold == 1
