"""The job that removes audit rows once they are older than the retention time."""

from datetime import timedelta

from sqlmodel import col, delete, select

from models.system.database import Db, write
from models.system.runtime import settings
from models.tables.audit import AuditEntry
from models.tables.users import User
from models.values.clock import now
from services.jobs import JobType, Payload

ROWS_AT_ONCE = 2000


def _remove_some(db: Db) -> int:
    oldest_kept = now() - timedelta(days=settings().audit_retention_days)
    # Listing the users lets the database use the index on user and time.
    expired = select(AuditEntry.id).where(
        col(AuditEntry.user_id).in_(select(User.id)), AuditEntry.at < oldest_kept
    )
    return db.exec(delete(AuditEntry).where(col(AuditEntry.id).in_(expired.limit(ROWS_AT_ONCE)))).rowcount


async def _remove_expired(_: Payload) -> None:
    """Delete expired rows, in short transactions so that calls can write their audit rows between."""
    while await write(_remove_some):
        pass


JOBS = [JobType("audit.clean_up", _remove_expired, every=timedelta(hours=1))]
