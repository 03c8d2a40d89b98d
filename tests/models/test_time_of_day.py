"""Events, free time and opening hours read a time of day alike."""

from datetime import time
from zoneinfo import ZoneInfo

import pytest

from models.values.errors import Invalid
from models.values.time_of_day import clock_time
from services.events import WallClock
from services.reservations.hours import parse_week


def event_start(text):
    return WallClock(start_date="2027-05-04", start_time=text).new_span(ZoneInfo("UTC"))[0].time()


def opening_time(text):
    return time(*divmod(parse_week([f"{text} - 24:00"] * 7)[0][0][0], 60))


def field_time(text):
    return clock_time(text, "The start")


every_reader = pytest.mark.parametrize("read", [event_start, opening_time, field_time])


@every_reader
def test_a_time_of_day_means_the_same_everywhere(read):
    meant = {
        time(21, 30): ["9:30 p.m.", "9:30PM", "9:30\u202fpm", "930pm", "21.30", "21:30:00"],
        time(9, 30): ["0930", "930", " 9:30 "],
        time(9): ["9", "9am"],
        time(0): ["12 am", "00:00"],
        time(12): ["12 pm"],
    }
    for expected, spellings in meant.items():
        assert [read(text) for text in spellings] == [expected] * len(spellings)


@every_reader
@pytest.mark.parametrize("text", ["24:01", "9:60", "13 pm", "0 am", "9:5", "noon", "12:00+05:00"])
def test_what_is_no_time_of_day_is_refused_everywhere(read, text):
    with pytest.raises(Invalid):
        read(text)


def test_only_an_end_can_be_24_00():
    assert clock_time("24:00", "The end", ends_day=True) == time.min
    with pytest.raises(Invalid, match="The start"):
        clock_time("24:00", "The start")
