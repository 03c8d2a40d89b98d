"""Checking and completing the values of a write: its times, texts, rule and guests."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from email_validator import EmailNotValidError, validate_email

from models.values.errors import Invalid, Reason, about_field
from models.values.events import WEEKDAYS, Caveat, EventChange, EventDraft, Moment, named_guest
from models.values.occurrence import Occurrence
from models.values.text import clean_line, named_zone
from providers.ical.moments import read_moment
from providers.ical.rules import rule_parts, validate_rule
from services.events.read.windows import DAY, parse_moment

MAX_LINE = 1000
MAX_DESCRIPTION = 50_000
MAX_LIST = 100
MAX_REMINDER_MINUTES = 40_320

_EXDATE = re.compile(r"\bEXDATE((?:;[^:\r\n]*)?)[:=]([^;\r\n]*)", re.IGNORECASE)

Values = TypeVar("Values", EventDraft, EventChange)


def written_start(text: str, zone: ZoneInfo, *, is_named: bool, name: str = "`start`") -> Moment:
    """A time needs an offset, unless the caller named `zone` and the time occurs there exactly once."""
    moment = parse_moment(text, name)
    if isinstance(moment, datetime) and moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise Invalid(f"{name} needs an offset: the clocks in {zone.key} skip or repeat that time.")
        if not is_named:
            meant = moment.isoformat(timespec="seconds")
            raise Invalid(f"{name} needs an offset. If you mean {zone.key} time, write {meant}.")
    return moment.replace(microsecond=0) if isinstance(moment, datetime) else moment


def written_end(text: str, zone: ZoneInfo, *, is_named: bool) -> Moment:
    """Callers name the last day of an all-day event; below them, an end is exclusive."""
    moment = written_start(text, zone, is_named=is_named, name="`end`")
    return moment if isinstance(moment, datetime) else moment + DAY


def offset_warnings(*given: tuple[Moment | None, ZoneInfo]) -> tuple[Caveat, ...]:
    """Warn of the first time whose offset is not its zone's on that date, as after a clock change."""
    for moment, zone in given:
        if (
            isinstance(moment, datetime)
            and (local := moment.astimezone(zone)).utcoffset() != moment.utcoffset()
        ):
            message = (
                f"{moment.isoformat()} is {local:%H:%M} in {zone.key}. If {moment:%H:%M} there was meant, "
                f"change it to {moment.replace(tzinfo=zone).isoformat()}."
            )
            return (Caveat("offset_differs", message),)
    return ()


def shown_end(end: Moment) -> Moment:
    return end if isinstance(end, datetime) else end - DAY


def require_dates(*moments: Moment | None) -> None:
    if any(isinstance(moment, datetime) for moment in moments):
        raise Invalid("An all-day event takes plain dates, such as 2027-01-04; its end is its last day.")


def checked_draft(draft: EventDraft, user_zone: ZoneInfo) -> EventDraft:
    _check_span(draft.start, draft.end)
    zone = named_zone(draft.time_zone) if draft.time_zone else user_zone
    start = draft.start.astimezone(zone) if isinstance(draft.start, datetime) else draft.start
    draft = _with_checked_dates(draft, zone, repeats=False)
    return replace(
        _with_checked_details(draft),
        end_time_zone=_end_zone(draft, draft.start),
        time_zone=zone.key,
        rule=validate_rule(draft.rule, start) if draft.rule else None,
        attendees=_guests(draft.attendees),
    )


