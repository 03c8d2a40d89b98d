"""The starts that a recurrence rule gives, at a cost that does not depend on where the series began.

dateutil cannot be stopped while it searches for a match, and always walks from the first occurrence.
So it is asked for one year's matching days at a time; intervals, times and limits are applied here.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, date, datetime, time, timedelta
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

from dateutil import rrule

from models.values.errors import Invalid
from models.values.events import WEEKDAYS, Moment
from providers.ical.moments import add_days, day_meant, day_of, read_moment

_DAY = 86_400
_SECONDS = {"SECONDLY": 1, "MINUTELY": 60, "HOURLY": 3600}
_FREQUENCIES = (*_SECONDS, "DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_RANGES = {
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
    "INTERVAL": (1, 10**9),
    "COUNT": (1, 10**12),
}
KNOWN_PARTS = frozenset({*_RANGES, "FREQ", "UNTIL", "BYDAY", "WKST"})
_MAX_STEPS = 400_000


class TooCostly(Invalid):
    def __init__(self) -> None:
        super().__init__("This recurrence rule takes too long to work out. Use a simpler one.")


class _Days(NamedTuple):
    """Which days of a year a rule allows."""

    months: tuple[int, ...]
    month_days: tuple[int, ...]
    year_days: tuple[int, ...]
    weeks: tuple[int, ...]
    weekdays: tuple[tuple[int, int], ...]
    week_start: int


@dataclass(frozen=True, slots=True)
class _Rule:
    frequency: str
    interval: int
    count: int | None
    until: Moment | None
    days: _Days
    clock: tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]
    positions: tuple[int, ...]


def rule_parts(rule: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in "".join(rule.upper().split()).removeprefix("RRULE:").split(";"))
    return {name: value for name, _, value in pairs if name}


def _numbers(parts: dict[str, str], name: str) -> tuple[int, ...]:
    if not parts.get(name):
        return ()
    low, high = _RANGES[name]
    if re.fullmatch(r"[+-]?[0-9]{1,13}(,[+-]?[0-9]{1,3})*", parts[name]):
        numbers = sorted({int(number) for number in parts[name].split(",")})
        if low <= numbers[0] and numbers[-1] <= high and not (low < 0 and 0 in numbers):
            return tuple(numbers)
    raise Invalid(f"In the recurrence rule, {name} takes whole numbers from {low} to {high}.")


def _weekday(written: str) -> tuple[int, int]:
    found = re.fullmatch(rf"([+-]?[0-9]{{1,2}})?({'|'.join(WEEKDAYS)})", written)
    if not found:
        raise Invalid(
            "In the recurrence rule, weekdays are written like MO, TU or, in a month, 2WE and -1FR."
        )
    return WEEKDAYS.index(found[2]), int(found[1] or 0)


@lru_cache(maxsize=4096)
def _read(rule: str) -> _Rule:
    parts = rule_parts(rule)
    if parts.get("FREQ") not in _FREQUENCIES:
        raise Invalid(
            "A recurrence rule needs FREQ=DAILY, WEEKLY, MONTHLY or YEARLY, as in FREQ=WEEKLY;COUNT=4."
        )
    if parts.get("RSCALE", "GREGORIAN") != "GREGORIAN" or parts.get("SKIP", "OMIT") != "OMIT":
        raise Invalid("Only recurrence rules of the Gregorian calendar, without SKIP, are supported.")
    try:
        until = read_moment(parts["UNTIL"], None) if parts.get("UNTIL") else None
    except ValueError:
        raise Invalid("In the recurrence rule, UNTIL is written like 20270331 or 20270331T170000Z.") from None
    if parts.get("COUNT") in ("0", "-1"):
        # Some apps write these for a series without a count.
        del parts["COUNT"]
    numbers = {name: _numbers(parts, name) for name in _RANGES}
    weekdays = tuple(sorted({_weekday(day) for day in parts.get("BYDAY", "").split(",") if day}))
    by_number = (numbers[name] for name in ("BYMONTH", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"))
    return _Rule(
        frequency=parts["FREQ"],
        interval=min(numbers["INTERVAL"], default=1),
        count=min(numbers["COUNT"], default=None),
        until=until,
        days=_Days._make((*by_number, weekdays, _weekday(parts.get("WKST") or "MO")[0])),
        clock=(numbers["BYHOUR"], numbers["BYMINUTE"], numbers["BYSECOND"]),
        positions=numbers["BYSETPOS"],
    )


def _allowed_days(rule: _Rule, start: date) -> _Days:
    """The days that the rule allows.

    What the rule leaves open comes from the start, and a numbered weekday counts within its period.
    """
    days = rule.days
    if not (days.month_days or days.year_days or days.weekdays):
        if rule.frequency == "WEEKLY" or days.weeks:
            return days._replace(weekdays=((start.weekday(), 0),))
        if rule.frequency == "MONTHLY":
            return days._replace(month_days=(start.day,))
        if rule.frequency == "YEARLY":
            return days._replace(month_days=(start.day,), months=days.months or (start.month,))
    if any(number for _, number in days.weekdays):
        if rule.frequency == "MONTHLY":
            return days._replace(months=days.months or tuple(range(1, 13)))
        if rule.frequency != "YEARLY":
            return days._replace(weekdays=tuple((day, 0) for day, _ in days.weekdays))
    return days


@lru_cache(maxsize=1024)
def _days_of_year(days: _Days, year: int) -> tuple[date, ...]:
    most = 5 if days.months else 52
    weekdays = days.weekdays or tuple((day, 0) for day in range(7))
    plain = [rrule.weekday(day) for day, number in weekdays if not number]
    numbered = [rrule.weekday(day, number) for day, number in weekdays if 0 < abs(number) <= most]
    # dateutil intersects plain and numbered weekdays, where the standard unites them.
    found = {
        moment.date()
        for group in (plain, numbered)
        if group
        for moment in rrule.rrule(
            rrule.YEARLY,
            dtstart=date(year, 1, 1),
            interval=MAXYEAR,
            wkst=days.week_start,
            bymonth=days.months or None,
            bymonthday=days.month_days or None,
            byyearday=days.year_days or None,
            byweekno=days.weeks or None,
            byweekday=group,
        )
    }
    return tuple(sorted(found))


def _picked(size: int, positions: Sequence[int]) -> list[int]:
    return sorted({place - 1 if place > 0 else size + place for place in positions if abs(place) <= size})


class _Walk:
    """One pass over a rule, in wall-clock time: days, each with its times as seconds since midnight."""

    def __init__(self, rule: _Rule, start: Moment) -> None:
        self.rule, self.day = rule, day_of(start)
        self.allowed = _allowed_days(rule, self.day)
        self.steps = 0
        timed = isinstance(start, datetime)
        clock = (start.hour, start.minute, start.second) if isinstance(start, datetime) else (0, 0, 0)
        self.second = clock[0] * 3600 + clock[1] * 60 + clock[2]
        self.unit = _SECONDS.get(rule.frequency, _DAY) if timed else _DAY
        hours, minutes, seconds = (
            (given if timed else ()) or (range(size) if self.unit <= length else (own,))
            for given, own, size, length in zip(rule.clock, clock, (24, 60, 60), (3600, 60, 1), strict=True)
        )
        self.times = [
            hour * 3600 + minute * 60 + second for hour in hours for minute in minutes for second in seconds
        ]
        self._by_phase: dict[int, list[int]] = {}

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MAX_STEPS:
            raise TooCostly

    def period(self, day: date) -> int:
        match self.rule.frequency:
            case "WEEKLY":
                return (day.toordinal() - 1 - self.allowed.week_start) // 7
            case "MONTHLY":
                return day.year * 12 + day.month
            case "YEARLY":
                return day.year
        return day.toordinal()

    def _candidates(self, first: date, last: date) -> Iterator[date]:
        for year in range(first.year, last.year + 1):
            days = _days_of_year(self.allowed, year)
            self.spend(400 + len(days))
            yield from days[bisect_left(days, first) : bisect_right(days, last)]

    def _times_within(self, day: date) -> list[int]:
        """The times on this day, in seconds, of a rule that repeats more often than daily."""
        phase = ((self.day - day).days * _DAY + self.second) // self.unit % self.rule.interval
        if phase not in self._by_phase:
            times = self._by_phase[phase] = []
            for slot in range(phase, _DAY // self.unit, self.rule.interval):
                low, high = (bisect_left(self.times, edge * self.unit) for edge in (slot, slot + 1))
                self.spend(1 + high - low)
                places = (
                    _picked(high - low, self.rule.positions) if self.rule.positions else range(high - low)
                )
                times.extend(self.times[low + place] for place in places)
        return self._by_phase[phase]

    def days(self, first: date, last: date) -> Iterator[tuple[date, Sequence[int]]]:
        if self.unit < _DAY:
            yield from ((day, self._times_within(day)) for day in self._candidates(first, last))
            return
        if self.rule.positions:
            # Positions count within whole periods.
            first, last = add_days(first, -366), add_days(last, 366)
        origin = self.period(self.day)
        for period, group in groupby(self._candidates(first, last), self.period):
            if (period - origin) % self.rule.interval:
                continue
            if not self.rule.positions:
                yield from ((day, self.times) for day in group)
                continue
            days = list(group)
            self.spend(len(self.rule.positions))
            for place in _picked(len(days) * len(self.times), self.rule.positions):
                yield days[place // len(self.times)], (self.times[place % len(self.times)],)


def last_allowed(rule: str, start: Moment) -> Moment | None:
    """The rule's UNTIL, in the type and zone of `start`. Apps write it as a date, in UTC or floating."""
    until = _read(rule).until
    if until is None or until.year >= MAXYEAR:
        return None
    if not isinstance(start, datetime):
        return day_meant(until)
    if not isinstance(until, datetime):
        until = datetime.combine(until, time(23, 59, 59))
    return until.astimezone(start.tzinfo) if until.tzinfo else until.replace(tzinfo=start.tzinfo)


