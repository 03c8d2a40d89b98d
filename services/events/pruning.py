"""Deleting the handles of events that have left a feed. A feed that renews its UIDs leaves some on each read.

Only feeds are pruned: one fetch lists all of their events, at any date, and nothing is ever written to them,
so no approval, undo record or ownership rests on their handles.
"""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import Delete, Update, delete, exists, update
from sqlmodel import col, select

from models.system.database import Db, lock, write
from models.tables.automation import CalendarScan, RuleRun
from models.tables.calendars import Account, Calendar, EventHandle
from models.tables.syncs import SyncCopy
from models.tables.users import User
from models.values.clock import now
from models.values.errors import KalendsError
from providers.feed import FeedProvider
from services import jobs
from services.accounts.changes import raise_version
from services.accounts.pool import account_provider
from services.events.handles import in_batches, split_event_id

PRUNE = "handles.prune"
GRACE = timedelta(hours=6)
"""An event that a feed drops by mistake keeps its id if it is back within this time."""


def queue_feeds(db: Db) -> None:
    feeds = (
        select(Calendar.id, Calendar.account_id)
        .join(Account)
        .join(User, col(User.id) == Account.user_id)
        .where(Account.kind == "feed", col(Account.problem).is_(None), ~col(User.disabled))
        .where(exists().where(col(EventHandle.calendar_id) == Calendar.id))
    )
    for calendar_id, account_id in db.exec(feeds).all():
        payload = {"calendar_id": calendar_id, "account_id": account_id}
        jobs.enqueue(db, PRUNE, payload, key=f"{PRUNE}:{calendar_id}")


async def prune(job: jobs.Payload) -> None:
    try:
        provider = await account_provider(job["account_id"])
        assert isinstance(provider, FeedProvider)
        refs = await provider.refs()
    except KalendsError:
        return
    # Servers sometimes send an empty calendar by mistake.
    if refs:
        await write(_prune, job["calendar_id"], refs)


def _prune(db: Db, calendar_id: int, refs: set[str]) -> None:
    """Mark the unused handles whose event is not among `refs`, and delete those marked long ago."""
    if lock(db, Calendar, calendar_id) is None:
        return
    handles = select(EventHandle.id, EventHandle.ref, EventHandle.missing_since)
    in_use, at = _in_use(db, calendar_id), now()
    back, missing, expired = [], [], []
    for handle_id, ref, missing_since in db.exec(handles.where(EventHandle.calendar_id == calendar_id)):
        if ref in refs or handle_id in in_use:
            back += [handle_id] if missing_since else []
        elif missing_since is None:
            missing.append(handle_id)
        elif at - missing_since >= GRACE:
            expired.append(handle_id)
    _apply(db, update(EventHandle).values(missing_since=None), back)
    _apply(db, update(EventHandle).values(missing_since=at), missing)
    _apply(db, delete(EventHandle), expired)
    if expired:
        raise_version(db, [calendar_id])


def _in_use(db: Db, calendar_id: int) -> set[int]:
    """The handles that a synced copy, a rule's run or the latest scan for rules still names."""
    origins = select(SyncCopy.origin).join(
        EventHandle,
        (col(EventHandle.calendar_id) == SyncCopy.calendar_id) & (col(EventHandle.ref) == SyncCopy.ref),
    )
    event_ids = [
        *db.exec(origins.where(EventHandle.copy_source_id == calendar_id)),
        *db.exec(select(RuleRun.event_id).where(RuleRun.calendar_id == calendar_id)),
    ]
    if scan := db.get(CalendarScan, calendar_id):
        event_ids += [handle_id for handle_id, states in scan.states.items() if states]
    return {split_event_id(each)[0] for each in event_ids if each}


def _apply(db: Db, statement: Update | Delete, handle_ids: Iterable[int]) -> None:
    for some in in_batches(sorted(handle_ids)):
        db.connection().execute(statement.where(col(EventHandle.id).in_(some)))
