"""Reading the calendars that are shared with an actor."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import KalendsError
from models.values.events import Caveat, Window
from services.events.read.cache import Contents, contents_of, latest_contents
from services.events.read.copy_origins import Readings, with_sources
from services.events.read.origins import seen_in
from services.events.visibility.gate import VisibleEvent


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

    async def add(
        self,
        actor: Actor,
        calendar: AccessibleCalendar,
        contents: Contents | KalendsError,
        window: Window,
        originals_in: Window,
        already_read: Readings,
    ) -> None:
        """Add what the actor sees of a calendar in `window`. The last two arguments are for `seen_in`."""
        if isinstance(contents, KalendsError):
            _report_unreadable(self, calendar, contents)
            return
        self.sources.append({"calendar_id": calendar.id, "ok": True})
        seen = await seen_in(actor, calendar, contents, originals_in, already_read)
        begin, end = window.start.timestamp(), window.end.timestamp()
        self.warnings += seen.warnings
        self.events += [
            event
            for event in seen.events
            # The comparisons repeat part of `overlaps`, to skip the call for most cached events.
            if event.starts_at < end and event.ends_at >= begin and event.overlaps(begin, end)
        ]
        _report_problems(self, calendar, contents.problems)

    def finish(self, actor: Actor) -> None:
        """Sort the events, and note the outcome for the audit log."""
        self.events.sort(key=_order)
        if not actor.calendars:
            message = "No calendar is shared with this access, so this says nothing about the user's time."
            self.warnings.append(Caveat("no_calendars", message))
        actor.trail.incomplete |= not self.complete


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
    agenda = Agenda()
    found = await (latest_contents if live else contents_of)(calendars, window)
    readings: Readings = {each.id: contents for each, contents in zip(calendars, found, strict=True)}
    if not live:
        readings = await with_sources(actor, readings, window)
    for calendar in calendars:
        await agenda.add(actor, calendar, readings[calendar.id], window, window, readings)
    agenda.finish(actor)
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
