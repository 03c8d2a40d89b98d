"""Which groups an actor has access to."""

from sqlmodel import select

from models.system.database import Db
from models.tables.groups import GroupMember
from models.values.actor import Actor


def groups_in_scope(db: Db, actor: Actor, action: str) -> dict[int, str]:
    """Group id → the user's role, for the groups in which `action` is granted."""
    rows = db.exec(select(GroupMember.group_id, GroupMember.role).where(GroupMember.user_id == actor.user.id))
    return {group_id: role for group_id, role in rows if actor.in_scope(action, group_id)}
