"""People groups: a family or a team, with roles, invitations and shared calendars."""

from services.groups.invitations import (
    INVITATION_LIFETIME,
    MAX_MESSAGE_LENGTH,
    confirm_invitation,
    invite,
    link_of,
    link_to_pass_on,
    list_invitations,
    request_invitation,
    withdraw_invitation,
)
from services.groups.joining import (
    InvitationUnusable,
    Offer,
    accept_invitation,
    decline_invitation,
    offer_behind,
    offers_for,
)
from services.groups.members import (
    create_group,
    delete_group,
    leave_group,
    release_user,
    remove_member,
    rename_group,
    set_role,
)
from services.groups.newcomers import (
    account_requests,
    allow_account,
    ask_for_account,
    refuse_account,
    sign_up_link,
)
from services.groups.sharing import attach_calendars, count_as_mine, detach_calendars
from services.groups.views import Attached, GroupView, Member, get_group, group_names, list_groups

__all__ = [
    "INVITATION_LIFETIME",
    "MAX_MESSAGE_LENGTH",
    "Attached",
    "GroupView",
    "InvitationUnusable",
    "Member",
    "Offer",
    "accept_invitation",
    "account_requests",
    "allow_account",
    "ask_for_account",
    "attach_calendars",
    "confirm_invitation",
    "count_as_mine",
    "create_group",
    "decline_invitation",
    "delete_group",
    "detach_calendars",
    "get_group",
    "group_names",
    "invite",
    "leave_group",
    "link_of",
    "link_to_pass_on",
    "list_groups",
    "list_invitations",
    "offer_behind",
    "offers_for",
    "refuse_account",
    "release_user",
    "remove_member",
    "rename_group",
    "request_invitation",
    "set_role",
    "sign_up_link",
    "withdraw_invitation",
]
