"""Storing and erasing undo records.

A record serves the assistant's user and the calendar's owner, and is kept while either has undo on.
"""

from datetime import datetime, timedelta
from typing import Any, NotRequired, TypedDict

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, select

from models.system.database import Db
from models.tables.approvals import UndoRecord
from models.tables.calendars import Calendar, EventHandle, UnconfirmedWrite
from models.tables.users import User
from providers.base import Snapshot
from services.events.write.ownership import content_checksum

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
    access_id: int,
    calendar_id: int,
    at: datetime,
) -> None:
    if is_wanted(db, user_id, calendar_id):
        db.add(
            UndoRecord(
                user_id=user_id,
                access_id=access_id,
                calendar_id=calendar_id,
                created_at=at,
                handle_ids=f",{','.join(str(step['handle_id']) for step in steps)},",
                difference=difference,
                steps=[dict(step) for step in steps],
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
