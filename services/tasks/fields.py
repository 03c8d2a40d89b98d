"""The fields that callers can set on a task, and writing them to its row."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from models.tables.tasks import CONTEXTS, MAX_MINUTES, PRIORITIES, STATUSES, Block, Task, make_searchable
from models.values.checks import bounded, hex_color, limited, one_of
from models.values.errors import Invalid
from models.values.events import Moment, instant
from models.values.text import clean_line
from services.tasks.dates import plausible

MAX_TITLE, MAX_BODY, MAX_PLACE = 240, 10_000, 255
DEFAULT_MINUTES = 30

Clearable = Literal[
    "body", "place", "color", "due", "labels", "group", "assignee", "duration", "context", "window", "slot",
    "repeat",
]  # fmt: skip
_EMPTIED: dict[Clearable, dict[str, object]] = {
    "body": {"body": ""},
    "place": {"place": ""},
    "color": {"color": None},
    "due": {"due_at": None, "due_day": None, "is_reminder": False, "reminded_users": None, "repeat": None},
    "repeat": {"repeat": None},
    "duration": {"duration_minutes": None},
    "context": {"context": None},
    "window": {"window_start_hour": None, "window_end_hour": None},
    "slot": {"scheduled_start": None, "scheduled_end": None, "split_into": None, "auto_scheduled": False},
}


class Repeat(NamedTuple):
    """How a task is to repeat. Without weekdays or a day of the month, those of its due date are taken."""

    frequency: str = "never"
    interval: int = 1
    weekdays: Sequence[str] = ()
    month_day: int | None = None


@dataclass(frozen=True, kw_only=True)
class TaskFields:
    """Changes to a task.

    None leaves a field alone. What `clear` names is emptied before the other fields are set.
    """

    title: str | None = None
    body: str | None = None
    place: str | None = None
    color: str | None = None
    status: str | None = None
    priority: str | None = None
    due: Moment | None = None
    is_reminder: bool | None = None
    """Whether the task reminds the user who makes the change."""
    repeat: Repeat | None = None
    label_ids: Sequence[int] | None = None
    group_id: int | None = None
    assignee_id: int | None = None
    duration_minutes: int | None = None
    context: str | None = None
    window_start_hour: int | None = None
    window_end_hour: int | None = None
    auto_scheduled: bool | None = None
    scheduled_start: datetime | None = None
    scheduled_end: datetime | None = None
    clear: frozenset[Clearable] = frozenset()


def apply(task: Task, fields: TaskFields, zone: ZoneInfo) -> None:
    """Write the fields to the task, except those that need the database or the actor."""
    for name in fields.clear:
        task.sqlmodel_update(_EMPTIED.get(name, {}))
    _describe(task, fields)
    if fields.due is not None:
        _set_due(task, plausible(fields.due, "the due date"), zone)
    _set_preferences(task, fields)
    _set_slot(task, fields)


def _describe(task: Task, fields: TaskFields) -> None:
    task.title = clean_line(task.title if fields.title is None else fields.title, "The title", MAX_TITLE)
    if fields.body is not None:
        task.body = limited(fields.body, "The notes", MAX_BODY)
    if fields.place is not None:
        task.place = limited(fields.place, "The place", MAX_PLACE)
    if fields.color is not None:
        task.color = hex_color(fields.color)
    if fields.status is not None:
        task.status = one_of(fields.status, "The status", STATUSES)
    if fields.priority is not None:
        task.priority = one_of(fields.priority, "The priority", PRIORITIES)
    make_searchable(task)


def _set_due(task: Task, due: Moment, zone: ZoneInfo) -> None:
    if isinstance(due, datetime):
        task.due_at, task.due_day = due.astimezone(UTC).replace(microsecond=0), None
    else:
        task.due_at = instant(due + timedelta(days=1), zone).astimezone(UTC) - timedelta(seconds=1)
        task.due_day = due


def _set_preferences(task: Task, fields: TaskFields) -> None:
    if fields.duration_minutes is not None:
        task.duration_minutes = bounded(fields.duration_minutes, "The duration in minutes", 1, MAX_MINUTES)
    if fields.context is not None:
        task.context = one_of(fields.context, "The context", CONTEXTS)
    if fields.window_start_hour is not None:
        task.window_start_hour = bounded(fields.window_start_hour, "The window's first hour", 0, 23)
    if fields.window_end_hour is not None:
        task.window_end_hour = bounded(fields.window_end_hour, "The window's last hour", 0, 23)
    if task.window_end_hour and task.window_end_hour <= (task.window_start_hour or 0):
        raise Invalid("The preferred window must end after it starts. The end hour 0 means midnight.")
    if fields.auto_scheduled is False:
        task.auto_scheduled = False


def _set_slot(task: Task, fields: TaskFields) -> None:
    start = fields.scheduled_start or task.scheduled_start
    if fields.scheduled_start or fields.scheduled_end:
        if fields.auto_scheduled:
            raise Invalid("Give a slot or ask for automatic scheduling, not both.")
        if start is None:
            raise Invalid("A slot needs a start.")
        task.auto_scheduled = False
    elif start is None or fields.duration_minutes in (None, minutes_of(task.blocks)):
        return
    task.split_into = None
    task.scheduled_start = plausible(start, "the slot").astimezone(UTC)
    if fields.scheduled_end:
        length = (fields.scheduled_end - task.scheduled_start) // timedelta(minutes=1)
        if fields.duration_minutes not in (None, length):
            raise Invalid("The slot's start and end do not agree with the duration. Leave one of them out.")
        task.duration_minutes = bounded(length, "The minutes from a slot's start to its end", 1, MAX_MINUTES)
    task.scheduled_end = task.scheduled_start + timedelta(minutes=task.duration_minutes or DEFAULT_MINUTES)


def minutes_of(blocks: Sequence[Block]) -> int:
    return sum((end - start for start, end in blocks), timedelta()) // timedelta(minutes=1)
