"""Cursors for paging through events in time order.

A cursor holds a time and not an index, so adding an earlier event does not shift the next page.
"""

import hmac
from bisect import bisect_left, bisect_right

from models.system.secrets import checksum
from models.values.actor import Actor
from models.values.errors import Invalid
from services.events.read.agenda import position
from services.events.visibility.gate import VisibleEvent

MAX_PAGE_EVENTS = 5000


def resume_index(actor: Actor, events: list[VisibleEvent], cursor: str | None, question: object) -> int:
    """Find the index at which a cursor's page begins.

    `question` holds the arguments of the call. A cursor that was made for other ones is refused.
    """
    if cursor is None:
        return 0
    place, _, seal = cursor.strip().rpartition(":")
    if not hmac.compare_digest(seal.encode(), _seal(actor, place, question).encode()):
        raise Invalid(
            "This cursor belongs to another question. Repeat the same arguments, or start without it."
        )
    starts_at, ends_at, calendar_id, ties_seen = map(float, place.split(":"))
    sought = (starts_at, ends_at, calendar_id)
    return min(
        bisect_left(events, sought, key=position) + int(ties_seen), bisect_right(events, sought, key=position)
    )


def cursor_at(actor: Actor, events: list[VisibleEvent], index: int, question: object) -> str | None:
    """Make the cursor for the page that begins with `events[index]`, or None past the end."""
    if index >= len(events):
        return None
    sought = position(events[index])
    ties_seen = index - bisect_left(events, sought, key=position)
    place = ":".join(str(part).removesuffix(".0") for part in (*sought, ties_seen))
    return f"{place}:{_seal(actor, place, question)}"


def _seal(actor: Actor, place: str, question: object) -> str:
    return checksum("cursor", actor.access_id, place, question)[:16]
