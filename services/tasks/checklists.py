"""A task's checklist. Every function returns the resulting list, as the actor sees it."""

from sqlmodel import col, select

from models.system.database import Db, add
from models.tables.tasks import ChecklistItem, Task
from models.values.actor import Actor
from models.values.errors import Invalid, NotFound
from models.values.text import clean_line
from services.events.visibility.hiding import hides_text
from services.tasks.fields import MAX_TITLE
from services.tasks.spaces import spaces_for

MAX_ITEMS = 200


def checklist(db: Db, actor: Actor, task_id: int) -> list[ChecklistItem]:
    return _shown(actor, _items(db, spaces_for(db, actor, "tasks.checklist.list").get(db, Task, task_id)))


def add_item(db: Db, actor: Actor, task_id: int, title: str) -> list[ChecklistItem]:
    items = _to_change(db, actor, task_id)
    if len(items) >= MAX_ITEMS:
        raise Invalid(f"A checklist can have at most {MAX_ITEMS} items.")
    title = clean_line(title, "The title", MAX_TITLE)
    item = ChecklistItem(task_id=task_id, title=title, position=len(items), author_id=actor.access_id)
    return _shown(actor, [*items, add(db, item)])


def update_item(
    db: Db,
    actor: Actor,
    task_id: int,
    item_id: int,
    *,
    title: str | None = None,
    is_done: bool | None = None,
    position: int | None = None,
) -> list[ChecklistItem]:
    items = _to_change(db, actor, task_id)
    item = _among(_shown(actor, items), item_id)
    if title not in (None, item.title):
        item.title, item.author_id = clean_line(title, "The title", MAX_TITLE), actor.access_id
    if is_done is not None:
        item.is_done = is_done
    if position is not None:
        items.remove(item)
        following = _shown(actor, items)[max(position, 0) :]
        items.insert(items.index(following[0]) if following else len(items), item)
    return _shown(actor, _renumbered(items))


def remove_item(db: Db, actor: Actor, task_id: int, item_id: int) -> list[ChecklistItem]:
    items = _to_change(db, actor, task_id)
    db.delete(_among(_shown(actor, items), item_id))
    return _shown(actor, _renumbered([item for item in items if item.id != item_id]))


def _to_change(db: Db, actor: Actor, task_id: int) -> list[ChecklistItem]:
    return _items(db, spaces_for(db, actor, "tasks.checklist.update").locked(db, Task, task_id))


def _items(db: Db, task: Task) -> list[ChecklistItem]:
    own = select(ChecklistItem).where(ChecklistItem.task_id == task.id)
    return list(db.exec(own.order_by(col(ChecklistItem.position))))


def _shown(actor: Actor, items: list[ChecklistItem]) -> list[ChecklistItem]:
    return [item for item in items if not hides_text(actor, item.title, item.author_id)]


def _among(items: list[ChecklistItem], item_id: int) -> ChecklistItem:
    for item in items:
        if item.id == item_id:
            return item
    raise NotFound("This task's checklist has no such item.", advice="List it to get the valid ids.")


def _renumbered(items: list[ChecklistItem]) -> list[ChecklistItem]:
    for position, item in enumerate(items):
        item.position = position
    return items
