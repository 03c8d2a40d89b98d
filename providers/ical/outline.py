"""An iCalendar object as an `Outline`."""

from collections.abc import Iterator
from datetime import datetime

from providers.base import Outline
from providers.ical.details import DECLINED_BY, Owner
from providers.ical.document import Document
from providers.ical.expansion import is_excluded
from providers.ical.lines import Component
from providers.ical.parsing import Series

_READ = frozenset(
    {"DTSTART", "DTEND", "DURATION", "RRULE", "EXDATE", "RECURRENCE-ID", "SUMMARY", "LOCATION", "DESCRIPTION"}
    | {
        "STATUS",
        "CLASS",
        "TRANSP",
        "COLOR",
        "CATEGORIES",
        "ORGANIZER",
        "ATTENDEE",
        "URL",
        "ATTACH",
        DECLINED_BY,
    }
)
_BOOKKEEPING = (
    *("UID", "DTSTAMP", "SEQUENCE", "CREATED", "LAST-MODIFIED", "X-MOZ-", "X-MICROSOFT-CDO-"),
    *("X-APPLE-CREATOR-", "X-APPLE-TRAVEL-ADVISORY-BEHAVIOR", "X-SOGO-COMPONENT-CREATED-BY"),
)
_NO_PRIORITY = ("0", "5")


def outline_of(text: str, owner: Owner) -> Outline:
    document = Document(text, owner)
    parsed = document.parsed()
    master, series = parsed.master, parsed.series or Series()
    omitted = [each for event in document.events for each in _omitted(event)]
    if master is None or parsed.problems or series.onward or len(series.rules) > 1:
        omitted.append("the way it repeats")
    if master and isinstance(master.start, datetime) and master.occurrence.time_zone is None:
        omitted.append("its custom time zone")
    changed = {
        key: entry.occurrence
        for key, entry in series.overrides.items()
        if not is_excluded(key, master, series)
    }
    return Outline(
        [
            *([master.occurrence] if master else []),
            *(each for each in changed.values() if not each.cancelled),
        ],
        [*series.excluded, *(key for key, each in changed.items() if each.cancelled)],
        omitted,
    )


def _omitted(event: Component) -> Iterator[str]:
    for name, _, value in event.lines:
        is_empty = not value.strip() or (name == "PRIORITY" and value.strip() in _NO_PRIORITY)
        if not (is_empty or name in _READ or name.startswith(_BOOKKEEPING)):
            yield f"its property {name[:40]}"
    for child in event.children:
        if child.name != "VALARM":
            yield f"its {child.name[:40]}"
        elif child.value("ACTION").strip().upper() not in ("DISPLAY", "AUDIO", "NONE"):
            yield "its reminders by mail"
