"""Choosing a time for a reservation."""

from contextlib import suppress
from datetime import UTC, date, datetime

from nicegui import ui

from models.values.errors import Invalid
from models.values.events import Window
from services import reservations
from services.organisations import OrganisationRights
from services.reservations import Booked, Offer, Slot
from ui.components import Page, box, muted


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
            self._end = ui.select({}, label="Until")
        self._none_free = muted("No slot is free on this day.")
        for field in (self._day, self._resource):
            field.on_value_change(lambda: self.load())

    @property
    def resource_ids(self) -> list[int]:
        return [self._resource.value] if self._resource.value else []

    def span(self) -> Window:
        if not self._start.value or not self._end.value:
            raise Invalid("Choose a day with a free slot.")
        return Window(*(datetime.fromtimestamp(field.value, UTC) for field in (self._start, self._end)))

    async def load(self, preferred: datetime | None = None) -> None:
        asked = day, resource_ids = typed_day(self._day.value), self.resource_ids
        slots: list[Slot] = []
        if day:
            _, slots = await self._page.read(
                reservations.availability,
                self._organisation.id,
                day,
                self._offer.kind.id,
                resource_ids,
                ignoring=self._moving.id if self._moving else None,
            )
        if asked != (typed_day(self._day.value), self.resource_ids):
            return
        self._slots = slots
        present = [self._moving.start] if self._moving and self._moving.start.date() == day else []
        starts = self._options([*present, *(slot.start for slot in slots if slot.free)])
        wanted = int(preferred.timestamp()) if preferred else self._start.value
        self._start.set_options(starts, value=wanted if wanted in starts else next(iter(starts), None))
        self._none_free.visible = not starts
        self._offer_ends()

    def _offer_ends(self) -> None:
        run: list[Slot] = []
        for slot in self._slots:
            follows = run and run[-1].end + self._offer.kind.buffer == slot.start
            if slot.free and (follows or slot.start.timestamp() == self._start.value):
                run.append(slot)
        ends = [slot.end for slot in run]
        usual = ends[: self._moving.quote.slots if self._moving else 1]
        if self._moving and self._moving.start.timestamp() == self._start.value:
            usual = [self._moving.end]
        self._end.set_options(
            self._options(ends + usual), value=int(usual[-1].timestamp()) if usual else None
        )

    def _options(self, moments: list[datetime]) -> dict[int, str]:
        return dict(sorted((int(each.timestamp()), self._clock(each)) for each in moments))

    def _clock(self, moment: datetime) -> str:
        local = moment.astimezone(self._organisation.zone)
        is_repeated = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
        return f"{local:%H:%M %Z}" if is_repeated else f"{local:%H:%M}"
