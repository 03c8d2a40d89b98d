"""Billing of the active organisation. Each tool needs it in its scope, and an admin as owner."""

from dataclasses import asdict
from typing import Annotated

from pydantic import AliasChoices, Field
from pydantic.alias_generators import to_camel

from mcp_tools.arguments import CamelArguments, Id
from mcp_tools.primecal.reservations import Json, Lenient, active_id
from mcp_tools.registry import Call, tool
from models.system.database import read
from models.tables.reservations import PaymentStatus
from services import billing, organisations


@tool("primecal_organisations_billing_status_get", action="billing.status")
async def get_status(call: Call, args: CamelArguments) -> Json:
    """Say whether the active organisation can take payments through Stripe, and if not, what is missing."""
    return _in_camel_case(
        await billing.billing_status(call.actor, await read(organisations.active_id, call.actor))
    )


class UpdateSettings(CamelArguments):
    default_currency: str = Field(description="A three-letter code, such as eur.")


@tool("primecal_organisations_billing_settings_update", action="billing.settings.update")
def update_settings(call: Call, args: UpdateSettings) -> Json:
    """Set the currency of resource types created from now on. Existing prices keep their currency."""
    organisation_id = active_id(call)
    currency = billing.set_default_currency(call.db, call.actor, organisation_id, args.default_currency)
    return {"organisationId": organisation_id, "defaultCurrency": currency}


@tool("primecal_organisations_stripe_onboardingLink_create", action="billing.onboardingLink.create")
async def create_onboarding_link(call: Call, args: CamelArguments) -> Json:
    """Get a link on which the user sets up the active organisation's Stripe account. It works once and
    expires within minutes. Give it to the user alone: whoever opens it decides where the money goes."""
    organisation_id = await read(organisations.active_id, call.actor)
    link = await billing.onboarding_link(call.actor, organisation_id)
    return {"organisationId": organisation_id, "url": link.url, "expiresAt": link.expires_at}


class DebugPayments(CamelArguments):
    reservation_id: Id | None = Field(None, validation_alias=AliasChoices("reservationId", "bookingId"))
    payment_status: Annotated[PaymentStatus, Lenient] | None = None
    limit: int = Field(25, ge=1, le=200)


@tool("primecal_organisations_payments_debug_get", action="billing.payments.debug")
def debug_payments(call: Call, args: DebugPayments) -> Json:
    """Show the state of the active organisation's newest payments, any problem with them, and what each
    message from Stripe led to. Amounts are in minor units (cents)."""
    organisation_id = active_id(call)
    reports, has_more = billing.payment_reports(
        call.db,
        call.actor,
        organisation_id,
        reservation_id=args.reservation_id,
        status=args.payment_status,
        limit=args.limit,
    )
    payments = [
        _in_camel_case(each) | {"history": [step._asdict() for step in each.history]} for each in reports
    ]
    return {"organisationId": organisation_id, "payments": payments, "truncated": has_more}


def _in_camel_case(record: billing.BillingStatus | billing.PaymentReport) -> Json:
    return {to_camel(name): value for name, value in asdict(record).items()}
