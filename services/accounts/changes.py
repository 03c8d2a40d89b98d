"""How other features and processes learn that a calendar changed."""

from collections.abc import Iterable

from sqlmodel import col, update

from models.system.database import Db
from models.tables.calendars import Calendar
from services import jobs

EVENT_CHANGED = "event.changed"
"""A write through Kalends: `{calendar_id, event_id, kind, scope, user_id, access_id, cause, at}`.

`kind` is `created`, `updated` or `deleted`; `cause` is what the writer passed along, such as a rule.
`earlier_event_id` is its id before a move or split, and `was` holds the remains of a deleted event.
"""

CALENDAR_IMPORTED = "calendar.imported"
"""Many events of `{calendar_id}` changed at once, by an import, an undo, or a change of its tasks."""

CALENDAR_GONE = "calendar.gone"
"""`{calendar_id}` was removed, or some users lost it through a group."""


def raise_version(db: Db, calendar_ids: Iterable[int]) -> None:
    """From now on, no process serves what it read of these calendars before."""
    changed = update(Calendar).where(col(Calendar.id).in_(list(calendar_ids)))
    db.connection().execute(changed.values(version=col(Calendar.version) + 1))


def announce(db: Db, kind: str, calendar_id: int) -> None:
    jobs.enqueue(db, kind, {"calendar_id": calendar_id}, key=f"{kind}:{calendar_id}")
