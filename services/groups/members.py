"""Making and ending groups, and who has which role in them. All of it is done in person."""

from sqlmodel import col, select

from models.system.database import Db, add, lock
from models.tables.calendars import Calendar
from models.tables.groups import Group, GroupCalendar, GroupInvitation, GroupMember, Role
from models.tables.users import User
from models.values.actor import Actor
from models.values.checks import one_of
from models.values.errors import Conflict, Forbidden, NotFound
from models.values.text import clean_line
from services import tasks
from services.audit import record_user_action
from services.groups.invitations import discard
from services.groups.rights import RANKS, membership, outranks, rights_in
from services.groups.sharing import attachments, end_access, member_ids
from services.notices import raise_notice


def create_group(db: Db, actor: Actor, name: str) -> Group:
    actor.require_in_person()
    group = add(db, Group(name=_clean_name(name)))
    add(db, GroupMember(group_id=group.id, user_id=actor.user.id, role="owner"))
    record_user_action(db, actor.user.id, "group.created")
    return group


def rename_group(db: Db, actor: Actor, group_id: int, name: str) -> None:
    rights = rights_in(db, actor, group_id)
    rights.require("admin", "rename it")
    if (name := _clean_name(name)) != rights.group.name:
        rights.group.name = name
        record_user_action(db, actor.user.id, "group.renamed")


def delete_group(db: Db, actor: Actor, group_id: int) -> None:
    """Delete a group. Calendars stay with their owners, and tasks with whoever has them."""
    rights = rights_in(db, actor, group_id)
    rights.require("owner", "delete it")
    for user_id in set(member_ids(db, group_id)) - {actor.user.id}:
        raise_notice(db, user_id, f"{actor.user.name} deleted the group {rights.group.name}.")
    _dissolve(db, rights.group)
    record_user_action(db, actor.user.id, "group.deleted")


def set_role(db: Db, actor: Actor, group_id: int, user_id: int, role: Role) -> None:
    """Change a member's role. A group has one owner, so naming another makes the present one an admin."""
    rights = rights_in(db, actor, group_id)
    rights.require("owner", "change roles")
    one_of(role, "The role", RANKS)
    if user_id == actor.user.id:
        raise Conflict("A group needs an owner. Make someone else the owner instead.")
    _member(db, group_id, user_id).role = role
    if role == "owner":
        _member(db, group_id, actor.user.id).role = "admin"
    if role == "member":
        _discard_invitations_by(db, group_id, user_id)
    _tell_role(db, rights.group, user_id, role)
    record_user_action(db, actor.user.id, "group.role_changed")


def remove_member(db: Db, actor: Actor, group_id: int, user_id: int) -> None:
    rights = rights_in(db, actor, group_id)
    rights.require("admin", "remove members")
    member = _member(db, group_id, user_id)
    if not outranks(rights.role, member.role):
        raise Forbidden("You can remove only people whose role is below yours.")
    _depart(db, member)
    raise_notice(db, user_id, f"{actor.user.name} removed you from the group {rights.group.name}.")
    tell_owner(
        db,
        rights.group,
        f"{actor.user.name} removed {db.get_one(User, user_id).name} from",
        besides=actor.user.id,
    )
    record_user_action(db, actor.user.id, "group.member_removed")


def leave_group(db: Db, actor: Actor, group_id: int) -> None:
    rights = rights_in(db, actor, group_id)
    if rights.role == "owner":
        raise Conflict("A group needs an owner. Make someone else the owner first, or delete the group.")
    _depart(db, _member(db, group_id, actor.user.id))
    tell_owner(db, rights.group, f"{actor.user.name} left")
    record_user_action(db, actor.user.id, "group.left")


def release_user(db: Db, user_id: int) -> None:
    """Before a user is deleted: each group of theirs passes to its senior member, or ends if it has none."""
    joined = select(GroupMember.group_id).where(GroupMember.user_id == user_id)
    for group_id in db.exec(joined.order_by(col(GroupMember.group_id))).all():
        group, member = lock(db, Group, group_id), membership(db, group_id, user_id)
        if group is None or member is None:
            continue
        heir = _senior_member(db, group_id, besides=user_id)
        if heir is None:
            _dissolve(db, group)
            continue
        if member.role == "owner":
            heir.role = "owner"
            _tell_role(db, group, heir.user_id, "owner")
        _depart(db, member)
        tell_owner(db, group, f"{db.get_one(User, user_id).name} left")


def tell_owner(
    db: Db, group: Group, what: str, *, also: int | None = None, besides: int | None = None
) -> None:
    """Give the group's owner a notice, which `what` begins and the group's name ends."""
    owners = select(GroupMember.user_id).where(GroupMember.group_id == group.id, GroupMember.role == "owner")
    for user_id in {*db.exec(owners), also} - {besides}:
        if user_id:
            raise_notice(db, user_id, f"{what} {group.name}.", link=f"/groups/{group.id}")


def _clean_name(name: str) -> str:
    return clean_line(name, "The group's name", 80)


def _member(db: Db, group_id: int, user_id: int) -> GroupMember:
    if (member := membership(db, group_id, user_id)) is None:
        raise NotFound("This person is no longer in the group.")
    return member


def _senior_member(db: Db, group_id: int, *, besides: int) -> GroupMember | None:
    others = select(GroupMember).join(User).where(GroupMember.group_id == group_id, User.id != besides)
    seniority = col(User.disabled), col(GroupMember.role) == "member", col(GroupMember.id)
    return db.exec(others.order_by(*seniority)).first()


def _tell_role(db: Db, group: Group, user_id: int, role: Role) -> None:
    raise_notice(db, user_id, f"Your role in {group.name} is now {role}.", link=f"/groups/{group.id}")


def _discard_invitations_by(db: Db, group_id: int, user_id: int) -> None:
    discard(db, col(GroupInvitation.group_id) == group_id, col(GroupInvitation.invited_by) == user_id)


def _depart(db: Db, member: GroupMember) -> None:
    """Remove a member. They lose the group's calendars, and the group loses theirs."""
    group_id, user_id = member.group_id, member.user_id
    shared = [row.calendar_id for row in attachments(db, group_id)]
    theirs = db.exec(
        select(GroupCalendar)
        .join(Calendar)
        .where(GroupCalendar.group_id == group_id, Calendar.user_id == user_id)
    ).all()
    affected = member_ids(db, group_id) if theirs else [user_id]
    tasks.release_member(db, group_id, user_id)
    _discard_invitations_by(db, group_id, user_id)
    # An invitation made out to them while they were a member would be a way back in.
    email = db.get_one(User, user_id).email
    discard(db, col(GroupInvitation.group_id) == group_id, col(GroupInvitation.email) == email)
    for row in (*theirs, member):
        db.delete(row)
    end_access(db, affected, shared)


def _dissolve(db: Db, group: Group) -> None:
    members, shared = member_ids(db, group.id), [row.calendar_id for row in attachments(db, group.id)]
    tasks.release_group(db, group.id)
    discard(db, col(GroupInvitation.group_id) == group.id)
    db.delete(group)
    end_access(db, members, shared)
