"""A checksum of what an event's creator left, and the writes that a provider did not confirm.

Existing handles get no checksum, since it is unknown whether their events were edited.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_TABLE = "unconfirmed_write"
_OWNERS = {
    "user_id": "user_account",
    "access_id": "access",
    "calendar_id": "calendar",
    "handle_id": "event_handle",
}


def upgrade() -> None:
    op.add_column("event_handle", sa.Column("content_checksum", sa.String(), nullable=True))
    op.create_table(
        _TABLE,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("access_id", sa.Integer(), nullable=False),
        sa.Column("calendar_id", sa.Integer(), nullable=False),
        sa.Column("handle_id", sa.Integer(), nullable=True),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expectation", sa.Text(), nullable=False),
        sa.Column("undo", sa.Text(), nullable=True),
        *(
            sa.ForeignKeyConstraint(
                [column], [f"{owner}.id"], name=op.f(f"fk_{_TABLE}_{column}"), ondelete="CASCADE"
            )
            for column, owner in _OWNERS.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{_TABLE}")),
        sqlite_autoincrement=True,
    )
    for column in _OWNERS:
        op.create_index(op.f(f"ix_{_TABLE}_{column}"), _TABLE, [column])
