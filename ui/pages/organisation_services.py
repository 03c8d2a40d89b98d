"""What an organisation offers: services, their hours and prices, and their resources."""

from calendar import day_abbr, day_name
from functools import partial
from itertools import groupby

from nicegui import ui

from models.system.database import Db
from models.tables.organisations import Role
from models.tables.reservations import Resource, ResourceType
from models.values.actor import Actor
from models.values.money import format_money, major_units
from models.values.text import counted
from services import organisations, reservations
from services.organisations import OrganisationRights
from services.reservations import Offer, TypeSettings, hosting
from services.reservations.hosts import usual_calendars
from ui.components import (
    FormDialog,
    ListRow,
    Live,
    Page,
    Section,
    badge,
    box,
    button,
    confirm,
    empty_state,
    more_menu,
    muted,
    rows,
    shell_page,
)
from ui.components.organisations.header import currency_field, organisation_header
from ui.components.organisations.host_calendars import CalendarFields


@shell_page("/organisations/{organisation_id}/services", "Services")
async def services_page(page: Page, organisation_id: int) -> None:
    rights, actions = await organisation_header(page, organisation_id, "Services")
    services = _Services(page, rights)
    if rights.has(Role.EDITOR):
        with actions:
            button("New service", partial(services.edit, None), kind="primary", icon="add")
    await services.listing.refresh()


class _Services:
    def __init__(self, page: Page, rights: OrganisationRights) -> None:
        self._page, self._rights, self._id = page, rights, rights.organisation.id
        self.listing = Live(lambda: page.read(self._load), lambda found: self._draw(*found))

    def _load(self, db: Db, actor: Actor) -> tuple[list[Offer], dict[int, hosting.Hosting]]:
        return reservations.list_offers(db, actor, self._id), hosting.list_hosts(db, actor, self._id)

    def _draw(self, offers: list[Offer], hosts: dict[int, hosting.Hosting]) -> None:
        if not offers:
            text = "A service is what people book, such as a massage. Its resources provide it."
            with empty_state("event_available", "No services yet", text):
                if self._rights.has(Role.EDITOR):
                    button("Add a service", partial(self.edit, None))
        for kind, resources in offers:
            with Section(kind.name, f"{_summary(kind)} · {_week_text(kind)}") as section:
                self._draw_badges(kind, resources)
                with rows():
                    for resource in resources:
                        self._draw_resource(kind, resource, hosts.get(resource.id))
            if self._rights.has(Role.EDITOR):
                with section.actions:
                    button("Add resource", partial(self._edit_resource, kind, None))
                    button("Edit", partial(self.edit, kind))
                    if self._rights.has(Role.ADMIN):
                        button("Price", partial(self._edit_price, kind))
                    more_menu(f"More for {kind.name}", {"Remove service": partial(self._remove, kind)})

    def _draw_badges(self, kind: ResourceType, resources: list[Resource]) -> None:
        badges = {
            "Needs a resource": not resources,
            "Needs Stripe for public booking": kind.payment_required
            and not self._rights.organisation.charges_enabled,
            "Staff confirm each booking": kind.needs_confirmation,
            "Members only": not kind.is_public,
        }
        if any(badges.values()):
            with ui.row().classes("gap-2"):
                for text in filter(badges.get, badges):
                    badge(text, "warn" if text.startswith("Needs") else "neutral")

    def _draw_resource(self, kind: ResourceType, resource: Resource, host: hosting.Hosting | None) -> None:
        detail = counted(resource.capacity, "place")
        if host:
            detail = f"Free when {host.name} is" if host.agreed else f"Waits for {host.name} to agree"
        with ListRow(resource.name, detail):
            if host and host.user_id == self._page.user.id:
                button("Calendars" if host.agreed else "Agree", partial(self._agree, resource, host))
                button("Stop" if host.agreed else "Decline", partial(self._untie, resource))
            if self._rights.has(Role.EDITOR):
                more_menu(
                    f"More for {resource.name}",
                    {
                        "Edit": partial(self._edit_resource, kind, resource),
                        "Untie" if host else "Tie to a member": partial(
                            self._untie if host else self._tie, resource
                        ),
                        "Remove": partial(self._remove_resource, resource),
                    },
                )

    async def _tie(self, resource: Resource) -> None:
        members = await self._page.read(organisations.list_members, self._id)
        text = "Once they agree, it is free only when they are, and bookings go into their calendar."
        with FormDialog(f"Tie {resource.name} to a member", text, submit="Ask") as form:
            member = ui.select({each.user_id: each.name for each in members}, label="Member")
        await form.ask(lambda: self._page.write(hosting.ask_to_host, self._id, resource.id, member.value))
        await self.listing.refresh()

    async def _agree(self, resource: Resource, host: hosting.Hosting) -> None:
        actor = await self._page.read(lambda _, actor: actor)
        text = "Whoever can book it, assistants included, sees when you are free, but none of your events."
        with FormDialog(f"Be booked as {resource.name}", text, submit="Agree", wide=True) as form:
            fields = CalendarFields(actor.calendars.values(), host.calendars or usual_calendars(actor))
        await form.ask(
            lambda: self._page.write(hosting.agree_to_host, self._id, resource.id, fields.chosen())
        )
        await self.listing.refresh()

    async def _untie(self, resource: Resource) -> None:
        text = "It is then free in all its hours. Reservations and their events stay, but not in step."
        if await confirm(f"Untie {resource.name}?", text, action="Untie"):
            await self._page.write(hosting.untie, self._id, resource.id)
            await self.listing.refresh()

    async def edit(self, kind: ResourceType | None) -> None:
        with FormDialog(f"Edit {kind.name}" if kind else "New service", wide=True) as form:
            fields = _TypeFields(reservations.settings_of(kind) if kind else TypeSettings(name=""))

        def save(db: Db, actor: Actor) -> None:
            saved = reservations.save_type(db, actor, self._id, fields.settings(), kind.id if kind else None)
            if kind is None:
                # So that it can be booked at once.
                reservations.save_resource(db, actor, self._id, saved.id, saved.name)

        await form.ask(lambda: self._page.write(save))
        await self.listing.refresh()

    async def _edit_price(self, kind: ResourceType) -> None:
        with FormDialog(
            f"Price of {kind.name}", "For one place in one slot. Existing reservations keep theirs."
        ) as form:
            with box("k-columns"):
                price = ui.input("Price", value=str(major_units(kind.price, kind.currency))).props(
                    "inputmode=decimal"
                )
                currency = currency_field("Currency", kind.currency)
            required = ui.checkbox("Visitors must pay online when they book", value=kind.payment_required)
        await form.ask(
            lambda: self._page.write(
                reservations.set_price,
                self._id,
                kind.id,
                price.value or "",
                currency.value or "",
                payment_required=bool(required.value),
            )
        )
        await self.listing.refresh()

    async def _edit_resource(self, kind: ResourceType, resource: Resource | None) -> None:
        with FormDialog(f"Edit {resource.name}" if resource else f"New resource for {kind.name}") as form:
            name = ui.input("Name", value=resource.name if resource else "").props("autofocus")
            capacity = ui.number("Places at the same time", value=resource.capacity if resource else 1, min=1)
        await form.ask(
            lambda: self._page.write(
                reservations.save_resource,
                self._id,
                kind.id,
                name.value,
                capacity.value,
                resource.id if resource else None,
            )
        )
        await self.listing.refresh()

    async def _remove(self, kind: ResourceType) -> None:
        if await confirm(f"Remove {kind.name}?", "Its past reservations stay.", action="Remove service"):
            await self._page.write(reservations.archive_type, self._id, kind.id)
            await self.listing.refresh()

    async def _remove_resource(self, resource: Resource) -> None:
        if await confirm(f"Remove {resource.name}?", "Its past reservations stay.", action="Remove resource"):
            await self._page.write(reservations.archive_resource, self._id, resource.id)
            await self.listing.refresh()


