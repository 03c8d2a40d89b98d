"""Recording which event a rule made a task from, and how much of that event the task tells."""

from datetime import UTC, datetime

from models.tables.tasks import TaskOrigin
from models.values.clock import now
from models.values.grants import Level
from services.automation.rules.definition import Action, Definition
from services.automation.rules.placeholders import level_to_fill, names_in
from services.automation.running.subjects import Subject
from services.tasks.fields import MAX_TITLE

_TEXT_LEVELS = {"title": Level.TITLE, "location": Level.FULL, "description": Level.FULL}


def origin_of(task_id: int, definition: Definition, action: Action, subject: Subject) -> TaskOrigin:
    """Describe the event that a task was made from, and the sharing level needed to see the task.

    The task's existence reveals that the conditions held, so the fields that they test count too.
    """
    tested = (_TEXT_LEVELS.get(condition.field, Level.BUSY) for condition in definition.conditions)
    level = max([level_to_fill(action.text), *tested])
    if subject.record is None or subject.event is None:
        return TaskOrigin(task_id=task_id, starts_at=now(), level=level)
    occurrence = subject.record.occurrence
    copied = [name for name in _TEXT_LEVELS if f"event.{name}" in names_in(action.text)]
    return TaskOrigin(
        task_id=task_id,
        calendar_id=subject.calendar.id,
        ref=occurrence.ref,
        recurrence_id=occurrence.recurrence_id,
        starts_at=datetime.fromtimestamp(subject.event.starts_at, UTC),
        level=level,
        copied={name: " ".join(getattr(occurrence, name).split())[:MAX_TITLE] for name in copied},
    )
