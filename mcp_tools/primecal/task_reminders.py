"""Reminders, which are tasks that speak up when they are due."""

from typing import Annotated

from pydantic import AliasChoices, Field

from mcp_tools.arguments import CamelArguments, Id, Keyword
from mcp_tools.primecal.task_tool import task_tool
from mcp_tools.primecal.tasks import Repeating, given_in
from mcp_tools.registry import Call, tool
from models.tables.tasks import Priority, Status
from services import tasks
from services.tasks import TaskFields, TaskView
from services.tasks.dates import read_moment
from services.tasks.fields import MAX_BODY, MAX_TITLE

_REMIND_AT = AliasChoices("remindAt", "dueDate")
_IN_A_TASK = {"remindAt": "dueDate", "note": "body"}


class Reminder(CamelArguments):
    note: str | None = Field(None, validation_alias=AliasChoices("note", "body"), max_length=MAX_BODY)
    priority: Annotated[Priority, Keyword] | None = None
    label_ids: list[Id] | None = None
    repeat: Repeating | None = Field(None, description="From remindAt on.")

    def fields(
        self, call: Call, title: str | None, remind_at: str | None, status: str | None = None
    ) -> TaskFields:
        due = read_moment(remind_at, "remindAt", call.actor.user.zone)
        return TaskFields(
            title=title,
            due=due,
            body=self.note,
            status=status,
            priority=self.priority,
            label_ids=self.label_ids,
            repeat=self.repeat.as_repeat() if self.repeat else None,
        )


def _as_reminder(view: TaskView, args: Reminder) -> dict[str, object]:
    task = view.as_receipt(*(_IN_A_TASK.get(name, name) for name in given_in(args)))
    return task | {name: task[field] for name, field in _IN_A_TASK.items() if field in task}


class CreateReminder(Reminder):
    title: str = Field(max_length=MAX_TITLE)
    remind_at: str = Field(
        validation_alias=_REMIND_AT, description="An ISO 8601 time; a date means that morning."
    )


@tool("primecal_reminders_create", action="reminders.create")
def create_reminder(call: Call, args: CreateReminder) -> dict[str, object]:
    """Create a reminder: a task of which the user is told, in Kalends and by mail, when it is due."""
    return _as_reminder(
        tasks.create_reminder(call.db, call.actor, args.fields(call, args.title, args.remind_at)), args
    )


class UpdateReminder(Reminder):
    task_id: Id = Field(validation_alias=AliasChoices("id", "taskId", "reminderId"))
    title: str | None = Field(None, max_length=MAX_TITLE)
    remind_at: str | None = Field(None, validation_alias=_REMIND_AT)
    status: Annotated[Status, Keyword] | None = None


@task_tool("primecal_reminders_update", action="reminders.update", destructive=True)
def update_reminder(call: Call, args: UpdateReminder) -> dict[str, object]:
    """Change a reminder. With a new time it speaks up again; with status: done it stays silent."""
    fields = args.fields(call, args.title, args.remind_at, args.status)
    return _as_reminder(tasks.update_reminder(call.db, call.actor, args.task_id, fields), args)
