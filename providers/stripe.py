"""Stripe Connect, with direct charges. Amounts on this side are in a currency's own minor units."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import orjson

from models.system.runtime import runtime, settings
from models.values.errors import Conflict, Invalid, ProviderError, Reason

# The library takes half a second to import, and most servers never take a payment.
if TYPE_CHECKING:
    import stripe

T = TypeVar("T")

ACCOUNT_GONE = "account_invalid"
ALREADY_REFUNDED = "charge_already_refunded"
_REFERENCE = "kalends_payment"


class AccountState(NamedTuple):
    details_submitted: bool = False
    charges_enabled: bool = False
    payouts_enabled: bool = False


class Link(NamedTuple):
    url: str
    expires_at: int


class Refund(NamedTuple):
    amount: int
    status: str


@dataclass(frozen=True, kw_only=True)
class Order:
    account_id: str
    reference: str
    title: str
    amount: int
    currency: str
    email: str
    expires_at: datetime
    success_url: str
    cancel_url: str


@dataclass(frozen=True, kw_only=True)
class Event:
    """What Kalends reads of a webhook. The object is a Checkout session, a charge, a refund or an account."""

    id: str
    kind: str
    account_id: str | None
    is_own_mode: bool
    """A live endpoint receives test events too."""
    object_id: str | None
    reference: str | None
    intent_id: str | None
    is_paid: bool
    total: int | None
    """In Stripe's units: compare it with `stripe_amount`."""
    currency: str | None


def missing_settings() -> list[str]:
    needed = {
        "KALENDS_STRIPE_SECRET_KEY": settings().stripe_secret_key,
        "KALENDS_STRIPE_WEBHOOK_SECRET": settings().stripe_webhook_secret,
    }
    return [name for name, value in needed.items() if value is None]


def require_settings() -> None:
    if missing := missing_settings():
        raise Conflict(
            f"Stripe is not set up on this server. Whoever runs it must set {' and '.join(missing)}.",
            reason=Reason.STRIPE_NOT_CONFIGURED,
        )


def is_live() -> bool:
    key = settings().stripe_secret_key
    return key is not None and "_live_" in key.get_secret_value()[:8]


def is_test_mode() -> bool:
    key = settings().stripe_secret_key
    return key is not None and "_test_" in key.get_secret_value()[:8]


def stripe_amount(amount: int, currency: str) -> int:
    return amount * _scale(currency)


async def create_account(organisation_id: int, name: str) -> str:
    """Create a connected account. By Stripe's defaults it pays its own fees and has a full dashboard."""
    account = await _call(
        lambda client: client.v1.accounts.create(
            {"business_profile": {"name": name}, "metadata": {"kalends_organisation": str(organisation_id)}}
        )
    )
    return account.id


async def account_state(account_id: str) -> AccountState:
    account = await _call(lambda client: client.v1.accounts.retrieve(account_id))
    return AccountState(*(bool(getattr(account, flag, False)) for flag in AccountState._fields))


async def delete_account(account_id: str) -> None:
    await _call(lambda client: client.v1.accounts.delete(account_id))


async def webhook_events(url: str) -> set[str]:
    """The kinds of event that Stripe sends to this address. `*` stands for all."""
    return await _call(
        lambda client: {
            kind
            for endpoint in client.v1.webhook_endpoints.list().auto_paging_iter()
            if endpoint.url == url and endpoint.status == "enabled"
            for kind in endpoint.enabled_events
        }
    )


async def pay_with_test_card(account_id: str, amount: int, currency: str) -> str:
    """Make a payment in test mode and return its id. Checkout itself can be paid only in a browser."""
    intent = await _call(
        lambda client: client.v1.payment_intents.create(
            {
                "amount": stripe_amount(amount, currency),
                "currency": currency,
                "payment_method": "pm_card_visa",
                "confirm": True,
                "automatic_payment_methods": {"enabled": True, "allow_redirects": "never"},
            },
            {"stripe_account": account_id},
        )
    )
    return intent.id


async def onboarding_link(account_id: str, *, return_url: str, refresh_url: str) -> Link:
    link = await _call(
        lambda client: client.v1.account_links.create(
            {
                "account": account_id,
                "type": "account_onboarding",
                "return_url": return_url,
                "refresh_url": refresh_url,
            }
        )
    )
    return Link(link.url, link.expires_at)


