"""Ending the ties between members and resources."""

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, select

from models.system.database import Db
from models.tables.booking_links import Host, HostEvent
from models.tables.reservations import ReservedResource, Resource, ResourceType
from services.notices import withdraw_notice


def release_hosts(db: Db, organisation_id: int, chosen: ColumnElement[bool]) -> None:
    """Stop reading and writing these hosts' calendars. Reservations and their events stay, apart."""
    query = select(Host).join_from(Host, Resource).join_from(Resource, ResourceType)
    for host in db.exec(query.where(ResourceType.organisation_id == organisation_id, chosen)).all():
        theirs = select(ReservedResource.reservation_id).where(
            ReservedResource.resource_id == host.resource_id
        )
        own = col(HostEvent.user_id) == host.user_id
        db.exec(delete(HostEvent).where(own, col(HostEvent.reservation_id).in_(theirs)))
        withdraw_notice(db, host.user_id, host_notice_key(host))
        db.delete(host)


def host_notice_key(host: Host) -> str:
    return f"host:{host.id}"
