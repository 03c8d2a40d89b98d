"""Approving and rejecting held writes."""

from collections.abc import Collection
from typing import NamedTuple

from models.system.database import Db, add, lock, write
from models.tables.access import Access
from models.tables.approvals import Approval
from models.tables.audit import AuditEntry
from models.values.actor import Actor
from models.values.errors import Conflict, Invalid, KalendsError, NotFound
from models.values.events import Caveat
from models.values.text import counted
from services.audit import record_about
from services.events.write.apply import Applied
from services.events.write.approval.approvals import HeldWrite
from services.events.write.approval.approved import Change, Publisher, carry_out
from services.events.write.approval.status import close, rows_of, status_of
from services.events.write.batch.batch_checks import Refused
from services.events.write.batch.batches import BatchResult, Outcome

INTERRUPTED = "Kalends was interrupted, so it is unknown whether this was done."
_NOT_TRIED = "It was not tried, because an earlier change failed."
_FOR_THE_USER = {
    "overlap": "It overlaps another event.",
    "duplicate": "Another event has the same title and time.",
    "occurrence_differs": "This date keeps a text of its own.",
}


def reject(db: Db, actor: Actor, approval_id: int) -> None:
    rows = _waiting(db, actor, approval_id)
    for row in rows:
        close(db, row, "rejected")
    record_about(db, rows[0].access_id, "approval.rejected", sorted({row.calendar_id for row in rows}))


async def approve(
    actor: Actor, approval_id: int, left_out: Collection[int] = (), publish: Publisher | None = None
) -> list[str]:
    """Make the request's writes in the assistant's name, with its rights as they are now.

    `left_out` names changes of a batch that the user rejects. A request for a booking link needs `publish`.
    Returns any warnings.
    """
    claim = await write(_claim, actor, approval_id, left_out)
    try:
        result = await carry_out(claim.access_id, claim.changes, publish)
    except Exception:
        interrupted: list[Outcome] = [KalendsError(INTERRUPTED)] * len(claim.changes)
        await write(_record_result, claim, BatchResult(interrupted, []))
        raise
    if isinstance(result, Refused):
        await write(_record_refusal, claim, result)
        raise _refusal(claim, result)
    await write(_record_result, claim, result)
    applied = [each for each in result.outcomes if isinstance(each, Applied)]
    for error in (each for each in result.outcomes if isinstance(each, KalendsError)):
        if applied:
            raise Conflict(
                f"Only {len(applied)} of {len(result.outcomes)} changes were made. {error.message}"
            )
        raise error
    warnings = [*(warning for each in applied for warning in each.warnings), *result.warnings]
    return [_FOR_THE_USER.get(warning.code, warning.message) for warning in warnings]


def _refusal(claim: "_Claim", refused: Refused) -> KalendsError:
    error = next(iter(refused.errors.values()))
    if error.retriable or len(refused.errors) == len(claim.changes):
        return error
    return Conflict(
        f"Nothing was done, because {counted(len(refused.errors), 'change')} can no longer be made. "
        "The others still wait: look at them again."
    )


def _waiting(db: Db, actor: Actor, approval_id: int) -> list[Approval]:
    """The request's changes that still wait, locked."""
    actor.require_in_person()
    own = [row.id for row in rows_of(db, approval_id) if row.user_id == actor.user.id]
    if not (rows := [row for row_id in own if (row := lock(db, Approval, row_id))]):
        raise NotFound("No such request.")
    access = db.get_one(Access, rows[0].access_id)
    if waiting := [row for row in rows if status_of(row, access) == "pending"]:
        return waiting
    if any(status_of(row, access) == "withdrawn" for row in rows):
        raise Conflict("This request was withdrawn when you revoked its assistant.")
    raise Conflict("This request has expired, or was decided already.")


class _Claim(NamedTuple):
    access_id: int
    entry_id: int
    """The decision's row in the audit log, which gets its outcome once the write has one."""
    changes: list[Change]
    left_out: list[int]


def _claim(db: Db, actor: Actor, approval_id: int, left_out: Collection[int]) -> _Claim:
    rows = _waiting(db, actor, approval_id)
    changes = [
        Change(row.id, row.calendar_id, row.position, HeldWrite.model_validate_json(row.held or ""))
        for row in rows
        if row.id not in left_out
    ]
    if not changes:
        raise Invalid("Choose at least one change, or reject the request.")
    for row in rows:
        row.status = "applying"
    calendar_ids = sorted({change.calendar_id for change in changes})
    entry = add(db, record_about(db, rows[0].access_id, "approval.approved", calendar_ids))
    entry.outcome = "started"
    return _Claim(rows[0].access_id, entry.id, changes, [row.id for row in rows if row.id in left_out])


def _record_result(db: Db, claim: _Claim, result: BatchResult) -> None:
    _log_outcome(
        db, claim, next((each.type for each in result.outcomes if isinstance(each, KalendsError)), "ok")
    )
    for change, outcome in zip(claim.changes, result.outcomes, strict=True):
        if (row := lock(db, Approval, change.approval_id)) is None:
            continue
        row.change_id = result.change_id
        if isinstance(outcome, Applied):
            close(db, row, "approved")
            row.event_id = outcome.event_id
            row.warnings = list(map(_as_busy, outcome.warnings + result.warnings))
        else:
            close(
                db,
                row,
                "failed",
                failure=outcome.message if isinstance(outcome, KalendsError) else _NOT_TRIED,
            )
    for row_id in claim.left_out:
        if row := lock(db, Approval, row_id):
            close(db, row, "rejected")


def _as_busy(warning: Caveat) -> dict[str, object]:
    """Without the other event's title and id, since it may be hidden by the time the assistant asks."""
    return {name: value for name, value in warning.as_json().items() if name not in ("title", "event_id")}


def _record_refusal(db: Db, claim: _Claim, refused: Refused) -> None:
    """Nothing was written. What can never be done fails, and the rest waits again."""
    _log_outcome(db, claim, next(iter(refused.errors.values())).type)
    errors = {claim.changes[index].approval_id: error for index, error in refused.errors.items()}
    for row_id in [*(change.approval_id for change in claim.changes), *claim.left_out]:
        row, error = lock(db, Approval, row_id), errors.get(row_id)
        if row and error and not error.retriable:
            close(db, row, "failed", failure=error.message)
        elif row and row.status == "applying":
            row.status = "pending"


def _log_outcome(db: Db, claim: _Claim, outcome: str) -> None:
    if entry := db.get(AuditEntry, claim.entry_id):
        entry.outcome = outcome
