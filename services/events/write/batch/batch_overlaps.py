"""What the changes of a batch overlap once all of them are made, from one read of the calendars."""

from asyncio import to_thread
from dataclasses import replace
from typing import NamedTuple

from models.values.actor import Actor
from models.values.events import Caveat, Scope
from services.events.handles import Handle, Record
from services.events.read.agenda import Agenda
from services.events.visibility.gate import VisibleEvent, visibility_for, visible
from services.events.write.approval.approvals import placement_of
from services.events.write.batch.batch_checks import Batch, Checked
from services.events.write.batch.series_dates import id_after, left_out_by
from services.events.write.overlaps import (
    Placement,
    Span,
    agendas_around,
    concerning,
    duplicate_warnings,
    overlap_warnings,
    overlapping,
    overlaps_among,
    reaches,
)
from services.events.write.requests import Create, Delete, Plan, Update

_NAMED = 3
"""Fewer than for a single write, so that the answer to 100 changes stays small."""
_OUTCOME = "Tell the user."


class Warnings(NamedTuple):
    by_index: dict[int, list[Caveat]]
    unread: list[Caveat]
    """About calendars that could not be read in full."""


def foreseen_event(actor: Actor, change: Checked) -> VisibleEvent | None:
    """The event as the change would leave it, and as the actor may see it."""
    plan, occurrence = change.plan, change.foreseen.written.occurrence
    handle = plan.existing.record.handle if plan.existing else Handle(0)
    return visible(Record(occurrence, handle), visibility_for(actor, plan.calendar)) if occurrence else None


def placement_in_batch(actor: Actor, change: Checked) -> Placement | None:
    """Like `placement_of`, but a change that only frees time has one too."""
    plan, dates = change.plan, change.foreseen.dates
    if (placement := placement_of(actor, plan, change.foreseen)) or plan.existing is None:
        return placement
    stays = isinstance(plan.request, Update) and not plan.request.takes_new_time
    if stays and not (dates and all(each.free or each.cancelled for each in dates)):
        return None
    return Placement([], plan.existing.record.event_id, plan.scope)


async def warnings_for(actor: Actor, batch: Batch, numbers: list[int]) -> Warnings:
    """`numbers` holds the index under which the assistant knows each change."""
    changes = {index: each for index, each in batch.items() if isinstance(each, Checked)}
    plans = {index: each.plan for index, each in changes.items()}
    remaining = {
        i: _remaining(actor, each, [plans[n] for n in plans if n < i]) for i, each in changes.items()
    }
    placements = _final(
        {i: found for i, each in remaining.items() if (found := placement_in_batch(actor, each))}
    )
    left_out = {event_id for plan in plans.values() for event_id in left_out_by(plan, actor.user.zone)}
    new = {
        i: event
        for i, each in changes.items()
        if not each.plan.existing and (event := foreseen_event(actor, each))
    }
    extents = {
        index: Placement([Span(event.starts_at, event.ends_at)], None, changes[index].plan.scope).extent
        for index, event in new.items()
    }
    extents |= {index: placement.extent for index, placement in placements.items() if placement.spans}
    written_to = set(actor.trail.calendar_ids)
    calendar_ids = {index: changes[index].plan.calendar.id for index in extents}
    reads = await agendas_around(actor, extents, calendar_ids.values(), live=True)
    # The audit row of a write names the calendars written, not all that were checked for overlaps.
    actor.trail.calendar_ids = written_to

    def against(agenda: Agenda, index: int) -> list[Caveat]:
        def staying(events: list[VisibleEvent]) -> list[VisibleEvent]:
            events = concerning(actor, calendar_ids[index], events)
            events = [event for event in events if (event.copy_of or event.key) not in left_out]
            return [event for event in events if not any(each.moves(event) for each in placements.values())]

        met = staying(overlapping(placements[index].spans, agenda.events)) if index in placements else []
        warnings = overlap_warnings(actor, met, _NAMED, _OUTCOME)
        if isinstance(request := changes[index].plan.request, Create) and index in new:
            alike = staying([event for event in agenda.events if event.starts_at == new[index].starts_at])
            warnings += duplicate_warnings(actor, new[index], request.draft.title, alike, _OUTCOME)
        return warnings

    by_index = await to_thread(lambda: {i: against(agenda, i) for agenda, indexes in reads for i in indexes})
    for index, others in (await to_thread(overlaps_among, placements)).items():
        if others:
            message = f"It overlaps other changes of this batch. {_OUTCOME}"
            details: dict[str, object] = {"changes": [numbers[other] for other in others]}
            by_index.setdefault(index, []).append(Caveat("overlap", message, details))
    unread = {warning.message: warning for agenda, _ in reads for warning in agenda.warnings}
    return Warnings(by_index, list(unread.values()))


def _remaining(actor: Actor, change: Checked, earlier: list[Plan]) -> Checked:
    """Drop from a series' preview the dates that earlier changes took out. It was made without them."""
    plan, zone = change.plan, actor.user.zone
    if plan.existing is None or plan.scope is Scope.OCCURRENCE:
        return change
    handle_id, gone = plan.existing.record.handle.id, list[tuple[str, Scope]]()
    for each in earlier:
        if each.existing is None or each.existing.record.handle.id != handle_id:
            continue
        gone += [(event_id, Scope.OCCURRENCE) for event_id in left_out_by(each, zone)]
        # A date that has a time of its own keeps it, and is checked there.
        has_own_time = isinstance(each.request, Update) and each.request.change.start
        if isinstance(each.request, Delete) or (has_own_time and each.scope is Scope.OCCURRENCE):
            gone.append((each.existing.record.event_id, each.scope))
    gone = [(id_after(plan, event_id, zone), scope) for event_id, scope in gone]
    dates = [
        date
        for date in change.foreseen.dates
        if date.recurrence_id is None
        or not any(reaches(event_id, scope, f"{handle_id}_{date.recurrence_id}") for event_id, scope in gone)
    ]
    return replace(change, foreseen=replace(change.foreseen, dates=dates))


def _final(placements: dict[int, Placement]) -> dict[int, Placement]:
    """An event that is moved and then deleted takes up no time."""
    freeing = {index: each for index, each in placements.items() if not each.spans}
    return {
        index: each._replace(spans=[])
        if any(
            later > index
            and reaches(other.event_id or "", other.scope, each.event_id or "")
            and (other.scope is each.scope or each.scope is Scope.OCCURRENCE)
            for later, other in freeing.items()
        )
        else each
        for index, each in placements.items()
    }
