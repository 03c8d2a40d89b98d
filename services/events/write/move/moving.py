"""Moving an event, with its whole series, to another calendar.

Between built-in calendars its stored text changes calendars in one transaction. Elsewhere it is copied, the
copy is read back and compared, and only then is the original removed. So a failure never loses it.
"""

from typing import NamedTuple
from uuid import uuid4

from sqlmodel import col, select, update

from models.system.database import Db, write
from models.tables.builtin import BuiltinObject
from models.tables.tasks import TaskOrigin
from models.values.actor import AccessibleCalendar, Actor
from models.values.clock import now
from models.values.errors import Conflict, KalendsError, ProviderError, Reason
from models.values.events import EventRef, Scope
from models.values.occurrence import Occurrence
from providers.base import Snapshot
from providers.ical.store import changed_meanwhile
from services.accounts.changes import CalendarChanged, EventChanged, publish
from services.accounts.pool import provider_for
from services.events.handles import Handle, Record, handle_row
from services.events.write.history.undo_records import keep_move_for_undo
from services.events.write.move import rebuilding
from services.events.write.move.move_checks import movable, outline_in, share_format, whole_event
from services.events.write.ownership import checksum_after_edit, content_checksum
from services.events.write.requests import Plan


class _Arrival(NamedTuple):
    occurrence: Occurrence
    """The addressed one, in its new calendar."""
    whole: Snapshot


async def move(actor: Actor, plan: Plan, cause: str | None) -> Record:
    """Carry out a plan that has a destination. Returns the addressed occurrence in its new calendar."""
    source, target, whole = plan.calendar, plan.destination, await whole_event(plan)
    assert plan.existing is not None
    assert target is not None
    if source.is_builtin and target.is_builtin:
        return await write(_move_row, actor, plan, whole, cause)
    try:
        arrival = await _copy(actor, plan, target, whole)
        await _remove_original(plan, target, whole, arrival.occurrence.ref)
    except KalendsError:
        await write(publish, CalendarChanged(calendar_id=source.id), CalendarChanged(calendar_id=target.id))
        raise
    return await write(_record, actor, plan, whole, arrival, cause)


async def _copy(actor: Actor, plan: Plan, target: AccessibleCalendar, whole: Snapshot) -> _Arrival:
    assert plan.existing is not None
    provider, zone = await provider_for(target), actor.user.zone
    original, is_verbatim = await outline_in(plan.calendar, whole), share_format(plan.calendar, target)
    if is_verbatim:
        ref = await (await movable(target)).insert_copy(target.ref, whole)
    else:
        created = await provider.create(target.ref, rebuilding.draft_of(original, zone), uuid4().hex)
        assert created.occurrence is not None
        ref = created.occurrence.ref
    try:
        if not is_verbatim:
            await rebuilding.complete(provider, target.ref, ref, original)
        if (copy := await provider.snapshot(target.ref, ref)) is None:
            raise ProviderError("The other calendar does not show the event, so it was not moved.")
        rebuilding.require_same(original, await outline_in(target, copy), zone)
        return _Arrival(
            await provider.get(target.ref, EventRef(ref, plan.existing.target.recurrence_id)), copy
        )
    except KalendsError:
        await _discard(target, ref)
        raise


async def _remove_original(plan: Plan, target: AccessibleCalendar, whole: Snapshot, copy_ref: str) -> None:
    """If that fails, the copy goes instead, but only where the original is certain to be still there."""
    assert plan.existing is not None
    provider, calendar, ref = await provider_for(plan.calendar), plan.calendar.ref, plan.existing.target.ref
    try:
        await provider.restore(calendar, ref, None, whole.revision)
    except KalendsError as error:
        try:
            if await provider.snapshot(calendar, ref) is None:
                return
        except KalendsError:
            raise _in_both() from None
        # A request that timed out may still be carried out.
        if error.reason == Reason.OUTCOME_UNKNOWN:
            raise _in_both() from None
        await _discard(target, copy_ref)
        raise


async def _discard(target: AccessibleCalendar, ref: str) -> None:
    provider = await provider_for(target)
    try:
        if copy := await provider.snapshot(target.ref, ref):
            await provider.restore(target.ref, ref, None, copy.revision)
    except KalendsError:
        raise _in_both() from None


def _in_both() -> ProviderError:
    return ProviderError(
        "The move failed halfway. The event is not lost, but it may now be in both calendars. Check them.",
        retriable=False,
    )


def _move_row(db: Db, actor: Actor, plan: Plan, whole: Snapshot, cause: str | None) -> Record:
    assert plan.existing is not None
    assert plan.destination is not None
    source, target, occurrence = plan.calendar, plan.destination, plan.existing.record.occurrence
    same_uid = select(BuiltinObject).where(
        col(BuiltinObject.calendar_id).in_([source.id, target.id]), BuiltinObject.ref == occurrence.ref
    )
    held = {row.calendar_id: row for row in db.exec(same_uid.with_for_update())}
    stored = held.get(source.id)
    if stored is None or stored.etag != occurrence.etag:
        raise changed_meanwhile()
    if target.id in held:
        raise Conflict("The other calendar already holds this event.")
    stored.calendar_id = target.id
    return _record(db, actor, plan, whole, _Arrival(occurrence, whole), cause)


def _record(
    db: Db, actor: Actor, plan: Plan, whole: Snapshot, arrival: _Arrival, cause: str | None
) -> Record:
    assert plan.existing is not None
    assert plan.destination is not None
    source, target, old, ref = plan.calendar, plan.destination, plan.existing.record, arrival.occurrence.ref
    of_its_tasks = update(TaskOrigin).where(
        col(TaskOrigin.calendar_id) == source.id, col(TaskOrigin.ref) == old.occurrence.ref
    )
    db.exec(of_its_tasks.values(calendar_id=target.id, ref=ref))
    handle, left = handle_row(db, target.id, ref), handle_row(db, source.id, old.occurrence.ref)
    handle.created_by = old.handle.created_by
    handle.authored_lines = sorted(old.handle.authored_lines or ()) or None
    handle.content_checksum = (
        content_checksum(arrival.whole)
        if plan.existing.is_own
        else checksum_after_edit(left, actor.access_id)
    )
    handle.affixes = left.affixes
    if actor.is_delegate:
        keep_move_for_undo(db, actor, plan, whole, ref, arrival.whole)
    deleted = EventChanged(
        calendar_id=source.id,
        event_id=old.event_id,
        kind="deleted",
        scope=Scope.SERIES,
        user_id=actor.user.id,
        access_id=actor.access_id,
        cause=cause,
        at=now(),
    )
    record = Record(arrival.occurrence, Handle.of(handle))
    arrived = {"calendar_id": target.id, "event_id": record.event_id, "kind": "created"}
    publish(db, deleted, deleted.model_copy(update=arrived))
    return record