class _TypeFields:
    def __init__(self, given: TypeSettings) -> None:
        self._name = ui.input("Name", value=given.name).props("autofocus")
        self._description = ui.textarea("Description", value=given.description).props("rows=2")
        with box("k-columns"):
            self._slot = ui.number("Slot length (minutes)", value=given.slot_minutes)
            self._buffer = ui.number("Buffer after each (minutes)", value=given.buffer_minutes)
        with box("k-columns"):
            self._notice = ui.number("Book at least (minutes ahead)", value=given.notice_minutes)
            self._horizon = ui.number("Book at most (days ahead)", value=given.horizon_days)
        muted("Opening hours, such as 09:00–12:00, 14:00–18:00. Leave a day empty when you are closed.")
        with box("grid w-full grid-cols-1 gap-3 sm:grid-cols-3"):
            self._hours = [
                ui.input(day, value=text, placeholder="Closed")
                for day, text in zip(day_name, given.opening_hours, strict=True)
            ]
        example = "2030-12-24\n2030-08-01 to 2030-08-14"
        self._closed = ui.textarea(
            "Closed dates, one a line", value=given.closed_dates, placeholder=example
        ).props("rows=2")
        self._confirming = ui.checkbox("Staff confirm each booking", value=given.needs_confirmation)
        self._public = ui.checkbox("Offer it on the public booking page", value=given.is_public)

    def settings(self) -> TypeSettings:
        return TypeSettings(
            name=self._name.value or "",
            description=self._description.value or "",
            slot_minutes=self._slot.value,
            buffer_minutes=self._buffer.value,
            opening_hours=[field.value or "" for field in self._hours],
            closed_dates=self._closed.value or "",
            notice_minutes=self._notice.value,
            horizon_days=self._horizon.value,
            needs_confirmation=bool(self._confirming.value),
            is_public=bool(self._public.value),
        )


def _summary(kind: ResourceType) -> str:
    parts = [
        f"{kind.slot_minutes} min" + (f" + {kind.buffer_minutes} min buffer" if kind.buffer_minutes else "")
    ]
    paid = "online" if kind.payment_required else "on site"
    parts.append(f"{format_money(kind.price, kind.currency)}, paid {paid}" if kind.price else "Free")
    return " · ".join(parts)


def _week_text(kind: ResourceType) -> str:
    week = zip(day_abbr, reservations.settings_of(kind).opening_hours, strict=True)
    runs = [
        ([day for day, _ in days], hours) for hours, days in groupby(week, lambda entry: entry[1]) if hours
    ]
    texts = [f"{days[0]}{'–' + days[-1] if days[1:] else ''} {hours}" for days, hours in runs]
    return " · ".join(texts) or "Closed every day"
