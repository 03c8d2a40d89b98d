"""Who will read a sync's copies, for its preview."""

from sqlmodel import col, select

from models.system.database import Db
from models.tables.groups import GroupCalendar, GroupMember
from models.tables.users import User
from models.values.actor import AccessibleCalendar, Actor
from models.values.grants import Level

_SEES = {
    Level.BUSY: "see only busy times",
    Level.TITLE: "read their titles",
    Level.FULL: "read their titles, places and descriptions",
}


def readers_of(
    db: Db, actor: Actor, source: AccessibleCalendar, target: AccessibleCalendar, level: Level
) -> list[str]:
    """Describe in sentences who will be able to read the copies.

    An assistant is told no names and nothing about groups, which may lie outside its scope.
    """
    sees, sentences = _SEES[level], []
    if target.owner_id != actor.user.id:
        owner = "Someone else" if actor.is_assistant else db.get_one(User, target.owner_id).name
        sentences.append(f"{owner} owns {target.name}, and will {sees}.")
    if not target.is_builtin:
        sentences.append(f"Anyone who can open {target.name} at its provider will {sees}.")
    if actor.is_assistant:
        return sentences
    members, of_source = _members(db, target.id), _members(db, source.id)
    own_groups = select(GroupMember.group_id).where(GroupMember.user_id == actor.user.id)
    known = set(db.exec(select(GroupMember.user_id).where(col(GroupMember.group_id).in_(own_groups))))
    others = {each: name for each, name in members.items() if each not in (actor.user.id, target.owner_id)}
    if both := [name for each, name in others.items() if each in of_source]:
        sentences.append(f"{', '.join(both)} will {sees}, and can already see {source.name}.")
    rest = [name if each in known else "" for each, name in others.items() if each not in of_source]
    if rest:
        names = [*filter(None, rest), *([f"people in other groups of {target.name}"] if "" in rest else [])]
        listed = ", ".join(names)
        sentences.append(f"{listed[0].upper()}{listed[1:]} will {_SEES[Level.BUSY]}.")
    return sentences


def _members(db: Db, calendar_id: int) -> dict[int, str]:
    """The names, by user id, of the people who have this calendar through a group."""
    groups = select(GroupCalendar.group_id).where(GroupCalendar.calendar_id == calendar_id)
    people = select(User.id, User.name).join(GroupMember).where(col(GroupMember.group_id).in_(groups))
    return dict(db.exec(people.order_by(User.name)).all())
