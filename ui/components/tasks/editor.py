"""The dialog that creates or changes a task."""

from typing import Any

from nicegui import ui

from models.tables.tasks import Label, Task
from models.values.errors import Invalid
from services import tasks
from services.tasks import Repeat, TaskFields
from services.tasks.dates import read_moment, read_time
from services.tasks.fields import Clearable
from services.tasks.labels import list_labels
from services.tasks.repeats import recurrence_of
from services.tasks.spaces import GroupDirectory, group_directory
from ui.components import FormDialog, Page, box, button, whole_number
from ui.components.tasks.parts import show_parts
from ui.components.tasks.recurrence import RecurrenceFields
from ui.components.tasks.sharing import group_field

STATUS_NAMES = {"todo": "To do", "in_progress": "In progress", "done": "Done"}
PRIORITY_NAMES = {"high": "High", "medium": "Medium", "low": "Low"}
_CONTEXT_NAMES = {
    "": "Any",
    "deep_work": "Deep work (mornings)",
    "low_energy": "Low energy (late in the day)",
    "errand": "Errand",
    "admin": "Admin",
    "kid_safe": "Fine with children around",
}
_CLEARED_BY: dict[str, Clearable] = {
    "color": "color",
    "due": "due",
    "group_id": "group",
    "assignee_id": "assignee",
    "duration_minutes": "duration",
    "context": "context",
    "window_start_hour": "window",
    "window_end_hour": "window",
    "scheduled_start": "slot",
}


async def edit_task(page: Page, task_id: int | None = None) -> None:
    view = None if task_id is None else await page.read(tasks.get_task, task_id)
    task = view.task if view else Task(user_id=page.user.id, title="")
    labels, people = await page.read(list_labels), await page.read(group_directory)
    with FormDialog("Edit task" if view else "New task", submit="Save task", wide=True) as form:
        fields = _Fields(page, task, labels, [label.id for label in view.labels] if view else [], people)
    if view:
        with form.form.actions:
            parts = button("Checklist and dependencies", lambda: show_parts(page, view.id), kind="quiet")
            parts.classes("mr-auto k-aside").move(target_index=0)
    await form.ask(lambda: page.call(tasks.save_task, task_id, fields.changes()))


class _Fields:
    def __init__(
        self, page: Page, task: Task, labels: list[Label], chosen: list[int], people: GroupDirectory
    ) -> None:
        self._zone, self._user_id, self._people = page.zone, page.user.id, people
        self.title = ui.input("Title", value=task.title).props("autofocus")
        self.body = ui.textarea("Notes", value=task.body).props("rows=2")
        self._draw_due(task)
        with box("k-columns"):
            self.status = ui.select(STATUS_NAMES, label="Status", value=task.status)
            self.priority = ui.select(PRIORITY_NAMES, label="Priority", value=task.priority)
            self.labels = ui.select(
                {each.id: each.name for each in labels}, label="Labels", value=chosen, multiple=True
            )
            self.labels.visible = bool(labels)
        self._draw_sharing(task)
        with ui.expansion("Schedule", value=task.scheduled_start is not None).classes("w-full"):
            self._draw_schedule(task)
        with ui.expansion("Place and colour", value=bool(task.place)).classes("w-full"), box("k-columns"):
            self.place = ui.input("Place", value=task.place)
            self.color = ui.color_input("Colour in the calendar", value=task.color or "")
        self._shown = self._values()

    def _draw_due(self, task: Task) -> None:
        due_at = task.due_at.astimezone(self._zone) if task.due_at and not task.due_day else None
        day = due_at.date() if due_at else task.due_day
        with box("k-columns"):
            self.day = ui.input("Due date", value=str(day or "")).props("type=date")
            self.time = ui.input("Due time", value=f"{due_at:%H:%M}" if due_at else "").props("type=time")
        self.remind = ui.checkbox("Remind me when it is due", value=task.reminds(self._user_id))
        rule = recurrence_of(task)
        shown = (
            Repeat(rule.frequency, rule.interval, list(rule.weekdays), rule.month_day) if rule else Repeat()
        )
        self.repeat = RecurrenceFields(shown, never="Never", between="repeats")
        self.repeat.month_day.props["placeholder"] = "That of the due date"

    def _draw_sharing(self, task: Task) -> None:
        with box("k-columns") as row:
            self.group = group_field(self._people, task.group_id)
            self.assignee = ui.select({}, label="Assigned to")
        row.visible = self.group.visible
        self._offer_members(task.assignee_id)
        self.group.on_value_change(lambda: self._offer_members(self.assignee.value))

    def _offer_members(self, chosen: int | None) -> None:
        members = self._people.members.get(self.group.value, {})
        self.assignee.set_options({0: "Nobody", **members}, value=chosen if chosen in members else 0)
        self.assignee.enabled = bool(members)

    def _draw_schedule(self, task: Task) -> None:
        start = (
            f"{task.scheduled_start.astimezone(self._zone):%Y-%m-%dT%H:%M}" if task.scheduled_start else ""
        )
        with box("k-columns"):
            self.slot = ui.input("Slot starts", value=start).props("type=datetime-local")
            self.minutes = ui.number("Minutes", value=task.duration_minutes)
        self.find = ui.checkbox("Find the earliest free slot when I save")
        self.slot.bind_enabled_from(self.find, "value", lambda find: not find)
        hours = {hour: f"{hour:02}:00" for hour in range(24)}
        with box("k-columns"):
            self.context = ui.select(_CONTEXT_NAMES, label="Kind of work", value=task.context or "")
            self.first = ui.select(hours, label="Not before", value=task.window_start_hour, clearable=True)
            self.last = ui.select(hours, label="Not after", value=task.window_end_hour, clearable=True)

    def _values(self) -> dict[str, Any]:
        if self.time.value and not self.day.value:
            raise Invalid("A due time needs a due date.")
        return {
            "title": self.title.value,
            "body": self.body.value,
            "place": self.place.value,
            "color": self.color.value or None,
            "status": self.status.value,
            "priority": self.priority.value,
            "due": "T".join(filter(None, (self.day.value, self.time.value))) or None,
            "is_reminder": self.remind.value,
            "repeat": self.repeat.chosen(),
            "label_ids": list(self.labels.value),
            "group_id": self.group.value or None,
            "assignee_id": self.assignee.value or None,
            "duration_minutes": whole_number(self.minutes),
            "context": self.context.value or None,
            "window_start_hour": self.first.value,
            "window_end_hour": self.last.value,
            "scheduled_start": None if self.find.value else self.slot.value or None,
            "auto_scheduled": self.find.value,
        }

    def changes(self) -> TaskFields:
        """The fields that the user edited, so that somebody else's change to another field survives."""
        values = self._values()
        changed = {name: value for name, value in values.items() if value != self._shown[name]}
        clear = frozenset(_CLEARED_BY[name] for name, value in changed.items() if value is None)
        if "window" in clear:
            changed |= {name: values[name] for name in ("window_start_hour", "window_end_hour")}
        changed["due"] = read_moment(changed.get("due"), "The due date", self._zone)
        changed["scheduled_start"] = read_time(changed.get("scheduled_start"), "The slot", self._zone)
        return TaskFields(**changed, clear=clear)