def starts_between(rule: str, start: Moment, first: date, last: date) -> Iterator[Moment]:
    """The series' starts from the day `first` to the day `last` of its own clock, in order and in its zone.

    The start itself always counts as the first of them.
    """
    read, until = _read(rule), last_allowed(rule, start)
    origin = day_of(start)
    if first <= origin <= last:
        yield start
    if until is not None:
        last = min(last, day_of(until))
    if last < max(first, origin):
        return
    walk = _Walk(read, start)
    left = read.count - 1 if read.count else math.inf
    for day, times in walk.days(origin if read.count else max(first, origin), last):
        if day <= origin:
            times = times[bisect_right(times, walk.second) :] if day == origin else ()
        if left <= 0 or day > last:
            return
        if day < first:
            left -= len(times)
            continue
        for second in times:
            moment: Moment = day
            if isinstance(start, datetime):
                moment = datetime.combine(day, time.min, start.tzinfo) + timedelta(seconds=second)
            if left <= 0 or (until is not None and moment > until):
                return
            left -= 1
            walk.spend(1)
            yield moment


def last_day(rule: str, start: Moment) -> date | None:
    """A day after which nothing starts, or None where the series has no end in sight."""
    if until := last_allowed(rule, start):
        return max(day_of(until), day_of(start))
    count = _read(rule).count
    if count is None or count > 5000:
        return None
    starts = list(starts_between(rule, start, day_of(start), add_days(day_of(start), 36_500)))
    return day_of(starts[-1]) if len(starts) == count else None


def never_matches(rule: str, start: Moment) -> bool:
    """Whether no day can match the rule, as with 30 February. Any 28 years here hold every kind of year."""
    allowed = _allowed_days(_read(rule), day_of(start))
    return not any(_days_of_year(allowed, year) for year in range(2027, 2055))


def begins_on(rule: str, start: Moment) -> bool:
    """Whether the rule itself gives the start. Apps disagree about a series where it does not."""
    walk = _Walk(_read(rule), start)
    return any(day == walk.day and walk.second in times for day, times in walk.days(walk.day, walk.day))


def first_match(rule: str, start: Moment) -> Moment:
    """The first moment from `start` on that has the rule's days and times, or else `start`."""
    pattern = ";".join(
        f"{name}={value}"
        for name, value in rule_parts(rule).items()
        if name not in ("COUNT", "UNTIL", "INTERVAL")
    )
    starts = starts_between(pattern, start, day_of(start), add_days(day_of(start), 3000))
    return start if begins_on(pattern, start) else next(islice(starts, 1, None), start)
