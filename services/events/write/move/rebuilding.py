"""Making an event anew at a provider of another kind, and telling whether anything was lost on the way."""

from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from models.values.errors import Invalid
from models.values.events import EventChange, EventDraft, EventRef, Moment, Scope, Status, Window, instant
from models.values.occurrence import Occurrence
from providers.base import Outline, Provider
from providers.ical.exclusions import starts_on
from providers.ical.rules import format_recurrence_id


def would_lose(what: str) -> Invalid:
    return Invalid(f"The event was not moved, because the other calendar would not keep {what}.")


async def require_rebuildable(provider: Provider, calendar: str, outline: Outline, zone: ZoneInfo) -> None:
    """Refuse what is known to get lost. `require_same` finds the rest, once the event is written."""
    if lost := [*outline.omitted, *(name for part in outline.parts for name in _unwritable(part))]:
        raise would_lose(lost[0])
    draft = draft_of(outline, zone)
    start = instant(draft.start, zone)
    if not_stored := (
        await provider.preview_create(calendar, draft, Window(start, start))
    ).written.not_stored:
        raise would_lose(f"its {not_stored[0]}")


def _unwritable(part: Occurrence) -> list[str]:
    held = {
        "its guests": part.attendees or part.invitation,
        "its online meeting": part.meeting_url,
        "its links and attachments": part.links,
        "the formatting of its description": part.description_is_html,
        "its reminders": not all(map(str.isdecimal, part.reminders)),
    }
    return [name for name, is_held in held.items() if is_held]


def draft_of(outline: Outline, zone: ZoneInfo) -> EventDraft:
    """The event without its changed occurrences and reminders, which `complete` adds."""
    event = outline.parts[0]
    return EventDraft(
        title=event.title,
        start=event.start,
        end=event.end,
        time_zone=event.time_zone,
        end_time_zone=event.end_time_zone,
        location=event.location,
        description=event.description,
        rule=event.rule,
        except_dates=tuple(_left_out(outline, zone)),
        status=_status(event),
        color=event.color,
        tags=event.tags,
        free=event.free,
        private=event.private,
    )


def _left_out(outline: Outline, zone: ZoneInfo) -> list[Moment]:
    """The cancelled dates, without those that the rule no longer gives."""
    event = outline.parts[0]
    if not event.rule:
        return []
    start = event.start
    if isinstance(start, datetime):
        start = start.astimezone(ZoneInfo(event.time_zone) if event.time_zone else zone)
    return [key for when in outline.cancelled for key in starts_on(when, event.rule, start, zone)]


def _status(event: Occurrence) -> Status:
    return "tentative" if event.tentative else "confirmed"


async def complete(provider: Provider, calendar: str, ref: str, outline: Outline) -> None:
    """Give an event that was made from `draft_of` its reminders and changed occurrences."""
    master, *changed = outline.parts
    for change in _reminder_changes(master):
        await provider.update(calendar, EventRef(ref), change, Scope.SERIES, None)
    for part in changed:
        reminders = _reminder_changes(part) if part.reminders != master.reminders else []
        for change in (_change_to(part, master), *reminders):
            await provider.update(calendar, EventRef(ref, part.recurrence_id), change, Scope.OCCURRENCE, None)


def _reminder_changes(event: Occurrence) -> list[EventChange]:
    """The first removes what a provider adds by default."""
    first, *further = [EventChange(reminder_minutes=int(each)) for each in event.reminders] or [EventChange()]
    return [replace(first, clear=frozenset({"reminder_minutes"})), *further]


def _change_to(part: Occurrence, master: Occurrence) -> EventChange:
    return EventChange(
        title=part.title,
        start=part.start,
        end=part.end,
        time_zone=None if part.time_zone == master.time_zone else part.time_zone,
        end_time_zone=part.end_time_zone,
        location=part.location,
        description=part.description,
        status=_status(part),
        color=part.color,
        tags=part.tags,
        free=part.free,
        private=part.private,
        clear=frozenset() if part.color else frozenset({"color"}),
    )


def require_same(original: Outline, copy: Outline, zone: ZoneInfo) -> None:
    """Refuse unless the copy holds what the original does. Servers drop some things without a word."""
    if not (original.parts and copy.parts) or bool(original.parts[0].rule) != bool(copy.parts[0].rule):
        raise would_lose("the way it repeats")
    if set(_left_out(original, zone)) != set(_left_out(copy, zone)):
        raise would_lose("its deleted occurrences")
    copies = {part.recurrence_id: part for part in copy.parts}
    for part in original.parts:
        wanted, stored = _content(part), _content(copies.get(part.recurrence_id, copy.parts[0]))
        if part.recurrence_id not in copies and format_recurrence_id(part.start) == part.recurrence_id:
            # A provider need not store an occurrence that is like all the others.
            del wanted["its start"]
        if lost := [name for name, value in wanted.items() if value != stored[name]]:
            raise would_lose(lost[0])


def _content(event: Occurrence) -> dict[str, object]:
    start, end = (instant(each, UTC).timestamp() for each in (event.start, event.end))
    return {
        "its start": start,
        "its length": end - start,
        "its texts": [text.split() for text in (event.title, event.location, event.description)],
        "its privacy": event.private,
        "its status": (event.tentative, event.free),
        # Google picks the nearest of its own.
        "its colour": bool(event.color),
        "its tags": set(event.tags),
        "its reminders": set(event.reminders),
        "its links and attachments": len(event.links),
        "its guests": {guest.email.lower() for guest in event.attendees},
    }
