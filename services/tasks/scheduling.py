"""Finding a task its slot: read the calendars first, then lock, look at the other slots, and write."""

from dataclasses import replace
from datetime import UTC, date, time, timedelta
from math import ceil
from typing import NamedTuple

from models.system.database import Db, lock, read, write
from models.tables.tasks import Task
from models.tables.users import User
from models.values.actor import AccessibleCalendar, Actor
from models.values.clock import now
from models.values.errors import Conflict, Reason
from models.values.events import WEEKDAYS, Window
from services.events.read.agenda import read_events
from services.planning import Hours, Span, busy_spans, first_at, free_gaps
from services.tasks.calendar import own_calendar
from services.tasks.dependencies import awaited_by
from services.tasks.editing import other_slots, store, take_on
from services.tasks.effects import Before, settle
from services.tasks.fields import DEFAULT_MINUTES, TaskFields, apply
from services.tasks.spaces import Spaces, spaces_for
from services.tasks.views import TaskView, name_of, view_of

SCHEDULE = "tasks.autoSchedule"
HORIZON_DAYS = 60
_PATIENCE = timedelta(days=7).total_seconds()
_LATE_HOURS = 3
_STEP_SECONDS = 300


class Saved(NamedTuple):
    view: TaskView
    checked: list[AccessibleCalendar] | None = None
    """The calendars that the slot avoids, if one was looked for."""

    def as_receipt(self, *changed: str) -> dict[str, object]:
        if self.checked is None:
            return self.view.as_receipt(*changed)
        checked = [{"id": calendar.id, "name": calendar.name} for calendar in self.checked]
        slot = ("scheduledStart", "scheduledEnd", "durationMinutes", "autoScheduled")
        return self.view.as_receipt(*changed, *slot) | {"checkedCalendars": checked}


class _Search(NamedTuple):
    within: Span
    busy: list[Span]


async def auto_schedule(actor: Actor, task_id: int, duration_minutes: int | None = None) -> Saved:
    return await _save(
        actor, SCHEDULE, task_id, TaskFields(auto_scheduled=True, duration_minutes=duration_minutes)
    )


async def save_task(actor: Actor, task_id: int | None, fields: TaskFields) -> Saved:
    """Create or change a task, with a slot if it is to be scheduled. If there is none, nothing is saved."""
    return await _save(actor, "tasks.create" if task_id is None else "tasks.update", task_id, fields)


async def _save(actor: Actor, action: str, task_id: int | None, fields: TaskFields) -> Saved:
    actor.require(action)
    within = await read(_span_to_search, actor, action, task_id, fields)
    search = _Search(within, await _busy(actor, within)) if within else None
    return await write(_store, actor, action, task_id, fields, search)


def _span_to_search(
    db: Db, actor: Actor, action: str, task_id: int | None, fields: TaskFields
) -> Span | None:
    """The period in which to look for a slot, or None if this change needs no new slot."""
    spaces = spaces_for(db, actor, action)
    task = Task(user_id=actor.user.id, title="") if task_id is None else spaces.get(db, Task, task_id)
    db.expunge_all()
    constraints = _constraints(task)
    apply(task, fields, actor.user.zone)
    next_holder = fields.assignee_id or (task.user_id if "assignee" in fields.clear else task.holder_id)
    if not fields.auto_scheduled and (
        next_holder != task.holder_id or not _outgrew_slot(task, constraints, actor)
    ):
        return None
    actor.require(SCHEDULE)
    return _possible_span(db, spaces, task)


def _constraints(task: Task) -> tuple[object, ...]:
    return task.duration_minutes, task.context, task.window_start_hour, task.window_end_hour, task.due


def _outgrew_slot(task: Task, earlier: tuple[object, ...], actor: Actor) -> bool:
    """Whether an automatically found slot must be replaced because the task's constraints changed."""
    if not (task.auto_scheduled and task.scheduled_end) or task.is_done or task.holder_id != actor.user.id:
        return False
    deadline, constraints = task.deadline(actor.user.zone), _constraints(task)
    too_late = constraints != earlier and deadline is not None and now() < deadline < task.scheduled_end
    return too_late or constraints[:-1] != earlier[:-1]


def _possible_span(db: Db, spaces: Spaces, task: Task) -> Span:
    """The period in which the task can be done: after now and its dependencies, before its deadline."""
    if task.is_done:
        raise Conflict("This task is done, so it needs no slot.", reason=Reason.DONE)
    zone, earliest = spaces.actor.user.zone, now()
    for other in awaited_by(db, spaces, task) if task.id else ():
        if not other.is_done:
            if (finished := other.scheduled_end or other.deadline(zone)) is None:
                name = name_of(spaces.actor, other)
                message = f"It waits on {name}, which has no slot or due date. Schedule that first."
                raise Conflict(message, reason=Reason.DEPENDENCY_UNSCHEDULED)
            earliest = max(earliest, finished.astimezone(UTC))
    start = ceil(earliest.timestamp() / _STEP_SECONDS) * _STEP_SECONDS
    end = start + timedelta(days=HORIZON_DAYS).total_seconds()
    if (deadline := task.deadline(zone)) and (end := min(end, deadline.timestamp())) <= start:
        cause = "it is already due" if deadline <= now() else "it is due before it could start"
        raise Conflict(f"There is no slot for this task: {cause}. Move its due date.", reason=Reason.NO_SLOT)
    return Span(start, end)


