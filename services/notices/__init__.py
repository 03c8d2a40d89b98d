"""Short messages to a user, shown under the bell on every page."""

from sqlmodel import col, delete, func, select, update

from models.system.database import Db, upsert
from models.tables.jobs import Notice
from models.values.actor import Actor
from models.values.clock import now


def raise_notice(db: Db, user_id: int, text: str, *, link: str | None = None, key: str | None = None) -> None:
    """Show the user a notice, unless they have one with this `key`. `link` is a path in Kalends."""
    insert = upsert(Notice).values(
        user_id=user_id, text=text, link=link, key=key, seen=False, created_at=now()
    )
    db.connection().execute(insert.on_conflict_do_nothing())


def withdraw_notice(db: Db, user_id: int, key: str) -> None:
    db.exec(delete(Notice).where(col(Notice.user_id) == user_id, col(Notice.key) == key))


def list_notices(db: Db, actor: Actor, limit: int = 50) -> list[Notice]:
    newest = select(Notice).where(Notice.user_id == actor.user.id).order_by(col(Notice.id).desc())
    return list(db.exec(newest.limit(limit)))


def unseen_count(db: Db, actor: Actor) -> int:
    return db.exec(select(func.count()).where(Notice.user_id == actor.user.id, ~col(Notice.seen))).one()


def mark_seen(db: Db, actor: Actor) -> None:
    db.exec(update(Notice).where(col(Notice.user_id) == actor.user.id).values(seen=True))


def dismiss(db: Db, actor: Actor, notice_id: int) -> None:
    db.exec(delete(Notice).where(col(Notice.user_id) == actor.user.id, col(Notice.id) == notice_id))
