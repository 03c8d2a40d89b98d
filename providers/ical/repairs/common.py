"""What several repairs need."""

import re
from collections.abc import Callable

from providers.ical.lines import Component, Line, read_component

TIME_NAMES = ("DTSTART", "DTEND", "EXDATE", "RDATE", "RECURRENCE-ID")
TIME_LINE = rf"\n(?:{'|'.join(TIME_NAMES)})"
FLOATING = re.compile(rf"{TIME_LINE}(?:;(?!TZID)[^;:\n]*+)*+:[0-9-]++T[0-9:.]++(?![Z+-])", re.IGNORECASE)
_WALL_TIME = re.compile(r"[0-9-]++T[0-9:.]++(?![Z+-])", re.IGNORECASE)


def with_events(text: str, change: Callable[[list[Component]], None]) -> str:
    """Let `change` work on the object's events. What cannot be read is left for the parser to report."""
    try:
        calendar = read_component(text)
        before = calendar.copy()
        change(calendar.named("VEVENT"))
    except (ValueError, OverflowError):
        return text
    is_same = all(old.lines == new.lines for old, new in zip(before.children, calendar.children, strict=True))
    return text if is_same else str(calendar)


def floats(line: Line) -> bool:
    """Whether the line holds a time of day without a zone."""
    is_plain = "TZID" not in line.parameters and line.parameters.get("VALUE", "").upper() != "DATE"
    return is_plain and bool(_WALL_TIME.match(line.value.strip()))


def is_utc(line: Line) -> bool:
    return "T" in (value := line.value.strip().upper()) and value.endswith("Z")


def in_zone(line: Line, name: str) -> Line:
    """Put a floating line into the zone of that name."""
    if name.upper() in ("UTC", "ETC/UTC"):
        return line._replace(value=_WALL_TIME.sub(r"\g<0>Z", line.value))
    return line.with_parameter("TZID", name)


def series_start(events: list[Component]) -> Line | None:
    return next((event.first("DTSTART") for event in events if not event.value("RECURRENCE-ID")), None)
