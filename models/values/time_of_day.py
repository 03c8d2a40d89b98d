"""Reads a time of day as people and assistants write it: `9`, `09:30`, `0930`, `9.30`, `9:30 p.m.`."""

import re
from datetime import time, timedelta
from typing import NamedTuple

from models.values.errors import Invalid

_DAY = timedelta(days=1)
_TIME = re.compile(
    r"(\d{1,2})(?:[:.]?(\d\d)(?::(\d\d)(?:\.\d+)?)?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE | re.ASCII
)


class TimeOfDay(NamedTuple):
    since_midnight: timedelta
    """Up to a whole day, so that 24:00 can end one."""
    half: str
    """`a` or `p` where it was written with am or pm, and otherwise empty."""
    hour_digits: int
    """With `half`, this tells a certain `05:00` from a `5` that may mean the afternoon."""


def parse_time_of_day(text: str) -> TimeOfDay | None:
    """Returns None if the text is not a time of day."""
    # Some systems put a no-break space before am and pm.
    if not (match := _TIME.fullmatch(" ".join(text.split()))):
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.group(1, 2, 3))
    half = (match[4] or "").lower()
    if minutes > 59 or seconds > 59 or (half and not 1 <= hours <= 12):
        return None
    if half:
        hours = hours % 12 + 12 * (half == "p")
    since_midnight = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return TimeOfDay(since_midnight, half, len(match[1])) if since_midnight <= _DAY else None


def clock_time(text: str, name: str, *, ends_day: bool = False) -> time:
    """Reads the field `name` to the minute. With `ends_day`, 24:00 is accepted and returned as 00:00."""
    parsed = parse_time_of_day(text)
    if (
        parsed is None
        or parsed.since_midnight.seconds % 60
        or (parsed.since_midnight == _DAY and not ends_day)
    ):
        raise Invalid(f"{name} needs a time of day as HH:MM, such as 09:30.")
    return time(*divmod(parsed.since_midnight.seconds // 60, 60))
