"""Opening hours and closed dates, between the way people type them and the way they are stored."""

import re
from calendar import day_name
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from models.values.errors import Invalid
from models.values.time_of_day import TimeOfDay, parse_time_of_day

DAY_MINUTES = 24 * 60
MAX_PERIODS = 12
MAX_CLOSURES = 500

_TO = r"\s*(?:[-–—]|to)\s*"
_DATE = r"(\d{4}-\d\d-\d\d)"
_CLOSURE = re.compile(f"{_DATE}(?:{_TO}{_DATE})?")


def parse_week(days: Sequence[str]) -> list[list[list[int]]]:
    """Parse seven days' opening hours, Monday first, such as `9:00-12:00, 2pm-6pm`.

    `22:00-02:00` runs past midnight.
    """
    week = [
        sorted(_period(part, name) for part in _parts(text, MAX_PERIODS, name) if part != "closed")
        for name, text in zip(day_name, days, strict=True)
    ]
    for weekday, periods in enumerate(week):
        tomorrow = [[opens + DAY_MINUTES, 0] for opens, _ in week[(weekday + 1) % 7][:1]]
        if any(first[1] > second[0] for first, second in pairwise(periods + tomorrow)):
            raise Invalid(f"{day_name[weekday]}'s hours overlap each other or those of the next day.")
    return week


def format_day_hours(periods: Sequence[Sequence[int]]) -> str:
    return ", ".join(f"{_clock(opens)}–{_clock(closes)}" for opens, closes in periods)


def parse_closures(text: str) -> list[list[str]]:
    closures = []
    for part in _parts(text, MAX_CLOSURES, "The list of closed dates"):
        found = _CLOSURE.fullmatch(part)
        try:
            first, last = map(date.fromisoformat, (found[1], found[2] or found[1]) if found else ("", ""))
        except ValueError:
            raise Invalid(
                f"{part[:40]!r} is not a date like 2030-12-24 or a span like 2030-08-01 to 2030-08-14."
            ) from None
        if last < first:
            raise Invalid(f"The closure {part} ends before it starts.")
        closures.append([first.isoformat(), last.isoformat()])
    return sorted(closures)


def format_closures(closures: Sequence[Sequence[str]]) -> str:
    return "\n".join(first if first == last else f"{first} to {last}" for first, last in closures)


def _parts(text: str, limit: int, what: str) -> list[str]:
    parts = [" ".join(part.split()) for part in re.split(r"[,;\n]|\band\b", text.lower()) if part.strip()]
    if len(parts) > limit:
        raise Invalid(f"{what} can have at most {limit} entries.")
    return parts


def _period(text: str, weekday: str) -> list[int]:
    times = [parse_time_of_day(part) for part in re.split(_TO, text)]
    start, end = times if len(times) == 2 else (None, None)
    opens, closes = _minutes(start), _minutes(end)
    if start is None or end is None or opens is None or closes is None or opens == DAY_MINUTES:
        raise Invalid(f"{weekday}: {text[:40]!r} is not a span like 09:00–17:00.")
    # "9-5" and "2-6pm" are afternoons to the one who typed them, and nights on a 24-hour clock.
    if (closes <= opens and 0 < opens <= 12 * 60 and not end.half and end.hour_digits == 1) or (
        end.half == "p" and not start.half and opens + 12 * 60 < closes
    ):
        raise Invalid(f"{weekday}: {text!r} is ambiguous. Use the 24-hour clock, or am and pm on both times.")
    return [opens, closes if closes > opens else closes + DAY_MINUTES]


def _minutes(parsed: TimeOfDay | None) -> int | None:
    """The minutes since midnight, or None unless it is a time in whole minutes."""
    if parsed is None:
        return None
    minutes, seconds = divmod(int(parsed.since_midnight.total_seconds()), 60)
    return None if seconds else minutes


def _clock(minutes: int) -> str:
    hour, minute = divmod(minutes if minutes <= DAY_MINUTES else minutes - DAY_MINUTES, 60)
    return f"{hour:02}:{minute:02}"
