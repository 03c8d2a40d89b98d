"""Checking feeds that may be failing, so that their owners hear of it even if nobody fetches them."""

from datetime import timedelta

from sqlmodel import col, select

from models.system.database import Db, write
from models.tables.calendars import Account, Calendar
from models.tables.syncs import PublishedFeed
from services.accounts.changes import CALENDAR_GONE
from services.feeds.health import CHECK, queue_check
from services.feeds.serving import check
from services.jobs import JobType


def _queue_doubtful(db: Db) -> None:
    """Queue a check of each feed that has failed, or that has a calendar which is failing or gone."""
    publishers = col(Calendar.user_id).in_(select(PublishedFeed.user_id))
    calendars = select(Calendar.id, Calendar.problem, Account.problem).join(Account).where(publishers)
    sound, locked_out = set(), set()
    for calendar_id, problem, account_problem in db.exec(calendars):
        if account_problem:
            locked_out.add(calendar_id)
        elif not problem:
            sound.add(calendar_id)
    for feed in db.exec(select(PublishedFeed)).all():
        # Providers lock an account whose wrong password is tried too often.
        if feed.notified and locked_out.intersection(feed.calendar_ids):
            continue
        if feed.problem or not sound.issuperset(feed.calendar_ids):
            queue_check(db, feed.id)


JOBS = [
    JobType(CHECK, lambda job: check(job["feed_id"])),
    JobType(CALENDAR_GONE, lambda _: write(_queue_doubtful)),
    JobType("feeds.watch", lambda _: write(_queue_doubtful), every=timedelta(minutes=10)),
]
