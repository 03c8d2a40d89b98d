"""The actions that change an event's fields, or cancel it, through the ordinary write path."""

from collections.abc import Sequence
from dataclasses import replace

from models.values.actor import Actor
from models.values.errors import Conflict, Invalid
from models.values.events import EventChange, Scope
from models.values.occurrence import Occurrence
from models.values.text import folded
from providers.kinds import KEEP_NO_CANCELLED
from services.automation.rules.definition import Action
from services.automation.rules.placeholders import Values, names_in, pieces_of
from services.automation.running.outcomes import UNCHANGED, Outcome
from services.automation.running.subjects import Subject
from services.events.write import operations
from services.events.write.editable import find_editable
from services.events.write.operations import Applied, Held
from services.events.write.requests import EditableEvent
from services.events.write.validation import MAX_LINE

_FIELD_NAMES = {"set_color": "color", "add_tag": "tags"}
_TRIES = 3


def with_edit(change: EventChange, action: Action, values: Values, stored: Occurrence) -> EventChange:
    """Add the action's edit to `change`.

    Returns `change` itself if the event needs no edit, so running a rule twice is harmless.
    """
    match action.kind:
        case "set_color" if (stored.color or "").lower() != action.text:
            return replace(change, color=action.text)
        case "add_tag":
            tag, tags = values.line(action.text, 100), change.tags or stored.tags
            return change if folded(tag) in map(folded, tags) else replace(change, tags=(*tags, tag))
        case "set_title":
            title = values.line(action.text, MAX_LINE)
            is_so = title == stored.title or _is_wrapped(stored.title, action.text, "event.title", values)
            return change if is_so else replace(change, title=title)
        case "append_description":
            text = values.fill(action.text)
            is_so = f" {folded(text)} " in f" {folded(stored.description)} " or not text.strip()
            return change if is_so else replace(change, append_description=text)
        case "set_description":
            text = values.fill(action.text)
            if text == stored.description or _is_wrapped(
                text and stored.description, action.text, "event.description", values
            ):
                return change
            if stored.description_is_html and "event.description" in names_in(action.text):
                raise Invalid("The description would lose its formatting.")
            return replace(change, description=text)
    return change


def _is_wrapped(text: str, template: str, name: str, values: Values) -> bool:
    """Whether a template such as `[Work] {{event.title}}` has been applied to this text before."""
    pieces = pieces_of(template)
    if pieces[1::2].count(name) != 1:
        return False
    parts = [values.fill(f"{{{{{piece}}}}}") if index % 2 else piece for index, piece in enumerate(pieces)]
    at = 2 * pieces[1::2].index(name) + 1
    # The dots keep the spaces beside the placeholder, so that "Workshop" is not taken for "Work shop".
    before, after = folded("".join(parts[:at]) + ".")[:-1], folded("." + "".join(parts[at + 1 :]))[1:]
    return f"{folded(text)} ".startswith(before) and f" {folded(text)}".endswith(after)


async def edit(
    actor: Actor, event_id: str, scope: Scope, actions: Sequence[Action], values: Values, cause: str
) -> list[Outcome]:
    """Apply the actions to an event. If someone else changes it meanwhile, read it again and retry."""
    for _ in range(_TRIES):
        live = await find_editable(actor, event_id)
        outcomes = await _edit_once(actor, live, scope, actions, replace(values, event=live.event), cause)
        if all(outcome.reason != Conflict.type for outcome in outcomes):
            break
    return outcomes


async def _edit_once(
    actor: Actor, live: EditableEvent, scope: Scope, actions: Sequence[Action], values: Values, cause: str
) -> list[Outcome]:
    """Apply all the actions in one write, so that guests get one mail and the user one approval request."""
    stored, change, outcomes = live.record.occurrence, EventChange(), []
    for action in actions:
        try:
            earlier, change = change, with_edit(change, action, values, stored)
            outcomes.append(UNCHANGED if change is earlier else None)
        except Exception as error:
            outcomes.append(Outcome.of(error))
    if None not in outcomes:
        return list(filter(None, outcomes))
    try:
        written = await operations.update_event(
            actor, live.event.key, change, scope, replace_description=True, cause=cause, based_on=stored
        )
    except Exception as error:
        failed = Outcome.of(error)
        return [outcome or failed for outcome in outcomes]
    return [outcome or _outcome(written, action) for outcome, action in zip(outcomes, actions, strict=True)]


async def cancel(actor: Actor, subject: Subject, action: Action, cause: str) -> Outcome:
    event_id, scope = subject.event_id, subject.scope
    if subject.calendar.account_kind in KEEP_NO_CANCELLED:
        return _outcome(await operations.delete_event(actor, event_id, scope, cause=cause), action)
    change = EventChange(status="cancelled")
    return _outcome(await operations.update_event(actor, event_id, change, scope, cause=cause), action)


def _outcome(written: Applied | Held, action: Action) -> Outcome:
    if isinstance(written, Held):
        return Outcome("pending", "awaiting_approval", written.approval_id)
    field = _FIELD_NAMES.get(action.kind)
    if field and any(each.code == "not_stored" and field in each.message for each in written.warnings):
        return Outcome("failure", "not_stored")
    return Outcome()
