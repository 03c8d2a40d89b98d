"""Trying the requests that Kalends makes of Stripe, in test mode. The report holds no key or id."""

from dataclasses import dataclass

from models.system.runtime import settings
from models.system.secrets import new_token
from models.values.clock import now
from models.values.errors import Invalid
from providers import stripe
from services.accounts.checking import Report
from services.accounts.round_trip import Mismatch
from services.billing.checkout import HOLD
from services.billing.webhooks import EVENTS

NAME = "Kalends check"
AMOUNT, CURRENCY = 500, "usd"


async def check_stripe(account_id: str | None) -> Report:
    """Test the webhook endpoint and onboarding, and with a connected account also Checkout and refunds."""
    stripe.require_settings()
    if not stripe.is_test_mode():
        raise Invalid(
            "The check creates an account and a payment, so it runs only in test mode. "
            "Set KALENDS_STRIPE_SECRET_KEY to a key that starts with sk_test_."
        )
    report, new = Report(), _NewAccount()
    await report.attempt("find the webhook endpoint", _find_endpoint())
    if await report.attempt("create an account", new.create()):
        try:
            await report.attempt("begin onboarding", new.begin_onboarding())
        finally:
            await report.attempt("delete the account", stripe.delete_account(new.id))
    if account_id and await report.attempt("read the connected account", _require_ready(account_id)):
        await report.attempt("open and close Checkout", _open_and_close_checkout(account_id))
        await report.attempt("pay and refund", _pay_and_refund(account_id))
    return report


async def _find_endpoint() -> None:
    url = f"{settings().public_url}/webhooks/stripe"
    sent = await stripe.webhook_events(url)
    if not sent:
        raise Mismatch(f"Stripe has no enabled endpoint at {url}. Add one for connected accounts.")
    if "*" not in sent and (missing := [kind for kind in EVENTS if kind not in sent]):
        raise Mismatch(f"Subscribe the endpoint to {', '.join(missing)}.")


@dataclass
class _NewAccount:
    id: str = ""

    async def create(self) -> None:
        self.id = await stripe.create_account(0, NAME)

    async def begin_onboarding(self) -> None:
        await stripe.account_state(self.id)
        page = settings().public_url
        await stripe.onboarding_link(self.id, return_url=page, refresh_url=page)


async def _require_ready(account_id: str) -> None:
    if not (await stripe.account_state(account_id)).charges_enabled:
        raise Mismatch("The account cannot take payments. Finish its onboarding under Billing.")


async def _open_and_close_checkout(account_id: str) -> None:
    order = stripe.Order(
        account_id=account_id,
        reference=new_token(),
        title=NAME,
        amount=AMOUNT,
        currency=CURRENCY,
        email="check@example.org",
        expires_at=now() + HOLD,
        success_url=settings().public_url,
        cancel_url=settings().public_url,
    )
    session_id, _ = await stripe.open_checkout(order)
    try:
        repeated_id, _ = await stripe.open_checkout(order)
    finally:
        await stripe.close_checkout(account_id, session_id)
    if repeated_id != session_id:
        raise Mismatch("Repeating an order opened a second Checkout session.")


async def _pay_and_refund(account_id: str) -> None:
    intent_id = await stripe.pay_with_test_card(account_id, AMOUNT, CURRENCY)
    # A job may run twice, and must refund once.
    for _ in range(2):
        await stripe.refund_rest(account_id, intent_id)
    refunds = await stripe.refunds_of(account_id, intent_id)
    if [each.amount for each in refunds if each.status in ("succeeded", "pending")] != [AMOUNT]:
        raise Mismatch("The payment was not refunded once and in full.")
