"""Noting what a write should have left, where the provider did not confirm it."""

from dataclasses import replace
from datetime import UTC, timedelta

from models.system.database import Db, add
from models.tables.calendars import UnconfirmedWrite
from models.values.actor import Actor
from models.values.events import Scope, Window, instant
from models.values.occurrence import Occurrence
from providers.base import Snapshot
from services import jobs
from services.events.visibility.hiding import lines_of, own_text_marks
from services.events.write.ownership import content_checksum, only_texts, snapshot_lines
from services.events.write.plan import Plan
from services.events.write.requests import Create, Update
from services.events.write.unconfirmed import CHECK_WRITE, Expectation, slot_checksum
from services.events.write.undo_steps import undo_draft

_MARGIN = timedelta(days=1)
_UNTIL_FIRST_DATE = timedelta(days=366)
"""A new rule may first match long after the start that was given."""


def note_unconfirmed(db: Db, actor: Actor, plan: Plan, key: str, earlier: Snapshot | None) -> None:
    assert actor.access_id is not None
    draft = undo_draft(db, actor, plan, earlier)
    row = UnconfirmedWrite(
        user_id=actor.user.id,
        access_id=actor.access_id,
        calendar_id=plan.calendar.id,
        handle_id=plan.existing.record.handle.id if plan.existing else None,
        key=key,
        expectation=_expectation(actor.access_id, plan, earlier).model_dump(mode="json"),
        undo=dict(draft) if draft else None,
    )
    jobs.enqueue(db, CHECK_WRITE, {"id": add(db, row).id})


def _expectation(access_id: int, plan: Plan, earlier: Snapshot | None) -> Expectation:
    request, event = plan.request, _written_fields(plan)
    is_create, is_update = isinstance(request, Create), isinstance(request, Update)
    is_removed = event.cancelled or not (is_create or is_update)
    start, end = instant(event.start, UTC), instant(event.end, UTC)
    return Expectation(
        is_own=plan.existing is None or plan.existing.is_own,
        may_create=is_create or (is_update and plan.scope is Scope.FOLLOWING),
        earlier_content=content_checksum(earlier),
        earlier_lines=own_text_marks(access_id, snapshot_lines(earlier)),
        required_lines=own_text_marks(access_id, only_texts(lines_of(replace(event, tags=())))),
        written_lines=own_text_marks(access_id, only_texts(lines_of(event))),
        provider_adds_text=isinstance(request, Create) and request.draft.online_meeting,
        window=Window(start - _MARGIN, end + (_UNTIL_FIRST_DATE if event.rule else _MARGIN)),
        slot=None
        if is_removed or event.rule
        else slot_checksum(event.start, event.end, private=event.private),
        removed=[event.recurrence_id] if is_removed else [],
    )


def _written_fields(plan: Plan) -> Occurrence:
    """The addressed occurrence after the write, with only the texts and the rule that the write gives it."""
    request = plan.request
    if isinstance(request, Create):
        draft = request.draft
        return Occurrence(
            ref="",
            start=draft.start,
            end=draft.end,
            title=draft.title,
            location=draft.location,
            description=draft.description,
            tags=draft.tags,
            rule=draft.rule,
            private=draft.private,
            cancelled=draft.status == "cancelled",
        )
    assert plan.existing is not None
    before = plan.existing.record.occurrence
    bare = replace(before, title="", location="", description="", tags=(), rule=None)
    if not isinstance(request, Update):
        return bare
    change = request.change
    return replace(
        bare,
        start=change.start or before.start,
        end=change.end or before.end,
        title=change.title or "",
        location=change.location or "",
        description=f"{change.description or ''}\n{change.append_description or ''}",
        tags=change.tags or (),
        rule=change.rule,
        private=before.private if change.private is None else change.private,
        cancelled=change.status == "cancelled",
    )
