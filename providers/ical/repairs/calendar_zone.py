"""Apple's and Google's `X-WR-TIMEZONE` says which clock a calendar's floating times are on."""

import re
from functools import partial

from providers.ical.lines import Component, unescape
from providers.ical.repairs.common import TIME_NAMES, floats, in_zone, with_events

_DECLARATION = re.compile(r"\nX-WR-TIMEZONE(?:;[^:\n]*)?:(.{0,200})", re.IGNORECASE)


def declared_zone(text: str) -> str:
    found = _DECLARATION.search(text)
    return " ".join(unescape(found[1]).split()).strip('"') if found else ""


def repair(text: str) -> str:
    return with_events(text, partial(_place, name)) if (name := declared_zone(text)) else text


def _place(zone: str, events: list[Component]) -> None:
    for event in events:
        event.lines = [
            in_zone(line, zone) if line.name in TIME_NAMES and floats(line) else line for line in event.lines
        ]
