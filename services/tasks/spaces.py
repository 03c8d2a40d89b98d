"""Which tasks, routines and household items an actor has access to. A space is one user's or one group's."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from models.system.database import Db, lock
from models.tables.groups import Group, GroupMember
from models.tables.spaces import InSpace
from models.tables.users import User
from models.values.actor import Actor
from models.values.errors import NotFound
from services.access import groups_in_scope
from services.events.visibility.tasks import TaskVisibility

S = TypeVar("S", bound=InSpace)
_NOUNS = {"task": "task", "routine": "routine", "household_item": "item"}


class Spaces(NamedTuple):
    """The actor's own things and those of the groups in which one action is granted."""

    actor: Actor
    roles: dict[int, str]
    visibility: TaskVisibility

    @property
    def ids(self) -> list[int]:
        return self.visibility.spaces

    def covers(self, table: type[InSpace], group_id: int | None = None) -> ColumnElement[bool]:
        """A SQL condition for the rows that the actor may see. `group_id` limits it to one group."""
        self.check_group(group_id)
        spaces = self.ids if group_id is None else [-group_id]
        return col(table.space).in_(spaces) & self.visibility.shows(table)

    def has(self, db: Db, thing: InSpace) -> bool:
        table = type(thing)
        if (thing.user_id if thing.group_id is None else -thing.group_id) not in self.ids:
            return False
        shown = select(table.id).where(table.id == thing.id, self.visibility.shows(table))
        return not self.actor.is_assistant or db.exec(shown).first() is not None

    def check_group(self, group_id: int | None) -> None:
        if group_id is not None and group_id not in self.roles:
            raise NotFound("No such group.", advice="List the groups to get the valid ids.")

    def get(self, db: Db, table: type[S], row_id: int) -> S:
        return self._found(db, table, db.get(table, row_id))

    def locked(self, db: Db, table: type[S], row_id: int) -> S:
        return self._found(db, table, lock(db, table, row_id))

    def runs(self, thing: InSpace) -> bool:
        """Whether the user created this, or is an owner or admin of its group."""
        return thing.user_id == self.actor.user.id or self.roles.get(thing.group_id or 0) in (
            "owner",
            "admin",
        )

    def _found(self, db: Db, table: type[S], thing: S | None) -> S:
        if thing is None or not self.has(db, thing):
            noun = _NOUNS[str(table.__tablename__)]
            raise NotFound(f"No such {noun}.", advice=f"List the {noun}s to get the valid ids.")
        return thing


def spaces_for(db: Db, actor: Actor, action: str) -> Spaces:
    actor.require(action)
    roles = groups_in_scope(db, actor, action)
    return Spaces(actor, roles, TaskVisibility(db, actor, action, roles))


def members(db: Db, group_ids: Iterable[int]) -> dict[int, dict[int, str]]:
    """Group id → the names of its active members by id, in the order in which they joined."""
    found: dict[int, dict[int, str]] = {group_id: {} for group_id in group_ids}
    query = (
        select(GroupMember.group_id, User.id, User.name)
        .join(User, col(User.id) == GroupMember.user_id)
        .where(col(GroupMember.group_id).in_(found), ~col(User.disabled))
        .order_by(col(GroupMember.id))
    )
    for group_id, user_id, name in db.exec(query) if found else ():
        found[group_id][user_id] = name
    return found


def is_member(db: Db, group_id: int, user_id: int | None) -> bool:
    return user_id in members(db, [group_id])[group_id]


class GroupDirectory(NamedTuple):
    """The user's groups and the people in them, for pages to name."""

    groups: dict[int, str]
    members: dict[int, dict[int, str]]

    def name_of(self, group_id: int | None, user_id: int | None) -> str | None:
        return self.members.get(group_id or 0, {}).get(user_id or 0)


def group_directory(db: Db, actor: Actor) -> GroupDirectory:
    actor.require_in_person()
    own = select(Group.id, Group.name).join(GroupMember).where(GroupMember.user_id == actor.user.id)
    groups = dict(db.exec(own.order_by(Group.name)).all())
    return GroupDirectory(groups, members(db, groups))
