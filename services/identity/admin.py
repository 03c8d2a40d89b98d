"""What admins do to accounts. None of it gives them access to a user's calendars."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, delete, exists, func, select

from models.system.database import Db
from models.tables.users import Authenticator, Invitation, User
from models.values.errors import Conflict, NotFound
from services.access import Actor, require_admin
from services.audit import record_user_action
from services.identity.sessions import end_all_sign_ins


@dataclass(frozen=True)
class UserSummary:
    id: int
    email: str
    name: str
    is_admin: bool
    disabled: bool
    has_two_factor: bool
    created_at: datetime


def list_users(db: Db, actor: Actor) -> list[UserSummary]:
    require_admin(actor)
    protected = exists().where(col(Authenticator.user_id) == User.id)
    rows = db.exec(select(User, protected).order_by(func.lower(User.name), col(User.id)))
    return [
        UserSummary(user.id, user.email, user.name, user.is_admin, user.disabled, two_factor, user.created_at)
        for user, two_factor in rows
    ]


def set_disabled(db: Db, actor: Actor, user_id: int, *, disabled: bool) -> None:
    user = _managed_user(db, actor, user_id)
    if disabled:
        require_another_admin(db, user_id)
        end_all_sign_ins(db, user_id)
        _withdraw_invitations_of(db, user_id)
    user.disabled = disabled
    _record(db, actor, user_id, "user.disabled" if disabled else "user.enabled")


def set_admin(db: Db, actor: Actor, user_id: int, *, is_admin: bool) -> None:
    user = _managed_user(db, actor, user_id)
    if not is_admin:
        require_another_admin(db, user_id)
        _withdraw_invitations_of(db, user_id)
    user.is_admin = is_admin
    _record(db, actor, user_id, "admin.granted" if is_admin else "admin.removed")


def require_another_admin(db: Db, user_id: int) -> None:
    """Refuses if this user is the last admin. The lock keeps two admins from removing each other at once."""
    admins = select(User.id).where(col(User.is_admin), ~col(User.disabled)).order_by(col(User.id))
    if list(db.exec(admins.with_for_update(key_share=True))) == [user_id]:
        raise Conflict("Kalends needs at least one admin. Make someone else an admin first.")


def _managed_user(db: Db, actor: Actor, user_id: int) -> User:
    require_admin(actor)
    user = db.get(User, user_id)
    if user is None:
        raise NotFound("This user no longer exists.")
    return user


def _withdraw_invitations_of(db: Db, user_id: int) -> None:
    db.exec(delete(Invitation).where(col(Invitation.invited_by) == user_id))


def _record(db: Db, actor: Actor, user_id: int, what: str) -> None:
    """Log an admin's action for both the admin and the user concerned."""
    for concerned in {actor.user.id, user_id}:
        record_user_action(db, concerned, what)
    # Actors are loaded without the ORM, so they would miss a pending change.
    db.flush()
