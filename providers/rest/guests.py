"""Editing a guest list."""

from collections.abc import Callable

from models.values.events import EventChange, Person, named_guest
from providers.rest.api import Json


def edited_guests(
    held: list[Json], change: EventChange, address_of: Callable[[Json], str], invite: Callable[[Person], Json]
) -> Json:
    """The `attendees` field, if the change names it. Those who stay keep their whole entry."""
    if not (change.add_attendees or change.remove_attendees or "attendees" in change.clear):
        return {}
    removed = {address.lower() for address in change.remove_attendees}
    staying = [] if "attendees" in change.clear else [g for g in held if address_of(g).lower() not in removed]
    present = {address_of(guest).lower() for guest in staying}
    named = map(named_guest, change.add_attendees)
    added = {guest.email.lower(): guest for guest in named if guest.email.lower() not in present}
    return {"attendees": [*staying, *map(invite, added.values())]}
