"""Making a reservation, and what staff do with one."""

from collections.abc import Awaitable, Callable
from datetime import date, datetime
from functools import partial

from nicegui import ui

from models.system.database import Db
from models.tables.organisations import Role
from models.tables.reservations import PaymentStatus, Status
from models.values.actor import Actor
from models.values.clock import now
from models.values.money import format_money
from services import billing, reservations
from services.organisations import OrganisationRights
from services.reservations import Booked, Customer, Offer
from ui.components import (
    Dialog,
    FormDialog,
    Page,
    Tone,
    badge,
    box,
    button,
    callout,
    confirm,
    format_span,
    muted,
    toast,
)
from ui.components.organisations.slot_picker import SlotPicker
from ui.components.organisations.timeline import STATUS_BADGES, holder_of

PAYMENT_BADGES: dict[str, tuple[str, Tone]] = {
    PaymentStatus.PENDING: ("Not paid", "warn"),
    PaymentStatus.PAID: ("Paid", "good"),
    PaymentStatus.FAILED: ("Payment failed", "bad"),
    PaymentStatus.REFUND_PENDING: ("Being refunded", "neutral"),
    PaymentStatus.REFUND_FAILED: ("Refund failed", "bad"),
    PaymentStatus.PARTIALLY_REFUNDED: ("Partly refunded", "neutral"),
    PaymentStatus.REFUNDED: ("Refunded", "neutral"),
}
_SOURCES = {"public": "on the booking page", "assistant": "by an assistant", "staff": "in Kalends"}

Change = Callable[[Db, Actor, int, int], None]


def status_badges(status: str, payment_status: str) -> None:
    badge(*STATUS_BADGES[status])
    if payment_status in PAYMENT_BADGES and status != Status.PENDING_PAYMENT:
        badge(*PAYMENT_BADGES[payment_status])


def resources_of(booked: Booked) -> str:
    return ", ".join(
        each.name + (f" × {each.quantity}" if each.quantity > 1 else "") for each in booked.resources
    )


class _Details:
    def __init__(self, customer: Customer, notes: str, placeholder: str | None = None) -> None:
        name = ui.input("Customer", value=customer.name, placeholder=placeholder)
        with box("k-columns"):
            self._fields = (
                name,
                ui.input("Email", value=customer.email),
                ui.input("Phone", value=customer.phone),
            )
        self._notes = ui.textarea("Notes", value=notes).props("rows=2")

    def typed(self) -> tuple[Customer, str]:
        return Customer(*(field.value or "" for field in self._fields)), self._notes.value or ""


async def ask_to_book(
    page: Page, rights: OrganisationRights, offer: Offer, day: date, start: datetime | None
) -> None:
    kind = offer.kind
    price = (
        f"{format_money(kind.price, kind.currency)} a place and slot, paid at the desk." if kind.price else ""
    )
    with FormDialog(f"Book {kind.name}", price, submit="Book") as form:
        picker = SlotPicker(page, rights, offer, day)
        places = ui.number("Places", value=1, min=1)
        details = _Details(Customer(), "", placeholder="Yourself")
    await picker.load(start)

    async def book() -> None:
        customer, notes = details.typed()
        span = picker.span()
        booking = reservations.BookingRequest(
            type_id=kind.id,
            start=span.start,
            end=span.end,
            resource_ids=picker.resource_ids,
            quantity=places.value,
            customer=customer if any(customer) else None,
            notes=notes,
        )
        booked = await page.write(reservations.book, rights.organisation.id, booking)
        toast("Booked" if booked.status == Status.CONFIRMED else "Requested; staff will confirm it")

    await form.ask(book)


