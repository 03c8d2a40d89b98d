"""A visitor's booking, and the Checkout page for one that must be paid."""

from datetime import datetime, timedelta
from typing import NamedTuple

from models.system.database import Db, add, read, write
from models.system.secrets import new_token
from models.tables.organisations import Organisation
from models.tables.reservations import Payment, PaymentStatus, Reservation, Status
from models.values.clock import now
from models.values.errors import NotFound, ProviderError
from providers import stripe
from services import jobs
from services.billing.payments import locked_payment, payment_of, report_problem
from services.reservations import messages, public
from services.reservations.changes import HOLD_CANCELLED, release_hold

END_HOLD = "billing.end_hold"
HOLD = timedelta(minutes=32)
"""Stripe's shortest session is 30 minutes; the rest allows for retries and for clocks that differ."""


class _Begun(NamedTuple):
    reservation_id: int
    url: str
    order: stripe.Order | None = None


async def book_as_visitor(request: public.Request, address: str) -> str:
    """Make a visitor's booking, and return the URL to send them to: Stripe's, or their booking's."""
    await public.count_booking(address, request.customer.email)
    begun = await write(_begin, request)
    if begun.order is None:
        return begun.url
    try:
        session_id, url = await stripe.open_checkout(begun.order)
    except ProviderError as error:
        await write(_give_up, begun.reservation_id, error.message)
        raise ProviderError(
            "The payment could not be started, so nothing was booked. Please try again later."
        ) from None
    return url if await write(_store_session, begun.reservation_id, session_id, url) else begun.url


def checkout_url(db: Db, token: str) -> str | None:
    """The Checkout URL for the booking with this token, or None if it can no longer be paid."""
    reservation = public.reservation_by_token(db, token)
    payment = payment_of(db, reservation.id) if reservation.is_held else None
    return payment.checkout_url if payment else None


async def end_hold(job: jobs.Payload) -> datetime | None:
    """Store that an unpaid hold has expired. It stops blocking its slot on time even if this job is late."""
    return await write(_end_hold, job["reservation_id"])


async def close_checkout(job: jobs.Payload) -> None:
    payment = await read(payment_of, job["reservation_id"])
    if payment is None or payment.session_id is None:
        return
    try:
        await stripe.close_checkout(payment.account_id, payment.session_id)
    except ProviderError as error:
        # A refusal means that it has expired or was paid, and such a payment is refunded when it is reported.
        if error.retriable:
            raise


def _begin(db: Db, request: public.Request) -> _Begun:
    reservation, needs_hold = public.reserve_for_visitor(db, request)
    own_page = messages.customer_url(reservation)
    payment = _hold(db, reservation) if needs_hold else payment_of(db, reservation.id)
    if payment is None or not reservation.is_held or payment.session_id:
        return _Begun(reservation.id, (reservation.is_held and payment and payment.checkout_url) or own_page)
    order = stripe.Order(
        account_id=payment.account_id,
        reference=payment.reference,
        title=f"{messages.title_of(db, reservation)}, {messages.when_text(db, reservation)}"[:250],
        amount=reservation.quoted_total,
        currency=reservation.currency,
        email=reservation.customer_email,
        expires_at=payment.expires_at,
        success_url=f"{own_page}?returned=1",
        cancel_url=own_page,
    )
    return _Begun(reservation.id, own_page, order)


def _hold(db: Db, reservation: Reservation) -> Payment:
    account_id = db.get_one(Organisation, reservation.organisation_id).stripe_account_id
    assert account_id is not None
    until = (now() + HOLD).replace(microsecond=0)
    reservation.status, reservation.hold_until = Status.PENDING_PAYMENT, until
    jobs.enqueue(db, END_HOLD, {"reservation_id": reservation.id}, at=until)
    payment = Payment(
        reservation_id=reservation.id, reference=new_token(), account_id=account_id, expires_at=until
    )
    return add(db, payment)


def _store_session(db: Db, reservation_id: int, session_id: str, url: str) -> bool:
    reservation, payment = locked_payment(db, reservation_id)
    payment.session_id, payment.checkout_url = session_id, url
    if reservation.status in (Status.CANCELLED, Status.EXPIRED):
        jobs.enqueue(db, HOLD_CANCELLED, {"reservation_id": reservation_id})
    return reservation.is_held


def _give_up(db: Db, reservation_id: int, why: str) -> None:
    reservation, payment = locked_payment(db, reservation_id)
    if payment.session_id is None:
        release_hold(reservation, payment=PaymentStatus.FAILED)
        report_problem(db, reservation, payment, f"A visitor could not pay. {why}", key="checkout")


def _end_hold(db: Db, reservation_id: int) -> datetime | None:
    try:
        reservation, _ = locked_payment(db, reservation_id)
    except NotFound:
        return None
    if reservation.is_held:
        return reservation.hold_until
    release_hold(reservation)
    return None
