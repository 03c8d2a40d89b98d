"""Keeping a reservation and its hosts' events in step, whichever side changes."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlmodel import col, delete, update

from models.system.database import Db, add, read, write
from models.tables.booking_links import HostEvent
from models.tables.reservations import Reservation, ResourceType, Status
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import KalendsError, NotFound, ProviderError
from models.values.events import EventChange, EventDraft, Scope, Window
from services import events
from services.access import user_actor
from services.events import VisibleEvent
from services.notices import raise_notice, withdraw_notice
from services.reservations.changes import call_off, locked_reservation, set_time
from services.reservations.hosts import events_of, hosts_of, takes_bookings
from services.reservations.messages import format_when
from services.reservations.rule import LONGEST

CHECKED_EVERY = timedelta(minutes=10)
"""A change in a calendar app is announced by nobody, so it has to be looked for."""


class _Pair(NamedTuple):
    row: HostEvent
    reservation: Reservation
    title: str
    is_wanted: bool

    @property
    def agreed(self) -> Window:
        return Window(self.row.starts_at, self.row.ends_at)

    @property
    def booked(self) -> Window:
        return Window(self.reservation.starts_at, self.reservation.ends_at)


async def update_events(reservation_id: int) -> datetime | None:
    """Bring both sides into step. Returns when to look again, or None once the reservation is over."""
    pairs = await write(_pairs, reservation_id)
    for pair in pairs:
        try:
            await _update(await read(user_actor, pair.row.user_id), pair)
        except KalendsError as error:
            if not (pair.is_wanted and pair.row.event_id and pair.agreed == pair.booked):
                await write(_report, pair, error)
    return now() + CHECKED_EVERY if any(pair.booked.end > now() for pair in pairs) else None


def _pairs(db: Db, reservation_id: int) -> list[_Pair]:
    try:
        reservation = locked_reservation(db, reservation_id)
    except NotFound:
        return []
    rows = {row.user_id: row for row in events_of(db, reservation_id)}
    hosts = hosts_of(db, reservation_id) if reservation.status == Status.CONFIRMED else []
    for host in hosts:
        if host.calendar_id and host.user_id not in rows:
            row = HostEvent(
                reservation_id=reservation_id,
                user_id=host.user_id,
                calendar_id=host.calendar_id,
                starts_at=reservation.starts_at,
                ends_at=reservation.ends_at,
            )
            rows[host.user_id] = add(db, row)
    title, wanted = db.get_one(ResourceType, reservation.resource_type_id).name, {h.user_id for h in hosts}
    return [_Pair(row, reservation, title, row.user_id in wanted) for row in rows.values()]


async def _update(actor: Actor, pair: _Pair) -> None:
    event_id = pair.row.event_id
    if pair.is_wanted and event_id is None:
        made = await events.create_event(
            actor, pair.row.calendar_id, _draft(pair), request_id=f"host event {pair.row.id}"
        )
        assert isinstance(made, events.Applied)
        event_id = made.event_id
        await write(_remember, pair, made.calendar_id, event_id, pair.agreed)
    event = await _find(actor, pair, event_id)
    if event is None or not pair.is_wanted:
        if event:
            await events.delete_event(actor, event.key, Scope.OCCURRENCE)
        await write(_end, pair)
    elif pair.booked != pair.agreed:
        change = EventChange(start=pair.booked.start, end=pair.booked.end)
        await events.update_event(actor, event.key, change, Scope.OCCURRENCE)
        await write(_remember, pair, event.calendar_id, event.key, pair.booked)
    elif _span(event) != pair.agreed or event.key != event_id:
        await write(_follow, pair, event)


def _draft(pair: _Pair) -> EventDraft:
    """The provider mails this to the guest. Without the notes, the form cannot write to strangers."""
    name, email = pair.reservation.customer_name, pair.reservation.customer_email
    plain_name = " ".join("".join(c if c.isalnum() or c in "'’-" else " " for c in name).split())
    return EventDraft(
        title=pair.title,
        start=pair.agreed.start,
        end=pair.agreed.end,
        description="Booked through Kalends. Moving or deleting this event moves or cancels the booking.",
        attendees=(f"{plain_name} <{email}>",) if email else (),
    )


async def _find(actor: Actor, pair: _Pair, event_id: str | None) -> VisibleEvent | None:
    """The event as it is now, or None if it is certainly gone."""
    actor.calendar(pair.row.calendar_id)
    if event_id:
        try:
            return await events.get_event(actor, event_id)
        except NotFound:
            pass
    # In another calendar, or as part of a series, it has another id.
    possible = {each.id for each in actor.calendars.values() if takes_bookings(each)}
    agenda = await events.read_events(actor, pair.agreed, {pair.row.calendar_id, *possible}, live=True)
    email = pair.reservation.customer_email
    for event in agenda.events:
        has_guest = not email or any(guest.email.lower() == email for guest in event.attendees)
        is_same = event.title == pair.title and _span(event) == pair.agreed and has_guest
        if is_same and not event.synced_copy:
            return event
    if pair.row.calendar_id in agenda.unreadable_ids:
        raise ProviderError("The calendar could not be read.")
    return None


def _span(event: VisibleEvent) -> Window:
    start, end = (datetime.fromtimestamp(each, UTC) for each in (event.starts_at, event.ends_at))
    return Window(start, min(end, start + LONGEST))


def _remember(db: Db, pair: _Pair, calendar_id: int, event_id: str, span: Window) -> None:
    row = update(HostEvent).where(col(HostEvent.id) == pair.row.id)
    db.exec(row.values(calendar_id=calendar_id, event_id=event_id, starts_at=span.start, ends_at=span.end))
    withdraw_notice(db, pair.row.user_id, _notice_key(pair))


def _follow(db: Db, pair: _Pair, event: VisibleEvent) -> None:
    """Give the reservation its event's time. The host may choose any, so the rule is not asked."""
    reservation = locked_reservation(db, pair.reservation.id)
    if reservation.revision == pair.reservation.revision:
        _remember(db, pair, event.calendar_id, event.key, _span(event))
        if _span(event) != pair.booked:
            set_time(db, reservation, _span(event))


def _end(db: Db, pair: _Pair) -> None:
    """Forget an event that is gone. If its host deleted it, that cancels the reservation."""
    reservation = locked_reservation(db, pair.reservation.id)
    db.exec(delete(HostEvent).where(col(HostEvent.id) == pair.row.id))
    withdraw_notice(db, pair.row.user_id, _notice_key(pair))
    if pair.is_wanted and reservation.ends_at > now():
        call_off(db, reservation)


def _report(db: Db, pair: _Pair, error: KalendsError) -> None:
    when = format_when(*pair.booked, user_actor(db, pair.row.user_id, even_if_disabled=True).user.zone)
    state = "booked" if pair.is_wanted else "cancelled"
    text = (
        f"{pair.title} on {when} is {state}, but your calendar does not show that yet. "
        f"{error.message} Kalends keeps trying."
    )
    raise_notice(db, pair.row.user_id, text, link="/calendars", key=_notice_key(pair))


def _notice_key(pair: _Pair) -> str:
    return f"host event:{pair.row.id}"
