"""The fields of a rule's trigger, and of one condition or action."""

from calendar import day_abbr

from nicegui import ui

from models.values.errors import Invalid
from models.values.events import WEEKDAYS
from models.values.time_of_day import clock_time
from services import mail
from services.automation import Action, Condition, Trigger
from services.automation.rules.conditions import OPERATORS, entries_of
from services.automation.rules.definition import EVENT_TRIGGERS
from services.automation.rules.validation import CHOICES
from services.automation.rules.wording import ACTIONS, ANCHORS, COLOURS, COMPARISONS, FIELDS, TRIGGERS
from ui.components import box, colour_dot, muted, whole_number

Names = dict[int, str]

_UNITS = {1: "minutes", 60: "hours", 1440: "days"}
_FREQUENCIES = {"daily": "Every day", "weekly": "Every week", "monthly": "Every month"}
_NEGATED = "not "
_VALUE_LABELS = {
    "duration": "Minutes",
    "in_list": "Values, with commas between",
    "matches": "Regular expression",
}
_TEXT_LABELS = {
    "add_tag": "Tag",
    "set_title": "New title",
    "append_description": "Text to add",
    "set_description": "New description",
    "create_task": "Task",
    "notify": "Message",
}


def _required(field: ui.number) -> int:
    if (number := whole_number(field)) is None:
        raise Invalid(f"Trigger: {field.label} must not be empty.")
    return number


