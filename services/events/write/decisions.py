"""Deciding on held writes, and telling the assistant the outcome."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlmodel import col, select

from models.system.database import Db, add, lock, read, write
from models.tables.access import Access
from models.tables.approvals import Approval
from models.tables.audit import AuditEntry
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Conflict, KalendsError, NotFound, Unauthorized
from models.values.events import Caveat, Scope
from models.values.grants import Level
from services.access import access_actor
from services.access.guarded import audited
from services.audit import record_about
from services.events.handles import split_event_id
from services.events.write.apply import Applied, apply
from services.events.write.approvals import HeldWrite, preview, touched_by
from services.events.write.difference import REPEATS, WHEN, Difference, difference_of, when_in_words
from services.events.write.operations import turn_for
from services.events.write.overlaps import Placement, overlaps_ahead
from services.events.write.plan import plan
from services.events.write.requests import Create, Plan, Update
from services.events.write.withholding import as_busy, withheld_handles
from services.notices import withdraw_notice

APPROVED_WRITE = "approved_write"
INTERRUPTED = "Kalends was interrupted, so it is unknown whether this was done."
_LISTED = 200
_FOR_THE_USER = {
    "overlap": "It overlaps another event.",
    "duplicate": "Another event has the same title and time.",
    "occurrence_differs": "This date keeps a text of its own.",
}


class Subject(NamedTuple):
    """Which event a request is about."""

    title: str
    when: str
    scope: Scope | None
    event_id: str | None = None
    """None for an event that the request would create."""

    @classmethod
    def of(cls, held: HeldWrite) -> "Subject":
        change = held.difference
        event_id = None if isinstance(held.request, Create) else held.request.event_id
        return cls(change.title, (change.before or change.after)[WHEN], change.scope, event_id)


class ApprovalItem(NamedTuple):
    id: int
    assistant: str
    calendar: str
    kind: str
    status: str
    created_at: datetime
    expires_at: datetime
    subject: Subject | None
    """None where release 0.1.0 recorded the decision, or the user may no longer see the event."""
    difference: Difference | None
    """Only while it waits, like `placement`."""
    placement: Placement | None
    failure: str | None
    handle_ids: frozenset[int]
    """Of the event that it addressed and the one that it wrote."""


class Overlaps(NamedTuple):
    events: list[str]
    """Each with its title, time and calendar."""
    unchecked: list[str]
    """The calendars that could not be read in full."""


def list_approvals(db: Db, actor: Actor) -> list[ApprovalItem]:
    """Those that wait come first, the oldest on top; then the decided ones, the newest on top."""
    actor.require_in_person()
    own = (
        select(Approval, Access)
        .join(Access)
        .where(Approval.user_id == actor.user.id, col(Approval.calendar_id).in_(actor.calendars))
        .order_by(col(Approval.status) != "pending", col(Approval.id).desc())
    )
    items = [_item(actor, row, access) for row, access in db.exec(own.limit(_LISTED))]
    return sorted(items, key=lambda item: (0, item.id) if item.difference else (1, -item.id))


def _item(actor: Actor, row: Approval, access: Access) -> ApprovalItem:
    status, held = status_of(row, access), HeldWrite.model_validate_json(row.held) if row.held else None
    waiting = held if status == "pending" else None
    subject = Subject.of(held) if held else Subject(**row.subject) if row.subject else None
    event_ids = filter(None, (row.event_id, subject.event_id if subject else None))
    return ApprovalItem(
        id=row.id,
        assistant=access.name,
        calendar=actor.calendars[row.calendar_id].name,
        kind=row.kind,
        status=status,
        created_at=row.created_at,
        expires_at=row.expires_at,
        subject=subject,
        difference=waiting.difference if waiting else None,
        placement=waiting.placement if waiting else None,
        failure=row.failure,
        handle_ids=frozenset(split_event_id(each)[0] for each in event_ids),
    )


async def as_seen_now(actor: Actor, items: list[ApprovalItem]) -> list[ApprovalItem]:
    """For display: a request about an event that the user may no longer see says nothing of it."""
    deletions = [item for item in items if (item.kind, item.status) == ("deleted", "approved")]
    withheld = await withheld_handles(
        actor,
        {handle_id for item in items for handle_id in item.handle_ids},
        deleted={handle_id for item in deletions for handle_id in item.handle_ids},
    )
    return [_without_event(item) if withheld & item.handle_ids else item for item in items]


def _without_event(item: ApprovalItem) -> ApprovalItem:
    difference = as_busy(item.difference) if item.difference else None
    return item._replace(subject=None, difference=difference, placement=None)


async def overlaps_of(actor: Actor, items: list[ApprovalItem]) -> dict[int, Overlaps]:
    """By request: what it would overlap now, even in calendars that the assistant cannot see."""
    actor.require_in_person()
    agendas = await overlaps_ahead(actor, {item.id: item.placement for item in items if item.placement})
    return {
        approval_id: Overlaps(
            [
                f"{event.title or 'Busy'} · {when_in_words(event.start, event.end, actor.user.zone)} · "
                f"{actor.calendars[event.calendar_id].name}"
                for event in agenda.events
            ],
            [
                calendar.name
                for calendar in actor.calendars.values()
                if any(warning.as_json().get("calendar_id") == calendar.id for warning in agenda.warnings)
            ],
        )
        for approval_id, agenda in agendas.items()
    }


def outcome_for_assistant(db: Db, actor: Actor, approval_id: int) -> dict[str, object]:
    row = db.get(Approval, approval_id)
    if row is None or row.access_id != actor.access_id or row.calendar_id not in actor.calendars:
        raise NotFound("No such approval. Use the approval_id that a write answered with.")
    actor.trail.calendar_ids.add(row.calendar_id)
    status = "pending" if row.status == "applying" else status_of(row, db.get_one(Access, row.access_id))
    details = {
        "expires_at": row.expires_at.astimezone(actor.user.zone).isoformat(timespec="seconds")
        if status == "pending"
        else None,
        "event_id": row.event_id,
        "reason": row.failure,
        "warnings": [warning for warning in row.warnings or () if _is_still_shared(actor, warning)],
    }
    return {"approval_id": row.id, "status": status} | {
        name: value for name, value in details.items() if value
    }


def _is_still_shared(actor: Actor, warning: dict[str, Any]) -> bool:
    if "calendar_id" not in warning:
        return True
    calendar = actor.calendars.get(warning["calendar_id"])
    return calendar is not None and (warning["code"] != "duplicate" or calendar.level >= Level.TITLE)


def reject(db: Db, actor: Actor, approval_id: int) -> None:
    row = _waiting(db, actor, approval_id)
    close(db, row, "rejected")
    record_about(db, row.access_id, "approval.rejected", [row.calendar_id])


async def approve(actor: Actor, approval_id: int) -> list[str]:
    """Make the write in the assistant's name, with its rights as they are now. Returns any warnings."""
    claim = await write(_claim, actor, approval_id)
    held, planned = claim.held, None
    try:
        async with turn_for(actor, held.request):
            assistant = await read(_assistant, claim.access_id)
            planned = await _plan_again(assistant, held)
            async with audited(assistant, APPROVED_WRITE, writes=True):
                applied = await apply(assistant, planned, held.cause)
    except KalendsError as error:
        await write(_record_failure, claim, error, may_retry=error.retriable and planned is None)
        raise
    except Exception:
        await write(_record_failure, claim, KalendsError(INTERRUPTED), may_retry=False)
        raise
    await write(_record_success, claim, applied)
    return [_FOR_THE_USER.get(warning.code, warning.message) for warning in applied.warnings]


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
    withdraw_notice(db, row.user_id, f"approval:{row.id}")


