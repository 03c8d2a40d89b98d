"""Writing audit rows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import insert, update

from models.system.database import Batches, Db, table_of
from models.system.runtime import runtime
from models.tables.access import Access
from models.tables.audit import AuditEntry
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Unauthorized

_entry = table_of(AuditEntry)
_INSERT = insert(_entry)


def record_user_action(
    db: Db,
    user_id: int,
    what: str,
    outcome: str = "ok",
    *,
    calendar_ids: Iterable[int] = (),
    about: str | None = None,
) -> None:
    """Log something a user did in person, such as signing in. `about` names the assistant concerned."""
    ids = _joined(calendar_ids)
    db.add(
        AuditEntry(
            user_id=user_id, tool=what, outcome=outcome, calendar_ids=ids, access_name=about, in_person=True
        )
    )


def record_about(db: Db, access_id: int, what: str, calendar_ids: Iterable[int] = ()) -> AuditEntry:
    """Log something that a user did to one of their assistants."""
    access = db.get_one(Access, access_id)
    entry = AuditEntry(
        user_id=access.user_id,
        tool=what,
        outcome="ok",
        calendar_ids=_joined(calendar_ids),
        access_name=access.name,
        about_access_id=access.id,
        in_person=True,
    )
    db.add(entry)
    return entry


def record_refused_credential(db: Db, access_id: int, what: str) -> None:
    """Log a call with a key or token that no longer works. It names no tool: the body is never read."""
    if access := db.get(Access, access_id):
        db.add(
            AuditEntry(
                user_id=access.user_id,
                access_id=access.id,
                access_name=access.name,
                tool=what,
                outcome=Unauthorized.type,
            )
        )


def begin_write(db: Db, actor: Actor, tool: str) -> None:
    row = _row(actor, tool, "started", 0, is_write=True)
    actor.trail.entry_id = db.connection().execute(_INSERT.returning(_entry.c.id), row).scalar_one()


def note_calendars(db: Db, actor: Actor) -> None:
    """Add the calendars to a write's audit row now, in case the process dies during the write."""
    _update(db, actor, calendar_ids=_joined(actor.trail.calendar_ids))


class _Finished(NamedTuple):
    actor: Actor
    row: dict[str, object]


async def finish_batched(actor: Actor, tool: str, outcome: str, duration_ms: int, *, is_write: bool) -> None:
    """Store a call's outcome, in one commit with the other calls that end meanwhile."""
    row = _row(actor, tool, outcome, duration_ms, is_write=is_write)
    await runtime().shared(_finished_calls).write(_Finished(actor, row))


def _finished_calls() -> Batches[_Finished]:
    return Batches(_store_finished)


def _store_finished(db: Db, calls: list[_Finished]) -> None:
    rows = []
    for actor, own in calls:
        rows += _for_lenders(actor, own)
        if actor.trail.entry_id is None:
            rows.append(own)
        else:
            _update(db, actor, **{name: own[name] for name in ("outcome", "duration_ms", "calendar_ids")})
    if rows:
        db.connection().execute(_INSERT, rows)


def _for_lenders(actor: Actor, own: dict[str, object]) -> list[dict[str, object]]:
    """Copy an audit row for each user who owns a group calendar that the call used.

    Each copy names only that owner's calendars.
    """
    return [
        own
        | {
            "user_id": owner_id,
            "access_id": None,
            "access_name": f"{actor.access_name} ({actor.user.name})",
            "calendar_ids": _joined(calendar_ids),
        }
        for owner_id, calendar_ids in _borrowed_calendars(actor).items()
    ]


def _update(db: Db, actor: Actor, **values: object) -> None:
    if actor.trail.entry_id is not None:
        db.connection().execute(update(_entry).where(_entry.c.id == actor.trail.entry_id), values)


def _row(actor: Actor, tool: str, outcome: str, duration_ms: int, *, is_write: bool) -> dict[str, object]:
    return {
        "user_id": actor.user.id,
        "at": now(),
        "access_id": actor.access_id,
        "access_name": actor.access_name,
        "tool": tool,
        "calendar_ids": _joined(actor.trail.calendar_ids),
        "outcome": outcome,
        "is_write": is_write,
        "duration_ms": duration_ms,
    }


def _borrowed_calendars(actor: Actor) -> dict[int, list[int]]:
    by_owner = defaultdict(list)
    for calendar_id in actor.trail.calendar_ids & actor.calendars.keys():
        if (owner_id := actor.calendars[calendar_id].owner_id) != actor.user.id:
            by_owner[owner_id].append(calendar_id)
    return by_owner


def _joined(calendar_ids: Iterable[int]) -> str:
    ids = ",".join(map(str, sorted(calendar_ids)))
    return ids and f",{ids},"
