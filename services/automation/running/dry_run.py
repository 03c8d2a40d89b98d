"""What a rule would do to the events of the next weeks. Nothing is written or sent."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime

from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import KalendsError
from models.values.events import EventChange
from services.automation.rules.conditions import Facts, is_met
from services.automation.rules.definition import EVENT_ACTIONS, FIELD_EDITS, PREVIEW_DAYS, Action, Definition
from services.automation.rules.placeholders import Values
from services.automation.rules.validation import checked
from services.automation.rules.wording import Names, deed
from services.automation.running.actions import MAX_NOTICE, refusal_to_edit
from services.automation.running.edits import with_edit
from services.automation.running.subjects import Invocation, Subject, days_from, upcoming
from services.automation.triggers.clock import scheduled
from services.automation.triggers.webhooks import parse_data
from services.events.visibility.gate import VisibleEvent


@dataclass(frozen=True)
class Match:
    event: VisibleEvent | None
    effects: list[str]


@dataclass
class DryRun:
    days: int
    looked_at: int | None = None
    """None for a rule that does not work on events."""
    matches: list[Match] = field(default_factory=list)
    times: list[datetime] = field(default_factory=list)
    """When a schedule comes round."""
    unreadable: list[str] = field(default_factory=list)


async def dry_run(actor: Actor, draft: Definition, sample: str = "") -> DryRun:
    """Work out what a draft rule would do. `sample` is example webhook data, as JSON."""
    actor.require_in_person()
    definition = checked(actor, draft)
    trigger, data = definition.trigger, parse_data(sample.encode(errors="replace"))
    invocation = Invocation(trigger=trigger.kind, key=(), owner=actor, data=data)
    result = DryRun(PREVIEW_DAYS if trigger.kind == "schedule" else trigger.days_ahead)
    if trigger.kind == "schedule":
        result.times = list(scheduled(trigger, actor, days_from(now(), PREVIEW_DAYS + 3, actor)))
    subjects: list[Subject | None] = [None]
    if definition.needs_event:
        found = await upcoming(actor, definition, days=result.days)
        subjects = [
            each
            for each in found.subjects
            if trigger.kind != "schedule" or _is_swept(each, result.times, definition, actor)
        ]
        result.looked_at, result.unreadable = len(subjects), [each.name for each in found.incomplete]
    result.matches = await asyncio.to_thread(_matches, invocation, definition, subjects)
    return result


def _is_swept(subject: Subject, times: list[datetime], definition: Definition, actor: Actor) -> bool:
    windows = (days_from(moment, definition.trigger.days, actor) for moment in times)
    return any(
        subject.event and subject.event.overlaps(start.timestamp(), end.timestamp()) for start, end in windows
    )


def _matches(invocation: Invocation, definition: Definition, subjects: list[Subject | None]) -> list[Match]:
    names = {calendar.id: calendar.name for calendar in invocation.owner.calendars.values()}
    matches = []
    for subject in subjects:
        values = invocation.values(definition, subject)
        if is_met(definition, Facts(values.event, invocation.data).verdicts(definition)):
            effects = (_effect(action, values, subject, names) for action in definition.actions)
            matches.append(Match(values.event, list(dict.fromkeys(effects))))
    return matches


def _effect(action: Action, values: Values, subject: Subject | None, names: Names) -> str:
    if action.kind in EVENT_ACTIONS and subject and subject.event and subject.record:
        if refused := refusal_to_edit(subject.event):
            return str(refused.explanation)
        try:
            is_so = (
                action.kind in FIELD_EDITS
                and with_edit(EventChange(), action, values, subject.record.occurrence) == EventChange()
            )
        except KalendsError as error:
            return f"Would fail. {error.message}"
        if is_so or action.calendar_id == subject.calendar.id:
            return f"No need to {deed(action, names)}: it is already so."
    filled = action.model_copy(update={"text": values.line(action.text, MAX_NOTICE)})
    return f"Would {deed(filled, names)}."