def checked_change(
    change: EventChange, now: Occurrence, all_day: bool | None, user_zone: ZoneInfo
) -> EventChange:
    start, end = _new_span(change, now, all_day, user_zone)
    time_zone = named_zone(change.time_zone).key if change.time_zone else None
    if isinstance(start, datetime) and not isinstance(now.start, datetime):
        time_zone = time_zone or user_zone.key
    zone = ZoneInfo(time_zone or now.time_zone or user_zone.key)
    change = _with_checked_dates(change, zone, repeats=bool(now.recurrence_id) and "rule" not in change.clear)
    checked = replace(
        _with_checked_details(change),
        start=start,
        end=end,
        time_zone=time_zone,
        end_time_zone=_end_zone(change, start or now.start),
        add_attendees=_guests(change.add_attendees),
        remove_attendees=tuple(named_guest(each).email for each in _guests(change.remove_attendees)),
    )
    _check_length(change.append_description, "The text to append", MAX_DESCRIPTION)
    # Clearing the reminders and giving one replaces them.
    if both := sorted(
        name for name in change.clear - {"reminder_minutes"} if getattr(change, name, None) is not None
    ):
        raise Invalid("A field cannot be both set and cleared.", field=both[0])
    if change.description is not None and change.append_description is not None:
        raise Invalid("Give either a new description or text to append, not both.")
    if checked == EventChange():
        raise Invalid("Name at least one field to change.")
    return checked


def refuse_shifted_weekdays(change: EventChange, now: Occurrence, user_zone: ZoneInfo) -> None:
    """Moving a Monday-to-Friday series by a day would make it Tuesday to Saturday, which is rarely meant."""
    rule = rule_parts(now.rule or "")
    weekdays = {day[-2:] for day in rule.get("BYDAY", "").split(",")}
    keeps_rule = "rule" not in change.clear and (not change.rule or rule_parts(change.rule) == rule)
    if change.start is None or not keeps_rule or len(weekdays) in (1, len(WEEKDAYS)):
        return
    # A new time of day may pass midnight only for the user, or only where the series is kept.
    zones = (user_zone, ZoneInfo(now.time_zone) if now.time_zone else user_zone)
    if all(_weekday(change.start, zone) != _weekday(now.start, zone) for zone in zones):
        raise Invalid(
            f"This series repeats on several weekdays ({rule['BYDAY']}), and moving it to another day would "
            "shift them all. Change only the time of day, move a single date, or change its days as well.",
            advice="To change its days, give a `recurrence` with the new ones as well. "
            "To move one date, use the scope `occurrence`.",
            reason=Reason.SEVERAL_WEEKDAYS,
        )


def _weekday(moment: Moment, zone: ZoneInfo) -> int:
    return (moment.astimezone(zone) if isinstance(moment, datetime) else moment).weekday()


def _new_span(
    change: EventChange, now: Occurrence, all_day: bool | None, zone: ZoneInfo
) -> tuple[Moment, Moment] | tuple[None, None]:
    start, end = change.start, change.end
    if all_day:
        require_dates(start, end)
    if start is None and end is None:
        if all_day and isinstance(now.start, datetime) and isinstance(now.end, datetime):
            last_moment = max(now.start, now.end - timedelta(seconds=1))
            return now.start.astimezone(zone).date(), last_moment.astimezone(zone).date() + DAY
        if all_day is False and not isinstance(now.start, datetime):
            raise Invalid("To give an all-day event a time, name its start and end.")
        return None, None
    start = start or now.start
    if end is None:
        return start, _end_keeping_length(start, now)
    _check_span(start, end)
    return start, end


def _end_keeping_length(start: Moment, now: Occurrence) -> Moment:
    if not isinstance(start, datetime):
        was_all_day = not isinstance(now.start, datetime)
        return start + DAY * (now.end.toordinal() - now.start.toordinal() if was_all_day else 1)
    if not (isinstance(now.start, datetime) and isinstance(now.end, datetime)):
        raise Invalid("To give an all-day event a time, name its end as well.")
    return start.astimezone(UTC) + (now.end.astimezone(UTC) - now.start.astimezone(UTC))


def _check_span(start: Moment, end: Moment) -> None:
    if isinstance(start, datetime) and isinstance(end, datetime):
        if end.timestamp() <= start.timestamp():
            raise Invalid("The end must be after the start.")
    elif isinstance(start, datetime) or isinstance(end, datetime):
        raise Invalid("Start and end must both be plain dates, or both times with an offset.")
    elif end <= start:
        raise Invalid("The last day must not be before the first.")


