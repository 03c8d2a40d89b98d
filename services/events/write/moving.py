"""Moving an event between built-in calendars.

Its stored text changes calendars untouched and in one transaction, so a series keeps its exceptions,
alarms and unknown properties, and a failure leaves it where it was.
"""

from sqlmodel import col, select, update

from models.system.database import Db, write
from models.tables.builtin import BuiltinObject
from models.tables.tasks import TaskOrigin
from models.values.actor import AccessibleCalendar, Actor
from models.values.clock import now
from models.values.errors import Conflict, Forbidden, Reason
from models.values.events import Scope
from models.values.grants import Switch
from providers.base import Snapshot
from providers.ical.store import changed_meanwhile
from services.accounts.changes import EventChanged, publish
from services.events.handles import Handle, Record, handle_row
from services.events.write.ownership import checksum_after_edit
from services.events.write.plan import plan
from services.events.write.requests import Delete, Plan
from services.events.write.undo_records import keep_move_for_undo

_REVEALING = frozenset({Switch.PEOPLE, Switch.PRIVATE})


async def move_event(actor: Actor, event_id: str, target_id: int, *, cause: str | None = None) -> bool:
    """Move an event with its whole series. Returns False if it is in that calendar already.

    The actor must be allowed to delete the event where it is, and to create it where it goes.
    """
    leaving = await plan(actor, Delete(event_id=event_id, scope=Scope.SERIES))
    if leaving.calendar.id == target_id:
        return False
    target = actor.calendars.get(target_id)
    if target is None or not target.allows(Switch.CREATE) or _reveals(leaving.calendar, target):
        raise Forbidden("The event may not be moved there.")
    if not (leaving.calendar.is_builtin and target.is_builtin):
        raise Forbidden("Events move only between built-in calendars.")
    if leaving.needs_approval or (target.allows(Switch.APPROVE) and leaving.involves_others):
        raise Forbidden("A move cannot be held for approval.", reason=Reason.NEEDS_APPROVAL)
    actor.trail.calendar_ids.add(target.id)
    await write(_move, actor, leaving, target, cause)
    return True


def _reveals(source: AccessibleCalendar, target: AccessibleCalendar) -> bool:
    """Whether the actor would see more of the event in its new calendar."""
    return target.level > source.level or bool(_REVEALING & target.grant.switches - source.grant.switches)


def _move(db: Db, actor: Actor, leaving: Plan, target: AccessibleCalendar, cause: str | None) -> None:
    assert leaving.existing is not None
    source, old = leaving.calendar, leaving.existing.record
    ref, calendar_ids = old.occurrence.ref, [source.id, target.id]
    same_uid = select(BuiltinObject).where(
        col(BuiltinObject.calendar_id).in_(calendar_ids), BuiltinObject.ref == ref
    )
    held = {row.calendar_id: row for row in db.exec(same_uid.with_for_update())}
    stored = held.get(source.id)
    if stored is None or stored.etag != old.occurrence.etag:
        raise changed_meanwhile()
    if target.id in held:
        raise Conflict("The other calendar already holds this event.")
    stored.calendar_id = target.id
    of_its_tasks = update(TaskOrigin).where(
        col(TaskOrigin.calendar_id) == source.id, col(TaskOrigin.ref) == ref
    )
    db.exec(of_its_tasks.values(calendar_id=target.id))
    handle = handle_row(db, target.id, ref)
    handle.created_by = old.handle.created_by
    handle.authored_lines = sorted(old.handle.authored_lines or ()) or None
    left = handle_row(db, source.id, ref)
    is_own = leaving.existing.is_own
    handle.content_checksum = left.content_checksum if is_own else checksum_after_edit(left, actor.access_id)
    handle.affixes = left.affixes
    if actor.is_delegate:
        keep_move_for_undo(db, actor, leaving, target, Snapshot(stored.text, stored.etag))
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
    new_id = Record(old.occurrence, Handle.of(handle)).event_id
    created = deleted.model_copy(update={"calendar_id": target.id, "event_id": new_id, "kind": "created"})
    publish(db, deleted, created)
