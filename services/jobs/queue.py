"""The job table: adding, claiming and settling jobs."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import case, col, delete, or_, select, update

from models.system.database import Db, lock, upsert
from models.tables.jobs import Job
from models.values.clock import now

LEASE = timedelta(seconds=90)
MAX_ATTEMPTS = 10

Payload = dict[str, Any]


@dataclass(frozen=True)
class JobType:
    """A kind of job and its handler.

    Several features may handle one kind; each of their handlers then runs.
    """

    kind: str
    handler: Callable[[Payload], Awaitable[datetime | None]]
    """It may return a time at which the same job is to run again."""
    every: timedelta | None = None


def enqueue(
    db: Db, kind: str, payload: Payload | None = None, *, at: datetime | None = None, key: str | None = None
) -> None:
    """Queue a job.

    With a `key` that is already queued, that job takes the new payload and the earlier of the times.
    """
    insert = upsert(Job).values(
        kind=kind, key=key, payload=payload or {}, run_at=at or now(), requests=0, attempts=0
    )
    new = insert.excluded
    merged = {
        "payload": new.payload,
        "run_at": case((new.run_at < col(Job.run_at), new.run_at), else_=col(Job.run_at)),
        "requests": col(Job.requests) + 1,
    }
    db.connection().execute(insert.on_conflict_do_update(index_elements=["key"], set_=merged))


def cancel(db: Db, key: str) -> None:
    db.exec(delete(Job).where(col(Job.key) == key))


def ensure_queued(db: Db, kinds: Iterable[str]) -> None:
    for kind in kinds:
        insert = upsert(Job).values(kind=kind, key=kind, payload={}, run_at=now(), requests=0, attempts=0)
        db.connection().execute(insert.on_conflict_do_nothing())


def due_ids(db: Db, limit: int) -> list[int]:
    query = select(Job.id).where(*_claimable()).order_by(col(Job.run_at), col(Job.id)).limit(limit)
    return list(db.exec(query))


def claim(db: Db, job_id: int) -> Job | None:
    """Take the lease on a job. If several processes try, one gets the job and the others None."""
    taken = db.exec(
        update(Job)
        .where(col(Job.id) == job_id, *_claimable())
        .values(lease_until=now() + LEASE, attempts=col(Job.attempts) + 1)
    )
    return db.get(Job, job_id) if taken.rowcount else None


def renew(db: Db, job_id: int) -> None:
    db.exec(update(Job).where(col(Job.id) == job_id).values(lease_until=now() + LEASE))


def settle(db: Db, claimed: Job, again_at: datetime | None, *, failed: bool) -> None:
    job = lock(db, Job, claimed.id)
    if job is None:
        return
    job.lease_until = None
    if job.requests != claimed.requests:
        job.attempts = 0
    elif failed and job.attempts < MAX_ATTEMPTS:
        job.run_at = now() + timedelta(seconds=5 * 2**job.attempts)
    elif again_at:
        job.run_at, job.attempts = again_at, 0
    else:
        db.delete(job)


def _claimable() -> tuple[ColumnElement[bool], ...]:
    moment = now()
    return col(Job.run_at) <= moment, or_(col(Job.lease_until).is_(None), col(Job.lease_until) < moment)
