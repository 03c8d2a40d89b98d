"""Payments through Stripe, and the webhook events that were handled."""

from datetime import datetime

from sqlalchemy import BigInteger, UniqueConstraint
from sqlmodel import Field

from models.system.secrets import Encrypted
from models.tables.base import Row, owned_by, refers_to, table_args
from models.values.clock import now


class Payment(Row, table=True):
    __table_args__ = table_args(UniqueConstraint("reservation_id"))

    reservation_id: int = owned_by("reservation", index=False)
    reference: str = Field(unique=True)
    """Random, and sent to Stripe: it finds this row even if an event outruns the session's id."""
    account_id: str
    expires_at: datetime
    session_id: str | None = None
    checkout_url: str | None = Field(default=None, sa_type=Encrypted)
    intent_id: str | None = Field(default=None, index=True)
    paid_at: datetime | None = None
    refund_wanted_at: datetime | None = None
    refunded: int = Field(default=0, sa_type=BigInteger)
    problem: str | None = None


class PaymentEvent(Row, table=True):
    __tablename__ = "payment_event"

    event_id: str = Field(unique=True)
    organisation_id: int = owned_by("organisation")
    reservation_id: int | None = refers_to("reservation")
    kind: str
    outcome: str
    received_at: datetime = Field(default_factory=now, index=True)
