"""Pauses and places in the turns of routines, whom a task reminds, and what unticking a task puts back."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("routine", sa.Column("paused_from", sa.Date(), nullable=True))
    op.add_column("routine", sa.Column("paused_until", sa.Date(), nullable=True))
    op.add_column("routine_run", sa.Column("member_number", sa.Integer(), nullable=True))
    op.execute(
        "UPDATE routine_run SET member_number = (SELECT group_member.id FROM group_member "
        "JOIN routine ON routine.group_id = group_member.group_id "
        "WHERE routine.id = routine_run.routine_id AND group_member.user_id = routine_run.assignee_id)"
    )
    op.add_column("household_item", sa.Column("next_expiry_date", sa.Date(), nullable=True))
    op.add_column("household_item", sa.Column("last_restock", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("task", sa.Column("open_status", sa.String(), nullable=True))
    op.add_column("task", sa.Column("reminded_users", sa.JSON(none_as_null=True), nullable=True))
    _remind_holders()
    op.drop_column("task", "reminded")


def _remind_holders() -> None:
    """Who asked for an existing reminder is unknown, so it stays with whoever has the task."""
    numbers = (sa.column(name, sa.Integer()) for name in ("id", "user_id", "group_id", "assignee_id"))
    flags = (sa.column(name, sa.Boolean()) for name in ("is_reminder", "reminded"))
    task = sa.table("task", *numbers, *flags, sa.column("reminded_users", sa.JSON()))
    connection = op.get_bind()
    for row in connection.execute(sa.select(task).where(task.c.is_reminder)).all():
        holder_id = (row.group_id and row.assignee_id) or row.user_id
        users = {str(holder_id): row.reminded}
        connection.execute(sa.update(task).where(task.c.id == row.id).values(reminded_users=users))
