"""Reading and searching the calendars that are shared with an actor."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Invalid, KalendsError
from models.values.events import Caveat, Window
from models.values.grants import Level
from models.values.text import folded
from services.events.read.cache import contents_of, latest_contents
from services.events.read.origins import seen_in
from services.events.visibility.gate import VisibleEvent

MIN_QUERY_LENGTH = 2


@dataclass
class Agenda:
    events: list[VisibleEvent] = field(default_factory=list)
    """Sorted by start, then end, then calendar."""
    sources: list[dict[str, object]] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)
    complete: bool = True

    @property
    def unreadable_ids(self) -> list[object]:
        return [source["calendar_id"] for source in self.sources if not source["ok"]]


position = attrgetter("starts_at", "ends_at", "calendar_id")


def _order(event: VisibleEvent) -> tuple[object, ...]:
    # Ties are broken by visible fields alone, because the order could otherwise reveal hidden ones.
    return position(event), event.title or "", event.blocks_time, event.tentative, event.event_id or ""


def chosen_calendars(actor: Actor, calendar_ids: Iterable[int] | None) -> list[AccessibleCalendar]:
    return [
        actor.calendar(each)
        for each in (actor.calendars if calendar_ids is None else sorted(set(calendar_ids)))
    ]


async def read_events(
    actor: Actor, window: Window, calendar_ids: Iterable[int] | None = None, *, live: bool = False
) -> Agenda:
    """Read the events in a window as the actor may see them.

    An unreadable calendar raises no error: it adds a warning and makes the agenda incomplete.
    """
    calendars = chosen_calendars(actor, calendar_ids)
    actor.trail.calendar_ids.update(calendar.id for calendar in calendars)
    agenda, begin, end = Agenda(), window.start.timestamp(), window.end.timestamp()
    found = await (latest_contents if live else contents_of)(calendars, window)
    already_read = {calendar.id: contents for calendar, contents in zip(calendars, found, strict=True)}
    for calendar, contents in zip(calendars, found, strict=True):
        if isinstance(contents, KalendsError):
            _report_unreadable(agenda, calendar, contents)
            continue
        agenda.sources.append({"calendar_id": calendar.id, "ok": True})
        seen = await seen_in(actor, calendar, contents, window, already_read)
        agenda.warnings += seen.warnings
        agenda.events += [
            event
            for event in seen.events
            # The comparisons repeat part of `overlaps`, to skip the call for most cached events.
            if event.starts_at < end and event.ends_at >= begin and event.overlaps(begin, end)
        ]
        _report_problems(agenda, calendar, contents.problems)
    agenda.events.sort(key=_order)
    if not actor.calendars:
        message = "No calendar is shared with this access, so this says nothing about the user's time."
        agenda.warnings.append(Caveat("no_calendars", message))
    actor.trail.incomplete |= not agenda.complete
    return agenda


async def search_events(
    actor: Actor, query: str, window: Window, calendar_ids: Iterable[int] | None = None
) -> Agenda:
    """Find events by their text. It filters `read_events`, so hidden text never matches."""
    wanted = folded(query)
    if len(wanted) < MIN_QUERY_LENGTH:
        raise Invalid(
            f"A search needs at least {MIN_QUERY_LENGTH} characters.", advice="Give a longer `query`."
        )
    calendars = chosen_calendars(actor, calendar_ids)
    agenda = await read_events(actor, window, [calendar.id for calendar in calendars])
    agenda.events = [event for event in agenda.events if wanted in event.searchable_text]
    # A copy or task whose origin could not be read shows as busy, so a match may have been missed.
    agenda.complete &= all(warning.code != "origin_unreadable" for warning in agenda.warnings)
    for calendar in calendars:
        if calendar.level is Level.BUSY:
            message = f"{calendar.name} is shared without titles. It was not searched, and may hold a match."
            agenda.warnings.append(Caveat("not_searchable", message, {"calendar_id": calendar.id}))
    return agenda


def _report_unreadable(agenda: Agenda, calendar: AccessibleCalendar, error: KalendsError) -> None:
    message = f"{calendar.name} could not be read, so do not take its time as free. {error.message}"
    agenda.sources.append({"calendar_id": calendar.id, "ok": False, "error": error.message})
    agenda.warnings.append(Caveat("calendar_unreadable", message, {"calendar_id": calendar.id}))
    agenda.complete = False


def _report_problems(agenda: Agenda, calendar: AccessibleCalendar, problems: list[str]) -> None:
    if problems:
        causes = " ".join(list(dict.fromkeys(problems))[:3])
        details: dict[str, object] = {"calendar_id": calendar.id, "count": len(problems)}
        agenda.warnings.append(
            Caveat("event_unreadable", f"Events of {calendar.name} are missing. {causes}", details)
        )
        agenda.complete = False
