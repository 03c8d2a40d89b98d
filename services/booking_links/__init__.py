"""Personal booking links, built on the reservation engine."""

from services.booking_links.bookings import cancel_booking, forget_user, upcoming_bookings
from services.booking_links.links import (
    Link,
    LinkSettings,
    end_link,
    list_links,
    request_link,
    save_link,
    usual_settings,
)

__all__ = [
    "Link",
    "LinkSettings",
    "cancel_booking",
    "end_link",
    "forget_user",
    "list_links",
    "request_link",
    "save_link",
    "upcoming_bookings",
    "usual_settings",
]
