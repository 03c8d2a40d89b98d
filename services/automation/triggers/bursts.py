"""While writes come in quick succession, rules wait for a pause, so that they do not slow those writes."""

from datetime import datetime, timedelta

from cachetools import LRUCache
from sqlmodel import col, select

from models.system.database import read
from models.system.runtime import runtime
from models.tables.jobs import Job
from models.values.clock import now
from services.accounts.changes import EVENT_CHANGED
from services.jobs import Payload

_WRITES, _WITHIN = 5, timedelta(seconds=2)
_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(seconds=3), timedelta(seconds=30)
_NEWEST = select(Job).where(Job.kind == EVENT_CHANGED).order_by(col(Job.id).desc()).limit(_WRITES)


async def postponed_to(change: Payload) -> datetime | None:
    """When to look again, or None to run the rules of that write now."""
    calendar_id, written_at = change["calendar_id"], datetime.fromisoformat(change["at"])
    _note(change)
    if not _is_busy(calendar_id):
        # The rest of a burst may still wait in the queue behind its first write.
        for queued in await read(lambda db: db.exec(_NEWEST).all()):
            _note(queued.payload)
    moment, latest = now(), written_at + _LONGEST_WAIT
    if not _is_busy(calendar_id) or moment >= latest:
        return None
    return min(moment + max(_SHORTEST_WAIT, moment - written_at), latest)


def _latest_writes() -> LRUCache[int, list[datetime]]:
    return LRUCache(1000)


def _note(change: Payload) -> None:
    if not change["cause"]:
        writes, calendar_id = runtime().shared(_latest_writes), change["calendar_id"]
        times = {*writes.get(calendar_id, ()), datetime.fromisoformat(change["at"])}
        writes[calendar_id] = sorted(times)[-_WRITES:]


def _is_busy(calendar_id: int) -> bool:
    latest = runtime().shared(_latest_writes).get(calendar_id, [])
    return len(latest) == _WRITES and now() - latest[0] <= _WITHIN
