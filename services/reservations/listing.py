"""Reading reservations. Customer data leaves only through `Booked`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement
from sqlmodel import col, func, or_, select

from models.system.database import Db
from models.tables.base import MAX_ID
from models.tables.organisations import Role
from models.tables.reservations import (
    Reservation,
    ReservedResource,
    Resource,
    ResourceType,
    Status,
    open_refunds,
)
from models.values.actor import Actor
from models.values.errors import Invalid, NotFound
from models.values.events import Window
from services.organisations import OrganisationRights, rights_in
from services.reservations.catalogue import offer_in
from services.reservations.rule import overlaps
from services.reservations.slots import check_year, days_window


class Customer(NamedTuple):
    name: str = ""
    email: str = ""
    phone: str = ""


class Share(NamedTuple):
    id: int
    name: str
    quantity: int


class Quote(NamedTuple):
    unit_price: int
    slots: int
    total: int
    currency: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Booked:
    """A reservation as one reader may see it."""

    id: int
    organisation_id: int
    type_id: int
    type_name: str
    start: datetime
    end: datetime
    quantity: int
    resources: list[Share]
    status: str
    payment_status: str
    is_due_on_site: bool
    has_open_refund: bool
    hold_until: datetime | None
    quote: Quote
    source: str
    created_at: datetime
    is_own: bool
    customer: Customer | None
    """None where the reader may not see it, and then the notes are empty."""
    notes: str

    @property
    def places(self) -> int:
        return sum(share.quantity for share in self.resources)


@dataclass(frozen=True, kw_only=True)
class Filter:
    type_id: int | None = None
    resource_id: int | None = None
    status: Status | None = None
    only_open_refunds: bool = False
    start_from: date | None = None
    """A date, or a time without an offset, is on the organisation's clock."""
    end_to: date | None = None
    during: Window | None = None
    search: str = ""
    newest_first: bool = False
    limit: int = 200
    cursor: str | None = None


class Listed(NamedTuple):
    reservations: list[Booked]
    next_cursor: str | None


def list_reservations(db: Db, actor: Actor, organisation_id: int, wanted: Filter) -> Listed:
    rights = rights_in(db, actor, organisation_id, Role.MEMBER, "reservations.list")
    conditions = [*visible_reservations(rights), *_about(db, rights, wanted), *_in_time(rights, wanted)]
    order = (col(Reservation.starts_at), col(Reservation.id))
    query = select(Reservation).where(*conditions).limit(wanted.limit + 1)
    rows = db.exec(query.order_by(*(each.desc() if wanted.newest_first else each for each in order))).all()
    page, cursor = rows[: wanted.limit], None
    if len(rows) > wanted.limit:
        cursor = f"{page[-1].starts_at.timestamp():.0f}-{page[-1].id}"
        actor.trail.incomplete = True
    return Listed(describe(db, page, rights.organisation.zone, rights), cursor)


def get_reservation(db: Db, actor: Actor, organisation_id: int, reservation_id: int) -> Booked:
    rights = rights_in(db, actor, organisation_id, Role.MEMBER, "reservations.read")
    return describe(db, [reservation_in(db, rights, reservation_id)], rights.organisation.zone, rights)[0]


def visible_reservations(rights: OrganisationRights) -> list[ColumnElement[bool]]:
    conditions = [col(Reservation.organisation_id) == rights.organisation.id]
    if rights.type_ids is not None:
        conditions.append(col(Reservation.resource_type_id).in_(rights.type_ids))
    return conditions


def reservation_in(db: Db, rights: OrganisationRights, reservation_id: int) -> Reservation:
    found = db.exec(
        select(Reservation).where(Reservation.id == reservation_id, *visible_reservations(rights))
    ).first()
    if found is None:
        raise NotFound(
            "No such reservation in this organisation.", advice="List the reservations to get the valid ids."
        )
    return found


def shares_of(db: Db, reservation_ids: Sequence[int]) -> defaultdict[int, list[Share]]:
    columns = (ReservedResource.reservation_id, Resource.id, Resource.name, ReservedResource.places)
    query = select(*columns).join(Resource).where(col(ReservedResource.reservation_id).in_(reservation_ids))
    shares = defaultdict(list)
    for reservation_id, resource_id, name, places in db.exec(query.order_by(col(Resource.id))):
        shares[reservation_id].append(Share(resource_id, name, places))
    return shares


