"""Keeping what an assistant's or a rule's write replaced, for `undo` to put back, and erasing it again.

Both the assistant's user and the calendar's owner may undo, so a record is kept while either has undo on.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NotRequired, TypedDict

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, select

from models.system.database import Db
from models.system.secrets import checksum
from models.tables.approvals import UndoRecord
from models.tables.calendars import Calendar, EventHandle, UnconfirmedWrite
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from models.values.grants import Switch
from providers.base import Snapshot, Written
from services.events.handles import handle_row
from services.events.write.difference import CALENDAR, Difference, difference_before, difference_of
from services.events.write.history.change_ids import change_id_of
from services.events.write.ownership import content_checksum
from services.events.write.requests import Plan, Reply

UNDO_TIME = timedelta(days=7)

_Kept = type[UndoRecord] | type[UnconfirmedWrite]


class Earlier(TypedDict):
    """An object at the provider before a write. None stands for "did not exist"."""

    earlier: str | None
    earlier_revision: str | None
    earlier_checksum: NotRequired[str | None]
    """What its handle held. Records of release 0.1.0 lack this and `was_unedited`."""
    was_unedited: NotRequired[bool]


class Step(Earlier):
    handle_id: int
    revision: str | None
    """After the write."""


class Rights(TypedDict):
    """What an assistant's right to make a change rested on."""

    calendar_id: int
    is_own: bool
    saw_private: bool
    hidden_words: list[str]
    """As `word_checksums` gives them."""


class UndoDraft(TypedDict):
    difference: dict[str, Any]
    """As `difference_before` gave it, with its times in `zone`."""
    zone: str
    earlier: Earlier | None
    rule: NotRequired[tuple[int, str] | None]
    """The id and name of the rule that wrote with its owner's rights."""
    change_id: NotRequired[str | None]
    rights: NotRequired[Rights]


def word_checksums(actor: Actor) -> list[str]:
    return [checksum("hidden word", word) for word in actor.hidden_words]


def _rights(actor: Actor, plan: Plan) -> Rights:
    return Rights(
        calendar_id=plan.calendar.id,
        is_own=plan.existing is None or plan.existing.is_own,
        saw_private=plan.calendar.allows(Switch.PRIVATE),
        hidden_words=word_checksums(actor),
    )


def earlier_state(handle: EventHandle, snapshot: Snapshot | None) -> Earlier:
    """Call it before the write is recorded in the handle."""
    return Earlier(
        earlier=snapshot.data if snapshot else None,
        earlier_revision=snapshot.revision if snapshot else None,
        earlier_checksum=handle.content_checksum,
        was_unedited=handle.content_checksum == content_checksum(snapshot),
    )


def step_of(handle: EventHandle, earlier: Earlier, after: Snapshot | None) -> Step:
    return Step(**earlier, handle_id=handle.id, revision=after.revision if after else None)


def is_wanted(db: Db, user_id: int, calendar_id: int) -> bool:
    owner = select(Calendar.user_id).where(Calendar.id == calendar_id)
    concerned = (col(User.id) == user_id) | col(User.id).in_(owner)
    return db.exec(select(User.id).where(concerned, User.keeps_undo)).first() is not None


def keep(
    db: Db,
    difference: dict[str, Any],
    steps: list[Step],
    *,
    user_id: int,
    access_id: int | None,
    rule: tuple[int, str] | None,
    calendar_id: int,
    at: datetime,
    change_id: str | None,
    rights: Rights | None,
) -> None:
    if is_wanted(db, user_id, calendar_id):
        db.add(
            UndoRecord(
                user_id=user_id,
                access_id=access_id,
                rule_id=rule[0] if rule else None,
                rule_name=rule[1] if rule else None,
                calendar_id=calendar_id,
                created_at=at,
                handle_ids=f",{','.join(str(step['handle_id']) for step in steps)},",
                difference=difference,
                steps=[dict(step) for step in steps],
                change_id=change_id,
                rights=dict(rights) if change_id and rights else None,
            )
        )


