"""What a customer receives: a link of their own, a calendar file, and mails."""

from datetime import datetime
from zoneinfo import ZoneInfo

from models.system.database import Db
from models.system.runtime import settings
from models.system.secrets import checksum
from models.tables.organisations import Organisation
from models.tables.reservations import Reservation, ResourceType, Status
from models.values.events import EventDraft
from models.values.events import Status as EventStatus
from models.values.money import format_money
from providers import ical
from services import mail

_EVENT_STATUS: dict[str, EventStatus] = {
    Status.CONFIRMED: "confirmed",
    Status.CANCELLED: "cancelled",
    Status.EXPIRED: "cancelled",
}


def customer_url(reservation: Reservation) -> str:
    return f"{settings().public_url}/booking/{reservation.token}"


def customer_zone(db: Db, reservation: Reservation) -> ZoneInfo:
    if reservation.customer_timezone:
        return ZoneInfo(reservation.customer_timezone)
    return db.get_one(Organisation, reservation.organisation_id).zone


def title_of(db: Db, reservation: Reservation) -> str:
    kind = db.get_one(ResourceType, reservation.resource_type_id)
    return f"{kind.name} at {db.get_one(Organisation, reservation.organisation_id).name}"


def when_text(db: Db, reservation: Reservation) -> str:
    return format_when(reservation.starts_at, reservation.ends_at, customer_zone(db, reservation))


def format_when(start: datetime, end: datetime, zone: ZoneInfo) -> str:
    start, end = start.astimezone(zone), end.astimezone(zone)
    until = f"–{end:%H:%M}" if end.date() == start.date() else f" to {end:%A} {end.day} {end:%B, %H:%M}"
    return f"{start:%A} {start.day} {start:%B %Y, %H:%M}{until} ({zone.key.replace('_', ' ')})"


def calendar_file(db: Db, reservation: Reservation) -> str:
    """The reservation as an .ics file.

    It leaves out the customer's link, because calendars get shared and whoever has the link can cancel.
    """
    draft = EventDraft(
        title=title_of(db, reservation),
        start=reservation.starts_at,
        end=reservation.ends_at,
        description=db.get_one(ResourceType, reservation.resource_type_id).description,
        status=_EVENT_STATUS.get(reservation.status, "tentative"),
    )
    text = ical.build(
        draft, checksum("reservation", reservation.id), ical.Owner(customer_zone(db, reservation))
    )
    # A calendar takes a second file for the same event only if its sequence number is higher.
    return text.replace("\nSEQUENCE:0", f"\nSEQUENCE:{reservation.revision}", 1)


def tell_customer(db: Db, reservation: Reservation, news: str, sentence: str = "") -> None:
    """Mail the customer about their reservation.

    The mail holds nothing that the booker typed, so the form cannot be used to write to strangers.
    """
    if not reservation.customer_email or not mail.is_set_up():
        return
    title = title_of(db, reservation)
    facts = [title, when_text(db, reservation)]
    if reservation.quoted_total:
        facts.append(f"Price: {format_money(reservation.quoted_total, reservation.currency)}")
    link = f"{'See or cancel' if reservation.is_booked else 'See'} your booking:\n{customer_url(reservation)}"
    body = "\n\n".join([f"{news}. {sentence}".strip(), "\n".join(facts), link]) + "\n"
    attached = calendar_file(db, reservation)
    mail.send_mail(db, reservation.customer_email, f"{news}: {title}", body, calendar_file=attached)
