"""Resources, their free slots, and reservations."""

from services.reservations.booking import BookingRequest, availability, book, may_book
from services.reservations.catalogue import (
    Offer,
    TypeSettings,
    archive_resource,
    archive_type,
    list_offers,
    list_resources,
    save_resource,
    save_type,
    set_price,
    settings_of,
)
from services.reservations.changes import cancel, confirm, edit_details, mark_paid, move
from services.reservations.host_time import with_calendars
from services.reservations.listing import Booked, Customer, Filter, get_reservation, list_reservations
from services.reservations.rule import Slot

__all__ = [
    "Booked",
    "BookingRequest",
    "Customer",
    "Filter",
    "Offer",
    "Slot",
    "TypeSettings",
    "archive_resource",
    "archive_type",
    "availability",
    "book",
    "cancel",
    "confirm",
    "edit_details",
    "get_reservation",
    "list_offers",
    "list_reservations",
    "list_resources",
    "mark_paid",
    "may_book",
    "move",
    "save_resource",
    "save_type",
    "set_price",
    "settings_of",
    "with_calendars",
]
