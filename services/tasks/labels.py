"""Labels. Each belongs to one user, who alone sees it, also on a group's task."""

from collections.abc import Sequence
from uuid import uuid4

from sqlmodel import col, delete, func, select

from models.system.database import Db, add, lock
from models.tables.tasks import Label, TaskLabel
from models.tables.users import User
from models.values.actor import Actor
from models.values.checks import hex_color
from models.values.errors import Conflict, Invalid, NotFound
from models.values.text import clean_line, folded
from services.events.visibility.hiding import hides_text

MAX_NAME, MAX_LABELS = 64, 500
PALETTE = ("#3b82f6", "#16a34a", "#d97706", "#db2777", "#7c3aed", "#0891b2", "#dc2626", "#64748b")


def list_labels(db: Db, actor: Actor) -> list[Label]:
    actor.require("tasks.labels.list")
    return _shown(db, actor)


def create_label(db: Db, actor: Actor, name: str, color: str | None = None) -> Label:
    actor.require("tasks.labels.create")
    count = db.exec(select(func.count()).where(Label.user_id == actor.user.id)).one()
    if count >= MAX_LABELS:
        raise Invalid(f"There can be at most {MAX_LABELS} labels. Delete one first.")
    label = Label(user_id=actor.user.id, name="", folded_name="", color=PALETTE[count % len(PALETTE)])
    _change(db, actor, label, name, color)
    return add(db, label)


def update_label(db: Db, actor: Actor, label_id: int, name: str | None, color: str | None) -> Label:
    actor.require("tasks.labels.update")
    label = _own(db, actor, label_id)
    _change(db, actor, label, label.name if name is None else name, color)
    return label


def delete_label(db: Db, actor: Actor, label_id: int) -> None:
    actor.require("tasks.labels.delete")
    db.delete(_own(db, actor, label_id))


def check_labels(db: Db, actor: Actor, label_ids: Sequence[int]) -> None:
    if not set(label_ids) <= {label.id for label in _shown(db, actor)}:
        raise _no_such_label()


def set_labels(db: Db, actor: Actor, task_id: int, label_ids: Sequence[int]) -> None:
    """Replace the user's own labels on a task. Other members' labels stay."""
    check_labels(db, actor, label_ids)
    own = select(Label.id).where(Label.user_id == actor.user.id)
    db.exec(delete(TaskLabel).where(col(TaskLabel.task_id) == task_id, col(TaskLabel.label_id).in_(own)))
    db.add_all(TaskLabel(task_id=task_id, label_id=label_id) for label_id in set(label_ids))


def _shown(db: Db, actor: Actor) -> list[Label]:
    own = db.exec(select(Label).where(Label.user_id == actor.user.id).order_by(Label.folded_name))
    return [label for label in own if not hides_text(actor, label.name, label.author_id)]


def _own(db: Db, actor: Actor, label_id: int) -> Label:
    check_labels(db, actor, [label_id])
    return db.get_one(Label, label_id)


def _change(db: Db, actor: Actor, label: Label, name: str, color: str | None) -> None:
    name = clean_line(name, "A label's name", MAX_NAME)
    lock(db, User, label.user_id)
    if name != label.name:
        label.folded_name = _unique_key(db, actor, label, name)
        label.name, label.author_id = name, actor.access_id
    if color:
        label.color = hex_color(color)


def _unique_key(db: Db, actor: Actor, label: Label, name: str) -> str:
    """Refuse a name that the actor can see on another label. Refusing a hidden one would confirm a guess."""
    key = folded(name)
    if any(folded(other.name) == key and other.id != label.id for other in _shown(db, actor)):
        raise Conflict("A label of this name already exists. Use that one, or choose another name.")
    holder = db.exec(select(Label.id).where(Label.user_id == label.user_id, Label.folded_name == key)).first()
    return key if holder in (None, label.id) else f"{key}\n{uuid4().hex}"


def _no_such_label() -> NotFound:
    return NotFound("No such label.", advice="List the labels to get the valid ids.")
