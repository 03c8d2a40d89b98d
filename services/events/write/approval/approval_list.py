"""Requests for approval as the user sees them, with what each would overlap."""

from asyncio import to_thread
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlmodel import col, select

from models.system.database import Db
from models.tables.access import Access
from models.tables.approvals import Approval
from models.values.actor import Actor
from services.audit.browsing import assistant_labels
from services.events.handles import split_event_id
from services.events.read.agenda import Agenda
from services.events.write.approval.approvals import HeldWrite
from services.events.write.approval.status import Subject, status_of
from services.events.write.difference import WHEN, Difference, when_in_words
from services.events.write.overlaps import Placement, overlaps_ahead, overlaps_among
from services.events.write.withholding import as_busy, withheld_handles

_LISTED = 200


class ApprovalItem(NamedTuple):
    id: int
    assistant: str
    calendar: str
    calendar_id: int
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
    request_id: int
    """The same for all changes of a batch."""


class Dependent(NamedTuple):
    """An overlap that depends on which other changes of the batch are made."""

    text: str
    caused_by: int | None = None
    removed_by: frozenset[int] = frozenset()

    def holds_without(self, left_out: Collection[int]) -> bool:
        return self.caused_by not in left_out and self.removed_by.issubset(left_out)


class Overlaps(NamedTuple):
    events: list[str]
    """Each with its title, time and calendar."""
    unchecked: list[str]
    """The calendars that could not be read in full."""
    depending: tuple[Dependent, ...] = ()

    def without(self, left_out: Collection[int]) -> list[str]:
        """What is overlapped if these changes of the batch are left out."""
        return self.events + [each.text for each in self.depending if each.holds_without(left_out)]


def list_approvals(db: Db, actor: Actor) -> list[ApprovalItem]:
    """Those that wait come first, the oldest on top; then the decided ones, the newest on top."""
    actor.require_in_person()
    own = (
        select(Approval, Access)
        .join(Access)
        .where(Approval.user_id == actor.user.id, col(Approval.calendar_id).in_(actor.collections))
        .order_by(col(Approval.status) != "pending", col(Approval.id).desc())
    )
    found = list(db.exec(own.limit(_LISTED)))
    # A batch is never cut short, or the user would approve changes that they were not shown.
    batches = {row.batch_id for row, _ in found if row.batch_id}
    found += db.exec(own.where(col(Approval.batch_id).in_(batches))) if batches else []
    labels = assistant_labels(db, actor)
    items = [
        _item(actor, row, access, labels[access.id])
        for row, access in {row.id: (row, access) for row, access in found}.values()
    ]
    return sorted(items, key=lambda item: (0, item.id) if item.difference else (1, -item.id))


def _item(actor: Actor, row: Approval, access: Access, assistant: str) -> ApprovalItem:
    status, held = status_of(row, access), HeldWrite.model_validate_json(row.held) if row.held else None
    waiting = held if status == "pending" else None
    subject = Subject.of(held) if held else Subject(**row.subject) if row.subject else None
    event_ids = filter(None, (row.event_id, subject.event_id if subject else None))
    return ApprovalItem(
        id=row.id,
        assistant=assistant,
        calendar=actor.collections[row.calendar_id].label,
        calendar_id=row.calendar_id,
        kind=row.kind,
        status=status,
        created_at=row.created_at,
        expires_at=row.expires_at,
        subject=subject,
        difference=waiting.difference if waiting else None,
        placement=waiting.placement if waiting else None,
        failure=row.failure,
        handle_ids=frozenset(split_event_id(each)[0] for each in event_ids),
        request_id=row.batch_id or row.id,
    )


async def as_seen_now(actor: Actor, items: list[ApprovalItem]) -> list[ApprovalItem]:
    """For display: a request about an event that the user may no longer see says nothing of it."""
    deletions = [item for item in items if _follows_deletion(item)]
    withheld = await withheld_handles(
        actor,
        {handle_id for item in items for handle_id in item.handle_ids},
        deleted={handle_id for item in deletions for handle_id in item.handle_ids},
    )
    return [_without_event(item) if withheld & item.handle_ids else item for item in items]


def _follows_deletion(item: ApprovalItem) -> bool:
    restores = item.kind == "undone" and item.difference is not None and item.difference.kind == "created"
    return restores or (item.kind, item.status) == ("deleted", "approved")


def _without_event(item: ApprovalItem) -> ApprovalItem:
    difference = as_busy(item.difference) if item.difference else None
    return item._replace(subject=None, difference=difference, placement=None)


async def overlaps_of(actor: Actor, items: list[ApprovalItem]) -> dict[int, Overlaps]:
    """By request: what it would overlap now, even in calendars that the assistant cannot see."""
    actor.require_in_person()
    agendas = await overlaps_ahead(
        actor,
        {item.id: item.placement for item in items if item.placement},
        {item.id: item.calendar_id for item in items},
    )
    found = {}
    for request_id in {item.request_id for item in items if item.id in agendas}:
        batch = {item.id: item for item in items if item.request_id == request_id}
        placements = {key: item.placement for key, item in batch.items() if item.placement}
        among = await to_thread(overlaps_among, placements)
        for key in placements.keys() & agendas.keys():
            others = [_caused_by(batch[other]) for other in among[key]]
            found[key] = await to_thread(_overlaps, actor, agendas[key], placements, others)
    return found


def _caused_by(item: ApprovalItem) -> Dependent:
    assert item.difference is not None
    title, when = item.difference.after.get("Title", "Busy"), item.difference.after[WHEN]
    return Dependent(f"{title} · {when} · also in this request", caused_by=item.id)


def _overlaps(actor: Actor, agenda: Agenda, batch: dict[int, Placement], others: list[Dependent]) -> Overlaps:
    met = [
        Dependent(
            f"{event.title or 'Busy'} · {when_in_words(event.start, event.end, actor.user.zone)} · "
            f"{actor.calendars[event.calendar_id].label}",
            removed_by=frozenset(key for key, placement in batch.items() if placement.moves(event)),
        )
        for event in agenda.events
    ]
    unread = {warning.as_json().get("calendar_id") for warning in agenda.warnings}
    return Overlaps(
        [each.text for each in met if not each.removed_by],
        [calendar.label for calendar in actor.calendars.values() if calendar.id in unread],
        (*(each for each in met if each.removed_by), *others),
    )
