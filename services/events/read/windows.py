"""Parsing the times that callers give, and checking the limits on a window."""

import re
from datetime import UTC, date, datetime, timedelta

from models.system.runtime import settings
from models.values.actor import Actor
from models.values.clock import now, today_in
from models.values.errors import Invalid
from models.values.events import Moment, Window, instant

MAX_SPAN_DAYS = 92
LONG_SPAN_DAYS = 366
_REACH_DAYS_AHEAD = 5 * 365 + 2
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


def reach(actor: Actor) -> Window:
    """How far a search without dates looks: through the look-back, and five years ahead."""
    end = instant(today(actor) + (_REACH_DAYS_AHEAD + 1) * DAY, actor.user.zone)
    return Window(earliest_readable(actor).astimezone(UTC), end.astimezone(UTC))


def parse_wide_window(actor: Actor, start: str | None, end: str | None) -> Window:
    """Parse a window that by default is the whole of `reach`."""
    whole = reach(actor)
    first = parse_bound(actor, start, "from") if start else whole.start
    last = parse_bound(actor, end, "to") if end else whole.end
    return checked_window(actor, first, last, (whole.end - whole.start).days + 1)


def parse_open_window(actor: Actor, start: str | None, end: str | None, *, ahead: bool) -> Window:
    """Parse a window that by default runs from now to the end of `reach`, or from its start until now."""
    whole, present = reach(actor), now().replace(microsecond=0)
    first = parse_bound(actor, start, "from") if start else present if ahead else whole.start
    last = parse_bound(actor, end, "to") if end else whole.end if ahead else present
    if not ahead and first < present:
        # "The last one this year" has happened, although the year goes on.
        last = min(last, present)
    elif ahead and last > present:
        first = max(first, present)
    return checked_window(actor, first, last, (whole.end - whole.start).days + 1)


def today(actor: Actor) -> date:
    return today_in(actor.user.zone)


def parse_window(
    actor: Actor,
    start: str | None,
    end: str | None,
    *,
    days_back: int = SEARCH_DAYS_BACK,
    max_days: int = MAX_SPAN_DAYS,
) -> Window:
    """Parse and check a window.

    Without `start` it begins `days_back` days ago or, if `end` is earlier, 92 days before `end`.
    Without `end` it lasts 92 days.
    """
    zone, usual = actor.user.zone, MAX_SPAN_DAYS * DAY
    first = parse_bound(actor, start, "from") if start else None
    last = parse_bound(actor, end, "to") if end else None
    if first is None:
        first = instant(today(actor) - days_back * DAY, zone)
        if last and last <= first:
            first = last - usual
        first = max(first, earliest_readable(actor))
    return checked_window(actor, first, last or first + usual, max_days)


def checked_window(actor: Actor, start: datetime, end: datetime, max_days: int = MAX_SPAN_DAYS) -> Window:
    window = Window(start.astimezone(UTC), end.astimezone(UTC))
    if window.start < earliest_readable(actor) or window.end <= earliest_readable(actor):
        raise Invalid(
            f"Events can be read at most {settings().lookback_days} days back. "
            f"Start at {earliest_readable(actor).date()} or later."
        )
    if window.end <= window.start:
        raise Invalid("The period must end after it starts.", advice="`to` must be after `from`.")
    # Subtracting in the user's zone counts calendar days, also across a daylight saving change.
    if end.astimezone(actor.user.zone) - start.astimezone(actor.user.zone) > max_days * DAY:
        raise Invalid(
            f"A window can span at most {max_days} days.",
            advice="Ask for it in parts, each with `from` and `to`.",
        )
    return window


def parse_bound(actor: Actor, text: str, name: str) -> datetime:
    """Parse the argument `name` as an instant. A date means its start, or as `to` its end."""
    moment, zone = parse_moment(text, f"`{name}`"), actor.user.zone
    if not isinstance(moment, datetime):
        return instant(moment + DAY if name == "to" else moment, zone)
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
