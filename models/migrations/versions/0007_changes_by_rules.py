"""Undo records and unconfirmed writes of rules, which have no access, and what rules added to texts."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table in ("undo_record", "unconfirmed_write"):
        with op.batch_alter_table(table, table_kwargs={"sqlite_autoincrement": True}) as batch:
            batch.alter_column("access_id", existing_type=sa.Integer(), nullable=True)
    op.add_column("undo_record", sa.Column("rule_id", sa.Integer(), nullable=True))
    op.add_column("undo_record", sa.Column("rule_name", sa.String(), nullable=True))
    op.add_column("event_handle", sa.Column("affixes", sa.JSON(none_as_null=True), nullable=True))
