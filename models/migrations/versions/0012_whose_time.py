"""Whose time a shared calendar is, as its owner says and as each member decides."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("group_calendar", sa.Column("whose_time", sa.String(), nullable=True))
    op.create_table(
        "time_choice",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("calendar_id", sa.Integer(), nullable=False),
        sa.Column("counts_as_mine", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["calendar_id"], ["calendar.id"], name=op.f("fk_time_choice_calendar_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["user_account.id"], name=op.f("fk_time_choice_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_time_choice")),
        sa.UniqueConstraint("user_id", "calendar_id", name=op.f("uq_time_choice_user_id_calendar_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_time_choice_calendar_id"), "time_choice", ["calendar_id"], unique=False)
