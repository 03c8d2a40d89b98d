"""What users set about themselves."""

from collections.abc import Collection
from datetime import time

from sqlmodel import col, update

from models.system.database import Db
from models.tables.users import User
from models.values.errors import Invalid
from models.values.events import WEEKDAYS
from models.values.text import named_zone
from services.access import Actor
from services.audit import record_user_action
from services.events.write.undo_records import erase_undo_records
from services.identity.fields import clean_name


def update_profile(db: Db, actor: Actor, *, name: str, timezone: str) -> None:
    _store(db, actor, name=clean_name(name), timezone=named_zone(timezone).key)
    if clean_name(name) != actor.user.name:
        record_user_action(db, actor.user.id, "user.renamed")


def set_working_hours(db: Db, actor: Actor, start: time, end: time, days: Collection[str]) -> None:
    if start >= end:
        raise Invalid("The working day must end after it starts.")
    if not days or not set(days) <= set(WEEKDAYS):
        raise Invalid("Choose at least one working day, from Monday to Sunday.")
    _store(
        db, actor, work_start=start, work_end=end, work_days=",".join(day for day in WEEKDAYS if day in days)
    )


def set_keeps_undo(db: Db, actor: Actor, *, keeps_undo: bool) -> None:
    _store(db, actor, keeps_undo=keeps_undo)
    if not keeps_undo:
        erase_undo_records(db, actor.user.id)
    record_user_action(db, actor.user.id, "undo.on" if keeps_undo else "undo.off")


def _store(db: Db, actor: Actor, **values: object) -> None:
    actor.require_in_person()
    db.exec(update(User).where(col(User.id) == actor.user.id).values(values))
