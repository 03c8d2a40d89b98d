"""Dates and times as iCalendar writes them."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from models.values.events import Moment

_MOMENT = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}(T[0-9:]{4,8}(\.[0-9]+)?(Z|[+-][0-9:]{4,5})?|Z)?")


def read_moment(value: str, zone: tzinfo | None) -> Moment:
    """Parse an iCalendar date or time. A time that names no offset is read in `zone`."""
    value = value.strip().upper()
    if not _MOMENT.fullmatch(value):
        raise ValueError("not a date or time")
    if "T" not in value:
        return date.fromisoformat(value.removesuffix("Z"))
    moment = datetime.fromisoformat(value)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=zone)


def write_wall(moment: Moment) -> str:
    """Format a date or time as iCalendar digits, in its own zone and without an offset."""
    day = f"{moment.year:04}{moment.month:02}{moment.day:02}"
    return f"{day}T{moment:%H%M%S}" if isinstance(moment, datetime) else day


def write_utc(moment: Moment) -> str:
    return write_wall(in_utc(moment)) + "Z" * isinstance(moment, datetime)


def in_utc(moment: Moment) -> Moment:
    return moment.astimezone(UTC) if isinstance(moment, datetime) else moment


def in_zone_of(moment: Moment, other: Moment) -> Moment:
    if isinstance(moment, datetime) and isinstance(other, datetime):
        return moment.astimezone(other.tzinfo)
    return moment


def as_ruled(key: Moment, start: Moment) -> Moment:
    """An original start on its series' clock: 02:30 even on the day when a clock change skips that hour."""
    local = in_zone_of(key, start)
    if isinstance(local, datetime) and isinstance(start, datetime):
        usual = datetime.combine(local.date(), start.timetz())
        return usual if in_utc(usual) == in_utc(key) else local
    return local


def day_of(moment: Moment) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def day_meant(moment: Moment) -> date:
    """The day of an all-day series that a moment names. Exchange writes local midnight in UTC."""
    if not isinstance(moment, datetime):
        return moment
    is_eastern_midnight = moment.hour >= 11 and moment.minute % 15 == 0 and moment.second == 0
    return add_days(moment.date(), moment.tzinfo is UTC and is_eastern_midnight)


def add_days(day: date, days: int) -> date:
    """Add days, stopping at the first or last date that Python supports."""
    return date.fromordinal(min(max(day.toordinal() + days, 1), date.max.toordinal()))


def wall_clock(moment: Moment) -> datetime:
    return datetime.combine(day_of(moment), moment.time() if isinstance(moment, datetime) else time.min)


def elapsed(start: Moment, end: Moment) -> timedelta:
    """The real time between two moments, also across a clock change."""
    if isinstance(start, datetime) and isinstance(end, datetime):
        return end.astimezone(UTC) - start.astimezone(UTC)
    return wall_clock(in_utc(end)) - wall_clock(in_utc(start))
