"""The free-slot search. It counts in epoch seconds, so a clock change cannot stretch or shrink a slot."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

from models.values.actor import Principal
from models.values.events import WEEKDAYS
from models.values.working_hours import Period, Stay

_DAY = timedelta(days=1)


class Span(NamedTuple):
    start: float
    end: float

    @classmethod
    def of(cls, start: datetime, end: datetime) -> "Span":
        return cls(start.timestamp(), end.timestamp())

    def widened(self, seconds: float) -> "Span":
        return Span(self.start - seconds, self.end + seconds)

    def moments(self, zone: ZoneInfo | None = None) -> tuple[datetime, datetime]:
        return datetime.fromtimestamp(self.start, zone or UTC), datetime.fromtimestamp(self.end, zone or UTC)


class Hours(NamedTuple):
    """Stretches of the wall clock on some weekdays."""

    zone: ZoneInfo
    start: time
    end: time
    """On the following day where it is not after `start`."""
    weekdays: Collection[str] = WEEKDAYS
    periods: tuple[Period, ...] = ()
    """They replace `start` and `end` on their weekdays."""
    stays: tuple[Stay, ...] = ()

    @classmethod
    def of(cls, user: Principal, start: time | None = None, end: time | None = None) -> "Hours":
        """The working hours, but for the bounds given. A bound outside them opens the rest of the day."""
        usual = cls(user.zone, user.work_start, user.work_end, user.work_days, stays=user.stays)
        if start is not None and end is not None:
            return usual._replace(start=start, end=end)
        if start is not None and start >= user.work_end:
            return usual._replace(start=start, end=time.min)
        if end is not None and time.min < end <= user.work_start:
            return usual._replace(start=time.min, end=end)
        periods = tuple(_bounded(user.work_periods, start, end))
        return usual._replace(start=start or user.work_start, end=end or user.work_end, periods=periods)

    def zone_on(self, day: date) -> ZoneInfo:
        return next((stay.zone for stay in self.stays if stay.first <= day <= stay.last), self.zone)

    def spans(self, within: Span) -> Iterator[Span]:
        """Yield the periods of these hours that touch `within`, without cutting them to it."""
        return (span for _, spans in self.days(within) for span in spans if _touches(span, within))

    def days(self, within: Span) -> Iterator[tuple[date, list[Span]]]:
        """Yield each day whose hours touch `within`, with all of its periods."""
        first, last = (moment.date() for moment in within.moments(self.zone))
        # The date in a stay's zone can be up to two days off.
        margin = 2 if self.stays else 0
        for offset in range(-1 - margin, (last - first).days + 1 + margin):
            spans = self._spans_on(day := first + offset * _DAY)
            if any(_touches(span, within) for span in spans):
                yield day, spans

    def _spans_on(self, day: date) -> list[Span]:
        weekday, zone = WEEKDAYS[day.weekday()], self.zone_on(day)
        if weekday not in self.weekdays:
            return []
        own = [(each.start, each.end) for each in self.periods if each.weekday == weekday]
        return [
            Span(first_at(day, start, zone), first_at(day if end > start else day + _DAY, end, zone))
            for start, end in own or [(self.start, self.end)]
            if not own or start < end or end == time.min
        ]


def _bounded(periods: Iterable[Period], start: time | None, end: time | None) -> Iterator[Period]:
    """Make each day begin at `start` or close at `end`, keeping its break.

    A period outside the bounds comes to end before it starts, and then yields no time.
    """
    for _, group in groupby(periods, attrgetter("weekday")):
        day = list(group)
        for period in day:
            begins, ends = period.start, period.end
            if start is not None and (period is day[0] or start > begins):
                begins = start
            if end is not None and (period is day[-1] or time.min < end < ends):
                ends = end
            yield Period(period.weekday, begins, ends)


def _touches(span: Span, within: Span) -> bool:
    return span.end > within.start and span.start < within.end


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
