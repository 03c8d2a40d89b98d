"""Web frameworks append a page, or an error message, to the calendar that a script has written."""

import re

_TAIL = re.compile(r"(\nEND:VCALENDAR)(.*?)(?=BEGIN:VCALENDAR[ \t]*\n|\Z)", re.IGNORECASE | re.DOTALL)
_MORE_EVENTS = re.compile(r"\n(?:BEGIN|END):VEVENT", re.IGNORECASE)


def repair(file: str) -> str:
    return _TAIL.sub(_without_page, file)


def _without_page(found: re.Match[str]) -> str:
    ended_early = not found[2].lstrip().startswith("<") and _MORE_EVENTS.search(found[2])
    if not ended_early:
        return f"{found[1]}\n"
    events, end, _ = found[0].rpartition(found[1])
    return f"{events}{end}\n" if events else found[0]
