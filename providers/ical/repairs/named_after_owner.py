"""Google names a main calendar after its owner's address, and exports the meetings that they declined."""

import re
from functools import partial

from providers.ical.details import DECLINED_BY, address, response_of
from providers.ical.lines import Component, Line
from providers.ical.repairs.common import with_events

SIGN = re.compile(r';PARTSTAT="?DECLINED', re.IGNORECASE)


def repair(text: str, addresses: set[str]) -> str:
    """Note on each such meeting whose answer counts, because the event is stored without its calendar."""
    return with_events(text, partial(_note_declined, addresses))


def _note_declined(addresses: set[str], events: list[Component]) -> None:
    for event in events:
        for guest in event.all("ATTENDEE"):
            if address(guest) in addresses and response_of(guest) == "declined":
                event.put(DECLINED_BY, Line.of_text(DECLINED_BY, address(guest)))
