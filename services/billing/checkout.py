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
from services.reservations.host_time import with_calendars

END_HOLD = "billing.end_hold"
HOLD = timedelta(minutes=32)
"""Stripe's shortest session is 30 minutes; the rest allows for retries and for clocks that differ."""


class Next(NamedTuple):
    """Where a visitor goes after booking: to Stripe, or to their booking."""

    url: str
    token: str
    """Opens the booking's own page."""


class _Begun(NamedTuple):
    reservation_id: int
    next: Next
    order: stripe.Order | None = None


async def book_as_visitor(request: public.Request, address: str) -> Next:
    """Make a visitor's booking, and open its Checkout if it must be paid."""
    await public.count_booking(address, request.customer.email)
    begun = await with_calendars(lambda: write(_begin, request))
    if begun.order is None:
        return begun.next
    try:
        session_id, url = await stripe.open_checkout(begun.order)
    except ProviderError as error:
        too_small = error.outside_code == "amount_too_small"
        why = (
            "The price is under Stripe's minimum for this account. Raise it." if too_small else error.message
        )
        await write(_give_up, begun.reservation_id, why)
        way_out = (
            "Please try again later."
            if error.retriable
            else "The staff have been told. Please contact them to book."
        )
        raise ProviderError(f"The payment could not be started, so nothing was booked. {way_out}") from None
    is_held = await write(_store_session, begun.reservation_id, session_id, url)
    return begun.next._replace(url=url) if is_held else begun.next


def hold(db: Db, reservation: Reservation, until: datetime) -> None:
    """Keep a reservation's place for its payment."""
    reservation.status, reservation.hold_until = Status.PENDING_PAYMENT, until
    jobs.enqueue(db, END_HOLD, {"reservation_id": reservation.id}, at=until)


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
    token = reservation.token or ""
    payment = _start_payment(db, reservation) if needs_hold else payment_of(db, reservation.id)
    if payment is None or not reservation.is_held or payment.session_id:
        url = (reservation.is_held and payment and payment.checkout_url) or own_page
        return _Begun(reservation.id, Next(url, token))
    facts = (messages.title_of, messages.when_text, messages.places_text)
    order = stripe.Order(
        account_id=payment.account_id,
        reference=payment.reference,
        title=", ".join(fact(db, reservation) for fact in facts)[:250],
        amount=reservation.quoted_total,
        currency=reservation.currency,
        email=reservation.customer_email,
        expires_at=payment.expires_at,
        success_url=f"{own_page}?returned=1",
        cancel_url=own_page,
    )
    return _Begun(reservation.id, Next(own_page, token), order)


def _start_payment(db: Db, reservation: Reservation) -> Payment:
    account_id = db.get_one(Organisation, reservation.organisation_id).stripe_account_id
    assert account_id is not None
    until = (now() + HOLD).replace(microsecond=0)
    hold(db, reservation, until)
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
