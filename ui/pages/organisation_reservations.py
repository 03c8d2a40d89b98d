"""An organisation's day: its timeline, free slots and reservations, on the organisation's clock."""

from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple

from nicegui import ui

from models.system.database import Db
from models.tables.base import MAX_ID
from models.tables.organisations import Role
from models.tables.reservations import Status
from models.values.actor import Actor
from models.values.clock import today_in
from services import billing, reservations
from services.organisations import OrganisationRights
from services.reservations import Booked, Filter, Offer, Slot
from services.reservations.listing import Listed
from services.reservations.slots import days_window
from ui.components import (
    ListRow,
    Live,
    Page,
    Section,
    badge,
    button,
    callout,
    empty_state,
    format_day,
    format_span,
    format_time,
    icon_button,
    link_button,
    muted,
    rows,
    shell_page,
)
from ui.components.organisations.header import organisation_header
from ui.components.organisations.reservation_dialogs import (
    ReservationDialog,
    ask_to_book,
    resources_of,
    status_badges,
)
from ui.components.organisations.slot_picker import typed_day
from ui.components.organisations.timeline import Timeline, holder_of

POLL_SECONDS = 10
MAX_DRAWN = 1000
MAX_LISTED = 50
_NOTHING = Listed([], None)


class _Shown(NamedTuple):
    day: date
    search: str
    listed: Listed
    waiting: Listed
    slots: list[Slot]


@shell_page("/organisations/{organisation_id}", "Reservations", wide=True)
async def reservations_page(page: Page, organisation_id: int, day: str = "", reservation: int = 0) -> None:
    rights, actions = await organisation_header(page, organisation_id, "Reservations")
    offers = await page.read(reservations.list_offers, organisation_id)
    if not offers:
        with empty_state(
            "event_available", "Nothing to book yet", "Reservations appear here once there is a service."
        ):
            link_button("Go to services", f"/organisations/{organisation_id}/services")
        return
    desk = _Desk(page, rights, offers, typed_day(day))
    if rights.has(Role.MEMBER):
        with actions:
            button("New reservation", partial(desk.book, None), kind="primary", icon="add")
    await desk.view.refresh()
    ui.timer(POLL_SECONDS, desk.poll, immediate=False)
    if 0 < reservation <= MAX_ID:
        ui.timer(0, partial(desk.open, reservation), once=True)


