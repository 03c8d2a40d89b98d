"""Clearing away what has expired, and noticing an outdated tool list."""

from datetime import timedelta

from models.system.database import write
from services.access.consent import ACCESS_CHANGED
from services.jobs import JobType
from services.oauth.listings import CHECK_LISTING, check_listing, check_listing_soon
from services.oauth.tokens import remove_expired

JOBS = [
    JobType("oauth.remove_expired", lambda _: write(remove_expired), every=timedelta(hours=1)),
    JobType(ACCESS_CHANGED, lambda changed: write(check_listing_soon, changed["access_id"])),
    JobType(CHECK_LISTING, lambda changed: write(check_listing, changed["access_id"])),
]
