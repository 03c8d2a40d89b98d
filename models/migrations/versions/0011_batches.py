"""Change ids, and batches of requests for approval."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("undo_record", sa.Column("change_id", sa.String(), nullable=True))
    op.add_column("undo_record", sa.Column("rights", sa.JSON(none_as_null=True), nullable=True))
    op.create_index("ix_undo_record_change_id", "undo_record", ["change_id"])
    op.add_column("approval", sa.Column("batch_id", sa.Integer(), nullable=True))
    op.add_column("approval", sa.Column("position", sa.Integer(), nullable=True))
    op.add_column("approval", sa.Column("change_id", sa.String(), nullable=True))
    op.create_index("ix_approval_batch_id", "approval", ["batch_id"])