def describe(
    db: Db, rows: Sequence[Reservation], zone: ZoneInfo, reader: OrganisationRights | None
) -> list[Booked]:
    """Turn reservations into what `reader` may see. Without a reader, what the customer sees."""
    shares = shares_of(db, [row.id for row in rows])
    type_ids = {row.resource_type_id for row in rows}
    names = dict(
        db.exec(select(ResourceType.id, ResourceType.name).where(col(ResourceType.id).in_(type_ids))).all()
    )
    sees_all = reader is None or reader.has(Role.EDITOR)

    def one(row: Reservation) -> Booked:
        is_own = reader is None or row.booked_by == reader.actor.user.id
        is_open = sees_all or is_own
        return Booked(
            id=row.id,
            organisation_id=row.organisation_id,
            type_id=row.resource_type_id,
            type_name=names[row.resource_type_id],
            start=row.starts_at.astimezone(zone),
            end=row.ends_at.astimezone(zone),
            quantity=row.quantity,
            resources=shares[row.id],
            status=Status.EXPIRED if row.status == Status.PENDING_PAYMENT and not row.is_held else row.status,
            payment_status=row.payment_status,
            is_due_on_site=row.is_due_on_site,
            has_open_refund=row.has_open_refund,
            hold_until=row.hold_until.astimezone(zone) if row.hold_until and row.is_held else None,
            quote=Quote(row.quoted_price, row.quoted_slots, row.quoted_total, row.currency),
            source=row.source,
            created_at=row.created_at.astimezone(zone).replace(microsecond=0),
            is_own=is_own,
            customer=Customer(row.customer_name, row.customer_email, row.customer_phone) if is_open else None,
            notes=row.notes if is_open else "",
        )

    return [one(row) for row in rows]


def _about(db: Db, rights: OrganisationRights, wanted: Filter) -> list[ColumnElement[bool]]:
    conditions = []
    if wanted.type_id is not None or wanted.resource_id is not None:
        resource_ids = [] if wanted.resource_id is None else [wanted.resource_id]
        kind = offer_in(db, rights, wanted.type_id, resource_ids, archived_too=True).kind
        conditions.append(col(Reservation.resource_type_id) == kind.id)
    if wanted.resource_id is not None:
        share = select(ReservedResource).where(
            ReservedResource.reservation_id == Reservation.id,
            ReservedResource.resource_id == wanted.resource_id,
        )
        conditions.append(share.exists())
    if wanted.status:
        conditions.append(col(Reservation.status) == wanted.status)
    if wanted.only_open_refunds:
        conditions.append(open_refunds())
    if text := " ".join(wanted.search.replace("\0", "").lower().split()):
        fields = (Reservation.customer_name, Reservation.customer_email, Reservation.customer_phone)
        conditions.append(or_(*(func.lower(field).contains(text, autoescape=True) for field in fields)))
        if not rights.has(Role.EDITOR):
            conditions.append(col(Reservation.booked_by) == rights.actor.user.id)
    return conditions


def _in_time(rights: OrganisationRights, wanted: Filter) -> list[ColumnElement[bool]]:
    zone, starts_at = rights.organisation.zone, col(Reservation.starts_at)
    first = _bounds(wanted.start_from, zone).start if wanted.start_from else None
    last = _bounds(wanted.end_to, zone).end if wanted.end_to else None
    if first and last and last < first:
        raise Invalid("The period ends before it starts.", advice="endTo lies before startFrom.")
    conditions = [overlaps(wanted.during)] if wanted.during else []
    if first:
        conditions.append(starts_at >= first)
    if last:
        conditions += [starts_at < last, col(Reservation.ends_at) <= last]
    if wanted.cursor:
        moment, last_id = _position(wanted.cursor)
        conditions += [starts_at >= moment, or_(starts_at > moment, col(Reservation.id) > last_id)]
    return conditions


def _bounds(given: date, zone: ZoneInfo) -> Window:
    if not isinstance(given, datetime):
        return days_window(given, zone)
    check_year(given)
    moment = given.replace(tzinfo=given.tzinfo or zone).astimezone(UTC)
    return Window(moment, moment)


def _position(cursor: str) -> tuple[datetime, int]:
    try:
        seconds, last_id = map(int, cursor.split("-"))
        return datetime.fromtimestamp(seconds, UTC), min(last_id, MAX_ID)
    except (ValueError, OverflowError, OSError):
        raise Invalid("That is not a cursor from this tool. Call it again without one.") from None
