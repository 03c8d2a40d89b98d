"""The blocks of a split task, and who had a slot found."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("task", sa.Column("split_into", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("task", sa.Column("scheduled_by", sa.Integer(), nullable=True))
    # Who placed these is unknown, so moving them could tell an assistant of events that it may not see.
    op.execute("UPDATE task SET scheduled_by = 0 WHERE auto_scheduled")
