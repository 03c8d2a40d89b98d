"""Keeping what an assistant's write replaced, so that the user can put it back."""

from collections.abc import Mapping

from models.system.database import Db
from models.values.actor import AccessibleCalendar, Actor
from models.values.clock import now
from providers.base import Snapshot, Written
from services.events.handles import handle_row
from services.events.write.difference import Difference, difference_before, difference_of
from services.events.write.plan import Plan
from services.events.write.requests import Reply
from services.events.write.unconfirmed import UndoDraft
from services.events.write.undo_records import Step, earlier_state, is_wanted, keep, step_of


def is_undoable(actor: Actor, plan: Plan) -> bool:
    """A reply is mail, which cannot be taken back. In a group's calendar, its owner may want to undo."""
    may_be_wanted = actor.user.keeps_undo or plan.calendar.owner_id != actor.user.id
    return actor.is_assistant and may_be_wanted and not isinstance(plan.request, Reply)


def keep_move_for_undo(
    db: Db, actor: Actor, leaving: Plan, target: AccessibleCalendar, moved: Snapshot
) -> None:
    """One change, because undoing only its arrival would leave the event in neither calendar."""
    assert leaving.existing is not None
    ref, left = leaving.existing.target.ref, difference_of(leaving, Written(), actor.user.zone)
    source = leaving.calendar
    # An event that leaves the user's calendar for someone else's is listed there, so that both can undo it.
    listed_in = target if source.owner_id == actor.user.id != target.owner_id else source
    # That calendar's owner reads the record, and may not know of the other calendar.
    before, after = (
        left.before | {"Calendar": each.name if each.owner_id == listed_in.owner_id else "Another calendar"}
        for each in (source, target)
    )
    difference = left.model_copy(
        update={"kind": "moved", "before": before, "after": after, "involves_others": False}
    )
    steps = [_step(db, leaving.calendar.id, ref, moved, None), _step(db, target.id, ref, None, moved)]
    _keep(db, actor, listed_in.id, difference, steps)


def keep_for_undo(
    db: Db,
    actor: Actor,
    plan: Plan,
    written: Written,
    earlier: Snapshot | None,
    after: Mapping[str, Snapshot | None],
) -> None:
    changed_ref = plan.existing.target.ref if plan.existing else None
    steps = [
        _step(db, plan.calendar.id, ref, earlier if ref == changed_ref else None, snapshot)
        for ref, snapshot in after.items()
    ]
    _keep(db, actor, plan.calendar.id, difference_of(plan, written, actor.user.zone), steps)


def undo_draft(db: Db, actor: Actor, plan: Plan, earlier: Snapshot | None) -> UndoDraft | None:
    """What becomes an undo record if an unconfirmed write turns out to have been made."""
    if not is_wanted(db, actor.user.id, plan.calendar.id):
        return None
    changed = handle_row(db, plan.calendar.id, plan.existing.target.ref) if plan.existing else None
    return UndoDraft(
        difference=difference_before(plan, actor.user.zone).model_dump(mode="json"),
        zone=actor.user.zone.key,
        earlier=earlier_state(changed, earlier) if changed else None,
    )


def _step(db: Db, calendar_id: int, ref: str, earlier: Snapshot | None, after: Snapshot | None) -> Step:
    handle = handle_row(db, calendar_id, ref)
    return step_of(handle, earlier_state(handle, earlier), after)


def _keep(db: Db, actor: Actor, calendar_id: int, difference: Difference, steps: list[Step]) -> None:
    assert actor.access_id is not None
    keep(
        db,
        difference.model_dump(mode="json"),
        steps,
        user_id=actor.user.id,
        access_id=actor.access_id,
        calendar_id=calendar_id,
        at=now(),
    )
