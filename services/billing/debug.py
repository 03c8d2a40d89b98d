"""The state of payments, without Stripe's ids, pages or events' bodies, and without customer data."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, union_all
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from models.system.database import Db
from models.tables.organisations import Role
from models.tables.reservations import Payment, PaymentEvent, PaymentStatus, Reservation
from models.values.actor import Actor
from services.organisations import rights_in
from services.reservations.listing import reservation_in, visible_reservations


class Handled(NamedTuple):
    kind: str
    outcome: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class PaymentReport:
    reservation_id: int
    resource_type_id: int
    start_time: datetime
    status: str
    payment_status: str
    amount: int
    refunded_amount: int
    currency: str
    online: bool
    hold_expires_at: datetime | None
    paid_at: datetime | None
    problem: str | None
    history: list[Handled]


def payment_reports(
    db: Db,
    actor: Actor,
    organisation_id: int,
    *,
    reservation_id: int | None = None,
    status: PaymentStatus | None = None,
    limit: int = 25,
) -> tuple[list[PaymentReport], bool]:
    """Report on the newest payments, and say whether there are more."""
    rights = rights_in(db, actor, organisation_id, Role.ADMIN, "billing.payments.debug")
    wanted = visible_reservations(rights)
    if reservation_id is not None:
        wanted.append(col(Reservation.id) == reservation_in(db, rights, reservation_id).id)
    statuses = [each for each in PaymentStatus if reservation_id or each != PaymentStatus.NOT_REQUIRED]
    candidates = union_all(*(_newest(wanted, each, limit + 1) for each in ([status] if status else statuses)))
    query = select(Reservation, Payment).outerjoin(Payment).where(col(Reservation.id).in_(candidates))
    rows = db.exec(query.order_by(col(Reservation.id).desc()).limit(limit + 1)).all()
    history = defaultdict(list)
    events = select(PaymentEvent).where(col(PaymentEvent.reservation_id).in_([row.id for row, _ in rows]))
    for event in db.exec(events.order_by(col(PaymentEvent.id))):
        history[event.reservation_id].append(Handled(event.kind, event.outcome, event.received_at))
    actor.trail.incomplete |= len(rows) > limit
    return [_report(row, payment, history[row.id]) for row, payment in rows[:limit]], len(rows) > limit


def _newest(wanted: list[ColumnElement[bool]], status: PaymentStatus, limit: int) -> SelectOfScalar[int]:
    """A query for the newest reservations with one payment status.

    The index is ordered only within a status, so asking for several at once would sort every payment.
    """
    query = select(Reservation.id).where(*wanted, Reservation.payment_status == status)
    return select(query.order_by(col(Reservation.id).desc()).limit(limit).subquery().c.id)


def _report(row: Reservation, payment: Payment | None, history: list[Handled]) -> PaymentReport:
    at_the_desk = row.quoted_total if row.payment_status == PaymentStatus.REFUNDED else 0
    return PaymentReport(
        reservation_id=row.id,
        resource_type_id=row.resource_type_id,
        start_time=row.starts_at,
        status=row.status,
        payment_status=row.payment_status,
        amount=row.quoted_total,
        refunded_amount=payment.refunded if payment else at_the_desk,
        currency=row.currency,
        online=payment is not None,
        hold_expires_at=row.hold_until,
        paid_at=payment.paid_at if payment else None,
        problem=payment.problem if payment else None,
        history=history,
    )
