"""A rule as a sentence."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from models.values.text import counted
from services.automation.rules.conditions import entries_of
from services.automation.rules.definition import (
    EVENT_TRIGGERS,
    Action,
    ActionKind,
    Anchor,
    Condition,
    Definition,
    Field,
    Operator,
    TriggerKind,
)
from services.automation.rules.placeholders import in_words

Names = Mapping[int, str]
"""Calendars' names by id."""

TRIGGERS: dict[TriggerKind, str] = {
    "created": "An event is created",
    "updated": "An event is changed",
    "deleted": "An event is deleted",
    "relative": "A time around an event",
    "schedule": "A schedule",
    "webhook": "A webhook arrives",
    "manual": "Run by hand",
}
ANCHORS: dict[Anchor, str] = {
    "before_start": "before it starts",
    "after_start": "after it starts",
    "before_end": "before it ends",
    "after_end": "after it ends",
}
FIELDS: dict[Field, str] = {
    "title": "Title",
    "description": "Description",
    "location": "Location",
    "duration": "Duration",
    "all_day": "All-day",
    "status": "Status",
    "calendar": "Calendar",
    "webhook": "Webhook data",
}
COMPARISONS: dict[Operator, tuple[str, str]] = {
    "equals": ("is", "is not"),
    "contains": ("contains", "does not contain"),
    "starts_with": ("starts with", "does not start with"),
    "ends_with": ("ends with", "does not end with"),
    "in_list": ("is one of", "is none of"),
    "empty": ("is empty", "is not empty"),
    "greater": ("is more than", "is at most"),
    "less": ("is less than", "is at least"),
    "matches": ("matches the pattern", "does not match the pattern"),
}
"""Each operator, and its negation."""
ACTIONS: dict[ActionKind, str] = {
    "set_color": "Set the colour",
    "add_tag": "Add a tag",
    "set_title": "Change the title",
    "append_description": "Add to the description",
    "set_description": "Replace the description",
    "move": "Move to another calendar",
    "cancel": "Cancel the event",
    "create_task": "Create a task",
    "notify": "Notify me",
    "webhook": "Call a webhook",
}
COLOURS = {
    "#dc2626": "red",
    "#ea580c": "orange",
    "#ca8a04": "yellow",
    "#16a34a": "green",
    "#0d9488": "teal",
    "#2563eb": "blue",
    "#7c3aed": "purple",
    "#db2777": "pink",
    "#64748b": "grey",
}
_ACTION_PHRASES: dict[ActionKind, str] = {
    "add_tag": "add the tag “{}”",
    "set_title": "change its title to “{}”",
    "append_description": "add “{}” to its description",
    "set_description": "replace its description with “{}”",
    "cancel": "cancel it",
    "create_task": "create the task “{}”",
    "notify": "tell me “{}”",
}
_LONGEST_QUOTE = 80


def sentence(definition: Definition, names: Names) -> str:
    """Describe a rule in one sentence. Show it only to the owner: it quotes texts and calendar names."""
    tests = [comparison(condition, names) for condition in definition.conditions]
    condition = f", if {_listed(tests, 'and' if definition.match == 'all' else 'or')}" if tests else ""
    worded = (action.model_copy(update={"text": in_words(action.text)}) for action in definition.actions)
    action_phrases = _listed([deed(action, names) for action in worded], "and")
    return f"{_trigger_phrase(definition, names)}{condition}, {action_phrases or '…'}."


def deed(action: Action, names: Names) -> str:
    if action.kind == "set_color":
        return f"colour it {COLOURS.get(action.text, action.text)}"
    if action.kind == "move":
        return f"move it to {_calendar(action.calendar_id, names)}"
    if action.kind == "webhook":
        return f"call {_host(action.url)}"
    return _ACTION_PHRASES[action.kind].format(_short(action.text))


def _trigger_phrase(definition: Definition, names: Names) -> str:
    trigger = definition.trigger
    where = _listed([_calendar(each, names) for each in definition.calendar_ids], "or") or "…"
    if trigger.kind == "relative":
        side, _, edge = trigger.anchor.partition("_")
        return (
            f"{f'{_span(trigger.minutes)} {side}' if trigger.minutes else 'When'} an event in {where} {edge}s"
        )
    if trigger.kind in EVENT_TRIGGERS:
        return f"When an event in {where} is {'changed' if trigger.kind == 'updated' else trigger.kind}"
    start = {"webhook": "When its webhook is called", "manual": "When run by hand"}.get(trigger.kind)
    days = "24 hours" if trigger.days == 1 else f"{trigger.days} days"
    each = f", for each event of the next {days} in {where}" if definition.needs_event else ""
    return f"{start or trigger.recurrence}{each}"


def comparison(condition: Condition, names: Names) -> str:
    verb, value = COMPARISONS[condition.operator][condition.negated], condition.value
    match condition.field:
        case "all_day":
            return "it is all-day" if (value.lower() == "yes") != condition.negated else "it is not all-day"
        case "status":
            return f"it {verb} {value}"
        case "duration":
            return f"its duration {verb} {value} minutes"
        case "calendar":
            chosen = (_calendar(int(each), names) for each in entries_of(value) if each.isdecimal())
            return f"its calendar {verb} {', '.join(chosen)}"
    subject = f"the webhook's {condition.path}" if condition.field == "webhook" else f"its {condition.field}"
    return f"{subject} {verb}" + ("" if condition.operator == "empty" else f" “{_short(value)}”")


def _span(minutes: int) -> str:
    size, unit = next(each for each in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % each[0] == 0)
    return counted(minutes // size, unit)


def _calendar(calendar_id: int | None, names: Names) -> str:
    return "…" if calendar_id is None else names.get(calendar_id, "a calendar that is gone")


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or "a webhook"
    except ValueError:
        return "a webhook"


def _short(text: str) -> str:
    line = " ".join(text.split()) or "…"
    return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}…"


def _listed(parts: list[str], word: str) -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else "".join(parts)
