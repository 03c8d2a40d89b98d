"""A reservation records the decision to keep its payment, and a bank debit has a status of its own."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "reservation", sa.Column("payment_kept", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE reservation SET payment_status = 'processing' "
        "WHERE payment_status IN ('pending', 'cancelled') "
        "AND id IN (SELECT reservation_id FROM payment_event WHERE outcome = 'awaiting_funds') "
        "AND id NOT IN (SELECT reservation_id FROM payment_event "
        "WHERE kind = 'checkout.session.async_payment_failed' AND reservation_id IS NOT NULL)"
    )
