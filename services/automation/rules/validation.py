"""Checking and tidying a rule before it is saved or tried. A refusal names the part at fault."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

import re2

from models.values.actor import AccessibleCalendar, Actor
from models.values.checks import bounded, hex_color
from models.values.errors import Invalid, KalendsError
from models.values.events import WEEKDAYS
from models.values.grants import Level, Switch
from models.values.text import clean_line
from services.automation.rules.conditions import OPERATORS, compiled, entries_of, number_in
from services.automation.rules.definition import (
    EVENT_ACTIONS,
    EVENT_TRIGGERS,
    MAX_ACTIONS,
    MAX_CONDITIONS,
    Action,
    Condition,
    Definition,
    Trigger,
)
from services.automation.rules.placeholders import NAMES, is_from_webhook, pieces_of
from services.automation.running import webhook_calls
from services.events.read.windows import MAX_SPAN_DAYS

MAX_VALUE, MAX_TEXT = 1000, 5000
MAX_OFFSET_MINUTES = 28 * 24 * 60
CHOICES = {"all_day": ("yes", "no"), "status": ("confirmed", "tentative")}
_ONLY_ONCE = {
    "set_color": "sets the colour",
    "set_title": "sets the title",
    "append_description": "changes the description",
    "set_description": "changes the description",
    "move": "moves the event",
}


def watchable(actor: Actor) -> list[AccessibleCalendar]:
    """The calendars that a rule may watch: those that the user sees in full.

    The Tasks calendar is left out, because each task that a rule made would trigger the rule again.
    """
    return [
        calendar
        for calendar in actor.calendars.values()
        if not calendar.shows_tasks and calendar.level is Level.FULL
    ]


def move_targets(actor: Actor) -> list[AccessibleCalendar]:
    return [each for each in actor.calendars.values() if each.is_builtin and each.allows(Switch.CREATE)]


def checked(actor: Actor, draft: Definition) -> Definition:
    name = clean_line(draft.name, "The rule's name", 100)
    draft = draft.model_copy(update={"name": name, "calendar_ids": tuple(sorted(set(draft.calendar_ids)))})
    with _part("Trigger"):
        trigger = _trigger(draft.trigger)
    if len(draft.conditions) > MAX_CONDITIONS:
        raise Invalid(f"A rule can have at most {MAX_CONDITIONS} conditions.")
    if not 1 <= len(draft.actions) <= MAX_ACTIONS:
        raise Invalid(f"A rule needs one to {MAX_ACTIONS} actions.")
    with _part("Calendars"):
        _check_calendars(actor, draft)
    conditions: list[Condition] = []
    for number, condition in enumerate(draft.conditions, 1):
        with _part(f"Condition {number}"):
            conditions.append(_condition(condition, draft))
    actions: list[Action] = []
    for number, action in enumerate(draft.actions, 1):
        with _part(f"Action {number}"):
            _check_company(action, actions)
            actions.append(_action(actor, action, draft))
    return draft.model_copy(
        update={"trigger": trigger, "conditions": tuple(conditions), "actions": tuple(actions)}
    )


@contextmanager
def _part(name: str) -> Iterator[None]:
    try:
        yield
    except KalendsError as error:
        raise Invalid(f"{name}: {error.message}") from None


def _trigger(trigger: Trigger) -> Trigger:
    if trigger.kind == "relative":
        bounded(trigger.minutes, "The number of minutes", 0, MAX_OFFSET_MINUTES)
    if trigger.kind not in EVENT_TRIGGERS:
        bounded(trigger.days, "The number of days ahead", 1, MAX_SPAN_DAYS)
    if trigger.kind != "schedule":
        return trigger
    weekdays = str(trigger.recurrence.columns()["weekdays"])
    return trigger.model_copy(
        update={"weekdays": tuple(day for day in WEEKDAYS if day in weekdays.split(","))}
    )


def _check_calendars(actor: Actor, draft: Definition) -> None:
    if not set(draft.calendar_ids) <= {calendar.id for calendar in watchable(actor)}:
        raise Invalid("One of them does not exist, or cannot be watched.")
    if draft.needs_event and not draft.calendar_ids:
        raise Invalid("This rule works on events, so choose at least one calendar.")


def _condition(condition: Condition, draft: Definition) -> Condition:
    if condition.operator not in OPERATORS[condition.field]:
        raise Invalid(f"This field can be compared by: {', '.join(OPERATORS[condition.field])}.")
    path = ""
    if condition.field == "webhook":
        if draft.trigger.kind != "webhook":
            raise Invalid("Only a rule that a webhook sets off has webhook data.")
        path = clean_line(condition.path, "The name of the webhook's field")
    value = "" if condition.operator == "empty" else _value(condition, draft)
    return condition.model_copy(update={"value": value, "path": path})


def _value(condition: Condition, draft: Definition) -> str:
    value = condition.value.strip()
    clean_line(value, "The value", MAX_VALUE)
    entries = entries_of(value) if condition.operator == "in_list" else [value]
    if not entries:
        raise Invalid("The list must not be empty.")
    if condition.field == "duration":
        return ", ".join(map(_minutes, entries))
    if condition.field in CHOICES and value.lower() not in CHOICES[condition.field]:
        raise Invalid(f"The value must be {' or '.join(CHOICES[condition.field])}.")
    if condition.field == "calendar" and not set(entries) <= set(map(str, draft.calendar_ids)):
        raise Invalid("Choose among the calendars that the rule watches.")
    if condition.operator in ("greater", "less") and number_in(value) is None:
        raise Invalid("The value must be a number such as 1500 or 2.5, without a comma.")
    if condition.operator == "matches":
        _check_pattern(value)
    return value


def _minutes(typed: str) -> str:
    if not (found := re.fullmatch(r"([0-9]{1,7})\s*(?:m|mins?|minutes?)?", typed, re.IGNORECASE)):
        raise Invalid("Give a duration in whole minutes, such as 90.")
    return str(int(found[1]))


def _check_pattern(pattern: str) -> None:
    try:
        compiled(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise Invalid(
            f"The regular expression is not valid ({cause}). RE2 has no look-around or back-references."
        ) from None


def _check_company(action: Action, earlier: list[Action]) -> None:
    does = _ONLY_ONCE.get(action.kind)
    if does and any(_ONLY_ONCE.get(other.kind) == does for other in earlier):
        raise Invalid(f"An earlier action already {does}.")
    on_event = [each.kind for each in (*earlier, action) if each.kind in EVENT_ACTIONS]
    if "cancel" in on_event and len(on_event) > 1:
        raise Invalid("A rule that cancels an event cannot also change or move it.")


def _action(actor: Actor, action: Action, draft: Definition) -> Action:
    """Validate an action, and return it with only the fields that its kind uses."""
    kind = action.kind
    if kind in EVENT_ACTIONS:
        _check_changeable(actor, draft)
    if kind == "cancel":
        return Action(kind=kind)
    if kind == "move":
        _check_move(actor, action, draft)
        return Action(kind=kind, calendar_id=action.calendar_id)
    if kind == "set_color":
        return Action(kind=kind, text=hex_color(action.text))
    text = _template(action.text, draft)
    if kind == "webhook":
        return webhook_calls.checked(
            action.model_copy(update={"text": text, "url": _template(action.url, draft)})
        )
    clean_line(text, "The text", 100 if kind == "add_tag" else MAX_TEXT)
    return Action(kind=kind, text=text, by_mail=action.by_mail and kind == "notify")


def _check_changeable(actor: Actor, draft: Definition) -> None:
    if draft.trigger.kind == "deleted":
        raise Invalid("A deleted event cannot be changed.")
    for calendar in map(actor.calendar, draft.calendar_ids):
        if not calendar.allows(Switch.MANAGE):
            raise Invalid(f"You can only read {calendar.name}, so its events cannot be changed.")


def _check_move(actor: Actor, action: Action, draft: Definition) -> None:
    if action.calendar_id not in {calendar.id for calendar in move_targets(actor)}:
        raise Invalid("Choose a built-in calendar to move the event to.")
    for calendar in map(actor.calendar, draft.calendar_ids):
        if not (calendar.is_builtin and calendar.permission == "owner"):
            raise Invalid(
                f"Events move only out of your own built-in calendars, and {calendar.name} is none."
            )


def _template(typed: str, draft: Definition) -> str:
    text = typed.replace("\0", "").strip()
    if len(text) > MAX_TEXT:
        raise Invalid(f"A text can have at most {MAX_TEXT:,} characters.")
    pieces = pieces_of(text)
    if any("{{" in fixed for fixed in pieces[::2]):
        raise Invalid("A placeholder is one name in double braces, as in {{event.title}}.")
    for name in pieces[1::2]:
        if is_from_webhook(name) and draft.trigger.kind != "webhook":
            raise Invalid("Only a rule that a webhook sets off has webhook data.")
        if not is_from_webhook(name) and name not in NAMES:
            similar = get_close_matches(name.lower(), NAMES, 1, cutoff=0.5) or NAMES
            raise Invalid(f"There is no placeholder {name}. Did you mean {' or '.join(similar)}?")
    return text
