"""Answering an invitation: the invitee's side."""

from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from models.system.database import Db, lock
from models.system.secrets import hash_token
from models.tables.calendars import Calendar
from models.tables.groups import Group, GroupCalendar, GroupInvitation, GroupMember
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import NotFound
from services.audit import record_user_action
from services.groups.invitations import discard
from services.groups.members import tell_owner
from services.groups.rights import ACCEPT, GroupRights, membership
from services.notices import raise_notice


class InvitationUnusable(NotFound):
    """The one answer for every token that cannot be used, whatever the cause."""

    def __init__(self) -> None:
        super().__init__(
            "This invitation cannot be used. It may be mistyped, used, withdrawn, expired or meant for "
            "someone else. Ask for a new one."
        )


class Offer(NamedTuple):
    invitation: GroupInvitation
    group_name: str
    inviter: str


def open_offers(db: Db, *conditions: ColumnElement[bool]) -> list[Offer]:
    query = (
        select(GroupInvitation, Group.name, User.name)
        .join(Group)
        .join(User, col(User.id) == GroupInvitation.invited_by)
        .where(GroupInvitation.expires_at > now(), ~col(User.disabled), *conditions)
    )
    return [Offer(*row) for row in db.exec(query.order_by(col(GroupInvitation.id)))]


def offers_for(db: Db, actor: Actor) -> list[Offer]:
    actor.require_in_person()
    return open_offers(db, col(GroupInvitation.invitee_id) == actor.user.id)


def offer_behind(db: Db, token: str) -> Offer:
    """Find the open invitation for a token, or for a whole link that was pasted in its place."""
    token = token.strip().strip("<>.").rstrip("/").rpartition("/")[2]
    for offer in open_offers(db, col(GroupInvitation.token_hash) == hash_token(token)):
        return offer
    raise InvitationUnusable


def accept_invitation(db: Db, actor: Actor, token: str) -> GroupRights:
    """Join the group. The user gets its calendars, but none of their assistants does."""
    actor.require(ACCEPT)
    group, invitation = _spend(db, actor, token)
    if member := membership(db, group.id, actor.user.id):
        return GroupRights(group, member.role)
    db.add(GroupMember(group_id=group.id, user_id=actor.user.id, role="member"))
    sharers = select(Calendar.user_id).join(GroupCalendar).where(GroupCalendar.group_id == group.id)
    for user_id in {invitation.invited_by, *db.exec(sharers)}:
        raise_notice(db, user_id, f"{actor.user.name} joined {group.name}.", link=f"/groups/{group.id}")
    if not actor.is_assistant:
        record_user_action(db, actor.user.id, "group.joined")
    return GroupRights(group, "member")


def decline_invitation(db: Db, actor: Actor, token: str) -> None:
    actor.require_in_person()
    group, invitation = _spend(db, actor, token)
    tell_owner(db, group, f"{actor.user.name} declined the invitation to", also=invitation.invited_by)
    record_user_action(db, actor.user.id, "group.invitation_declined")


def _spend(db: Db, actor: Actor, token: str) -> tuple[Group, GroupInvitation]:
    found = offer_behind(db, token).invitation
    if found.email != actor.user.email or not actor.in_scope(ACCEPT, found.group_id):
        raise InvitationUnusable
    # Of two requests that got this far together, the second finds it gone.
    group, invitation = lock(db, Group, found.group_id), lock(db, GroupInvitation, found.id)
    if group is None or invitation is None:
        raise InvitationUnusable
    discard(db, col(GroupInvitation.id) == invitation.id)
    return group, invitation
