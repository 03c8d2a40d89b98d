"""Which occurrences of a series the dates to leave out mean."""

from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo

from models.values.errors import Invalid
from models.values.events import Moment
from providers.ical.moments import add_days, day_of, in_utc
from providers.ical.recurrence import starts_between


def starts_on(when: Moment, rule: str, start: Moment, owner_zone: tzinfo) -> list[Moment]:
    """The rule's original starts, in UTC, on a day or at a time."""
    day = day_of(when)
    nearby = starts_between(rule, start, add_days(day, -2), add_days(day, 2))
    if not isinstance(start, datetime):
        return [each for each in nearby if each == day]
    if isinstance(when, datetime):
        return [in_utc(each) for each in nearby if in_utc(each) == in_utc(when)]
    return [in_utc(each) for each in nearby if _day(each, start, owner_zone) == day]


def excluded_starts(
    dates: Iterable[Moment], rule: str | None, start: Moment, owner_zone: tzinfo
) -> list[Moment]:
    """Like `starts_on`, but a date that leaves nothing out is refused, since it is likely a mistake."""
    found: list[Moment] = []
    for when in dates:
        if not (starts := starts_on(when, rule, start, owner_zone) if rule else []):
            raise Invalid(f"The series has no regular occurrence on {when:%A}, {when.isoformat()}.")
        found += starts
    return list(dict.fromkeys(found))


def require_unmoved(original: Moment, present: Moment, start: Moment, owner_zone: tzinfo) -> None:
    """Refuse to leave out a day whose occurrence now takes place on another day."""
    if (day := _day(original, start, owner_zone)) != _day(present, start, owner_zone):
        raise Invalid(f"The occurrence of {day} was moved to another day. Delete it on its own, if meant.")


def nothing_left() -> Invalid:
    return Invalid("That would leave out every occurrence of the series.")


def _day(moment: Moment, start: Moment, owner_zone: tzinfo) -> Moment:
    """A day counts in the series' zone. Programs store a series without one in UTC."""
    if not (isinstance(moment, datetime) and isinstance(start, datetime)):
        return day_of(moment)
    return moment.astimezone(owner_zone if start.tzinfo is UTC else start.tzinfo).date()
