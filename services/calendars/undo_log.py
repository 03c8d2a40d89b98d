"""Keeping what an assistant's write replaced, so that the user can put it back."""

from collections.abc import Iterable
from typing import TypedDict

from models.actor import Actor, ReachedCalendar
from models.control import UndoRecord
from models.database import Db
from models.errors import KalendsError
from providers.base import Provider, Snapshot, Written
from services.calendars.differences import Difference, difference_of
from services.calendars.handles import handle_row
from services.calendars.plans import Plan
from services.calendars.requests import Reply


class Step(TypedDict):
    """One object at the provider. None stands for "did not exist"."""

    handle_id: int
    earlier: str | None
    earlier_revision: str | None
    revision: str | None


def is_undoable(actor: Actor, plan: Plan) -> bool:
    """A reply is mail, which cannot be taken back."""
    return actor.is_assistant and actor.user.keeps_undo and not isinstance(plan.request, Reply)


async def revisions_now(provider: Provider, plan: Plan, refs: Iterable[str]) -> dict[str, str | None]:
    """The write has happened, so a failure here must not fail it; undo then refuses, as after an edit."""
    revisions: dict[str, str | None] = {}
    for ref in refs:
        try:
            snapshot = await provider.snapshot(plan.calendar.ref, ref)
            revisions[ref] = snapshot.revision if snapshot else None
        except KalendsError:
            revisions[ref] = "unknown"
    return revisions


def keep_move_for_undo(db: Db, actor: Actor, leaving: Plan, target: ReachedCalendar, moved: Snapshot) -> None:
    """One change, because undoing only its arrival would leave the event in neither calendar."""
    assert leaving.existing is not None
    ref, left = leaving.existing.target.ref, difference_of(leaving, Written(), actor.user.zone)
    before, after = (left.before | {"Calendar": each.name} for each in (leaving.calendar, target))
    difference = left.model_copy(
        update={"kind": "moved", "before": before, "after": after, "involves_others": False}
    )
    steps = [
        _step(db, leaving.calendar.id, ref, moved, None),
        _step(db, target.id, ref, None, moved.revision),
    ]
    _keep(db, actor, leaving, difference, steps)


def keep_for_undo(
    db: Db,
    actor: Actor,
    plan: Plan,
    written: Written,
    earlier: Snapshot | None,
    revisions: dict[str, str | None],
) -> None:
    changed_ref = plan.existing.target.ref if plan.existing else None
    steps = [
        _step(db, plan.calendar.id, ref, earlier if ref == changed_ref else None, revision)
        for ref, revision in revisions.items()
    ]
    _keep(db, actor, plan, difference_of(plan, written, actor.user.zone), steps)


def _step(db: Db, calendar_id: int, ref: str, earlier: Snapshot | None, revision: str | None) -> Step:
    return Step(
        handle_id=handle_row(db, calendar_id, ref).id,
        earlier=earlier.data if earlier else None,
        earlier_revision=earlier.revision if earlier else None,
        revision=revision,
    )


def _keep(db: Db, actor: Actor, plan: Plan, difference: Difference, steps: list[Step]) -> None:
    assert actor.access_id is not None
    db.add(
        UndoRecord(
            user_id=actor.user.id,
            access_id=actor.access_id,
            calendar_id=plan.calendar.id,
            handle_ids=f",{','.join(str(step['handle_id']) for step in steps)},",
            difference=difference.model_dump(mode="json"),
            steps=[dict(step) for step in steps],
        )
    )
