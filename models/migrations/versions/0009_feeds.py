"""Copies keep their original's trail, published feeds their health, and handles when their event left."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("sync_copy", sa.Column("trail", sa.String(), nullable=True))
    op.add_column("published_feed", sa.Column("problem", sa.String(), nullable=True))
    op.add_column("published_feed", sa.Column("failing_since", sa.DateTime(timezone=True), nullable=True))
    op.add_column(
        "published_feed", sa.Column("notified", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("event_handle", sa.Column("missing_since", sa.DateTime(timezone=True), nullable=True))
