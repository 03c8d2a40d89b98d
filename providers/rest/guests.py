"""Editing a guest list."""

from collections.abc import Callable

from models.values.events import EventChange
from providers.rest.api import Json


def edited_guests(
    held: list[Json], change: EventChange, address_of: Callable[[Json], str], invite: Callable[[str], Json]
) -> Json:
    """The `attendees` field, if the change names it. Those who stay keep their whole entry."""
    if not (change.add_attendees or change.remove_attendees or "attendees" in change.clear):
        return {}
    removed = {address.lower() for address in change.remove_attendees}
    staying = [] if "attendees" in change.clear else [g for g in held if address_of(g).lower() not in removed]
    present = {address_of(guest).lower() for guest in staying}
    added = {address.lower(): address for address in change.add_attendees if address.lower() not in present}
    return {"attendees": [*staying, *map(invite, added.values())]}
