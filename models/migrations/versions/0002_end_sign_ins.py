"""Ends all sign-ins. Their cookies were enough by themselves, and may have reached other ports."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("DELETE FROM sign_in")
