"""Events as an actor sees them, with synced copies and tasks limited by what they were derived from."""

from typing import NamedTuple

from models.access import Level
from models.actor import Actor, ReachedCalendar
from models.database import Db, read
from models.events import Caveat, Window, instant
from services.access import groups_in_scope
from services.calendars.cache import Contents
from services.calendars.gate import VisibleEvent, lens_for, needs_origin, visible
from services.calendars.handles import Record
from services.calendars.originals import Readings, originals_for
from services.calendars.task_origins import with_task_origins
from services.calendars.task_visibility import TaskVisibility
from services.calendars.windows import DAY


class Seen(NamedTuple):
    events: list[VisibleEvent]
    """One for each record, in their order."""
    warnings: list[Caveat]
    """For each calendar that could not be read to confirm an origin."""


class _ShownTasks(NamedTuple):
    ids: frozenset[int]

    def level_of(self, record: Record) -> Level:
        return Level.FULL if int(record.occurrence.ref) in self.ids else Level.BUSY


async def seen_in(
    actor: Actor, calendar: ReachedCalendar, contents: Contents, window: Window, at_hand: Readings
) -> Seen:
    """Origins are confirmed for the events in `window`. Calendars `at_hand` are not read again."""
    lens = lens_for(actor, calendar)
    if lens.reads_tasks and lens.shows_tasks and actor.is_assistant and calendar.level > Level.BUSY:
        actor, warnings = await with_task_origins(actor)
        return Seen(contents.through(lens, await read(_shown_tasks, actor, contents)), warnings)
    originals = await originals_for(actor, calendar, contents, window, at_hand)
    unreadable = (actor.calendars[each] for each in originals.unreadable_ids) if originals else ()
    return Seen(contents.through(lens, originals), [_unconfirmed(calendar, each) for each in unreadable])


async def seen_alone(actor: Actor, calendar: ReachedCalendar, record: Record) -> VisibleEvent:
    lens = lens_for(actor, calendar)
    if not needs_origin(record, lens):
        return visible(record, lens)
    start = instant(record.occurrence.start, actor.user.zone)
    [event], _ = await seen_in(actor, calendar, Contents([record], []), Window(start - DAY, start + DAY), {})
    return event


def _shown_tasks(db: Db, actor: Actor, contents: Contents) -> _ShownTasks:
    visibility = TaskVisibility(db, actor, "tasks.list", groups_in_scope(db, actor, "tasks.list"))
    return _ShownTasks(visibility.shown_among([int(record.occurrence.ref) for record in contents.records]))


def _unconfirmed(calendar: ReachedCalendar, source: ReachedCalendar) -> Caveat:
    message = f"{source.name} could not be read, so its synced copies in {calendar.name} show only as busy."
    return Caveat("origin_unreadable", message, {"calendar_id": source.id})
