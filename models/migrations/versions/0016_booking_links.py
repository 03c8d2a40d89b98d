"""Booking links, the hosts of resources, and their events."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column(
        "organisation", sa.Column("is_personal", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    _create(
        "booking_link",
        ["organisation_id"],
        _owner("organisation_id", "organisation"),
        _owner("user_id", "user_account", index=True),
        _reference("access_id", "access"),
        sa.Column("awaits_approval", sa.Boolean(), nullable=False),
        sa.Column("single_use", sa.Boolean(), nullable=False),
        sa.Column("daily_limit", sa.Integer()),
        sa.Column("first_day", sa.Date()),
        sa.Column("last_day", sa.Date()),
    )
    _create(
        "resource_host",
        ["resource_id"],
        _owner("resource_id", "resource"),
        _owner("user_id", "user_account", index=True),
        sa.Column("agreed", sa.Boolean(), nullable=False),
        _reference("calendar_id", "calendar"),
        sa.Column("avoided_ids", sa.JSON(), nullable=False),
        sa.Column("delegated", sa.Boolean(), nullable=False),
        _reference("access_id", "access"),
    )
    _create(
        "host_event",
        ["reservation_id", "user_id"],
        _owner("reservation_id", "reservation"),
        _owner("user_id", "user_account", index=True),
        _owner("calendar_id", "calendar", index=True),
        sa.Column("event_id", sa.String()),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
    )


def _create(name: str, unique: list[str], *columns: sa.schema.SchemaItem) -> None:
    key = sa.Column("id", sa.Integer(), primary_key=True)
    op.create_table(name, key, *columns, sa.UniqueConstraint(*unique), sqlite_autoincrement=True)


def _owner(name: str, table: str, *, index: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer(), key, nullable=False, index=index)


def _reference(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), sa.ForeignKey(f"{table}.id", ondelete="SET NULL"), index=True)
