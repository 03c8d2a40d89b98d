"""Parsing the times that callers give, and checking the limits on a window."""

import re
from datetime import UTC, date, datetime, timedelta

from models.system.runtime import settings
from models.values.actor import Actor
from models.values.clock import today_in
from models.values.errors import Invalid
from models.values.events import Moment, Window, instant

MAX_SPAN_DAYS = 92
SEARCH_DAYS_BACK = 7
DAY = timedelta(days=1)
# ISO 8601 allows 24:00 for the end of a day, but `fromisoformat` refuses it.
_END_OF_DAY = re.compile(r"T24:00(?::00(?:\.0+)?)?(?![0-9:.])")


def parse_moment(text: str, name: str) -> Moment:
    """Parse an ISO 8601 date or time. A time without an offset stays naive."""
    text = text.strip().upper()
    text, ends_day = _END_OF_DAY.subn("T00:00", text)
    try:
        moment = date.fromisoformat(text) if len(text) <= len("2027-01-04") else datetime.fromisoformat(text)
    except ValueError:
        raise Invalid(
            f"{name} is not an ISO 8601 date or time. Write it like 2027-01-04 or 2027-01-04T09:00:00+01:00."
        ) from None
    if not 1900 <= moment.year <= 2999:
        raise Invalid(f"{name} must lie between the years 1900 and 2999.")
    return moment + DAY if ends_day else moment


def earliest_readable(actor: Actor) -> datetime:
    """The start of the first day that an assistant may look back to."""
    return instant(today(actor) - settings().lookback_days * DAY, actor.user.zone)


def today(actor: Actor) -> date:
    return today_in(actor.user.zone)


def parse_window(
    actor: Actor, start: str | None, end: str | None, *, days_back: int = SEARCH_DAYS_BACK
) -> Window:
    """Parse and check a window.

    Without `start` it begins `days_back` days ago or, if `end` is earlier, as long before `end` as
    allowed. Without `end` it is as long as allowed.
    """
    zone, longest = actor.user.zone, MAX_SPAN_DAYS * DAY
    first = _bound(actor, start, "from") if start else None
    last = _bound(actor, end, "to") if end else None
    if first is None:
        first = instant(today(actor) - days_back * DAY, zone)
        if last and last <= first:
            first = last - longest
        first = max(first, earliest_readable(actor))
    return checked_window(actor, first, last or first + longest)


def checked_window(actor: Actor, start: datetime, end: datetime) -> Window:
    window = Window(start.astimezone(UTC), end.astimezone(UTC))
    if window.start < earliest_readable(actor) or window.end <= earliest_readable(actor):
        raise Invalid(
            f"Events can be read at most {settings().lookback_days} days back. "
            f"Start at {earliest_readable(actor).date()} or later."
        )
    if window.end <= window.start:
        raise Invalid("The period must end after it starts.", advice="`to` must be after `from`.")
    # Subtracting in the user's zone counts calendar days, also across a daylight saving change.
    if end.astimezone(actor.user.zone) - start.astimezone(actor.user.zone) > MAX_SPAN_DAYS * DAY:
        raise Invalid(
            f"A window can span at most {MAX_SPAN_DAYS} days.",
            advice="Ask for it in parts, each with `from` and `to`.",
        )
    return window


def _bound(actor: Actor, text: str, name: str) -> datetime:
    moment, zone = parse_moment(text, f"`{name}`"), actor.user.zone
    if not isinstance(moment, datetime):
        return instant(moment + DAY if name == "to" else moment, zone)
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
