"""Bookable services and resources, reservations, and their payments through Stripe."""

from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import JSON, BigInteger, ColumnElement, Index, Text, UniqueConstraint, false
from sqlmodel import Field, SQLModel, col

from models.system.secrets import Encrypted
from models.tables.base import Row, owned_by, refers_to, table_args
from models.values.clock import now


class Status(StrEnum):
    PENDING = "pending"
    """Staff have yet to confirm it."""
    PENDING_PAYMENT = "pending_payment"
    CONFIRMED = "confirmed"
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    """Its hold ended without a payment."""


class PaymentStatus(StrEnum):
    NOT_REQUIRED = "not_required"
    PENDING = "pending"
    PROCESSING = "processing"
    """The customer has finished Checkout, and a bank debit is under way."""
    PAID = "paid"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REFUND_PENDING = "refund_pending"
    REFUND_FAILED = "refund_failed"
    PARTIALLY_REFUNDED = "partially_refunded"
    REFUNDED = "refunded"


REFUNDABLE = (PaymentStatus.PAID, PaymentStatus.PARTIALLY_REFUNDED, PaymentStatus.REFUND_FAILED)
"""The states in which the organisation has some of the customer's money."""
UNFINISHED_REFUND = (PaymentStatus.REFUND_PENDING, PaymentStatus.REFUND_FAILED)
LONGEST_DEBIT = timedelta(days=30)


class ResourceType(Row, table=True):
    __tablename__ = "resource_type"

    organisation_id: int = owned_by("organisation")
    name: str
    description: str = Field(default="", sa_type=Text)
    slot_minutes: int = 60
    buffer_minutes: int = 0
    opening_hours: list[list[list[int]]] = Field(default_factory=list, sa_type=JSON)
    """By weekday from Monday, [opens, closes] in minutes from its midnight; past 1440 is the next day."""
    closed_dates: list[list[str]] = Field(default_factory=list, sa_type=JSON)
    """[first, last] as ISO dates."""
    notice_minutes: int = 0
    horizon_days: int = 365
    price: int = 0
    """For one place in one slot, in minor units."""
    currency: str
    """Its own, so that a new default currency cannot turn €25 into ¥2,500."""
    payment_required: bool = False
    needs_confirmation: bool = False
    is_public: bool = True
    archived: bool = False

    @property
    def buffer(self) -> timedelta:
        return timedelta(minutes=self.buffer_minutes)


class Resource(Row, table=True):
    resource_type_id: int = owned_by("resource_type")
    name: str
    capacity: int = 1
    archived: bool = False


class Reservation(Row, table=True):
    __table_args__ = table_args(
        Index(None, "resource_type_id", "starts_at"),
        Index(None, "organisation_id", "starts_at"),
        Index(None, "organisation_id", "status", "starts_at"),
        Index(None, "organisation_id", "payment_status", "id"),
    )

    organisation_id: int = owned_by("organisation", index=False)
    resource_type_id: int = owned_by("resource_type", index=False)
    starts_at: datetime
    ends_at: datetime
    quantity: int = 1
    """As it was asked for. The places taken are in `ReservedResource`."""
    status: str = Status.CONFIRMED
    hold_until: datetime | None = None
    payment_status: str = PaymentStatus.NOT_REQUIRED
    payment_kept: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """An admin has decided not to refund what is left."""

    quoted_price: int = 0
    quoted_slots: int = 1
    quoted_total: int = Field(default=0, sa_type=BigInteger)
    currency: str

    customer_name: str = ""
    customer_email: str = ""
    customer_phone: str = ""
    customer_timezone: str | None = None
    notes: str = Field(default="", sa_type=Text)

    source: str = "staff"
    """`staff`, `assistant` or `public`."""
    booked_by: int | None = refers_to("user_account")
    request_key: str | None = Field(default=None, unique=True)
    request_checksum: str | None = None
    token: str | None = Field(default=None, sa_type=Encrypted)
    """Opens the customer's own page. Later mails repeat it, so it is kept as well as its hash."""
    token_hash: str | None = Field(default=None, unique=True)
    revision: int = 0
    created_at: datetime = Field(default_factory=now)

    @property
    def is_held(self) -> bool:
        return (
            self.status == Status.PENDING_PAYMENT and self.hold_until is not None and self.hold_until > now()
        )

    @property
    def is_booked(self) -> bool:
        return self.status in (Status.PENDING, Status.CONFIRMED)

    @property
    def is_due_on_site(self) -> bool:
        unpaid = self.payment_status in (PaymentStatus.PENDING, PaymentStatus.NOT_REQUIRED)
        return self.is_booked and self.quoted_total > 0 and unpaid

    @property
    def has_open_refund(self) -> bool:
        """Whether a refund is undecided, under way or has failed. `open_refunds` asks the same in SQL."""
        undecided = not self.is_booked and self.payment_status in REFUNDABLE
        return not self.payment_kept and (undecided or self.payment_status in UNFINISHED_REFUND)

    def cancel(self) -> None:
        self.status = Status.CANCELLED
        self.revision += 1
        if self.payment_status == PaymentStatus.PENDING:
            self.payment_status = PaymentStatus.CANCELLED


def open_refunds() -> ColumnElement[bool]:
    payment = col(Reservation.payment_status)
    undecided = col(Reservation.status).in_([Status.CANCELLED, Status.EXPIRED]) & payment.in_(REFUNDABLE)
    return ~col(Reservation.payment_kept) & (undecided | payment.in_(UNFINISHED_REFUND))


class ReservedResource(SQLModel, table=True):
    __tablename__ = "reserved_resource"

    reservation_id: int = Field(foreign_key="reservation.id", ondelete="CASCADE", primary_key=True)
    resource_id: int = Field(foreign_key="resource.id", ondelete="CASCADE", primary_key=True, index=True)
    places: int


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
