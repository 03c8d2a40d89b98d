"""Outlook writes an all-day event from midnight to midnight, and marks it with a flag of its own."""

import re
from datetime import UTC, datetime, time

from providers.ical.lines import Component, Line
from providers.ical.moments import add_days, day_meant, read_moment, write_wall
from providers.ical.repairs.common import series_start, with_events

SIGN = re.compile(r"\nX-MICROSOFT-(?:CDO|MSNCALENDAR)-ALLDAYEVENT:[ \t]*TRUE", re.IGNORECASE)
_LAST_MINUTE = time(23, 59)


def repair(text: str) -> str:
    return with_events(text, _as_dates)


def _as_dates(events: list[Component]) -> None:
    before = series_start(events)
    for event in events:
        if SIGN.search(str(event)) and _fills_days(event):
            _respell(event, "DTSTART", "DTEND", "EXDATE", "RDATE")
    if series_start(events) != before:
        for event in events:
            _respell(event, "RECURRENCE-ID")


def _fills_days(event: Component) -> bool:
    """Whether the times agree with the flag, which other apps leave behind when they give an event hours."""
    start = read_moment(event.value("DTSTART"), None)
    if not isinstance(start, datetime):
        return False
    if not event.value("DTEND"):
        return start.time() == time.min and bool(re.fullmatch(r"(P\d+[DW]|PT24H)?", event.value("DURATION")))
    end = read_moment(event.value("DTEND"), None)
    if not isinstance(end, datetime):
        return start.time() == time.min
    if start.time() == time.min and (end.time() == time.min or end.time() >= _LAST_MINUTE):
        return True
    # In UTC, local midnight is at any hour, and a clock change may lie between the two.
    hours = (end - start).total_seconds() / 3600 if start.tzinfo is end.tzinfo is UTC else 0
    return hours >= 23 and hours % 24 in (23, 0, 1)


def _respell(event: Component, *names: str) -> None:
    event.lines = [
        _as_date(line) if line.name in names and line.value.strip() else line for line in event.lines
    ]


def _as_date(line: Line) -> Line:
    days = []
    for value in line.value.split(","):
        moment = read_moment(value.partition("/")[0], None)
        is_last_minute = isinstance(moment, datetime) and moment.time() >= _LAST_MINUTE
        days.append(write_wall(add_days(day_meant(moment), line.name == "DTEND" and is_last_minute)))
    return line.with_parameter("TZID", None).with_parameter("VALUE", "DATE")._replace(value=",".join(days))
