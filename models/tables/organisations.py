"""Organisations, who belongs to them, and which one an access works in."""

from datetime import datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

from sqlalchemy import UniqueConstraint, false
from sqlmodel import Field

from models.tables.base import Row, owned_by, table_args
from models.values.clock import now


class Role(StrEnum):
    """A member's role in an organisation. Each role includes the rights of those before it."""

    VIEWER = "viewer"
    MEMBER = "member"
    EDITOR = "editor"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(other)


class Organisation(Row, table=True):
    """A business or team that takes reservations.

    No single user owns it, so it survives the deletion of any. Changes to its data lock this row first.
    """

    name: str
    slug: str = Field(unique=True)
    timezone: str
    default_currency: str
    public_booking: bool = False
    is_personal: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """It has no members, and only carries one user's booking link."""
    stripe_account_id: str | None = Field(default=None, unique=True)
    details_submitted: bool = False
    charges_enabled: bool = False
    payouts_enabled: bool = False
    created_at: datetime = Field(default_factory=now)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class OrganisationMember(Row, table=True):
    __tablename__ = "organisation_member"
    __table_args__ = table_args(UniqueConstraint("organisation_id", "user_id"))

    organisation_id: int = owned_by("organisation", index=False)
    user_id: int = owned_by("user_account")
    role: str


class OrganisationInvite(Row, table=True):
    __tablename__ = "organisation_invite"

    organisation_id: int = owned_by("organisation")
    invited_by: int = owned_by("user_account")
    email: str
    role: str
    token_hash: str = Field(unique=True)
    expires_at: datetime


class ActiveOrganisation(Row, table=True):
    __tablename__ = "active_organisation"
    __table_args__ = table_args(UniqueConstraint("access_id"))

    access_id: int = owned_by("access", index=False)
    organisation_id: int = owned_by("organisation")
