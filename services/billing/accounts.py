"""An organisation's Stripe account and its billing settings."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from sqlmodel import select

from models.system.database import Db, lock, read, write
from models.system.runtime import settings
from models.tables.organisations import Organisation, Role
from models.values.actor import Actor
from models.values.errors import ProviderError
from models.values.money import clean_currency
from providers import stripe
from services.audit import record_user_action
from services.organisations import rights_in

SYNC_ACCOUNT = "billing.account"
_ONBOARD = "billing.onboardingLink.create"


@dataclass(frozen=True, kw_only=True)
class BillingStatus:
    organisation_id: int
    default_currency: str
    connected: bool
    """Whether visitors can pay now."""
    missing: list[str]
    stripe_configured: bool
    mode: str | None
    has_account: bool
    details_submitted: bool
    charges_enabled: bool
    payouts_enabled: bool
    warning: str | None = None


class OnboardingLink(NamedTuple):
    url: str
    expires_at: datetime


async def billing_status(actor: Actor, organisation_id: int) -> BillingStatus:
    """Fetch the organisation's billing status from Stripe.

    Returning from onboarding does not prove that it was completed, and a webhook may have been missed.
    """
    organisation = await read(_administered, actor, organisation_id, "billing.status")
    if organisation.stripe_account_id is None or stripe.missing_settings():
        return _status_of(organisation)
    try:
        await sync_account(organisation.stripe_account_id)
    except ProviderError as error:
        actor.trail.incomplete = True
        return replace(_status_of(organisation), warning=f"This is the last known state. {error.message}")
    return _status_of(await read(_administered, actor, organisation_id, "billing.status"))


def set_default_currency(db: Db, actor: Actor, organisation_id: int, currency: str) -> str:
    """Set the currency for new resource types. Existing prices and quotes keep theirs."""
    rights = rights_in(db, actor, organisation_id, Role.ADMIN, "billing.settings.update", locked=True)
    rights.organisation.default_currency = clean_currency(currency)
    return rights.organisation.default_currency


async def onboarding_link(actor: Actor, organisation_id: int) -> OnboardingLink:
    organisation = await read(_administered, actor, organisation_id, _ONBOARD)
    account_id = organisation.stripe_account_id
    if account_id is None:
        created = await stripe.create_account(organisation_id, organisation.name)
        account_id = await write(_adopt_account, actor, organisation_id, created)
    page = f"{settings().public_url}/organisations/{organisation_id}/billing"
    link = await stripe.onboarding_link(account_id, return_url=page, refresh_url=f"{page}?expired=1")
    return OnboardingLink(link.url, datetime.fromtimestamp(link.expires_at, UTC))


async def sync_account(account_id: str) -> None:
    """Update an account's state by asking Stripe, because webhook events arrive in any order."""
    try:
        state = await stripe.account_state(account_id)
    except ProviderError as error:
        # The id stays: the same answer comes while the server has the key of another Stripe platform.
        if error.outside_code != stripe.ACCOUNT_GONE:
            raise
        state = stripe.AccountState()
    await write(_store_state, account_id, state)


def organisation_with(db: Db, account_id: str) -> Organisation | None:
    found = db.exec(select(Organisation.id).where(Organisation.stripe_account_id == account_id)).first()
    return lock(db, Organisation, found) if found else None


def forget_account(organisation: Organisation) -> None:
    organisation.stripe_account_id = None
    organisation.sqlmodel_update(stripe.AccountState()._asdict())


def disconnect(db: Db, actor: Actor, organisation_id: int) -> None:
    """Disconnect the Stripe account. Payments already begun are still settled and refunded through it."""
    forget_account(rights_in(db, actor, organisation_id, Role.ADMIN, locked=True).organisation)
    record_user_action(db, actor.user.id, "stripe.disconnected")


def _store_state(db: Db, account_id: str, state: stripe.AccountState) -> None:
    organisation = organisation_with(db, account_id)
    if organisation and organisation.stripe_account_id == account_id:
        organisation.sqlmodel_update(state._asdict())


def _administered(db: Db, actor: Actor, organisation_id: int, action: str) -> Organisation:
    return rights_in(db, actor, organisation_id, Role.ADMIN, action).organisation


def _adopt_account(db: Db, actor: Actor, organisation_id: int, account_id: str) -> str:
    """Store a new Stripe account's id, unless a parallel call has stored one, and return the stored id.

    The unused account is empty and costs nothing.
    """
    organisation = rights_in(db, actor, organisation_id, Role.ADMIN, _ONBOARD, locked=True).organisation
    organisation.stripe_account_id = organisation.stripe_account_id or account_id
    return organisation.stripe_account_id


def _status_of(organisation: Organisation) -> BillingStatus:
    unset = stripe.missing_settings()
    missing = [f"The server's setting {name}" for name in unset]
    if organisation.stripe_account_id is None:
        missing.append("A Stripe account for the organisation")
    elif not organisation.charges_enabled:
        submitted = organisation.details_submitted
        missing.append("Stripe's approval of the account" if submitted else "The rest of Stripe's onboarding")
    return BillingStatus(
        organisation_id=organisation.id,
        default_currency=organisation.default_currency,
        connected=not missing,
        missing=missing,
        stripe_configured=not unset,
        mode=None if unset else "live" if stripe.is_live() else "test",
        has_account=organisation.stripe_account_id is not None,
        details_submitted=organisation.details_submitted,
        charges_enabled=organisation.charges_enabled,
        payouts_enabled=organisation.payouts_enabled,
    )