class ReservationDialog:
    """One reservation, with the steps that the reader's role allows."""

    def __init__(self, page: Page, rights: OrganisationRights, booked: Booked) -> None:
        self._page, self._rights, self._booked = page, rights, booked
        self._ids = (rights.organisation.id, booked.id)
        self._chosen: Callable[[], Awaitable[None]] | None = None

    async def show(self, problem: str | None = None) -> None:
        booked = self._booked
        when = format_span(booked.start, booked.end, self._rights.organisation.zone)
        with Dialog(holder_of(booked), f"{booked.type_name} · {when}") as self._dialog:
            with ui.row().classes("gap-2"):
                status_badges(booked.status, booked.payment_status)
            if problem:
                callout(problem, "bad")
            self._draw_facts()
            with box("k-actions"):
                for label, step in self._steps().items():
                    button(
                        label,
                        partial(self._choose, step),
                        kind="primary" if label == "Confirm" else "secondary",
                    )
                button("Close", self._dialog.close, kind="quiet")
        await self._dialog.show(close=None)
        if self._chosen:
            await self._chosen()

    def _draw_facts(self) -> None:
        booked = self._booked
        facts = {
            "Resources": resources_of(booked),
            "Email": booked.customer.email if booked.customer else "",
            "Phone": booked.customer.phone if booked.customer else "",
            "Notes": booked.notes,
            "Price": format_money(booked.quote.total, booked.quote.currency) if booked.quote.total else "",
            "Booked": f"{self._page.when(booked.created_at)}, {_SOURCES[booked.source]}",
            "Number": str(booked.id),
        }
        with box("grid grid-cols-[auto_1fr] gap-x-5 gap-y-1"):
            for label, text in facts.items():
                if text:
                    muted(label)
                    ui.label(text).classes("whitespace-pre-line").style("overflow-wrap: anywhere")

    def _steps(self) -> dict[str, Callable[[], Awaitable[None]]]:
        booked, is_editor = self._booked, self._rights.has(Role.EDITOR)
        stands = booked.status in (Status.PENDING, Status.CONFIRMED)
        steps: dict[str, Callable[[], Awaitable[None]]] = {}
        if is_editor and booked.status == Status.PENDING:
            steps["Confirm"] = partial(self._apply, reservations.confirm, "Confirmed")
        if is_editor and stands:
            steps["Move"] = self._move
        if is_editor:
            steps["Edit"] = self._edit
        if is_editor and stands and booked.payment_status == PaymentStatus.PENDING:
            steps["Mark as paid"] = partial(self._apply, reservations.mark_paid, "Marked as paid")
        if self._rights.has(Role.ADMIN) and booked.payment_status in billing.REFUNDABLE:
            steps["Refund"] = self._refund
        if (stands or booked.hold_until) and (is_editor or (booked.is_own and booked.start > now())):
            steps["Cancel reservation"] = self._cancel
        return steps

    def _choose(self, step: Callable[[], Awaitable[None]]) -> None:
        self._chosen = step
        self._dialog.close()

    async def _apply(self, change: Change, done: str) -> None:
        await self._page.write(change, *self._ids)
        toast(done)

    async def _move(self) -> None:
        booked = self._booked
        (offer,) = await self._page.read(reservations.list_resources, self._ids[0], booked.type_id)
        with FormDialog("Move reservation", "Its price stays as it was quoted.", submit="Move") as form:
            picker = SlotPicker(self._page, self._rights, offer, booked.start.date(), booked)
        await picker.load(booked.start)
        await form.ask(
            lambda: self._page.write(reservations.move, *self._ids, picker.span(), picker.resource_ids)
        )
        if form.saved:
            toast("Moved")

    async def _edit(self) -> None:
        with FormDialog("Customer and notes", "Empty the fields to erase them.", submit="Save") as form:
            details = _Details(self._booked.customer or Customer(), self._booked.notes)
        await form.ask(lambda: self._page.write(reservations.edit_details, *self._ids, *details.typed()))
        if form.saved:
            toast("Saved")

    async def _refund(self) -> None:
        is_online = self._booked.source == "public"
        how = (
            "Stripe returns all that is left of the payment."
            if is_online
            else "Hand the money back yourself."
        )
        if await confirm(
            "Refund this payment?", f"{how} This does not cancel the reservation.", action="Refund"
        ):
            await self._apply(billing.refund, "Refund started" if is_online else "Marked as refunded")

    async def _cancel(self) -> None:
        is_paid = self._booked.payment_status in billing.REFUNDABLE
        may_refund = is_paid and self._rights.has(Role.ADMIN)
        text = "Its place is released." + (
            " Only an admin can refund it." if is_paid and not may_refund else ""
        )
        with FormDialog("Cancel this reservation?", text, submit="Cancel reservation", kind="danger") as form:
            refunding = ui.checkbox("Refund the payment too", value=may_refund)
            refunding.visible = may_refund
        form.cancel_button.text = "Keep it"

        def cancel(db: Db, actor: Actor) -> None:
            reservations.cancel(db, actor, *self._ids)
            if refunding.value:
                billing.refund(db, actor, *self._ids)

        await form.ask(lambda: self._page.write(cancel))
        if form.saved:
            toast("Cancelled")
