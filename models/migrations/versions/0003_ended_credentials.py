"""Ended credentials, and the authorization request for which an access was made."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "ended_credential",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("access_id", sa.Integer(), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("forget_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["access_id"], ["access.id"], name=op.f("fk_ended_credential_access_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ended_credential")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_ended_credential_token_hash")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_ended_credential_access_id"), "ended_credential", ["access_id"])
    op.create_index(op.f("ix_ended_credential_forget_at"), "ended_credential", ["forget_at"])
    op.add_column("oauth_origin", sa.Column("code_challenge", sa.String(), nullable=True))
