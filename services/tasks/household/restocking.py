"""The restock scan: one open task for each item that has to be bought."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from sqlalchemy import exists
from sqlmodel import col, select

from models.system.database import Db, lock
from models.tables.household import HouseholdItem
from models.tables.tasks import Task
from models.tables.users import User
from models.values.clock import now
from services.tasks import TaskFields
from services.tasks.editing import add_generated, task_from
from services.tasks.effects import today_of, zone_of

_is_open = col(Task.status) != "done"


def open_restock_tasks(db: Db, item_ids: Sequence[int]) -> Sequence[Task]:
    return db.exec(select(Task).where(col(Task.item_id).in_(item_ids), _is_open)).all()


def items_in_need(db: Db) -> list[int]:
    has_task = exists().where(col(Task.item_id) == HouseholdItem.id, _is_open)
    query = select(HouseholdItem, User.timezone).join(User).where(~has_task, ~col(User.disabled))
    return [item.id for item, zone in db.exec(query) if item.need(now().astimezone(ZoneInfo(zone)).date())]


def request_if_needed(db: Db, item_id: int) -> None:
    item = lock(db, HouseholdItem, item_id)
    if item and item.need(today_of(db, item.user_id)):
        request_restock(db, item)


def request_restock(db: Db, item: HouseholdItem) -> None:
    """Create the item's restock task, unless one is open.

    The caller must have locked the item, so that two processes cannot both create one.
    """
    if open_restock_tasks(db, [item.id]):
        return
    item.next_expiry_date = None
    today = today_of(db, item.user_id)
    need = item.need(today)
    fields = TaskFields(
        title=f"Restock {item.name}",
        body=f"Good until {item.good_until}." if need == "expiring" else f"{item.quantity:g} left.",
        priority="high" if need == "used_up" else "medium",
        context="errand",
        due=today,
    )
    task = task_from(item, title="name")
    task.item_id = item.id
    add_generated(db, [(task, fields)], zone_of(db, item.user_id))