class TriggerFields:
    def __init__(self, trigger: Trigger) -> None:
        self.kind = ui.select(TRIGGERS, label="Trigger", value=trigger.kind)
        with box("k-columns") as self.relative:
            unit = max(size for size in _UNITS if (trigger.minutes or 1) % size == 0)
            self.amount = ui.number("How long", value=trigger.minutes // unit)
            self.unit = ui.select(_UNITS, label="Unit", value=unit)
            self.anchor = ui.select(ANCHORS, label="Counted", value=trigger.anchor)
        with box("k-columns") as self.schedule:
            self.frequency = ui.select(_FREQUENCIES, label="Repeats", value=trigger.frequency)
            days = dict(zip(WEEKDAYS, day_abbr, strict=True))
            self.weekdays = ui.select(days, label="Weekdays", value=list(trigger.weekdays), multiple=True)
            self.month_day = ui.number("Day of the month", value=trigger.month_day)
            self.at = ui.input("At", value=f"{trigger.at:%H:%M}").props("type=time")
        self.days = ui.number("Days ahead to look for events", value=trigger.days)
        for choice in (self.kind, self.frequency):
            choice.on_value_change(self._show_what_applies)
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        kind = self.kind.value
        self.relative.visible, self.schedule.visible = kind == "relative", kind == "schedule"
        self.weekdays.visible = self.frequency.value == "weekly"
        self.month_day.visible = self.frequency.value == "monthly"
        self.days.visible = kind not in EVENT_TRIGGERS

    def value(self) -> Trigger:
        kind = self.kind.value
        if kind == "relative":
            return Trigger(
                kind=kind, anchor=self.anchor.value, minutes=_required(self.amount) * self.unit.value
            )
        days = _required(self.days) if self.days.visible else 1
        if kind != "schedule":
            return Trigger(kind=kind, days=days)
        if not self.at.value:
            raise Invalid("Trigger: Say at what time the rule runs.")
        return Trigger(
            kind=kind,
            days=days,
            frequency=self.frequency.value,
            weekdays=self.weekdays.value,
            month_day=_required(self.month_day) if self.month_day.visible else 1,
            at=clock_time(self.at.value, "The rule"),
        )


class ConditionFields:
    def __init__(self, condition: Condition, calendars: Names) -> None:
        self.field = ui.select(FIELDS, label="Field", value=condition.field)
        self.path = ui.input("Name in the data", value=condition.path).props('placeholder="order.total"')
        chosen = _NEGATED * condition.negated + condition.operator
        self.comparison = ui.select([chosen], label="Comparison", value=chosen)
        self.text = ui.input("Value", value=condition.value)
        self.choice = ui.select([condition.value.lower()], label="Choice", value=condition.value.lower())
        named = entries_of(condition.value) if condition.field == "calendar" else []
        ids = [each for each in calendars if str(each) in named]
        self.calendars = ui.select(calendars, label="Which calendars", value=ids, multiple=True)
        for choice in (self.field, self.comparison):
            choice.on_value_change(self._show_what_applies)
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        field = self.field.value
        comparisons = {
            _NEGATED * negated + operator: COMPARISONS[operator][negated]
            for operator in (("in_list",) if field == "calendar" else OPERATORS[field])
            for negated in (False, True)
        }
        _offer(self.comparison, comparisons)
        _offer(self.choice, {each: each for each in CHOICES.get(field, ("",))})
        operator = self.comparison.value.removeprefix(_NEGATED)
        self.path.visible, self.choice.visible = field == "webhook", field in CHOICES
        self.calendars.visible = field == "calendar"
        self.text.visible = operator != "empty" and not (self.choice.visible or self.calendars.visible)
        self.text.label = _VALUE_LABELS.get(operator) or _VALUE_LABELS.get(field, "Value")

    def value(self) -> Condition:
        text = self.choice.value if self.choice.visible else self.text.value
        return Condition(
            field=self.field.value,
            operator=self.comparison.value.removeprefix(_NEGATED),
            negated=self.comparison.value.startswith(_NEGATED),
            value=",".join(map(str, self.calendars.value)) if self.calendars.visible else text,
            path=self.path.value,
        )


def _offer(select: ui.select, options: dict[str, str]) -> None:
    if select.options != options:
        select.set_options(options, value=select.value if select.value in options else next(iter(options)))


class ActionFields:
    def __init__(self, action: Action, targets: Names) -> None:
        is_webhook, colour = action.kind == "webhook", action.text if action.kind == "set_color" else ""
        self.kind = ui.select(ACTIONS, label="Action", value=action.kind)
        colours = ({colour: colour} if colour else {}) | COLOURS
        self.colour = ui.select(colours, label="Colour", value=colour or next(iter(COLOURS)))
        with self.colour.add_slot("prepend"):
            self.swatch = box("flex")
        self.text = ui.input("Text", value=action.text if action.kind in _TEXT_LABELS else "").classes(
            "k-rule-long"
        )
        self.target = ui.select(
            targets, label="To", value=action.calendar_id if action.calendar_id in targets else None
        )
        self.url = (
            ui.input("Address", value=action.url).props('placeholder="https://"').classes("k-rule-long")
        )
        self.by_mail = ui.checkbox("Also by email", value=action.by_mail).classes("k-rule-whole")
        with box("k-rule-whole flex flex-col gap-2") as self.request:
            self.include_event = ui.checkbox(
                "Send the event's title, times, place and description", value=action.include_event
            )
            with ui.expansion(
                "Own body and headers", value=is_webhook and bool(action.text or action.headers)
            ):
                self.body = ui.textarea("JSON body", value=action.text if is_webhook else "").props("rows=3")
                muted(
                    'It replaces the usual body. Placeholders go inside quotes: {"text": "{{event.title}}"}'
                )
                self.headers = ui.textarea("Headers, one Name: value a line", value=action.headers).props(
                    "rows=2"
                )
        for choice in (self.kind, self.colour):
            choice.on_value_change(self._show_what_applies)
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        kind = self.kind.value
        self.colour.visible, self.target.visible = kind == "set_color", kind == "move"
        self.text.visible, self.text.label = kind in _TEXT_LABELS, _TEXT_LABELS.get(kind, "Text")
        self.by_mail.visible = kind == "notify" and mail.is_set_up()
        self.url.visible = self.request.visible = kind == "webhook"
        with self.swatch.clear():
            colour_dot(self.colour.value)

    def value(self) -> Action:
        kind = self.kind.value
        if kind == "webhook":
            request = {"url": self.url.value, "headers": self.headers.value, "text": self.body.value}
            return Action(kind=kind, include_event=self.include_event.value, **request)
        text = self.colour.value if kind == "set_color" else self.text.value
        return Action(kind=kind, text=text, calendar_id=self.target.value, by_mail=self.by_mail.value)
