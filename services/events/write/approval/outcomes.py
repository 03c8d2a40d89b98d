"""Telling an assistant what became of its request for approval."""

from typing import Any

from models.system.database import Db
from models.tables.access import Access
from models.tables.approvals import Approval
from models.values.actor import Actor
from models.values.errors import NotFound
from models.values.grants import Level
from services.events.handles import task_id_of
from services.events.write.approval.status import rows_of, status_of


def outcome_for_assistant(db: Db, actor: Actor, approval_id: int) -> dict[str, object]:
    rows = [row for row in rows_of(db, approval_id) if row.access_id == actor.access_id]
    if not (shared := [row for row in rows if row.calendar_id in actor.collections]):
        raise NotFound("No such approval. Use the approval_id that a write answered with.")
    actor.trail.calendar_ids.update(row.calendar_id for row in shared)
    access, first = db.get_one(Access, rows[0].access_id), shared[0]
    statuses = {row.id: "pending" if row.status == "applying" else status_of(row, access) for row in rows}
    status = _overall(set(statuses.values()))
    expires_at = first.expires_at.astimezone(actor.user.zone).isoformat(timespec="seconds")
    answer: dict[str, object] = {"approval_id": approval_id, "status": status}
    answer |= {"expires_at": expires_at} if status == "pending" else {}
    answer |= next(({"change_id": row.change_id} for row in shared if row.change_id), {})
    if first.batch_id is None:
        return answer | _details(actor, first)
    results = [{"index": row.position, "status": statuses[row.id], **_details(actor, row)} for row in shared]
    return answer if status == "pending" else answer | {"results": results}


def _overall(statuses: set[str]) -> str:
    if "approved" in statuses and len(statuses) > 1 and "pending" not in statuses:
        return "partly_approved"
    return min(statuses, key=("pending", "approved", "expired", "withdrawn", "failed", "rejected").index)


def _details(actor: Actor, row: Approval) -> dict[str, object]:
    warnings = [warning for warning in row.warnings or () if _is_still_shared(actor, warning)]
    written = {"event_id": row.event_id}
    if row.calendar_id in actor.task_lists:
        written = {"task_id": row.event_id and task_id_of(row.event_id)}
    details = {**written, "reason": row.failure, "warnings": warnings}
    return {name: value for name, value in details.items() if value}


def _is_still_shared(actor: Actor, warning: dict[str, Any]) -> bool:
    if "calendar_id" not in warning:
        return True
    calendar = actor.calendars.get(warning["calendar_id"])
    return calendar is not None and (warning["code"] != "duplicate" or calendar.level >= Level.TITLE)