async def open_checkout(order: Order) -> tuple[str, str]:
    """Open a Checkout session and return its id and URL. The same order always gives the same session."""
    session = await _call(
        lambda client: client.v1.checkout.sessions.create(
            {
                "mode": "payment",
                "line_items": [
                    {
                        "quantity": 1,
                        "price_data": {
                            "currency": order.currency,
                            "unit_amount": stripe_amount(order.amount, order.currency),
                            "product_data": {"name": order.title},
                        },
                    }
                ],
                "customer_email": order.email,
                "expires_at": int(order.expires_at.timestamp()),
                "success_url": order.success_url,
                "cancel_url": order.cancel_url,
                "client_reference_id": order.reference,
                "metadata": {_REFERENCE: order.reference},
                "payment_intent_data": {"metadata": {_REFERENCE: order.reference}},
            },
            {"stripe_account": order.account_id, "idempotency_key": f"checkout-{order.reference}"},
        )
    )
    if session.url is None:
        raise ProviderError("Stripe opened no payment page.", retriable=False)
    return session.id, session.url


async def close_checkout(account_id: str, session_id: str) -> None:
    await _call(
        lambda client: client.v1.checkout.sessions.expire(session_id, options={"stripe_account": account_id})
    )


async def refund_rest(account_id: str, intent_id: str) -> None:
    """Refund what is left of a payment.

    Stripe never refunds more than was paid, so this is safe to repeat.
    """
    try:
        await _call(
            lambda client: client.v1.refunds.create(
                {"payment_intent": intent_id}, {"stripe_account": account_id}
            )
        )
    except ProviderError as error:
        if error.outside_code != ALREADY_REFUNDED:
            raise


async def refunds_of(account_id: str, intent_id: str) -> list[Refund]:
    """List a payment's refunds, newest first."""

    def fetch(client: "stripe.StripeClient") -> list[Refund]:
        found = client.v1.refunds.list(
            {"payment_intent": intent_id, "limit": 100}, {"stripe_account": account_id}
        )
        return [
            Refund(each.amount // _scale(each.currency), each.status or "")
            for each in found.auto_paging_iter()
        ]

    return await _call(fetch)


def verified_event(body: bytes, signature: str | None) -> Event:
    require_settings()
    import stripe

    secret = settings().stripe_webhook_secret
    try:
        stripe.WebhookSignature.verify_header(
            body, signature, secret.get_secret_value() if secret else None, stripe.Webhook.DEFAULT_TOLERANCE
        )
        return _event_of(orjson.loads(body))
    except (stripe.SignatureVerificationError, ValueError, KeyError, TypeError):
        raise Invalid(
            "This is not a recent Stripe event signed with KALENDS_STRIPE_WEBHOOK_SECRET."
        ) from None


def _event_of(event: dict[str, Any]) -> Event:
    subject = event["data"]["object"]
    return Event(
        id=event["id"],
        kind=event["type"],
        account_id=event.get("account"),
        is_own_mode=event["livemode"] == is_live(),
        object_id=subject.get("id"),
        reference=(subject.get("metadata") or {}).get(_REFERENCE),
        intent_id=subject.get("payment_intent"),
        is_paid=subject.get("payment_status") == "paid",
        total=subject.get("amount_total"),
        currency=subject.get("currency"),
    )


def _scale(currency: str) -> int:
    # The króna has no minor unit, but Stripe still counts hundredths of it.
    return 100 if currency == "isk" else 1


def _client() -> "stripe.StripeClient":
    import stripe

    from providers.stripe_http import DirectClient

    key, url = settings().stripe_secret_key, settings().stripe_api_url
    stripe.enable_telemetry = False
    return stripe.StripeClient(
        key.get_secret_value() if key else "",
        base_addresses={"api": url, "connect": url, "files": url, "meter_events": url} if url else None,
        http_client=DirectClient(),
        max_network_retries=2,
    )


async def _call(request: Callable[["stripe.StripeClient"], T]) -> T:
    require_settings()
    return await asyncio.to_thread(_translated, request)


def _translated(request: Callable[["stripe.StripeClient"], T]) -> T:
    """Call Stripe, and turn its errors into `ProviderError`.

    Only the error code is passed on, because Stripe's messages quote parts of keys and ids.
    """
    import stripe

    try:
        return request(runtime().shared(_client))
    except stripe.AuthenticationError:
        raise ProviderError(
            "Stripe rejects this server's KALENDS_STRIPE_SECRET_KEY.", retriable=False
        ) from None
    except stripe.StripeError as error:
        status = error.http_status
        if status is None or status in (409, 429) or status >= 500:
            raise ProviderError("Stripe cannot be reached at the moment. Try again shortly.") from None
        # This refusal is known only by its text.
        if "Accounts v1" in (error.user_message or ""):
            raise ProviderError(
                "Stripe does not let this platform create accounts yet. Whoever runs this server must turn "
                "on “Accounts v1 support” in the settings of the Stripe dashboard.",
                retriable=False,
            ) from None
        # The exception's own `code` is left empty for some statuses, such as 403.
        code = error.error.code if error.error else None
        cause = code or f"HTTP {status}"
        raise ProviderError(
            f"Stripe refused the request ({cause}). The log in the Stripe dashboard has the details.",
            outside_code=code,
            retriable=False,
        ) from None
