"""Listing and releasing the tasks, routines and items that are hidden from assistants by their origin."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlmodel import col, delete, or_, select

from models.system.database import Db
from models.tables.household import HouseholdItem
from models.tables.routines import Routine
from models.tables.spaces import InSpace
from models.tables.tasks import Task, TaskOrigin
from models.values.actor import Actor
from services.audit import record_user_action
from services.tasks.spaces import spaces_for

MAX_LISTED = 200
_TABLES: dict[str, type[InSpace]] = {"task": Task, "routine": Routine, "item": HouseholdItem}


class Key(NamedTuple):
    kind: str
    """`task`, `routine` or `item`."""
    id: int


class Withheld(NamedTuple):
    key: Key
    name: str
    came_from: str


def list_withheld(db: Db, actor: Actor) -> list[Withheld]:
    """The routines and items, then the newest tasks, open ones first."""
    actor.require_in_person()
    found = [
        Withheld(Key(kind, thing.id), thing.texts["name"], _former_group(thing))
        for kind, table in _TABLES.items()
        if table is not Task
        for thing in db.exec(
            select(table).where(table.user_id == actor.user.id, col(table.former_group_id).is_not(None))
        )
    ]
    derived = or_(col(Task.former_group_id).is_not(None), col(TaskOrigin.id).is_not(None))
    tasks = select(Task, TaskOrigin).outerjoin(TaskOrigin).where(Task.user_id == actor.user.id, derived)
    newest = tasks.order_by(col(Task.status) == "done", col(Task.id).desc()).limit(MAX_LISTED)
    return found + [
        Withheld(Key("task", task.id), task.title, _event(actor, origin) if origin else _former_group(task))
        for task, origin in db.exec(newest)
    ]


def release(db: Db, actor: Actor, keys: Iterable[Key]) -> None:
    """Forget where these came from, so that assistants see them like anything that the user wrote."""
    actor.require_in_person()
    spaces, task_ids = spaces_for(db, actor, "tasks.update"), []
    for key in keys:
        thing = spaces.locked(db, _TABLES[key.kind], key.id)
        if thing.user_id == actor.user.id:
            thing.former_group_id = None
            task_ids += [key.id] if key.kind == "task" else []
    db.exec(delete(TaskOrigin).where(col(TaskOrigin.task_id).in_(task_ids)))
    record_user_action(db, actor.user.id, "tasks.released")


def _former_group(thing: InSpace) -> str:
    return "a deleted group" if thing.former_group_id else "perhaps a deleted group"


def _event(actor: Actor, origin: TaskOrigin) -> str:
    calendar = actor.calendars.get(origin.calendar_id or 0)
    return f"an event in {calendar.name}" if calendar else "perhaps an event that is no longer known"
