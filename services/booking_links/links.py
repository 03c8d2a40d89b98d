"""Making, changing, listing and ending booking links."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from sqlalchemy import ColumnElement
from sqlmodel import col, func, or_, select

from models.system.database import Db, add, lock
from models.tables.booking_links import BookingLink, Host
from models.tables.organisations import Organisation
from models.tables.reservations import Reservation, Resource, ResourceType
from models.values.actor import Actor, Principal
from models.values.clock import today_in
from models.values.errors import Conflict, Invalid, KalendsError, NotFound
from models.values.events import WEEKDAYS
from models.values.grants import Switch
from models.values.text import clean_line
from services.access import user_actor
from services.audit import record_user_action
from services.notices import raise_notice, withdraw_notice
from services.organisations import booking_url
from services.reservations import TypeSettings, settings_of
from services.reservations.catalogue import MAX_HORIZON_DAYS, apply_settings, whole_number
from services.reservations.host_time import host_actor
from services.reservations.hosts import Calendars, choose_calendars, usual_calendars
from services.reservations.rule import blocks

PAGE = "/booking-links"
MAX_LINKS = 200
DAYS_OFFERED = 60
"""How far ahead a link without a last day can be booked."""

State = Literal["open", "pending", "used", "expired", "stopped"]


@dataclass(frozen=True, kw_only=True)
class LinkSettings:
    """A link's settings as a form gives them: a number may be fractional or missing."""

    title: str = ""
    minutes: float | None = 30
    calendars: Calendars
    hours: Sequence[str]
    notice_minutes: float | None = 240
    buffer_minutes: float | None = 0
    daily_limit: float | None = None
    single_use: bool = False
    first_day: date | None = None
    last_day: date | None = None


@dataclass(frozen=True, kw_only=True)
class Link:
    id: int
    url: str
    settings: LinkSettings
    state: State
    problem: str
    """Why it is stopped."""
    by_assistant: bool


def usual_settings(db: Db, actor: Actor) -> LinkSettings:
    """What a new link starts with: the user's working hours, and the calendars that the actor sees."""
    user = actor.user
    hours = [_working_hours(user, day) if day in user.work_days else "" for day in WEEKDAYS]
    return LinkSettings(calendars=usual_calendars(actor), hours=hours)


def _working_hours(user: Principal, weekday: str) -> str:
    periods = [(each.start, each.end) for each in user.work_periods if each.weekday == weekday]
    return ", ".join(
        f"{start:%H:%M}–{end:%H:%M}" for start, end in periods or [(user.work_start, user.work_end)]
    )


def save_link(db: Db, actor: Actor, given: LinkSettings, link_id: int | None = None) -> Link:
    """Create or change a link. Saving one that an assistant made approves it, and makes it the user's own."""
    actor.require_in_person()
    link = _locked(db, actor, link_id) if link_id else _new_link(db, actor)
    _apply(db, actor, link, given)
    link.awaits_approval, db.get_one(Organisation, link.organisation_id).public_booking = False, True
    withdraw_notice(db, actor.user.id, _notice_key(link))
    record_user_action(db, actor.user.id, "booking_link.saved")
    return list_links(db, actor, link.id)[0]


def request_link(db: Db, actor: Actor, given: LinkSettings, *, avoid_all: bool = False) -> Link:
    """Create a link as an assistant. It waits for the user under `approve`, and to avoid all calendars."""
    actor.require("booking.create")
    link = _new_link(db, actor)
    host = _apply(db, actor, link, given)
    link.awaits_approval = avoid_all or actor.calendar(host.calendar_id or 0).allows(Switch.APPROVE)
    db.get_one(Organisation, link.organisation_id).public_booking = not link.awaits_approval
    if avoid_all:
        every = usual_calendars(user_actor(db, actor.user.id)).avoided_ids
        host.avoided_ids = sorted({*host.avoided_ids, *every})
    verb = "asks to publish" if link.awaits_approval else "has published"
    text = f"{actor.access_name} {verb} a link to book time with you."
    raise_notice(db, actor.user.id, text, link=PAGE, key=_notice_key(link))
    return list_links(db, actor, link.id, action="booking.create")[0]


def list_links(
    db: Db, actor: Actor, link_id: int | None = None, *, action: str = "booking.list"
) -> list[Link]:
    """The links that were not ended, newest first."""
    actor.require(action)
    is_booked = (
        select(Reservation.id).where(Reservation.organisation_id == Organisation.id, blocks()).exists()
    )
    query = (
        select(BookingLink, Organisation, ResourceType, Host)
        .join_from(BookingLink, Organisation)
        .join_from(Organisation, ResourceType)
        .join_from(ResourceType, Resource)
        .join_from(Resource, Host)
        .where(*_visible(actor), _is_current())
        .order_by(col(BookingLink.id).desc())
    )
    used = set(db.exec(select(BookingLink.id).join(Organisation).where(*_visible(actor), is_booked)))
    found = db.exec(query.where(BookingLink.id == link_id) if link_id else query).all()
    # Most links share their calendars, so each choice is checked once.
    samples = {_choice(host): host for *_, host in found}
    problems = {choice: _problem(db, host) for choice, host in samples.items()}
    return [
        Link(
            id=link.id,
            url=booking_url(organisation),
            settings=_settings(link, kind, host),
            state=_state(link, organisation, problems[_choice(host)], is_used=link.id in used),
            problem="" if link.awaits_approval else problems[_choice(host)],
            by_assistant=link.access_id is not None or host.delegated,
        )
        for link, organisation, kind, host in found
    ]