def serves(table: _Kept, user_id: int) -> ColumnElement[bool]:
    owned = select(Calendar.id).where(Calendar.user_id == user_id)
    return (col(table.user_id) == user_id) | col(table.calendar_id).in_(owned)


def serves_another(table: _Kept, user_id: int) -> ColumnElement[bool]:
    """Whether someone else, who has undo on, can undo it too."""
    others = select(User.id).where(User.id != user_id, User.keeps_undo)
    theirs = select(Calendar.id).where(col(Calendar.user_id).in_(others))
    return col(table.user_id).in_(others) | col(table.calendar_id).in_(theirs)


def erase_undo_records(db: Db, user_id: int) -> None:
    """Erase what is kept for this user alone."""
    db.exec(delete(UndoRecord).where(serves(UndoRecord, user_id), ~serves_another(UndoRecord, user_id)))
    waiting = serves(UnconfirmedWrite, user_id) & ~serves_another(UnconfirmedWrite, user_id)
    for write in db.exec(select(UnconfirmedWrite).where(waiting)):
        write.undo = None


def is_undoable(actor: Actor, plan: Plan) -> bool:
    """A reply is mail, which cannot be taken back. In a group's calendar, its owner may want to undo."""
    may_be_wanted = actor.user.keeps_undo or plan.calendar.owner_id != actor.user.id
    return actor.is_delegate and may_be_wanted and not isinstance(plan.request, Reply)


def keep_move_for_undo(
    db: Db, actor: Actor, plan: Plan, left: Snapshot, new_ref: str, arrived: Snapshot
) -> None:
    """One change, because undoing only its arrival would leave the event in neither calendar."""
    assert plan.existing is not None
    assert plan.destination is not None
    source, target = plan.calendar, plan.destination
    # An event that leaves the user's calendar for someone else's is listed there, so that both can undo it.
    listed_in = target if source.owner_id == actor.user.id != target.owner_id else source
    difference = difference_of(plan, Written(), actor.user.zone)
    # That calendar's owner reads the record, and may not know of the other calendar.
    for fields, calendar in ((difference.before, source), (difference.after, target)):
        if calendar.owner_id != listed_in.owner_id:
            fields[CALENDAR] = "Another calendar"
    steps = [
        _step(db, source.id, plan.existing.target.ref, left, None),
        _step(db, target.id, new_ref, None, arrived),
    ]
    _keep(db, actor, plan, listed_in.id, difference, steps)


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
    _keep(db, actor, plan, plan.calendar.id, difference_of(plan, written, actor.user.zone), steps)


def undo_draft(db: Db, actor: Actor, plan: Plan, earlier: Snapshot | None) -> UndoDraft | None:
    """What becomes an undo record if an unconfirmed write turns out to have been made."""
    if not is_wanted(db, actor.user.id, plan.calendar.id):
        return None
    changed = handle_row(db, plan.calendar.id, plan.existing.target.ref) if plan.existing else None
    return UndoDraft(
        difference=difference_before(plan, actor.user.zone).model_dump(mode="json"),
        zone=actor.user.zone.key,
        earlier=earlier_state(changed, earlier) if changed else None,
        rule=_rule_of(actor),
        change_id=change_id_of(actor),
        rights=_rights(actor, plan),
    )


def _rule_of(actor: Actor) -> tuple[int, str] | None:
    return (actor.rule_id, actor.access_name or "") if actor.rule_id else None


def _step(db: Db, calendar_id: int, ref: str, earlier: Snapshot | None, after: Snapshot | None) -> Step:
    handle = handle_row(db, calendar_id, ref)
    return step_of(handle, earlier_state(handle, earlier), after)


def _keep(
    db: Db, actor: Actor, plan: Plan, calendar_id: int, difference: Difference, steps: list[Step]
) -> None:
    keep(
        db,
        difference.model_dump(mode="json"),
        steps,
        user_id=actor.user.id,
        access_id=actor.access_id,
        rule=_rule_of(actor),
        calendar_id=calendar_id,
        at=now(),
        change_id=change_id_of(actor),
        rights=_rights(actor, plan),
    )
