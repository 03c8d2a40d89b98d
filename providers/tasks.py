"""The Tasks calendar: computed from task rows on each read, and read-only."""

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
        is_a_task = target.ref.isdecimal() and target.recurrence_id is None
        if is_a_task and (found := await database.read(self._entries, col(Task.id) == int(target.ref))):
            return found[0]
        raise NotFound("This task is no longer in the calendar.")

    def _entries(self, db: Db, *selections: ColumnElement[bool]) -> list[Occurrence]:
        account = db.get(Account, self._connection.account_id)
        if account is None:
            raise NotFound("This calendar no longer exists.")
        # The date indexes begin with the status, so listing every status lets the database use them.
        held = select(Task).where(held_by(account.user_id), col(Task.status).in_(STATUSES))
        tasks = (task for selection in selections for task in db.exec(held.where(selection)))
        return [entry for task in tasks if (entry := _entry(task, self._connection.zone))]

    async def _refuse(self, *_arguments: object, **_named: object) -> NoReturn:
        raise Forbidden("The Tasks calendar is read-only. Change the task itself.")

    parts = find_created = preview_create = preview_update = _refuse
    create = update = delete = respond = snapshot = restore = _refuse

    async def close(self) -> None:
        """Do nothing: this provider has no connection to close."""


def _entry(task: Task, zone: ZoneInfo) -> Occurrence | None:
    start: Moment
    end: Moment
    if task.scheduled_start and task.scheduled_end:
        start, end = task.scheduled_start, task.scheduled_end
    elif task.due_day:
        start, end = task.due_day, task.due_day + timedelta(days=1)
    elif task.due_at:
        start = end = task.due_at
    else:
        return None
    return Occurrence(
        ref=str(task.id),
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