async def _busy(actor: Actor, within: Span) -> list[Span]:
    """Read the busy times from the actor's calendars, except their own Tasks calendar.

    Task slots are read later, inside the transaction, so that parallel calls see each other's.
    """
    own = own_calendar(actor)
    others = [
        calendar.id for calendar in actor.calendars.values() if calendar is not own and calendar.takes_my_time
    ]
    if not others:
        return []
    # Whole days, so that the next search finds the same window in the cache.
    first, last = (moment.replace(hour=0, minute=0, second=0) for moment in within.moments())
    agenda = await read_events(actor, Window(first, last + timedelta(days=1)), others)
    if not agenda.complete:
        causes = " ".join(warning.message for warning in agenda.warnings[:3])
        message = f"No slot was chosen, because a calendar could not be read in full. {causes}"
        raise Conflict(message, reason=Reason.CALENDAR_UNREADABLE, retriable=True)
    return busy_spans(agenda.events)


def _store(
    db: Db, actor: Actor, action: str, task_id: int | None, fields: TaskFields, search: _Search | None
) -> Saved:
    if search:
        # One search at a time for each user, or two would find the same slot.
        lock(db, User, actor.user.id)
    spaces = spaces_for(db, actor, action)
    task = None if task_id is None else spaces.locked(db, Task, task_id)
    task = store(db, spaces, task, replace(fields, auto_scheduled=None) if search else fields)
    if search is None:
        return Saved(view_of(db, spaces, task))
    spaces_for(db, actor, SCHEDULE).get(db, Task, task.id)
    _place(db, spaces, task, search)
    checked = [calendar for calendar in actor.calendars.values() if calendar.takes_my_time]
    return Saved(view_of(db, spaces, task), checked)


def _place(db: Db, spaces: Spaces, task: Task, search: _Search) -> None:
    before, actor = Before.of(task), spaces.actor
    take_on(db, actor, task)
    possible = _possible_span(db, spaces, task)
    within = Span(max(possible.start, search.within.start), min(possible.end, search.within.end))
    task.duration_minutes = task.duration_minutes or DEFAULT_MINUTES
    seconds = task.duration_minutes * 60
    busy = search.busy + [Span.of(*slot) for slot in other_slots(db, task, *within.moments())]
    hours = _hours(actor, task)
    days = list(hours.spans(within))
    liked = [
        Span(max(period.start, part.start), min(period.end, part.end))
        for day, periods in hours.days(within)
        if periods[0].start < within.start + _PATIENCE
        for part in [_liked_part(day, Span(periods[0].start, periods[-1].end), task, hours, seconds)]
        for period in periods
    ]
    gap = next(free_gaps(liked, busy, within, seconds), None) or next(
        free_gaps(days, busy, within, seconds), None
    )
    if gap is None:
        raise _no_slot(task, hours, within)
    task.scheduled_start, task.scheduled_end = Span(gap.start, gap.start + seconds).moments()
    task.auto_scheduled = True
    settle(db, task, before)


def _hours(actor: Actor, task: Task) -> Hours:
    start, end = (
        None if hour is None else time(hour) for hour in (task.window_start_hour, task.window_end_hour)
    )
    hours = Hours.of(actor.user, start, end)
    return hours if start is None and end is None else hours._replace(weekdays=WEEKDAYS)


def _liked_part(on: date, day: Span, task: Task, hours: Hours, seconds: int) -> Span:
    if task.context == "deep_work":
        noon = first_at(on, time(12), hours.zone_on(on))
        if day.start < noon:
            return Span(day.start, min(day.end, max(noon, day.start + seconds)))
    if task.context == "low_energy":
        return Span(max(day.start, day.end - max(_LATE_HOURS * 3600, seconds)), day.end)
    return day


def _no_slot(task: Task, hours: Hours, within: Span) -> Conflict:
    deadline = task.deadline(hours.zone)
    limit = (
        "before its due date"
        if deadline and deadline.timestamp() <= within.end
        else f"within {HORIZON_DAYS} days"
    )
    return Conflict(
        f"There is no free slot of {task.duration_minutes} minutes between {hours.start:%H:%M} and "
        f"{hours.end:%H:%M} {limit}. Shorten the task, widen its preferred window or move its due date.",
        reason=Reason.NO_SLOT,
    )
