"""Tasks that repeat. Only one date is open at a time: completing it makes the task for the next."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlmodel import col, or_, select

from models.system.database import Db, add
from models.tables.tasks import ChecklistItem, Task, TaskDependency, TaskLabel, TaskOrigin
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now, today_in
from models.values.errors import Invalid
from models.values.events import WEEKDAYS, Moment
from services.planning import first_at
from services.tasks.dates import LAST_DAY
from services.tasks.fields import Repeat, TaskFields, apply
from services.tasks.recurrence import Recurrence

_DAY = timedelta(days=1)
_INHERITED = {
    "user_id", "group_id", "former_group_id", "authors", "title", "body", "place", "color", "priority",
    "is_reminder", "repeat", "duration_minutes", "context", "window_start_hour", "window_end_hour",
    "assignee_id", "assigned_by", "assignment",
}  # fmt: skip


def set_repeat(db: Db, actor: Actor, task: Task, repeat: Repeat) -> None:
    """Let the task repeat, counting from its due date."""
    if repeat.frequency == "never":
        task.repeat = None
        return
    if not (task.is_reminder and actor.may("reminders.create")):
        actor.require("tasks.create")
    if task.due_at is None:
        raise Invalid("A task that repeats needs a due date, from which the repeats are counted.")
    if task.run_id or task.item_id:
        raise Invalid("This task comes back with its routine or household item, so it cannot repeat itself.")
    if repeat.weekdays and repeat.frequency != "weekly":
        raise Invalid("Weekdays go only with a weekly repeat.")
    if repeat.month_day is not None and repeat.frequency != "monthly":
        raise Invalid("A day of the month goes only with a monthly repeat.")
    zone = _zone(db, task)
    day = _due_day(task, zone)
    recurrence = Recurrence(
        repeat.frequency,
        repeat.interval,
        repeat.weekdays or [WEEKDAYS[day.weekday()]],
        day.day if repeat.month_day is None else repeat.month_day,
    )
    task.repeat = recurrence.columns() | {"starts_on": day.isoformat(), "at": _due_time(task, zone)}


def note_due_time(db: Db, task: Task) -> None:
    """Keep the due time for later dates. It is stored apart, as a clock change can skip it on one day."""
    if task.repeat:
        task.repeat = task.repeat | {"at": _due_time(task, _zone(db, task))}


def recurrence_of(task: Task) -> Recurrence | None:
    if not (stored := task.repeat):
        return None
    weekdays, at = stored["weekdays"].split(","), time.fromisoformat(stored["at"])
    return Recurrence(stored["frequency"], stored["interval"], weekdays, stored["month_day"], at)


def later_dates(db: Db, task: Task) -> Iterator[Moment]:
    """Yield when a repeating task is due after its present due date."""
    if (recurrence := recurrence_of(task)) is None or task.repeat is None:
        return
    zone, starts_on = _zone(db, task), date.fromisoformat(task.repeat["starts_on"])
    day: date | None = _due_day(task, zone)
    while day and (day := recurrence.first_from(day + _DAY, starts_on)) and day <= LAST_DAY:
        yield day if task.due_day else datetime.fromtimestamp(first_at(day, recurrence.at, zone), UTC)


def move_to(db: Db, task: Task, due: Moment) -> None:
    """Make the task due at another of its dates, with its reminders still to be sent."""
    apply(task, TaskFields(due=due), _zone(db, task))
    task.reminded_users = dict.fromkeys(task.reminded_users or (), False) or None


def make_next(db: Db, task: Task) -> Task | None:
    """Make the task for the next date that has not passed. Assistants see it as they see this one."""
    today, dates = today_in(_zone(db, task)), later_dates(db, task)
    due = next(
        (each for each in dates if (each > now() if isinstance(each, datetime) else each >= today)), None
    )
    if due is None:
        return None
    following = Task(**task.model_dump(include=_INHERITED), reminded_users=task.reminded_users)
    move_to(db, following, due)
    if following.assignment == "bounced":
        following.assignment = "accepted" if following.assignee_id else None
    following.updated_at = following.created_at
    task.next_id = add(db, following).id
    for table in (TaskOrigin, TaskLabel, ChecklistItem):
        for row in db.exec(select(table).where(table.task_id == task.id)).all():
            db.add(table(**row.model_dump(exclude={"id", "task_id", "is_done"}), task_id=following.id))
    return following


def is_untouched(db: Db, following: Task, task: Task) -> bool:
    """Whether the next task is still as `make_next` made it from `task`."""
    links = select(TaskDependency.id).where(
        or_(TaskDependency.task_id == following.id, TaskDependency.depends_on_id == following.id)
    )
    return (
        following.updated_at == following.created_at
        and _checklist(db, following) == [(title, False) for title, _ in _checklist(db, task)]
        and db.exec(links).first() is None
    )


def _checklist(db: Db, task: Task) -> list[tuple[str, bool]]:
    items = select(ChecklistItem.title, ChecklistItem.is_done).where(ChecklistItem.task_id == task.id)
    return [(title, is_done) for title, is_done in db.exec(items.order_by(col(ChecklistItem.position)))]


def _zone(db: Db, task: Task) -> ZoneInfo:
    return ZoneInfo(db.get_one(User, task.user_id).timezone)


def _due_day(task: Task, zone: ZoneInfo) -> date:
    return task.due_day or (task.due_at or now()).astimezone(zone).date()


def _due_time(task: Task, zone: ZoneInfo) -> str:
    return (task.due_at or now()).astimezone(zone).time().isoformat()
