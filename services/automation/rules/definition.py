"""What a rule is made of."""

from collections.abc import Iterator
from datetime import time
from typing import Literal

from pydantic import BaseModel, ConfigDict

from services.automation.rules.placeholders import names_in
from services.tasks.routines import Recurrence

TriggerKind = Literal["created", "updated", "deleted", "relative", "schedule", "webhook", "manual"]
ChangeKind = Literal["created", "updated", "deleted"]
Anchor = Literal["before_start", "after_start", "before_end", "after_end"]
Field = Literal["title", "description", "location", "duration", "all_day", "status", "calendar", "webhook"]
Operator = Literal[
    "equals", "contains", "starts_with", "ends_with", "in_list", "empty", "greater", "less", "matches"
]
ActionKind = Literal[
    "set_color",
    "add_tag",
    "set_title",
    "append_description",
    "set_description",
    "move",
    "cancel",
    "create_task",
    "notify",
    "webhook",
]

CHANGE_TRIGGERS = ("created", "updated", "deleted")
EVENT_TRIGGERS = (*CHANGE_TRIGGERS, "relative")
"""These bring their own event. The others look at the events of the next days."""
FIELD_EDITS = ("set_color", "add_tag", "set_title", "append_description", "set_description")
EVENT_ACTIONS = (*FIELD_EDITS, "move", "cancel")

MAX_CONDITIONS, MAX_ACTIONS = 10, 5
PREVIEW_DAYS = 28


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Trigger(Part):
    kind: TriggerKind = "created"
    anchor: Anchor = "before_start"
    minutes: int = 15
    frequency: Literal["daily", "weekly", "monthly"] = "daily"
    weekdays: tuple[str, ...] = ("MO",)
    month_day: int = 1
    at: time = time(8)
    days: int = 1
    """How far ahead a schedule, a webhook or a run by hand looks for events."""

    @property
    def recurrence(self) -> Recurrence:
        return Recurrence(self.frequency, 1, self.weekdays, self.month_day, self.at)

    @property
    def days_ahead(self) -> int:
        return PREVIEW_DAYS if self.kind in EVENT_TRIGGERS else self.days


class Condition(Part):
    field: Field = "title"
    operator: Operator = "contains"
    value: str = ""
    negated: bool = False
    path: str = ""
    """Where in a webhook's data to look, as in `order.items.0.name`."""


class Action(Part):
    kind: ActionKind = "set_color"
    text: str = ""
    """The colour, the tag, the text with its placeholders, or a webhook's own JSON body."""
    calendar_id: int | None = None
    by_mail: bool = False
    url: str = ""
    headers: str = ""
    """Lines of `Name: value`."""
    include_event: bool = False

    @property
    def placeholders(self) -> Iterator[str]:
        yield from names_in(self.text)
        yield from names_in(self.url)


class Definition(Part):
    name: str = ""
    calendar_ids: tuple[int, ...] = ()
    trigger: Trigger = Trigger()
    match: Literal["all", "any"] = "all"
    conditions: tuple[Condition, ...] = ()
    actions: tuple[Action, ...] = ()

    @property
    def needs_event(self) -> bool:
        """Whether the rule works on events, and so runs once per event instead of once per trigger."""
        return (
            self.trigger.kind in EVENT_TRIGGERS
            or any(condition.field != "webhook" for condition in self.conditions)
            or any(
                action.kind in EVENT_ACTIONS
                or action.include_event
                or any(name.startswith(("event.", "calendar.")) for name in action.placeholders)
                for action in self.actions
            )
        )

    @property
    def removes_event(self) -> bool:
        return any(action.kind in ("move", "cancel") for action in self.actions)
