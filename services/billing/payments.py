"""Finding a payment under its organisation's lock, and reporting trouble with it."""

from sqlmodel import select

from models.system.database import Db
from models.tables.organisations import Role
from models.tables.reservations import Payment, Reservation
from services.organisations import notify_staff
from services.reservations.changes import locked_reservation


def payment_of(db: Db, reservation_id: int) -> Payment | None:
    query = select(Payment).where(Payment.reservation_id == reservation_id)
    return db.exec(query.execution_options(populate_existing=True)).first()


def locked_payment(db: Db, reservation_id: int) -> tuple[Reservation, Payment]:
    reservation = locked_reservation(db, reservation_id)
    payment = payment_of(db, reservation_id)
    assert payment is not None
    return reservation, payment


def report_problem(
    db: Db, reservation: Reservation, payment: Payment, problem: str, *, key: str = ""
) -> None:
    """Record a payment problem and tell the admins.

    A notice with the same `key` is replaced; by default there is one for each reservation.
    """
    payment.problem = problem
    notify_staff(
        db,
        reservation.organisation_id,
        Role.ADMIN,
        f"Reservation {reservation.id}: {problem}",
        page=f"?reservation={reservation.id}",
        key=key or f"refund:{reservation.id}",
    )
