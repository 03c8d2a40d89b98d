"""The Tasks calendar: computed from task rows on each read, and read-only."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NoReturn
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement
from sqlmodel import and_, col, select

from models.system import database
from models.system.database import Db
from models.tables.calendars import Account
from models.tables.tasks import STATUSES, Task, held_by, slot_overlaps
from models.values.errors import Forbidden, NotFound
from models.values.events import EventRef, Moment, Window
from models.values.occurrence import Occurrence
from providers.base import ANEW, Connection, Discovery, Reading, RemoteCalendar, Shortcuts

TASKS_CALENDAR = RemoteCalendar(ref="tasks", name="Tasks")
_ZONE_MARGIN = timedelta(days=3)


class TasksProvider:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def list_calendars(self) -> Discovery:
        return Discovery([TASKS_CALENDAR])

    async def read(self, calendar: str, window: Window, shortcuts: Shortcuts = ANEW) -> Reading:
        only_due = and_(
            col(Task.due_at).between(window.start - _ZONE_MARGIN, window.end + _ZONE_MARGIN),
            col(Task.scheduled_end).is_(None),
        )
        return Reading(await database.read(self._entries, slot_overlaps(*window), only_due))

    async def get(self, calendar: str, target: EventRef) -> Occurrence:
        if target.ref.isdecimal():
            for entry in await database.read(self._entries, col(Task.id) == int(target.ref)):
                if target.recurrence_id in (None, entry.recurrence_id):
                    return entry
        raise NotFound("This task is no longer in the calendar.")

    def _entries(self, db: Db, *selections: ColumnElement[bool]) -> list[Occurrence]:
        account = db.get(Account, self._connection.account_id)
        if account is None:
            raise NotFound("This calendar no longer exists.")
        # The date indexes begin with the status, so listing every status lets the database use them.
        held = select(Task).where(held_by(account.user_id), col(Task.status).in_(STATUSES))
        tasks = (task for selection in selections for task in db.exec(held.where(selection)))
        return [_entry(task, *times, self._connection.zone) for task in tasks for times in _times(task)]

    async def _refuse(self, *_arguments: object, **_named: object) -> NoReturn:
        raise Forbidden("The Tasks calendar is read-only. Change the task itself.")

    parts = find_created = preview_create = preview_update = _refuse
    create = update = delete = respond = snapshot = restore = _refuse

    async def close(self) -> None:
        """Do nothing: this provider has no connection to close."""


def block_id(start: Moment) -> str:
    """What tells the blocks of a split task apart, as a recurrence id does the dates of a series."""
    return f"{start:%Y%m%dT%H%M%SZ}"


def _times(task: Task) -> Sequence[tuple[Moment, Moment]]:
    if blocks := task.blocks:
        return blocks
    if task.due_day:
        return [(task.due_day, task.due_day + timedelta(days=1))]
    return [(task.due_at, task.due_at)] if task.due_at else []


def _entry(task: Task, start: Moment, end: Moment, zone: ZoneInfo) -> Occurrence:
    return Occurrence(
        ref=str(task.id),
        recurrence_id=block_id(start) if task.split_into else None,
        etag=task.updated_at.isoformat(),
        start=start,
        end=end,
        time_zone=zone.key,
        title=task.title,
        location=task.place,
        description=task.body,
        free=task.is_done or task.scheduled_start is None,
        color=task.color,
    )
