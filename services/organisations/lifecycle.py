"""Creating, changing and deleting an organisation."""

import re
import secrets
import unicodedata

from sqlmodel import and_, col, delete, or_, select

from models.system.database import Db, add, lock
from models.system.runtime import settings
from models.tables.organisations import Organisation, OrganisationInvite, OrganisationMember, Role
from models.tables.reservations import (
    LONGEST_DEBIT,
    REFUNDABLE,
    Payment,
    PaymentStatus,
    Reservation,
    Status,
    open_refunds,
)
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Conflict, Invalid
from models.values.money import clean_currency
from models.values.text import clean_line, named_zone
from services.audit import record_user_action
from services.organisations.rights import rights_in

MAX_SLUG = 60


def create_organisation(db: Db, actor: Actor, name: str, timezone: str, currency: str) -> Organisation:
    actor.require_in_person()
    name = clean_line(name, "The name", 100)
    slug = _slug_of(name)[: MAX_SLUG - 7].strip("-") or "booking"
    organisation = Organisation(
        name=name,
        slug=f"{slug}-{secrets.token_hex(3)}" if _owner_of(db, slug) else slug,
        timezone=named_zone(timezone).key,
        default_currency=clean_currency(currency),
    )
    add(db, organisation)
    add(db, OrganisationMember(organisation_id=organisation.id, user_id=actor.user.id, role=Role.ADMIN))
    record_user_action(db, actor.user.id, "organisation.created")
    return organisation


def update_organisation(
    db: Db, actor: Actor, organisation_id: int, *, name: str, slug: str, timezone: str
) -> Organisation:
    organisation = rights_in(db, actor, organisation_id, Role.ADMIN, locked=True).organisation
    slug = _slug_of(slug.strip().rstrip("/").rpartition("/book/")[2])
    if not 0 < len(slug) <= MAX_SLUG:
        raise Invalid(f"The address needs 1 to {MAX_SLUG} Latin letters, digits or hyphens.")
    if _owner_of(db, slug) not in (None, organisation_id):
        raise Conflict(f"Another organisation has the address /book/{slug}. Choose a different one.")
    wanted = clean_line(name, "The name", 100), named_zone(timezone).key, slug
    if wanted != (organisation.name, organisation.timezone, organisation.slug):
        organisation.name, organisation.timezone, organisation.slug = wanted
        record_user_action(db, actor.user.id, "organisation.changed")
    return organisation


def set_public_booking(db: Db, actor: Actor, organisation_id: int, is_on: bool) -> None:
    rights_in(db, actor, organisation_id, Role.ADMIN, locked=True).organisation.public_booking = is_on
    record_user_action(db, actor.user.id, "public_booking.on" if is_on else "public_booking.off")


def booking_url(organisation: Organisation) -> str:
    return f"{settings().public_url}/book/{organisation.slug}"


def delete_organisation(db: Db, actor: Actor, organisation_id: int) -> None:
    rights_in(db, actor, organisation_id, Role.ADMIN, locked=True)
    _delete(db, organisation_id)
    record_user_action(db, actor.user.id, "organisation.deleted")


def forget_user(db: Db, user: User) -> None:
    """Detach a user who is about to be deleted. Bookings they made for other customers stay."""
    joined = select(OrganisationMember.organisation_id).where(OrganisationMember.user_id == user.id)
    own = [col(Reservation.booked_by) == user.id, col(Reservation.customer_email) == user.email]
    places = set(db.exec(joined)) | set(db.exec(select(Reservation.organisation_id).where(*own).distinct()))
    for organisation_id in sorted(places):
        lock(db, Organisation, organisation_id)
    for reservation in db.exec(select(Reservation).where(*own)).all():
        _erase(reservation)
    db.exec(delete(OrganisationInvite).where(col(OrganisationInvite.email) == user.email))
    shared = select(OrganisationMember.organisation_id).where(OrganisationMember.user_id != user.id)
    for organisation_id in db.exec(
        joined.where(col(OrganisationMember.organisation_id).not_in(shared))
    ).all():
        _delete(db, organisation_id)


def _erase(reservation: Reservation) -> None:
    reservation.customer_name = reservation.customer_email = reservation.customer_phone = ""
    reservation.notes = ""
    is_unpaid = reservation.payment_status not in REFUNDABLE
    if reservation.is_booked and is_unpaid and reservation.starts_at > now():
        reservation.cancel()


def _delete(db: Db, organisation_id: int) -> None:
    upcoming = and_(
        col(Reservation.ends_at) > now(), col(Reservation.status).not_in([Status.CANCELLED, Status.EXPIRED])
    )
    own = select(Reservation.id).where(Reservation.organisation_id == organisation_id).limit(1)
    name = db.get_one(Organisation, organisation_id).name
    if db.exec(own.where(or_(upcoming, col(Reservation.hold_until) > now()))).first():
        raise Conflict(f"{name} still has upcoming reservations or unfinished payments. Settle those first.")
    if db.exec(own.where(open_refunds())).first():
        raise Conflict(f"{name} still has open refunds. Settle them on its Reservations page first.")
    debits = own.join(Payment).where(Reservation.payment_status == PaymentStatus.PROCESSING)
    if db.exec(debits.where(Payment.expires_at > now() - LONGEST_DEBIT)).first():
        raise Conflict(f"A bank debit to {name} is under way, and must be refunded when it arrives.")
    # Even for a cancelled hold: money that arrives with no row to match would never be refunded.
    if db.exec(own.join(Payment).where(col(Payment.paid_at).is_(None), Payment.expires_at > now())).first():
        raise Conflict(f"A visitor may still be paying {name}. Try again in half an hour.")
    db.exec(delete(Organisation).where(col(Organisation.id) == organisation_id))


def _slug_of(text: str) -> str:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c)
    )
    return "-".join(re.findall("[a-z0-9]+", re.sub("['’]", "", letters)))


def _owner_of(db: Db, slug: str) -> int | None:
    return db.exec(select(Organisation.id).where(Organisation.slug == slug)).first()
