"""Timetable generators put a Z on the exceptions of a floating series, but mostly mean its wall clock."""

import re
from datetime import UTC, datetime, tzinfo
from functools import partial

from providers.ical.lines import Component
from providers.ical.moments import read_moment, write_wall
from providers.ical.repairs.calendar_zone import declared_zone
from providers.ical.repairs.common import floats, series_start, with_events
from providers.ical.zone_names import understood_zone

_IN_UTC = re.compile(r"[0-9]{8}T[0-9]{6}Z", re.IGNORECASE)
_SEVERAL_A_DAY = re.compile(r"HOURLY|MINUTELY|SECONDLY|BY(HOUR|MINUTE)=[0-9]+,", re.IGNORECASE)


def repair(text: str, zone: tzinfo) -> str:
    if "\nRRULE" not in text.upper():
        return text
    return with_events(text, partial(_on_wall_clock, understood_zone(declared_zone(text)) or zone))


def _on_wall_clock(zone: tzinfo, events: list[Component]) -> None:
    first = series_start(events)
    if not (first and floats(first) and isinstance(start := read_moment(first.value, None), datetime)):
        return
    is_once_a_day = not any(_SEVERAL_A_DAY.search(event.value("RRULE")) for event in events)

    def exception(found: re.Match[str]) -> str:
        written = datetime.fromisoformat(found[0].upper())
        is_really_utc = written.astimezone(zone).time() == start.time() != written.time()
        if is_once_a_day and is_really_utc:
            return found[0]
        return write_wall(datetime.combine(written, start.time(), UTC) if is_once_a_day else written)

    def until(found: re.Match[str]) -> str:
        return found[0][:-1] if found[0][9:-1] == f"{start:%H%M%S}" else found[0]

    respell = {"EXDATE": exception, "RECURRENCE-ID": exception, "RRULE": until}
    for event in events:
        event.lines = [
            line._replace(value=_IN_UTC.sub(respell[line.name], line.value)) if line.name in respell else line
            for line in event.lines
        ]