class _Desk:
    def __init__(self, page: Page, rights: OrganisationRights, offers: list[Offer], day: date | None) -> None:
        self._page, self._rights, self._id = page, rights, rights.organisation.id
        self._zone, self._offers = rights.organisation.zone, {offer.kind.id: offer for offer in offers}
        self._day = day or self._today()
        self._shown: _Shown | None = None
        self._draw_controls()
        self.view = Live(lambda: page.read(self._load), self._draw)
        for field in (self._service, self._search):
            field.on_value_change(self.view.refresh)

    def _today(self) -> date:
        return today_in(self._zone)

    def _draw_controls(self) -> None:
        with ui.row().classes("k-beside-fields w-full items-end gap-2"):
            with ui.row(wrap=False).classes("items-end gap-1"):
                icon_button("chevron_left", "Previous day", lambda: self._go(self._day - timedelta(days=1)))
                self._date = ui.input("Day", value=self._day.isoformat(), on_change=self._day_typed).props(
                    "type=date"
                )
                icon_button("chevron_right", "Next day", lambda: self._go(self._day + timedelta(days=1)))
                button("Today", lambda: self._go(self._today()))
            names = {type_id: offer.kind.name for type_id, offer in self._offers.items()}
            self._service = ui.select(names, label="Service to book", value=next(iter(names))).classes(
                "flex-1 min-w-36"
            )
            self._search = (
                ui.input("Find a customer").props("debounce=300 clearable").classes("flex-1 min-w-36")
            )
            self._search.visible = self._rights.has(Role.EDITOR)

    def _go(self, day: date) -> None:
        self._date.value = day.isoformat()

    async def _day_typed(self) -> None:
        if day := typed_day(self._date.value):
            self._day = day
            await self.view.refresh()

    def _load(self, db: Db, actor: Actor) -> _Shown:
        def listed(role: Role, wanted: Filter) -> Listed:
            return (
                reservations.list_reservations(db, actor, self._id, wanted)
                if self._rights.has(role)
                else _NOTHING
            )

        day, search = self._day, (self._search.value or "").strip()
        if search:
            found = listed(Role.EDITOR, Filter(search=search, newest_first=True, limit=MAX_LISTED))
            return _Shown(day, search, found, _NOTHING, [])
        return _Shown(
            day,
            "",
            listed(Role.MEMBER, Filter(during=days_window(day, self._zone), limit=MAX_DRAWN)),
            listed(Role.EDITOR, Filter(status=Status.PENDING, start_from=self._today(), limit=MAX_LISTED)),
            reservations.availability(db, actor, self._id, day, self._service.value).slots,
        )

    async def poll(self) -> None:
        """Redraw only if something changed, because a redraw loses the focus and the scroll position."""
        if await self._page.read(self._load) != self._shown:
            await self.view.refresh()

    def _draw(self, shown: _Shown) -> None:
        self._shown = shown
        if shown.search:
            self._draw_list("Matching reservations", shown.listed, "Nobody matches.")
            return
        if shown.waiting.reservations:
            self._draw_list("Waiting for confirmation", shown.waiting)
        if self._rights.has(Role.MEMBER):
            with Section(format_day(shown.day, self._zone), f"Times in {self._zone.key.replace('_', ' ')}"):
                if shown.listed.next_cursor:
                    callout(f"Only the day's first {MAX_DRAWN:,} reservations are drawn.", "warn")
                timeline = Timeline(days_window(shown.day, self._zone), self._zone, self.open)
                timeline.draw(list(self._offers.values()), shown.listed.reservations)
        self._draw_slots([slot for slot in shown.slots if slot.free])
        if shown.listed.reservations:
            self._draw_list("The day's reservations", shown.listed)

    def _draw_slots(self, slots: list[Slot]) -> None:
        name = self._offers[self._service.value].kind.name
        with (
            Section(f"Free slots: {name}", "" if slots else "None on this day."),
            ui.row().classes("gap-2 empty:hidden"),
        ):
            for slot in slots:
                label = f"{format_time(slot.start, self._zone)} · {slot.free} free"
                if self._rights.has(Role.MEMBER):
                    button(label, partial(self.book, slot.start))
                else:
                    badge(label)

    def _draw_list(self, title: str, listed: Listed, if_empty: str = "") -> None:
        with Section(title, "" if listed.reservations else if_empty):
            with rows():
                for booked in listed.reservations[:MAX_LISTED]:
                    self._draw_row(booked)
            if listed.next_cursor or len(listed.reservations) > MAX_LISTED:
                muted(f"Only the first {MAX_LISTED} are listed.")

    def _draw_row(self, booked: Booked) -> None:
        where = resources_of(booked)
        detail = f"{format_span(booked.start, booked.end, self._zone)} · {booked.type_name} · {where}"
        with ListRow(holder_of(booked), detail) as row:
            button("Open", partial(self.open, booked.id))
        with row.badges:
            status_badges(booked.status, booked.payment_status)

    async def book(self, start: datetime | None) -> None:
        await ask_to_book(self._page, self._rights, self._offers[self._service.value], self._day, start)
        await self.view.refresh()

    async def open(self, reservation_id: int) -> None:
        # A redraw may delete the bar that was clicked.
        with self._page.client:
            booked = await self._page.read(reservations.get_reservation, self._id, reservation_id)
            problem = None
            if self._rights.has(Role.ADMIN):
                reports, _ = await self._page.read(
                    billing.payment_reports, self._id, reservation_id=reservation_id
                )
                problem = reports[0].problem
            await ReservationDialog(self._page, self._rights, booked).show(problem)
            await self.view.refresh()
