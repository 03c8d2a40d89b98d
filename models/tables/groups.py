"""People groups: who is in them, who is invited, and which calendars they share."""

from datetime import datetime
from typing import Literal

from sqlalchemy import UniqueConstraint
from sqlmodel import Field

from models.system.secrets import Encrypted
from models.tables.base import Row, owned_by, refers_to, table_args
from models.values.clock import now

Role = Literal["owner", "admin", "member"]
Permission = Literal["read", "write", "admin"]
WhoseTime = Literal["owner", "group"]


class Group(Row, table=True):
    __tablename__ = "people_group"

    name: str
    created_at: datetime = Field(default_factory=now)


class GroupMember(Row, table=True):
    __tablename__ = "group_member"
    __table_args__ = table_args(UniqueConstraint("group_id", "user_id"))

    group_id: int = owned_by("people_group", index=False)
    user_id: int = owned_by("user_account")
    role: str
    """`owner`, `admin` or `member`."""


class GroupCalendar(Row, table=True):
    __tablename__ = "group_calendar"
    __table_args__ = table_args(UniqueConstraint("group_id", "calendar_id"))

    group_id: int = owned_by("people_group", index=False)
    calendar_id: int = owned_by("calendar")
    permission: str
    """`read`, `write` or `admin`."""
    level: str = Field(default="full", sa_column_kwargs={"server_default": "full"})
    """The most that members see: `busy`, `title` or `full`. Below `full`, the permission is `read`."""
    whose_time: str | None = None
    """`owner` or `group`. Until its owner says, it counts as the time of both."""


class TimeChoice(Row, table=True):
    """A member's own decision on whether someone else's calendar counts as their time."""

    __tablename__ = "time_choice"
    __table_args__ = table_args(UniqueConstraint("user_id", "calendar_id"))

    user_id: int = owned_by("user_account", index=False)
    calendar_id: int = owned_by("calendar")
    counts_as_mine: bool


class GroupInvitation(Row, table=True):
    """An invitation that lets one email address join a group, once."""

    __tablename__ = "group_invitation"
    __table_args__ = table_args(UniqueConstraint("group_id", "email"))

    group_id: int = owned_by("people_group", index=False)
    invited_by: int = owned_by("user_account")
    email: str
    message: str | None = Field(default=None, sa_type=Encrypted)
    asked_by: str | None = None
    """The name of the assistant that asked for it."""
    token_hash: str | None = Field(default=None, unique=True)
    """None while it waits for the inviter to confirm it."""
    link: str | None = Field(default=None, sa_type=Encrypted)
    """The path that holds the token, kept so that it can be passed on by hand and mailed again."""
    invitee_id: int | None = refers_to("user_account")
    """Who had the address when it was sent. Whoever takes the address later needs the link."""
    wants_account: bool = False
    account_link: str | None = Field(default=None, sa_type=Encrypted)
    """Where the invitee creates an account, once an admin has agreed."""
    expires_at: datetime = Field(index=True)

    @property
    def is_waiting(self) -> bool:
        return self.token_hash is None
