"""Tasks that repeat, and the raised reminders of built-in events."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("task", sa.Column("repeat", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("task", sa.Column("next_id", sa.Integer(), nullable=True))
    op.create_table(
        "raised_reminder",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("mark", sa.String(), nullable=False),
        sa.Column("keep_until", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["user_account.id"], "fk_raised_reminder_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_raised_reminder"),
        sa.UniqueConstraint("user_id", "mark", name="uq_raised_reminder_user_id_mark"),
        sqlite_autoincrement=True,
    )