def end_link(db: Db, actor: Actor, link_id: int) -> None:
    """End a link, or reject one that waits. Its bookings stay."""
    actor.require("booking.end")
    link = _locked(db, actor, link_id)
    link.awaits_approval = db.get_one(Organisation, link.organisation_id).public_booking = False
    withdraw_notice(db, actor.user.id, _notice_key(link))
    if not actor.is_assistant:
        record_user_action(db, actor.user.id, "booking_link.ended")


def _visible(actor: Actor) -> list[ColumnElement[bool]]:
    """An assistant gets only the links that it made: another's page shows calendars that it may not see."""
    own = [col(BookingLink.user_id) == actor.user.id]
    return [*own, col(BookingLink.access_id) == actor.access_id] if actor.is_assistant else own


def _is_current() -> ColumnElement[bool]:
    return or_(col(Organisation.public_booking), col(BookingLink.awaits_approval))


def _locked(db: Db, actor: Actor, link_id: int) -> BookingLink:
    query = select(BookingLink).join(Organisation).where(BookingLink.id == link_id, *_visible(actor))
    if found := db.exec(query).first():
        lock(db, Organisation, found.organisation_id)
    link = db.exec(query.where(_is_current()).execution_options(populate_existing=True)).first()
    if link is None:
        raise NotFound("No such booking link.", advice="List the links to get the valid ids.")
    return link


def _new_link(db: Db, actor: Actor) -> BookingLink:
    user = actor.user
    current = select(func.count()).select_from(BookingLink).join(Organisation).where(_is_current())
    if db.exec(current.where(BookingLink.user_id == user.id)).one() >= MAX_LINKS:
        raise Conflict(f"There can be at most {MAX_LINKS} booking links. End some first.")
    organisation = Organisation(
        name=user.name,
        slug=secrets.token_hex(12),
        timezone=user.zone.key,
        default_currency="eur",
        is_personal=True,
    )
    add(db, organisation)
    kind = add(db, ResourceType(organisation_id=organisation.id, name="", currency="eur"))
    resource = add(db, Resource(resource_type_id=kind.id, name=user.name))
    add(db, Host(resource_id=resource.id, user_id=user.id))
    return add(db, BookingLink(organisation_id=organisation.id, user_id=user.id, access_id=actor.access_id))


def _apply(db: Db, actor: Actor, link: BookingLink, given: LinkSettings) -> Host:
    parts = select(ResourceType, Host).join_from(ResourceType, Resource).join_from(Resource, Host)
    kind, host = db.exec(parts.where(ResourceType.organisation_id == link.organisation_id)).one()
    organisation = db.get_one(Organisation, link.organisation_id)
    organisation.name, organisation.timezone = actor.user.name, actor.user.zone.key
    choose_calendars(db, actor, host, given.calendars)
    offered = TypeSettings(
        name=clean_line(given.title, "The title", 100),
        slot_minutes=given.minutes,
        buffer_minutes=given.buffer_minutes,
        opening_hours=given.hours,
        notice_minutes=given.notice_minutes,
    )
    apply_settings(kind, replace(offered, horizon_days=_horizon(given, today_in(actor.user.zone))))
    if not any(kind.opening_hours):
        raise Invalid("Give hours for at least one day.")
    limit = given.daily_limit
    link.daily_limit = None if limit is None else whole_number(limit, "The daily limit", 1, 100)
    link.single_use, link.first_day, link.last_day = given.single_use, given.first_day, given.last_day
    return host


def _horizon(given: LinkSettings, today: date) -> int:
    first = max(given.first_day or today, today)
    if given.last_day and given.last_day < first:
        raise Invalid("The last day has passed, or lies before the first.")
    days = (given.last_day - today).days if given.last_day else (first - today).days + DAYS_OFFERED
    if days > MAX_HORIZON_DAYS:
        raise Invalid(f"A link can be booked at most {MAX_HORIZON_DAYS} days ahead.")
    return max(days, DAYS_OFFERED)


def _settings(link: BookingLink, kind: ResourceType, host: Host) -> LinkSettings:
    return LinkSettings(
        title=kind.name,
        minutes=kind.slot_minutes,
        calendars=Calendars(host.calendar_id, host.avoided_ids),
        hours=settings_of(kind).opening_hours,
        notice_minutes=kind.notice_minutes,
        buffer_minutes=kind.buffer_minutes,
        daily_limit=link.daily_limit,
        single_use=link.single_use,
        first_day=link.first_day,
        last_day=link.last_day,
    )


def _choice(host: Host) -> tuple[object, ...]:
    return host.delegated, host.access_id, host.calendar_id, *host.avoided_ids


def _problem(db: Db, host: Host) -> str:
    try:
        calendars = host_actor(db, host).calendars
    except KalendsError as error:
        return error.message
    is_failing = any(calendars[each].problem or calendars[each].account_problem for each in host.avoided_ids)
    return "A calendar that it avoids cannot be read." if is_failing else ""


def _state(link: BookingLink, organisation: Organisation, problem: str, *, is_used: bool) -> State:
    if link.awaits_approval:
        return "pending"
    if link.single_use and is_used:
        return "used"
    if link.last_day and link.last_day < today_in(organisation.zone):
        return "expired"
    return "stopped" if problem else "open"


def _notice_key(link: BookingLink) -> str:
    return f"booking link:{link.id}"
