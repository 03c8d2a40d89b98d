"""The audit log, and feedback sent through an assistant."""

from datetime import datetime

from sqlalchemy import Index, text
from sqlmodel import Field

from models.tables.base import Row, owned_by, table_args
from models.values.clock import now

_NO_ACCESS = text("access_id IS NULL")

RULE_WRITE = "automation_rule"
"""The `tool` of a row for what a rule wrote."""


class AuditEntry(Row, table=True):
    """One row of the audit log. It holds no arguments, event content or search text."""

    __tablename__ = "audit_entry"
    __table_args__ = table_args(
        Index(None, "user_id", "at"),
        Index(None, "access_id", "at"),
        Index(None, "user_id", "tool", "at"),
        Index(None, "user_id", "outcome", "at"),
        Index(
            "ix_audit_entry_without_access",
            "user_id",
            "at",
            sqlite_where=_NO_ACCESS,
            postgresql_where=_NO_ACCESS,
        ),
    )

    user_id: int = owned_by("user_account", index=False)
    at: datetime = Field(default_factory=now)
    access_id: int | None = None
    """None for what the user did themselves, and for what someone else's assistant did in their calendar."""
    access_name: str | None = None
    """The assistant that acted, or whose consent changed."""
    about_access_id: int | None = None
    """The assistant that something the user did concerns."""
    tool: str
    calendar_ids: str = ""
    """Written as `,3,7,`, so that one LIKE finds an id."""
    outcome: str
    """`ok`, `incomplete`, `pending`, an error's type, or `started` while a write's result is unknown."""
    is_write: bool = False
    in_person: bool = False
    """A sign-in, a change of consent or the like, rather than an assistant's call."""
    duration_ms: int = 0


class Feedback(Row, table=True):
    user_id: int = owned_by("user_account")
    category: str
    message: str
    contact_ok: bool = False
    created_at: datetime = Field(default_factory=now)
