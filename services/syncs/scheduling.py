"""Each sync has one job, whose lease keeps two runs from overlapping, in any process."""

from datetime import datetime

from models.system.database import Db
from models.tables.syncs import Sync
from services import jobs

RUN = "sync.run"


def queue_run(db: Db, sync_id: int, *, at: datetime | None = None, deleted_event: str | None = None) -> None:
    payload = {"sync_id": sync_id, "deleted_event": deleted_event}
    jobs.enqueue(db, RUN, payload, at=at, key=f"{RUN}:{sync_id}")


def restart(db: Db, sync: Sync) -> None:
    """Stop any current run after its batch, and queue a new one. The caller must have locked `sync`."""
    sync.revision += 1
    queue_run(db, sync.id)
