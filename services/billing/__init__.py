"""Taking payments through an organisation's own Stripe account."""

from services.billing.accounts import (
    BillingStatus,
    billing_status,
    disconnect,
    onboarding_link,
    set_default_currency,
)
from services.billing.checkout import book_as_visitor, checkout_url
from services.billing.debug import PaymentReport, payment_reports
from services.billing.refunds import cancel_as_shown, keep_payment, refund
from services.billing.webhooks import receive_webhook

__all__ = [
    "BillingStatus",
    "PaymentReport",
    "billing_status",
    "book_as_visitor",
    "cancel_as_shown",
    "checkout_url",
    "disconnect",
    "keep_payment",
    "onboarding_link",
    "payment_reports",
    "receive_webhook",
    "refund",
    "set_default_currency",
]
