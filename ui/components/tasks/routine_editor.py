"""The dialog that creates or changes a routine."""

from functools import partial

from nicegui import html, ui

from models.values.errors import Invalid
from models.values.time_of_day import clock_time
from services.tasks import Repeat, routines
from services.tasks.routines import Plan, Recurrence, RoutineView, Step
from services.tasks.spaces import GroupDirectory, group_directory
from ui.components import FormDialog, Page, box, button, icon_button, whole_number
from ui.components.tasks.recurrence import RecurrenceFields
from ui.components.tasks.sharing import group_field

_BLANK = RoutineView(0, Plan("", "", Recurrence("daily"), [Step("")]))


async def edit_routine(page: Page, view: RoutineView = _BLANK) -> None:
    """Open the routine editor. A ready-made routine serves as the starting point for a new one."""
    routine_id = None if view.is_system else view.id or None
    people = await page.read(group_directory)
    with FormDialog(
        "Edit routine" if routine_id else "New routine", submit="Save routine", wide=True
    ) as form:
        fields = _Fields(view, people)
    await form.ask(
        lambda: page.write(routines.save_routine, routine_id, fields.plan(), fields.group.value or None)
    )


class _Fields:
    def __init__(self, view: RoutineView, people: GroupDirectory) -> None:
        plan = view.plan
        with box("k-columns"):
            self.name = ui.input("Name", value=plan.name).props("autofocus")
            self.group = group_field(people, view.group_id)
        self.turns = ui.checkbox("The members take turns", value=plan.takes_turns)
        self.turns.bind_visibility_from(self.group, "value", bool)
        self.description = ui.input("Description", value=plan.description)
        self._draw_recurrence(plan.recurrence)
        html.h3("Steps")
        self.lines = box("w-full flex flex-col gap-2")
        self.steps: dict[ui.element, tuple[ui.input, ui.number]] = {}
        for step in plan.steps:
            self._add_step(step)
        button("Add a step", lambda: self._add_step(Step("")), kind="quiet", icon="add").classes("self-start")

    def _draw_recurrence(self, recurrence: Recurrence) -> None:
        shown = Repeat(
            recurrence.frequency, recurrence.interval, list(recurrence.weekdays), recurrence.month_day
        )
        self.repeat = RecurrenceFields(shown, never="Only when started", between="runs")
        with self.repeat.row:
            self.at = ui.input("Tasks appear at", value=f"{recurrence.at:%H:%M}").props("type=time")
        self.at.bind_visibility_from(self.repeat.frequency, "value", lambda chosen: chosen != "never")

    def _add_step(self, step: Step) -> None:
        with self.lines, box("k-line k-step") as line:
            title = ui.input("Step", value=step.title).classes("k-stretch")
            self.steps[line] = title, ui.number("Minutes", value=step.minutes).classes("w-20")
            icon_button("arrow_upward", "Move this step up", partial(self._move_up, line))
            icon_button("close", "Remove this step", line.delete)

    def _move_up(self, line: ui.element) -> None:
        line.move(target_index=max(0, list(self.lines).index(line) - 1))

    def plan(self) -> Plan:
        if not self.at.value:
            raise Invalid("Say at what time the tasks should appear.")
        frequency, interval, weekdays, month_day = self.repeat.chosen()
        at = clock_time(self.at.value, "The routine")
        recurrence = Recurrence(frequency, interval, weekdays, 1 if month_day is None else month_day, at)
        typed = (self.steps[line] for line in self.lines)
        steps = [Step(title.value, whole_number(minutes)) for title, minutes in typed if title.value.strip()]
        return Plan(self.name.value, self.description.value, recurrence, steps, bool(self.turns.value))
