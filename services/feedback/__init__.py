"""Feedback that users send through an assistant to whoever runs this instance."""

from datetime import datetime
from typing import NamedTuple

from sqlmodel import col, select

from models.system.database import Db
from models.tables.audit import Feedback
from models.tables.users import User
from models.values.actor import Actor
from services.access import require_admin


class FeedbackItem(NamedTuple):
    id: int
    created_at: datetime
    category: str
    message: str
    sender: str | None
    """The address, only where its owner agreed to one reply."""


def send_feedback(db: Db, actor: Actor, message: str, category: str, *, contact_ok: bool) -> None:
    db.add(Feedback(user_id=actor.user.id, message=message, category=category, contact_ok=contact_ok))


def list_feedback(db: Db, actor: Actor, limit: int = 200) -> list[FeedbackItem]:
    require_admin(actor)
    newest = select(Feedback, User.email).join(User).order_by(col(Feedback.id).desc()).limit(limit)
    return [
        FeedbackItem(
            item.id, item.created_at, item.category, item.message, email if item.contact_ok else None
        )
        for item, email in db.exec(newest)
    ]