def _end_zone(values: Values, start: Moment) -> str | None:
    if not values.end_time_zone:
        return None
    if values.rule or not isinstance(start, datetime):
        raise Invalid("Only a single event with a time of day can end in another time zone.")
    return named_zone(values.end_time_zone).key


def _with_checked_dates(values: Values, zone: ZoneInfo, *, repeats: bool) -> Values:
    """Take the EXDATE lines of a recurrence as dates to leave out."""
    _check_length(values.rule, "The recurrence", MAX_DESCRIPTION)
    lines: list[tuple[str, str]] = _EXDATE.findall(values.rule or "")
    if lines:
        dates: list[Moment] = [
            _exdate(value, options, zone) for options, listed in lines for value in listed.split(",")
        ]
        rule = _EXDATE.sub("", values.rule or "").strip("; \r\n").replace(";;", ";")
        values = replace(values, rule=rule or None, except_dates=(*values.except_dates, *dates))
    if len(values.except_dates) > MAX_LIST:
        raise Invalid(f"At most {MAX_LIST} dates can be left out at once.")
    if not all(1900 <= each.year <= 9000 for each in values.except_dates):
        raise Invalid("A date to leave out must lie between the years 1900 and 9000.")
    if values.except_dates and not (repeats or values.rule):
        raise Invalid("Dates can be left out only of an event that repeats.")
    return values


def _exdate(value: str, options: str, zone: ZoneInfo) -> Moment:
    named = re.search(r'TZID="?([^;"]+)', options, re.IGNORECASE)
    try:
        return read_moment(value.strip(), named_zone(named[1]) if named else zone)
    except (ValueError, OverflowError):
        raise Invalid(f"The EXDATE {value[:40]!r} is not a date like 20270104 or 20270104T090000.") from None


def _with_checked_details(values: Values) -> Values:
    _check_length(values.location, "The location", MAX_LINE)
    _check_length(values.description, "The description", MAX_DESCRIPTION)
    if values.reminder_minutes is not None and not 0 <= values.reminder_minutes <= MAX_REMINDER_MINUTES:
        raise Invalid(f"A reminder can be 0 to {MAX_REMINDER_MINUTES} minutes before the start.")
    if values.color:
        values = replace(values, color=values.color.strip())
    if values.color and not re.fullmatch(r"#[0-9a-fA-F]{3}([0-9a-fA-F]{3})?|[a-zA-Z]{3,20}", values.color):
        raise Invalid("color must look like #3b82f6, or be a CSS colour name.")
    if values.title is not None:
        _check_length(values.title, "The title", MAX_LINE)
        clean_line(values.title, "The title", MAX_LINE)
    if values.tags and len(values.tags) > MAX_LIST:
        raise Invalid(f"An event can have at most {MAX_LIST} tags.")
    if values.tags:
        with about_field("tags"):
            tags = dict.fromkeys(clean_line(tag, "A tag", 100) for tag in values.tags)
        return replace(values, tags=tuple(tags))
    return values


def _check_length(text: str | None, what: str, limit: int) -> None:
    if text and len(text) > limit:
        raise Invalid(f"{what} can have at most {limit:,} characters.")


def _guests(typed: tuple[str, ...]) -> tuple[str, ...]:
    if len(typed) > MAX_LIST:
        raise Invalid(f"At most {MAX_LIST} attendees can be named at once.")
    guests: dict[str, str] = {}
    for guest in map(named_guest, typed):
        address = _address(guest.email)
        if re.search("[<>@]", guest.name) and guest.name.lower() != address:
            raise Invalid(f"Give one address for each attendee, not {guest.name[:80]!r} as a name.")
        if guest.name:
            guests[address] = clean_line(guest.name, "A guest's name", 200) + f" <{address}>"
        guests.setdefault(address, address)
    return tuple(guests.values())


def _address(typed: str) -> str:
    try:
        checked = validate_email(
            typed.strip().removeprefix("mailto:"),
            check_deliverability=False,
            test_environment=True,
        )
    except EmailNotValidError as error:
        raise Invalid(f"The attendee {typed[:80]!r} is not an email address. {error}") from None
    return checked.normalized.lower()
