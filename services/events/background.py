"""Erasing held writes and undo records when their time is up, and handles that nothing needs."""

from datetime import timedelta

from sqlmodel import col, delete, or_, select

from models.system.database import Db, write
from models.tables.access import Access
from models.tables.approvals import Approval, UndoRecord
from models.values.clock import now
from services.access.consent import ACCESS_CHANGED
from services.events.pruning import PRUNE, prune, queue_feeds
from services.events.write.approval.decisions import INTERRUPTED
from services.events.write.approval.status import close, status_of
from services.events.write.history.unconfirmed import CHECK_WRITE, check_in_background
from services.events.write.history.undo_records import UNDO_TIME
from services.jobs import JobType

_OUTCOME_KEPT = timedelta(days=7)


def _erase_expired(db: Db) -> None:
    db.exec(delete(UndoRecord).where(col(UndoRecord.created_at) <= now() - UNDO_TIME))
    over = or_(col(Approval.expires_at) <= now(), col(Access.revoked_at).is_not(None))
    for row, access in db.exec(
        select(Approval, Access).join(Access).where(col(Approval.status).in_(("pending", "applying")), over)
    ).all():
        if row.status == "pending":
            close(db, row, status_of(row, access))
        else:
            close(db, row, "failed", failure=INTERRUPTED)
    db.exec(delete(Approval).where(col(Approval.expires_at) <= now() - _OUTCOME_KEPT))


JOBS = [
    JobType(PRUNE, prune),
    JobType("handles.queue_pruning", lambda _: write(queue_feeds), every=timedelta(hours=1)),
    JobType(CHECK_WRITE, check_in_background),
    JobType("control.expire", lambda _: write(_erase_expired), every=timedelta(minutes=5)),
    JobType(ACCESS_CHANGED, lambda _: write(_erase_expired)),
]
