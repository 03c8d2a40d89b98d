"""Invitees without an account. Any group can invite, but only an admin of the instance admits users."""

from sqlmodel import col, delete, exists, select

from models.system.database import Db
from models.tables.groups import GroupInvitation
from models.tables.jobs import Notice
from models.tables.users import User
from models.values.actor import Actor
from models.values.errors import NotFound
from services import identity
from services.access import require_admin
from services.audit import record_user_action
from services.groups.invitations import discard, link_of, notice_key
from services.groups.joining import Offer, offer_behind, open_offers
from services.mail import send_mail
from services.notices import raise_notice

_HAS_NO_ACCOUNT = ~exists().where(col(User.email) == GroupInvitation.email).correlate(GroupInvitation)


def ask_for_account(db: Db, token: str) -> None:
    """Ask the admins for an account for the invited address.

    The result looks the same if the address already has one, since the inviter can open the link too.
    """
    invitation, group_name, inviter = offer_behind(db, token)
    if invitation.wants_account:
        return
    invitation.wants_account = True
    if invitation.account_link or identity.find_user(db, invitation.email):
        return
    text = f"{invitation.email}, whom {inviter} invited to {group_name}, asks for an account."
    for admin_id in db.exec(select(User.id).where(col(User.is_admin), ~col(User.disabled))).all():
        raise_notice(db, admin_id, text, link="/groups", key=notice_key(invitation.id))


def sign_up_link(db: Db, invitation: GroupInvitation) -> str | None:
    return None if identity.find_user(db, invitation.email) else invitation.account_link


def account_requests(db: Db, actor: Actor) -> list[Offer]:
    if actor.is_assistant or not actor.user.is_admin:
        return []
    asked = col(GroupInvitation.wants_account).is_(True), col(GroupInvitation.account_link).is_(None)
    return open_offers(db, *asked, _HAS_NO_ACCOUNT)


def allow_account(db: Db, actor: Actor, invitation_id: int) -> None:
    invitation, group_name, _ = _to_decide(db, actor, invitation_id)
    if invitation.account_link or identity.find_user(db, invitation.email):
        return
    link = identity.invitation_link(db, actor.user.id, invitation.email)
    invitation.account_link = identity.with_next(link, invitation.link or "/")
    db.exec(delete(Notice).where(col(Notice.key) == notice_key(invitation.id)))
    if invitation.wants_account:
        body = f"An admin has agreed. Create your account and join {group_name} here:\n{link_of(invitation)}"
        send_mail(db, invitation.email, "You can now create your Kalends account", body)


def refuse_account(db: Db, actor: Actor, invitation_id: int) -> None:
    """Decline a request for an account, end its invitation, and tell the inviter."""
    invitation = _to_decide(db, actor, invitation_id).invitation
    text = f"An admin declined an account for {invitation.email}, so your invitation has ended."
    raise_notice(db, invitation.invited_by, text, link=f"/groups/{invitation.group_id}")
    discard(db, col(GroupInvitation.id) == invitation.id)
    record_user_action(db, actor.user.id, "user.refused")


def _to_decide(db: Db, actor: Actor, invitation_id: int) -> Offer:
    require_admin(actor)
    sent = col(GroupInvitation.token_hash).is_not(None)
    for offer in open_offers(db, col(GroupInvitation.id) == invitation_id, sent):
        return offer
    raise NotFound("This invitation was already used, was withdrawn or has expired.")
