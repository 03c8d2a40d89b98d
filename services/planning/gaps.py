"""The free-slot search. It counts in epoch seconds, so a clock change cannot stretch or shrink a slot."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from models.values.actor import Principal
from models.values.events import WEEKDAYS

_DAY = timedelta(days=1)


class Span(NamedTuple):
    start: float
    end: float

    @classmethod
    def of(cls, start: datetime, end: datetime) -> "Span":
        return cls(start.timestamp(), end.timestamp())

    def moments(self, zone: ZoneInfo | None = None) -> tuple[datetime, datetime]:
        return datetime.fromtimestamp(self.start, zone or UTC), datetime.fromtimestamp(self.end, zone or UTC)


class Hours(NamedTuple):
    """The same stretch of the wall clock on each of some weekdays."""

    zone: ZoneInfo
    start: time
    end: time
    """On the following day where it is not after `start`."""
    weekdays: Collection[str] = WEEKDAYS

    @classmethod
    def of(cls, user: Principal, start: time | None = None, end: time | None = None) -> "Hours":
        """The working hours, but for the bounds given. A bound outside them opens the rest of the day."""
        if start is not None and end is None:
            end = user.work_end if user.work_end > start else time.min
        elif end is not None and start is None:
            start = user.work_start if end == time.min or user.work_start < end else time.min
        return cls(user.zone, start or user.work_start, end or user.work_end, user.work_days)

    def spans(self, within: Span) -> Iterator[Span]:
        """Yield the periods of these hours that touch `within`, without cutting them to it."""
        first, last = (moment.date() for moment in within.moments(self.zone))
        for offset in range(-1, (last - first).days + 1):
            day = first + offset * _DAY
            if WEEKDAYS[day.weekday()] in self.weekdays:
                closing_day = day if self.end > self.start else day + _DAY
                span = Span(first_at(day, self.start, self.zone), first_at(closing_day, self.end, self.zone))
                if span.end > within.start and span.start < within.end:
                    yield span


def first_at(day: date, clock: time, zone: ZoneInfo) -> float:
    """When the clocks first show this time, or jump past it."""
    wall = datetime.combine(day, clock, zone)
    moment, before_jump = wall.timestamp(), wall.replace(fold=1).timestamp()
    while moment > before_jump and datetime.fromtimestamp(moment - 60, zone) > wall:
        moment -= 60
    return moment


def free_gaps(allowed: Iterable[Span], busy: Iterable[Span], within: Span, seconds: float) -> Iterator[Span]:
    """The maximal stretches of at least `seconds` that are allowed and not busy, earliest first."""
    taken = _merged(busy)
    ends = [span.end for span in taken]
    for span in _merged(allowed):
        start, end = max(span.start, within.start), min(span.end, within.end)
        index = bisect_right(ends, start)
        while index < len(taken) and taken[index].start < end:
            if taken[index].start - start >= seconds:
                yield Span(start, taken[index].start)
            start = taken[index].end
            index += 1
        if end - start >= seconds:
            yield Span(start, end)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(span for span in spans if span.end > span.start):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
