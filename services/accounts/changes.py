"""How other features and processes learn that a calendar changed."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, PlainSerializer
from sqlmodel import col, update

from models.system.database import Db
from models.tables.calendars import Calendar
from models.values.events import Scope
from services import jobs

EVENT_CHANGED = "event.changed"
"""The job that carries an `EventChanged`."""

CALENDAR_CHANGED = "calendar.imported"
"""The job that carries a plain `CalendarChanged`. Queued jobs store this text, so it cannot be reworded."""

CALENDAR_GONE = "calendar.gone"
"""`{calendar_id}` was removed, or some users lost it through a group."""


class CalendarChanged(BaseModel):
    """Any of a calendar's events may have changed: by an import, an undo, an unconfirmed write or a task."""

    calendar_id: int


class EventChanged(CalendarChanged):
    """One event was written through Kalends."""

    event_id: str
    kind: Literal["created", "updated", "deleted"]
    scope: Scope
    user_id: int
    access_id: int | None
    cause: str | None
    """What the writer passed along, such as the rule that made the write."""
    at: Annotated[datetime, PlainSerializer(datetime.isoformat)]
    earlier_event_id: str | None = None
    """Its id before the write, which differs after a series was split."""
    was: dict[str, Any] | None = None
    """A deleted event's fields, if a rule watches the calendar."""


def publish(db: Db, *changes: CalendarChanged) -> None:
    """Outdate what is cached of these calendars, and queue the changes for rules and syncs."""
    raise_version(db, {change.calendar_id for change in changes})
    for change in changes:
        payload = change.model_dump(mode="json")
        if isinstance(change, EventChanged):
            jobs.enqueue(db, EVENT_CHANGED, payload)
        else:
            jobs.enqueue(db, CALENDAR_CHANGED, payload, key=f"{CALENDAR_CHANGED}:{change.calendar_id}")


def raise_version(db: Db, calendar_ids: Iterable[int]) -> None:
    """Outdate what any process has cached of these calendars, without telling rules or syncs."""
    changed = update(Calendar).where(col(Calendar.id).in_(list(calendar_ids)))
    db.connection().execute(changed.values(version=col(Calendar.version) + 1))


def announce_gone(db: Db, calendar_id: int) -> None:
    jobs.enqueue(db, CALENDAR_GONE, {"calendar_id": calendar_id}, key=f"{CALENDAR_GONE}:{calendar_id}")
