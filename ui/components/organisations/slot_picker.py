"""Choosing a time for a reservation."""

from contextlib import suppress
from datetime import UTC, date, datetime

from nicegui import ui

from models.values.errors import Invalid
from models.values.events import Window
from models.values.text import counted
from services import reservations
from services.organisations import OrganisationRights
from services.reservations import Booked, Offer, Slot
from services.reservations.rule import LONGEST
from ui.components import Page, box, format_moment, muted


def typed_day(text: str | None) -> date | None:
    """Parse a date field. Returns None while the date is incomplete."""
    with suppress(ValueError):
        day = date.fromisoformat(text or "")
        return day if 2000 <= day.year < 2999 else None
    return None


class SlotPicker:
    """A day, a resource, and a run of free slots. Its values are epoch seconds."""

    def __init__(
        self, page: Page, rights: OrganisationRights, offer: Offer, day: date, moving: Booked | None = None
    ) -> None:
        self._page, self._organisation, self._offer, self._moving = page, rights.organisation, offer, moving
        self._slots: list[Slot] = []
        names = {0: "Any that is free"} | {each.id: each.name for each in offer.resources}
        with box("k-columns"):
            self._day = ui.input("Day", value=day.isoformat()).props("type=date")
            self._resource = ui.select(names, label="Resource", value=0)
        with box("k-columns"):
            self._start = ui.select({}, label="From", on_change=self._offer_ends)
            self._end = ui.select({}, label="Until", on_change=self._compare_length)
        self._none_free = muted("No slot is free on this day.")
        self._length = ui.label().classes("k-callout k-warn").props("role=status")
        self._length.visible = False
        for field in (self._day, self._resource):
            field.on_value_change(lambda: self.load())

    @property
    def resource_ids(self) -> list[int]:
        return [self._resource.value] if self._resource.value else []

    def span(self) -> Window:
        if not self._start.value:
            raise Invalid("Choose a day with a free slot.")
        if not self._end.value:
            raise Invalid("Choose when it ends.")
        return Window(*(datetime.fromtimestamp(field.value, UTC) for field in (self._start, self._end)))

    async def load(self, preferred: datetime | None = None) -> None:
        asked = day, resource_ids = typed_day(self._day.value), self.resource_ids
        slots: list[Slot] = []
        if day:
            _, slots = await reservations.with_calendars(
                lambda: self._page.read(
                    reservations.availability,
                    self._organisation.id,
                    day,
                    self._offer.kind.id,
                    resource_ids,
                    days=LONGEST.days + 1,
                    ignoring=self._moving.id if self._moving else None,
                )
            )
        if asked != (typed_day(self._day.value), self.resource_ids):
            return
        self._slots = slots
        present = [self._moving.start] if self._moving and self._moving.start.date() == day else []
        free = [slot.start for slot in slots if slot.free and self._local(slot.start).date() == day]
        starts = self._options([*present, *free])
        wanted = int(preferred.timestamp()) if preferred else self._start.value
        if wanted not in starts:
            wanted = next((each for each in starts if self._usual_end(each)), next(iter(starts), None))
        self._start.set_options(starts, value=wanted)
        self._none_free.visible = not starts
        self._offer_ends()

    def _ends_from(self, start: int | None) -> list[datetime]:
        """The ends of the unbroken run of free slots from `start`, which may go on into later days."""
        run: list[Slot] = []
        for slot in self._slots:
            follows = run and run[-1].end + self._offer.kind.buffer == slot.start
            if slot.free and (follows or slot.start.timestamp() == start):
                run.append(slot)
        ends = [slot.end for slot in run if slot.end - run[0].start <= LONGEST]
        if self._moving and self._moving.start.timestamp() == start:
            ends.append(self._moving.end)
        return ends

    def _usual_end(self, start: int | None) -> int | None:
        """The end after one slot or, in a move, after the present length. None if that is not free."""
        ends = [int(end.timestamp()) for end in self._ends_from(start)]
        if self._moving is None or start is None:
            return next(iter(ends), None)
        same_length = start + _seconds(self._moving)
        return same_length if same_length in ends else None

    def _offer_ends(self) -> None:
        start = self._start.value
        self._end.set_options(self._options(self._ends_from(start)), value=self._usual_end(start))
        self._compare_length()

    def _compare_length(self) -> None:
        start, end, text = self._start.value, self._end.value, ""
        if self._moving and start:
            present = _length_text(_seconds(self._moving))
            if not end:
                text = f"It lasts {present}, which is not free from this time. Choose another start or end."
            elif end - start != _seconds(self._moving):
                text = f"This changes its length from {present} to {_length_text(end - start)}."
        self._length.text, self._length.visible = text, bool(text)

    def _options(self, moments: list[datetime]) -> dict[int, str]:
        return dict(sorted((int(each.timestamp()), self._clock(each)) for each in moments))

    def _local(self, moment: datetime) -> datetime:
        return moment.astimezone(self._organisation.zone)

    def _clock(self, moment: datetime) -> str:
        local = self._local(moment)
        is_same_day = local.date() == typed_day(self._day.value)
        text = f"{local:%H:%M}" if is_same_day else format_moment(local, self._organisation.zone)
        is_repeated = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
        return f"{text} {local:%Z}" if is_repeated else text


def _seconds(booked: Booked) -> int:
    return int(booked.end.timestamp() - booked.start.timestamp())


def _length_text(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return " ".join(
        counted(number, unit) for number, unit in ((hours, "hour"), (minutes, "minute")) if number
    )
