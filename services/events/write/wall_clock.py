"""An event's times given as separate dates and clock times, of which a change may name only some."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from models.values.errors import Invalid
from models.values.events import Moment
from models.values.time_of_day import parse_time_of_day
from services.events.read.windows import DAY, parse_moment
from services.events.visibility.gate import VisibleEvent
from services.events.write.validation import shown_end

DEFAULT_LENGTH = timedelta(hours=1)


@dataclass(frozen=True)
class _Bound:
    """What was said of a start or an end."""

    name: str
    day: date | None
    clock: timedelta | None
    exact: datetime | None = None
    """Where the date came with an offset, which may pick the second of two equal clock times."""

    @property
    def is_given(self) -> bool:
        return self.day is not None or self.clock is not None


@dataclass(frozen=True, kw_only=True)
class WallClock:
    start_date: str | None = None
    start_time: str | None = None
    end_date: str | None = None
    end_time: str | None = None
    all_day: bool | None = None

    @property
    def is_given(self) -> bool:
        return any((self.start_date, self.start_time, self.end_date, self.end_time))

    def new_span(self, zone: ZoneInfo) -> tuple[Moment, Moment]:
        """Without an end, an event lasts an hour, or its one day."""
        start, end = self._bounds(zone)
        if start.day is None:
            raise Invalid("`startDate` is required, as in 2027-01-04.")
        if self._is_all_day(start, end, otherwise=True):
            return _whole_days(start.day, end.day or start.day)
        first = _placed(start, start.day, None, zone)
        if not end.is_given:
            return first, first.astimezone(UTC) + DEFAULT_LENGTH
        return _in_order(first, _placed(end, start.day, None, zone))

    def changed_span(self, now: VisibleEvent, zone: ZoneInfo) -> tuple[Moment, Moment | None]:
        """What is not named stays. Without an end, the event keeps its length."""
        start, end = self._bounds(zone)
        old_start, old_end = (
            each.astimezone(zone) if isinstance(each, datetime) else each for each in (now.start, now.end)
        )
        first_day = start.day or _day(old_start)
        if self._is_all_day(start, end, otherwise=now.all_day):
            old_last = shown_end(old_end) if now.all_day else max(old_start, old_end - timedelta(seconds=1))
            return _whole_days(first_day, end.day or first_day + (_day(old_last) - _day(old_start)))
        first = _placed(start, first_day, old_start, zone)
        if not end.is_given:
            return first, first.astimezone(UTC) + DEFAULT_LENGTH if now.all_day else None
        last_day = first_day + (_day(shown_end(old_end)) - _day(old_start))
        # An evening that ran past midnight and now ends sooner must not become a whole day long.
        if now.ends_at - now.starts_at < DAY.total_seconds() and end.clock and end.clock > _clock_of(first):
            last_day = first_day
        return _in_order(first, _placed(end, last_day, old_end, zone))

    def _bounds(self, zone: ZoneInfo) -> tuple[_Bound, _Bound]:
        return (
            _bound("start", self.start_date, self.start_time, zone),
            _bound("end", self.end_date, self.end_time, zone),
        )

    def _is_all_day(self, start: _Bound, end: _Bound, *, otherwise: bool) -> bool:
        if self.all_day is None:
            return otherwise and start.clock is None and end.clock is None
        # Some clients spell a whole day out as 00:00 to 23:59.
        ends_early = end.clock is not None and end.clock < DAY - timedelta(minutes=1)
        if self.all_day and (start.clock or ends_early):
            raise Invalid("With `isAllDay`, give plain dates and leave out `startTime` and `endTime`.")
        return self.all_day


def _bound(name: str, day_text: str | None, clock_text: str | None, zone: ZoneInfo) -> _Bound:
    moment = parse_moment(day_text, f"`{name}Date`") if day_text else None
    clock = _parse_clock(clock_text, name) if clock_text else None
    if not isinstance(moment, datetime):
        return _Bound(name, moment, clock)
    local = moment.replace(microsecond=0)
    exact = local.astimezone(zone) if local.tzinfo else None
    local = exact or local
    if clock is not None and clock != _clock_of(local):
        raise Invalid(f"`{name}Date` holds another time than `{name}Time`. Give it as a plain date.")
    return _Bound(name, local.date(), _clock_of(local), exact)


def _parse_clock(text: str, name: str) -> timedelta:
    """The time since midnight, so that 24:00 can end a day."""
    if parsed := parse_time_of_day(text):
        return parsed.since_midnight
    raise Invalid(f"`{name}Time` is not a time of day. Write it like 14:30, and name its zone in `timezone`.")


def _placed(bound: _Bound, default_day: date, before: Moment | None, zone: ZoneInfo) -> datetime:
    if bound.exact:
        return bound.exact
    old = before if isinstance(before, datetime) else None
    clock = _clock_of(old) if old and bound.clock is None else bound.clock
    if clock is None:
        raise Invalid(f"`{bound.name}Time` is required, unless `isAllDay` is true.")
    placed = datetime.combine(bound.day or default_day, time.min, zone) + clock
    # Times in one zone compare by the clock, so this keeps an event in a repeated hour where it is.
    if old and old == placed:
        return old
    if placed.astimezone(UTC).astimezone(zone) != placed:
        raise Invalid(f"`{bound.name}Time` does not exist on {placed.date()} in {zone.key}: clocks skip it.")
    return placed


def _whole_days(first: date, last: date) -> tuple[date, date]:
    if last < first:
        raise Invalid("`endDate` is the event's last day, and must not be before `startDate`.")
    return first, last + DAY


def _in_order(start: datetime, end: datetime) -> tuple[datetime, datetime]:
    if end.timestamp() <= start.timestamp():
        raise Invalid("`endTime` must be after `startTime`. For an end on a later day, give `endDate`.")
    return start, end


def _day(moment: Moment) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def _clock_of(moment: datetime) -> timedelta:
    return timedelta(hours=moment.hour, minutes=moment.minute, seconds=moment.second)
