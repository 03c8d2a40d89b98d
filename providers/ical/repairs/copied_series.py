"""Outlook leaves the RECURRENCE-ID on a series that was made from a copied occurrence."""

import re

from providers.ical.lines import Component
from providers.ical.repairs.common import with_events

SIGN = re.compile(r"\nRECURRENCE-ID", re.IGNORECASE)


def repair(text: str) -> str:
    upper = text.upper()
    has_master = upper.count("\nRECURRENCE-ID") < upper.count("\nBEGIN:VEVENT")
    return text if has_master else with_events(text, _promote)


def _promote(events: list[Component]) -> None:
    repeating = [event for event in events if event.value("RRULE") or event.value("RDATE")]
    if repeating and all(event.value("RECURRENCE-ID") for event in events):
        first = min(repeating, key=lambda event: event.value("RECURRENCE-ID"))
        if not first.first("DTSTART"):
            first.put("DTSTART", first.all("RECURRENCE-ID")[0]._replace(name="DTSTART"))
        first.remove("RECURRENCE-ID")
