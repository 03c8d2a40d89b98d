"""Refunds. A job asks Stripe for them and reads their state back, so no crash or repeat pays twice."""

from datetime import datetime, timedelta

from models.system.database import Db, read, write
from models.tables.organisations import Role
from models.tables.reservations import REFUNDABLE, UNFINISHED_REFUND, Payment, PaymentStatus, Reservation
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Conflict, KalendsError
from models.values.money import format_money
from providers import stripe
from services import jobs
from services.audit import record_user_action
from services.billing.payments import locked_payment, payment_of, report_problem
from services.organisations import rights_in
from services.reservations.changes import call_off, cancellable, update_refund_notice
from services.reservations.listing import reservation_in
from services.reservations.messages import tell_customer

SYNC_REFUNDS = "billing.refunds"
RETRY_AFTER = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=1)


def refund(db: Db, actor: Actor, organisation_id: int, reservation_id: int) -> None:
    """Refund what is left of a payment. One that was taken at the desk is only marked as refunded."""
    rights = rights_in(db, actor, organisation_id, Role.ADMIN, locked=True)
    reservation = reservation_in(db, rights, reservation_id)
    if reservation.payment_status not in REFUNDABLE:
        raise Conflict("This reservation has no payment left to refund.")
    if payment := payment_of(db, reservation_id):
        stripe.require_settings()
        request_refund(db, reservation, payment)
    else:
        reservation.payment_status = PaymentStatus.REFUNDED
    update_refund_notice(db, reservation)
    record_user_action(db, actor.user.id, "reservation.refunded")


def keep_payment(db: Db, actor: Actor, organisation_id: int, reservation_id: int) -> None:
    """Close a refund that is undecided or has failed, without returning money. It can still be made later."""
    rights = rights_in(db, actor, organisation_id, Role.ADMIN, locked=True)
    reservation = reservation_in(db, rights, reservation_id)
    if not reservation.has_open_refund or reservation.payment_status not in REFUNDABLE:
        raise Conflict("This reservation has no refund to decide on.")
    _keep(db, actor, reservation)


def cancel_as_shown(
    db: Db,
    actor: Actor,
    organisation_id: int,
    reservation_id: int,
    shown_payment: str,
    *,
    refunding: bool | None,
) -> None:
    """Cancel a reservation, unless its payment is no longer in the state that the user was shown.

    `refunding` is an admin's decision about the money. With None, the admins are asked.
    """
    reservation = cancellable(db, actor, organisation_id, reservation_id)
    if reservation.payment_status != shown_payment:
        raise Conflict("Its payment has just changed, so nothing was cancelled. Check it and decide again.")
    # The decision comes first, so that the customer's mail states it.
    keeping = refunding is False and reservation.payment_status in REFUNDABLE
    if refunding:
        refund(db, actor, organisation_id, reservation_id)
    elif keeping:
        rights_in(db, actor, organisation_id, Role.ADMIN)
        _keep(db, actor, reservation)
    call_off(db, reservation, keeping_payment=keeping)


def _keep(db: Db, actor: Actor, reservation: Reservation) -> None:
    reservation.payment_kept = True
    update_refund_notice(db, reservation)
    record_user_action(db, actor.user.id, "reservation.payment_kept")


def request_refund(db: Db, reservation: Reservation, payment: Payment) -> None:
    reservation.payment_status, payment.refund_wanted_at = PaymentStatus.REFUND_PENDING, now()
    reservation.payment_kept = False
    queue_sync(db, reservation.id)


def queue_sync(db: Db, reservation_id: int) -> None:
    jobs.enqueue(db, SYNC_REFUNDS, {"reservation_id": reservation_id}, key=f"{SYNC_REFUNDS}:{reservation_id}")


async def sync_refunds(job: jobs.Payload) -> datetime | None:
    payment = await read(payment_of, job["reservation_id"])
    if payment is None or payment.intent_id is None or payment.paid_at is None:
        return None
    wanted_at = payment.refund_wanted_at
    try:
        if wanted_at:
            await stripe.refund_rest(payment.account_id, payment.intent_id)
        refunds = await stripe.refunds_of(payment.account_id, payment.intent_id)
    except KalendsError as error:
        if wanted_at is None:
            raise
        if error.retriable and now() < wanted_at + GIVE_UP_AFTER:
            return now() + RETRY_AFTER
        await write(_refused, payment.reservation_id, error.message)
        return None
    await write(_store, payment.reservation_id, refunds, wanted_at)
    return None


def _store(
    db: Db, reservation_id: int, refunds: list[stripe.Refund], served_request: datetime | None
) -> None:
    reservation, payment = locked_payment(db, reservation_id)
    if payment.refund_wanted_at != served_request:
        return  # A refund was asked for meanwhile, and the job runs again.
    before, refunded_before = reservation.payment_status, payment.refunded
    payment.refund_wanted_at = None
    payment.refunded = sum(each.amount for each in refunds if each.status == "succeeded")
    reservation.payment_status = _status(reservation.quoted_total, payment.refunded, refunds)
    if reservation.payment_status != before:
        # A decision to keep the money does not cover a refund that was begun since, in Stripe's dashboard.
        reservation.payment_kept &= reservation.payment_status not in UNFINISHED_REFUND
        update_refund_notice(db, reservation)
    if reservation.payment_status != PaymentStatus.REFUND_FAILED:
        payment.problem = None if before == PaymentStatus.REFUND_FAILED or served_request else payment.problem
    elif before != PaymentStatus.REFUND_FAILED:
        report_problem(db, reservation, payment, "The refund failed at the customer's bank.")
    if payment.refunded > refunded_before:
        amount = format_money(payment.refunded - refunded_before, reservation.currency)
        tell_customer(db, reservation, "Payment refunded", f"{amount} is on its way back to you.")


def _status(total: int, refunded: int, refunds: list[stripe.Refund]) -> PaymentStatus:
    if refunded >= total:
        return PaymentStatus.REFUNDED
    if any(each.status in ("pending", "requires_action") for each in refunds):
        return PaymentStatus.REFUND_PENDING
    if refunds and refunds[0].status == "failed":
        return PaymentStatus.REFUND_FAILED
    return PaymentStatus.PARTIALLY_REFUNDED if refunded else PaymentStatus.PAID


def _refused(db: Db, reservation_id: int, why: str) -> None:
    reservation, payment = locked_payment(db, reservation_id)
    reservation.payment_status, payment.refund_wanted_at = PaymentStatus.REFUND_FAILED, None
    report_problem(db, reservation, payment, f"The refund failed. {why}")
