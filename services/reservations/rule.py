"""Deciding which times and places can be booked. Availability, bookings and moves all use this."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement
from sqlmodel import and_, col, or_, select

from models.system.database import Db
from models.tables.reservations import Reservation, ReservedResource, Resource, ResourceType, Status
from models.values.clock import now
from models.values.errors import Conflict, Invalid, Reason
from models.values.events import Window
from models.values.text import counted
from services.reservations.slots import DAY, check_year, slots_starting_in

LONGEST = timedelta(days=7)
"""Of one reservation. It lets the search for overlaps read a short range of the index."""

Places = dict[int, int]
"""Resource id → places."""


class Slot(NamedTuple):
    start: datetime
    end: datetime
    free: int
    """The places that can be booked now."""


def blocks() -> ColumnElement[bool]:
    held = and_(col(Reservation.status) == Status.PENDING_PAYMENT, col(Reservation.hold_until) > now())
    return or_(col(Reservation.status).in_([Status.PENDING, Status.CONFIRMED]), held)


def overlaps(window: Window) -> ColumnElement[bool]:
    starts_at = col(Reservation.starts_at)
    return and_(
        starts_at > window.start - LONGEST, starts_at < window.end, col(Reservation.ends_at) > window.start
    )


class Occupancy:
    """The places taken of each resource over a window. A reservation lasts until its buffer ends."""

    def __init__(self, db: Db, kind: ResourceType, window: Window, ignoring: int | None = None) -> None:
        self._buffer = buffer = kind.buffer
        columns = (
            ReservedResource.resource_id,
            ReservedResource.places,
            Reservation.starts_at,
            Reservation.ends_at,
        )
        padded = Window(window.start - buffer, window.end + buffer)
        query = select(*columns).join(Reservation)
        query = query.where(Reservation.resource_type_id == kind.id, overlaps(padded), blocks())
        changes: defaultdict[int, Counter[datetime]] = defaultdict(Counter)
        for resource_id, places, start, end in db.exec(
            query.where(Reservation.id != ignoring) if ignoring else query
        ):
            changes[resource_id][start] += places
            changes[resource_id][end + buffer] -= places
        self._times = {resource_id: sorted(steps) for resource_id, steps in changes.items()}
        self._levels = {
            resource_id: [0, *accumulate(changes[resource_id][moment] for moment in times)]
            for resource_id, times in self._times.items()
        }

    def peak(self, resource_id: int, span: Window) -> int:
        times = self._times.get(resource_id)
        if times is None:
            return 0
        first, last = bisect_right(times, span.start), bisect_left(times, span.end + self._buffer)
        return max(self._levels[resource_id][first : last + 1])

    def free(self, resources: Sequence[Resource], span: Window) -> Places:
        return {each.id: max(0, each.capacity - self.peak(each.id, span)) for each in resources}


@dataclass(frozen=True)
class Rule:
    """Checks bookings for one resource type. To act on its answer, hold the organisation's lock."""

    db: Db
    zone: ZoneInfo
    kind: ResourceType
    resources: Sequence[Resource]
    ignoring: int | None = None
    """The reservation that staff are moving. The notice is there for their sake, so it does not bind them."""

    def slots(self, window: Window) -> list[Slot]:
        spans = list(slots_starting_in(self.kind, self.zone, window))
        if not spans:
            return []
        occupancy = Occupancy(self.db, self.kind, Window(spans[0].start, spans[-1].end), self.ignoring)
        return [
            Slot(
                *span, 0 if self._untimely(span.start) else sum(occupancy.free(self.resources, span).values())
            )
            for span in spans
        ]

    def checked_span(self, start: datetime, end: datetime) -> Window:
        """Check that the start can be booked now, and return the span in UTC."""
        check_year(start)
        check_year(end)
        span = Window(start.astimezone(UTC), end.astimezone(UTC))
        if span.end <= span.start:
            raise Invalid("The reservation must end after it starts.")
        if span.end - span.start > LONGEST:
            raise Invalid(f"A reservation can last at most {LONGEST.days} days.")
        self._require_timely(span.start)
        return span

    def count_slots(self, span: Window) -> int:
        """Count the slots that the span covers, or raise if it does not fit them.

        Call it after taking the places, so that a clash is reported as a conflict first.
        """
        run = self.run_of_slots(span)
        self._require_timely(run[-1].start)
        return len(run)

    def run_of_slots(self, span: Window) -> list[Window]:
        run = list(slots_starting_in(self.kind, self.zone, span))
        unbroken = all(first.end + self.kind.buffer == second.start for first, second in pairwise(run))
        if not (run and unbroken and Window(run[0].start, run[-1].end) == span):
            raise Invalid(
                f"That time is outside the opening hours, or not made of whole "
                f"{self.kind.slot_minutes}-minute slots. {self._nearest_to(span.start)}",
                reason=Reason.NOT_A_SLOT,
            )
        return run

    def take_each(self, span: Window, wanted: Places) -> Places:
        """Take the wanted places on each resource, or raise if any has too few free."""
        free = self._free(span)
        names = {each.id: each.name for each in self.resources}
        for resource_id, places in wanted.items():
            if (left := free.get(resource_id, 0)) < places:
                raise _clash(left, f" on {names[resource_id]}" if resource_id in names else "")
        return wanted

    def take_any(self, span: Window, quantity: int) -> Places:
        """Choose resources for `quantity` places.

        It prefers the tightest resource that fits them all, which leaves room for larger parties. Otherwise
        it uses as few as possible.
        """
        free = self._free(span)
        if sum(free.values()) < quantity:
            raise _clash(sum(free.values()), "")
        taken: Places = {}
        while quantity:
            fitting = [resource_id for resource_id, left in free.items() if left >= quantity]
            best = min(fitting, key=free.__getitem__) if fitting else max(free, key=free.__getitem__)
            taken[best] = min(quantity, free.pop(best))
            quantity -= taken[best]
        return taken

    def take_again(self, span: Window, former: Places) -> Places:
        """The same resources where they are free, or else as many places on others."""
        try:
            return self.take_each(span, former)
        except Conflict:
            return self.take_any(span, sum(former.values()))

    def _free(self, span: Window) -> Places:
        return Occupancy(self.db, self.kind, span, self.ignoring).free(self.resources, span)

    def _nearest_to(self, moment: datetime) -> str:
        around = slots_starting_in(self.kind, self.zone, Window(moment - DAY, moment + DAY))
        nearest = min(around, key=lambda slot: abs(slot.start - moment), default=None)
        if nearest is None:
            return "Look up another day's availability."
        start, end = (each.astimezone(self.zone).isoformat() for each in nearest)
        return f"The nearest slot is from {start} to {end}."

    def _require_timely(self, start: datetime) -> None:
        if reason := self._untimely(start):
            raise Invalid(reason, reason=Reason.NOT_BOOKABLE)

    def _untimely(self, start: datetime) -> str | None:
        moment, kind = now(), self.kind
        if start < moment:
            return "That time has passed. Choose a later one."
        if not self.ignoring and start < moment + timedelta(minutes=kind.notice_minutes):
            return f"This must be booked at least {counted(kind.notice_minutes, 'minute')} ahead."
        if start.astimezone(self.zone).date() > moment.astimezone(self.zone).date() + kind.horizon_days * DAY:
            return f"This can be booked at most {counted(kind.horizon_days, 'day')} ahead."
        return None


def _clash(left: int, where: str) -> Conflict:
    room = f"only {counted(left, 'place')}" if left else "no place"
    return Conflict(
        f"That time has {room} left{where}, so nothing was booked. Choose another.", reason=Reason.TAKEN
    )
