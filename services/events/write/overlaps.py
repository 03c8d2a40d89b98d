"""What an event overlaps or repeats: checked live when it is written, and while it waits for approval."""

import asyncio
from bisect import bisect_left
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple

from models.values.actor import Actor
from models.values.clock import now
from models.values.events import Caveat, Scope, Window
from models.values.text import folded
from services.events.handles import split_event_id
from services.events.read.agenda import Agenda, read_events
from services.events.read.windows import DAY, MAX_SPAN_DAYS, earliest_readable
from services.events.visibility.gate import VisibleEvent
from services.events.write.validation import shown_end

MAX_NAMED = 10
_PREVIEW_SPAN = (MAX_SPAN_DAYS * DAY).total_seconds()


class Span(NamedTuple):
    starts_at: float
    ends_at: float


class Placement(NamedTuple):
    """The time that a write would take up, and the dates that it would move there."""

    spans: list[Span]
    """By start."""
    event_id: str | None
    scope: Scope

    @property
    def extent(self) -> Span:
        """A very long event is checked 92 days ahead."""
        last = max(min(end, start + _PREVIEW_SPAN) for start, end in self.spans)
        return Span(self.spans[0].starts_at, last)

    def moves(self, event: VisibleEvent) -> bool:
        """Whether the write moves this event, or the original that it is a synced copy of."""
        handle, date = split_event_id(event.copy_of or event.key)
        own_handle, own_date = split_event_id(self.event_id or "")
        if handle != own_handle or self.scope is Scope.SERIES:
            return handle == own_handle
        return date == own_date if self.scope is Scope.OCCURRENCE else (date or "") >= (own_date or "")


async def overlaps_ahead(actor: Actor, placements: dict[int, Placement]) -> dict[int, Agenda]:
    """For each placement, the events that it would overlap. Placements near each other share one read."""
    reads: list[tuple[Span, list[int]]] = []
    for extent, key in sorted((placement.extent, key) for key, placement in placements.items()):
        if reads and extent.starts_at <= reads[-1][0].starts_at + _PREVIEW_SPAN:
            (begin, end), keys = reads.pop()
            reads.append((Span(begin, max(end, extent.ends_at)), [*keys, key]))
        else:
            reads.append((extent, [key]))
    agendas = await asyncio.gather(*(read_events(actor, _window(*span)) for span, _ in reads))
    found = {}
    for (_, keys), agenda in zip(reads, agendas, strict=True):
        # A synced copy would name its original's overlap a second time.
        originals = {event.key for event in agenda.events if event.blocks_time}
        events = [event for event in agenda.events if event.copy_of not in originals]
        for key in keys:
            others = [event for event in events if not placements[key].moves(event)]
            found[key] = replace(agenda, events=_overlapping(placements[key].spans, others))
    return found


async def clashes(
    actor: Actor, event: VisibleEvent, *, whole_series: bool, new_title: str | None
) -> list[Caveat]:
    """Over all of the actor's calendars. A series, or a very long event, is checked 92 days ahead."""
    begin = max(event.starts_at, earliest_readable(actor).timestamp())
    end = begin + _PREVIEW_SPAN if whole_series else min(event.ends_at, begin + _PREVIEW_SPAN)
    if whole_series:
        # A series may have been moved by a late date, with earlier ones still to come.
        begin = min(begin, max(now().timestamp(), begin - _PREVIEW_SPAN))
    if end <= begin:
        return []
    agenda = await read_events(actor, _window(begin, end), live=True)
    own_handle = split_event_id(event.key)[0]
    same_object = [
        other for other in agenda.events if split_event_id(other.copy_of or other.key)[0] == own_handle
    ]
    written = [other for other in same_object if whole_series and not other.copy_of] or [event]
    # Other dates of the same series count, unless they are what was written.
    itself = {other.key for other in same_object if whole_series or (other.copy_of or other.key) == event.key}
    others = [other for other in agenda.events if other.key not in itself]
    overlapping = _overlapping(
        [Span(each.starts_at, each.ends_at) for each in written if each.blocks_time], others
    )
    warnings = [_about(actor, "overlap", "It overlaps", other) for other in overlapping[:MAX_NAMED]]
    if len(overlapping) > MAX_NAMED:
        warnings.append(Caveat("overlap", f"It overlaps {len(overlapping) - MAX_NAMED} more events."))
    if new_title and (twin := next((other for other in others if _repeats(other, event, new_title)), None)):
        warnings.append(_about(actor, "duplicate", "It has the same title and time as", twin))
    return warnings + agenda.warnings


def _window(begin: float, end: float) -> Window:
    return Window(datetime.fromtimestamp(begin, UTC), datetime.fromtimestamp(end, UTC))


def _overlapping(written: list[Span], others: list[VisibleEvent]) -> list[VisibleEvent]:
    starts = [each.starts_at for each in written]
    latest_end = list(accumulate((each.ends_at for each in written), max))
    return [
        other
        for other in others
        if other.blocks_time
        and (begun := bisect_left(starts, other.ends_at))
        and latest_end[begun - 1] > other.starts_at
    ]


def _repeats(other: VisibleEvent, event: VisibleEvent, title: str) -> bool:
    same_time = (other.starts_at, other.ends_at) == (event.starts_at, event.ends_at)
    return same_time and folded(other.title or "") == folded(title)


def _about(actor: Actor, code: str, opening: str, other: VisibleEvent) -> Caveat:
    details: dict[str, object] = {
        "calendar_id": other.calendar_id,
        "start": other.start.isoformat(),
        "end": shown_end(other.end).isoformat(),
    }
    details |= {
        name: value for name, value in (("title", other.title), ("event_id", other.event_id)) if value
    }
    where = actor.calendars[other.calendar_id].name
    return Caveat(code, f"{opening} an event in {where}. It was saved anyway; tell the user.", details)