def _assistant(db: Db, access_id: int) -> Actor:
    try:
        assistant = access_actor(db, access_id)
    except Unauthorized:
        raise Conflict("This assistant's access has ended, so nothing was done.") from None
    if assistant.paused:
        raise Conflict("This assistant is paused. Resume it first, or reject the change.", retriable=True)
    return assistant


async def _plan_again(assistant: Actor, held: HeldWrite) -> Plan:
    """The same request on the same state writes the same event, so the card that was approved holds."""
    try:
        planned = await plan(assistant, held.request)
    except NotFound:
        raise NotFound("The event is gone, or this assistant may no longer change it.") from None
    if held.touched is None:
        await _check_first_release(assistant, held, planned)
    elif touched_by(planned) != held.touched:
        raise _changed_since()
    return planned


async def _check_first_release(assistant: Actor, held: HeldWrite, planned: Plan) -> None:
    """Release 0.1.0 kept only the etag, and its cards left out that a move can rewrite the rule."""
    etag = planned.existing.record.occurrence.etag if planned.existing else None
    if etag != held.etag or planned.involves_others != held.difference.involves_others:
        raise _changed_since()
    request = planned.request
    if isinstance(request, Update) and request.change.start and planned.scope is not Scope.OCCURRENCE:
        real = difference_of(planned, (await preview(assistant, planned)).written, assistant.user.zone)
        if real.after.get(REPEATS) != held.difference.after.get(REPEATS):
            raise Conflict(
                "This would also change how the event repeats, which the request did not show, so nothing "
                "was done. The assistant can ask again."
            )


def _changed_since() -> Conflict:
    return Conflict("The event was changed after the assistant asked, so nothing was done. It can ask again.")


def _waiting(db: Db, actor: Actor, approval_id: int) -> Approval:
    actor.require_in_person()
    row = lock(db, Approval, approval_id)
    if row is None or row.user_id != actor.user.id:
        raise NotFound("No such request.")
    status = status_of(row, db.get_one(Access, row.access_id))
    if status == "withdrawn":
        raise Conflict("This request was withdrawn when you revoked its assistant.")
    if status != "pending":
        raise Conflict("This request has expired, or was decided already.")
    return row


class _Claim(NamedTuple):
    approval_id: int
    access_id: int
    entry_id: int
    """The decision's row in the audit log, which gets its outcome once the write has one."""
    held: HeldWrite


def _claim(db: Db, actor: Actor, approval_id: int) -> _Claim:
    row = _waiting(db, actor, approval_id)
    row.status = "applying"
    entry = add(db, record_about(db, row.access_id, "approval.approved", [row.calendar_id]))
    entry.outcome = "started"
    return _Claim(row.id, row.access_id, entry.id, HeldWrite.model_validate_json(row.held or ""))


def _record_success(db: Db, claim: _Claim, applied: Applied) -> None:
    _log_outcome(db, claim, "ok")
    if row := lock(db, Approval, claim.approval_id):
        close(db, row, "approved")
        row.event_id, row.warnings = applied.event_id, list(map(_as_busy, applied.warnings))


def _as_busy(warning: Caveat) -> dict[str, object]:
    """Without the other event's title and id, since it may be hidden by the time the assistant asks."""
    return {name: value for name, value in warning.as_json().items() if name not in ("title", "event_id")}


def _record_failure(db: Db, claim: _Claim, error: KalendsError, *, may_retry: bool) -> None:
    _log_outcome(db, claim, error.type)
    row = lock(db, Approval, claim.approval_id)
    if row and not may_retry:
        close(db, row, "failed", failure=error.message)
    elif row and row.status == "applying":
        row.status = "pending"


def _log_outcome(db: Db, claim: _Claim, outcome: str) -> None:
    if entry := db.get(AuditEntry, claim.entry_id):
        entry.outcome = outcome
