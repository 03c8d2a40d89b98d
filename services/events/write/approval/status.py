"""The status of a request for approval, and what is kept of it once it is closed."""

from typing import NamedTuple

from sqlmodel import col, select

from models.system.database import Db
from models.tables.access import Access
from models.tables.approvals import Approval
from models.values.clock import now
from models.values.events import Scope
from services.events.write.approval.approvals import HeldWrite, Publish
from services.events.write.difference import WHEN
from services.events.write.requests import Create
from services.notices import withdraw_notice


class Subject(NamedTuple):
    """Which event a request is about."""

    title: str
    when: str
    scope: Scope | None
    event_id: str | None = None
    """None for an event that the request would create, and for a booking link."""

    @classmethod
    def of(cls, held: HeldWrite) -> "Subject":
        change = held.difference
        event_id = None if isinstance(held.request, Create | Publish) else held.request.event_id
        return cls(change.title, (change.before or change.after)[WHEN], change.scope, event_id)


def status_of(row: Approval, access: Access) -> str:
    """The stored status lags until a job closes the requests that can no longer be decided."""
    if row.status != "pending":
        return row.status
    if access.revoked_at and access.revoked_at < row.expires_at:
        return "withdrawn"
    return "expired" if row.expires_at <= now() else "pending"


def close(db: Db, row: Approval, status: str, *, failure: str | None = None) -> None:
    if row.held:
        row.subject = Subject.of(HeldWrite.model_validate_json(row.held))._asdict()
    row.status, row.held, row.failure = status, None, failure
    request_id = row.batch_id or row.id
    undecided = select(Approval.id).where(
        Approval.batch_id == request_id, col(Approval.status).in_(("pending", "applying"))
    )
    if db.exec(undecided).first() is None:
        withdraw_notice(db, row.user_id, f"approval:{request_id}")


def rows_of(db: Db, approval_id: int) -> list[Approval]:
    """The rows of a request, in order."""
    named = (col(Approval.id) == approval_id) | (col(Approval.batch_id) == approval_id)
    return list(db.exec(select(Approval).where(named).order_by(col(Approval.id))))
