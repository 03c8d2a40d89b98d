"""Automation rules, their runs, and what it takes to notice changes at a provider."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index, text
from sqlmodel import Field, SQLModel

from models.system.secrets import Encrypted
from models.tables.base import Row, owned_by, table_args
from models.values.clock import now

# Most runs are skipped, and counters need only the others.
_EXECUTED = text("status != 'skipped'")


class AutomationRule(Row, table=True):
    __tablename__ = "automation_rule"

    user_id: int = owned_by("user_account")
    enabled: bool = True
    trigger: str
    definition: dict[str, Any] = Field(sa_type=Encrypted)
    revision: int = 0
    """Raised by every edit, so that no process runs the definition before it."""
    active_since: datetime = Field(default_factory=now)
    """When it was last edited or turned on. Nothing earlier sets it off."""
    webhook_token: str = Field(sa_type=Encrypted)
    webhook_token_hash: str = Field(unique=True)
    signing_secret: str = Field(sa_type=Encrypted)
    run_count: int = 0
    execution_count: int = 0
    """The runs whose conditions held."""
    last_executed_at: datetime | None = None
    created_at: datetime = Field(default_factory=now)


class RuleCalendar(SQLModel, table=True):
    """Links a rule to a calendar that it watches, so that rules are found without decrypting them."""

    __tablename__ = "rule_calendar"

    calendar_id: int = Field(foreign_key="calendar.id", ondelete="CASCADE", primary_key=True)
    rule_id: int = Field(foreign_key="automation_rule.id", ondelete="CASCADE", primary_key=True, index=True)


class RuleRun(Row, table=True):
    """One run of a rule. It holds ids and outcomes, but no event content."""

    __tablename__ = "rule_run"
    __table_args__ = table_args(
        Index("ix_rule_run_number", "rule_id", "number"),
        Index("ix_rule_run_executed", "rule_id", sqlite_where=_EXECUTED, postgresql_where=_EXECUTED),
    )

    rule_id: int = owned_by("automation_rule", index=False)
    number: int
    trigger: str
    status: str
    """`running`, then `success`, `partial_success`, `failure` or `skipped`."""
    executed_at: datetime
    duration_ms: int = 0
    access_id: int | None = None
    """The assistant that caused it."""
    calendar_id: int | None = None
    event_id: str | None = None
    conditions: list[list[Any]] = Field(sa_type=JSON)
    actions: list[list[Any]] = Field(sa_type=JSON)
    private: bool = False
    withheld: bool = False
    """No assistant sees the run: its event is too old for them, or who could see it cannot be told."""
    clear_of: str = ""
    """Keyed checksums of the hiding rules that its event did not match."""


class RuleFiring(SQLModel, table=True):
    """Claims one run of a rule, so that a repeated job or a second process does not make another."""

    __tablename__ = "rule_firing"

    key: str = Field(primary_key=True)
    user_id: int = owned_by("user_account")
    at: datetime = Field(index=True)


class CalendarScan(SQLModel, table=True):
    """An outside calendar as it was last seen: ids, keyed checksums, and which conditions held."""

    __tablename__ = "calendar_scan"

    calendar_id: int = Field(foreign_key="calendar.id", ondelete="CASCADE", primary_key=True)
    began_at: datetime
    problems: int
    """How many events could not be read."""
    states: dict[str, Any] = Field(sa_type=Encrypted, sa_column_kwargs={"name": "marks"})


class OwnWrite(Row, table=True):
    """A write made through Kalends, recorded so that a scan does not report it as an outside change."""

    __tablename__ = "own_write"

    calendar_id: int = owned_by("calendar")
    handle_id: int | None
    """None for a write that may have changed any event."""
    explains: list[str] = Field(sa_type=JSON)
    at: datetime
