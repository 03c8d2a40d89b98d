"""Billing's jobs."""

from datetime import timedelta

from models.system.database import write
from services.billing import accounts, checkout, refunds, webhooks
from services.jobs import JobType
from services.reservations.changes import HOLD_CANCELLED

JOBS = [
    JobType(checkout.END_HOLD, checkout.end_hold),
    JobType(HOLD_CANCELLED, checkout.close_checkout),
    JobType(refunds.SYNC_REFUNDS, refunds.sync_refunds),
    JobType(accounts.SYNC_ACCOUNT, lambda job: accounts.sync_account(job["id"])),
    JobType("billing.tidy", lambda _: write(webhooks.forget_old_events), every=timedelta(days=1)),
]
