"""A task as one actor sees it, loaded with a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlmodel import case, col, func, select

from models.system.database import Db
from models.tables.tasks import ChecklistItem, Label, Task, TaskDependency, TaskLabel
from models.values.actor import Actor
from models.values.events import Moment
from services.events.visibility.hiding import hides_text
from services.tasks.calendar import Entry, entries_of
from services.tasks.recurrence import Recurrence
from services.tasks.repeats import recurrence_of
from services.tasks.spaces import Spaces


class Awaited(NamedTuple):
    id: int
    title: str
    is_done: bool


@dataclass(frozen=True, slots=True)
class TaskView:
    task: Task
    zone: ZoneInfo
    labels: Sequence[Label]
    depends_on: Sequence[Awaited]
    checklist: tuple[int, int] | None
    """How many items are done, and of how many."""
    entry: Entry | None
    is_readable: bool
    """Whether the actor could also list it."""
    bounce_reason: str | None

    @property
    def id(self) -> int:
        return self.task.id

    @property
    def is_blocked(self) -> bool:
        return any(not other.is_done for other in self.depends_on)

    @property
    def recurrence(self) -> Recurrence | None:
        return recurrence_of(self.task)

    def as_json(self) -> dict[str, object]:
        """What the tools and the focus endpoint answer."""
        task = self.task
        described: dict[str, object] = {
            "id": task.id,
            "title": task.title,
            "body": task.body or None,
            "status": task.status,
            "priority": task.priority,
            "dueDate": self._text(task.due),
            "place": task.place or None,
            "color": task.color,
            "labelIds": [label.id for label in self.labels],
            "labels": [label_json(label) for label in self.labels],
            "groupId": task.group_id,
            "ownerId": task.user_id,
            "assigneeId": task.assignee_id,
            "assignmentStatus": task.assignment,
            "durationMinutes": task.duration_minutes,
            "context": task.context,
            "autoScheduled": task.auto_scheduled,
            "preferredWindowStartHour": task.window_start_hour,
            "preferredWindowEndHour": task.window_end_hour,
            "scheduledStart": self._text(task.scheduled_start),
            "scheduledEnd": self._text(task.scheduled_end),
            "dependsOnTaskIds": [other.id for other in self.depends_on],
            "isBlocked": self.is_blocked,
            "createdAt": self._text(task.created_at),
            "updatedAt": self._text(task.updated_at),
        }
        where_they_apply = {
            "completedAt": self._text(task.completed_at),
            "isReminder": task.is_reminder,
            "repeat": self.recurrence and _repeat_json(self.recurrence),
            "scheduledBlocks": [
                {"start": self._text(start), "end": self._text(end)}
                for start, end in task.blocks
                if task.split_into
            ],
            "nextTaskId": task.next_id,
            "assignedById": task.assigned_by,
            "bounceReason": self.bounce_reason,
            "checklist": self.checklist and {"done": self.checklist[0], "total": self.checklist[1]},
            "calendarId": self.entry and self.entry.calendar_id,
            "calendarEventId": self.entry and self.entry.event_id,
        }
        return described | {name: value for name, value in where_they_apply.items() if value}

    def as_receipt(self, *changed: str) -> dict[str, object]:
        """The reply to a change. An actor who may not read the task gets only its id and what changed."""
        described = self.as_json()
        return described if self.is_readable else {name: described.get(name) for name in ("id", *changed)}

    def _text(self, moment: Moment | None) -> str | None:
        if isinstance(moment, datetime):
            return moment.astimezone(self.zone).isoformat(timespec="seconds")
        return moment.isoformat() if moment else None


def _repeat_json(recurrence: Recurrence) -> dict[str, object]:
    days: dict[str, dict[str, object]] = {
        "weekly": {"weekdays": list(recurrence.weekdays)},
        "monthly": {"monthDay": recurrence.month_day},
    }
    return {"frequency": recurrence.frequency, "interval": recurrence.interval} | days.get(
        recurrence.frequency, {}
    )


def label_json(label: Label) -> dict[str, object]:
    return {"id": label.id, "name": label.name, "color": label.color}


def view_of(db: Db, spaces: Spaces, task: Task) -> TaskView:
    return views_of(db, spaces, [task])[0]


def views_of(db: Db, spaces: Spaces, tasks: Sequence[Task]) -> list[TaskView]:
    if not tasks:
        return []
    actor, ids = spaces.actor, [task.id for task in tasks]
    labels, awaited = _labels(db, spaces, ids), _awaited(db, spaces, ids)
    progress, entries = _progress(db, actor, ids), entries_of(db, actor, tasks)
    return [
        TaskView(
            task,
            actor.user.zone,
            labels.get(task.id, ()),
            awaited.get(task.id, ()),
            progress.get(task.id) if _granted(actor, "tasks.checklist.list", task) else None,
            entries.get(task.id),
            may_list(actor, task),
            None if hides_text(actor, task.bounce_reason or "", task.bounced_by) else task.bounce_reason,
        )
        for task in tasks
    ]


def name_of(actor: Actor, task: Task) -> str:
    """Name a task in a message: by title if the actor may read it, or else by id."""
    return f"“{task.title}”" if may_list(actor, task) else f"task {task.id}"


def may_list(actor: Actor, task: Task) -> bool:
    return _granted(actor, "tasks.list", task)


def _granted(actor: Actor, action: str, task: Task) -> bool:
    group_id = task.scope_group_id
    return actor.may(action) and (group_id is None or actor.in_scope(action, group_id))


def _labels(db: Db, spaces: Spaces, ids: list[int]) -> dict[int, list[Label]]:
    query = select(TaskLabel.task_id, Label).join(Label).where(col(TaskLabel.task_id).in_(ids))
    found = defaultdict(list)
    for task_id, label in db.exec(query.order_by(Label.folded_name)):
        if label.user_id == spaces.actor.user.id:
            found[task_id].append(label)
    return found


def _awaited(db: Db, spaces: Spaces, ids: list[int]) -> dict[int, list[Awaited]]:
    query = select(TaskDependency.task_id, Task).join(Task, col(Task.id) == TaskDependency.depends_on_id)
    found = defaultdict(list)
    awaited = query.where(col(TaskDependency.task_id).in_(ids), spaces.visibility.includes(Task))
    for task_id, other in db.exec(awaited.order_by(col(Task.id))):
        found[task_id].append(Awaited(other.id, other.title, other.is_done))
    return found


def _progress(db: Db, actor: Actor, ids: list[int]) -> dict[int, tuple[int, int]]:
    """Task id → how many of the checklist items that the actor sees are done, and how many there are."""
    task_id = col(ChecklistItem.task_id)
    if actor.hidden_words:
        ticks = defaultdict(list)
        for item in db.exec(select(ChecklistItem).where(task_id.in_(ids))):
            if not hides_text(actor, item.title, item.author_id):
                ticks[item.task_id].append(item.is_done)
        return {key: (sum(each), len(each)) for key, each in ticks.items()}
    query = select(task_id, func.count(case((col(ChecklistItem.is_done), 1))), func.count())
    return {row[0]: (row[1], row[2]) for row in db.exec(query.where(task_id.in_(ids)).group_by(task_id))}
