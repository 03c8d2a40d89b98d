"""A decided request keeps which event it was about, and its write's warnings."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("approval", sa.Column("subject", sa.Text(), nullable=True))
    op.add_column("approval", sa.Column("warnings", sa.Text(), nullable=True))
