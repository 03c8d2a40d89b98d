"""Some generators write a day as `20270310T`, with nothing after the T."""

import re

from providers.ical.lines import Component, Line
from providers.ical.repairs.common import TIME_NAMES, with_events

SIGN = re.compile(r"T(?<=[0-9]{2}T)Z?(?=[\s,;])")


def repair(text: str) -> str:
    return with_events(text, _as_dates)


def _as_dates(events: list[Component]) -> None:
    for event in events:
        event.lines = [_as_date(line) for line in event.lines]


def _as_date(line: Line) -> Line:
    if line.name not in (*TIME_NAMES, "RRULE") or not SIGN.search(f"{line.value}\n"):
        return line
    line = line._replace(value=SIGN.sub("", f"{line.value}\n").strip())
    if line.name == "RRULE" or "T" in line.value:
        return line
    return line.with_parameter("TZID", None).with_parameter("VALUE", "DATE")
