"""When syncs run: every five minutes, and straight after whatever concerns them."""

from datetime import timedelta

from sqlalchemy import ColumnElement
from sqlmodel import col, or_, select

from models.system.database import Db, write
from models.tables.syncs import Sync
from models.values.clock import now
from models.values.events import Scope
from services.access.consent import ACCESS_CHANGED
from services.accounts.changes import (
    CALENDAR_CHANGED,
    CALENDAR_GONE,
    EVENT_CHANGED,
    CalendarChanged,
    EventChanged,
)
from services.jobs import JobType, Payload
from services.syncs.outcomes import EVERY
from services.syncs.running import run_sync
from services.syncs.scheduling import RUN, queue_run, restart


def _source_changed(db: Db, change: CalendarChanged) -> None:
    calendar_id, deleted = change.calendar_id, None
    if isinstance(change, EventChanged) and change.kind == "deleted":
        deleted = change.event_id.partition("_")[0] if change.scope is Scope.SERIES else change.event_id
    reading_it = or_(Sync.source_id == calendar_id, col(Sync.two_way) & (col(Sync.target_id) == calendar_id))
    for sync_id in db.exec(select(Sync.id).where(reading_it)).all():
        queue_run(db, sync_id, deleted_event=deleted)


def _calendar_gone(db: Db, gone: Payload) -> None:
    _restart(db, or_(Sync.source_id == gone["calendar_id"], Sync.target_id == gone["calendar_id"]))


def _access_changed(db: Db, changed: Payload) -> None:
    _restart(db, col(Sync.access_id) == changed["access_id"])


def _restart(db: Db, concerned: ColumnElement[bool]) -> None:
    for sync in db.exec(
        select(Sync).where(concerned).order_by(col(Sync.id)).with_for_update(key_share=True)
    ).all():
        restart(db, sync)


def _requeue(db: Db) -> None:
    """Queue a run for every sync, because the job table drops a job that keeps crashing."""
    for sync_id in db.exec(select(Sync.id)).all():
        queue_run(db, sync_id, at=now() + EVERY)


JOBS = [
    JobType(RUN, lambda job: run_sync(job["sync_id"], job["deleted_event"])),
    JobType(EVENT_CHANGED, lambda job: write(_source_changed, EventChanged.model_validate(job))),
    JobType(CALENDAR_CHANGED, lambda job: write(_source_changed, CalendarChanged.model_validate(job))),
    JobType(CALENDAR_GONE, lambda gone: write(_calendar_gone, gone)),
    JobType(ACCESS_CHANGED, lambda changed: write(_access_changed, changed)),
    JobType("syncs.requeue", lambda _: write(_requeue), every=timedelta(hours=6)),
]
