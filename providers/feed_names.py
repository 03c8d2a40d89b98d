"""Guessing from a feed's name that it lists public holidays or birthdays."""

import re

from providers.ical.zones import without_zones

_NAMES = re.compile(
    r"\b(holidays|birthdays|\w*feiertage|\w*ferien|geburtstage|fériés|anniversaires|festivos|cumpleaños"
    r"|feestdagen)\b|#holiday@",
    re.IGNORECASE,
)
_TAKES_TIME = re.compile(r"\nDTSTART[;:].*[0-9]T[0-9]|\nTRANSP(?:;[^:\n]*)?:[ \t]*OPAQUE", re.IGNORECASE)


def names_holidays(names: str) -> bool:
    return bool(_NAMES.search(names))


def takes_time(text: str) -> bool:
    """Whether an object has a time of day or is explicitly busy, which no name may overrule."""
    return bool(_TAKES_TIME.search(without_zones(text)[0]))
