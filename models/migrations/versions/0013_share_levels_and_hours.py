"""How much a group sees of a calendar, working hours by weekday, and stays in other time zones."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("group_calendar", sa.Column("level", sa.String(), nullable=False, server_default="full"))
    op.add_column("user_account", sa.Column("work_periods", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("user_account", sa.Column("stays", sa.JSON(none_as_null=True), nullable=True))
