"""An event as the short-named tools show it."""

from collections.abc import Iterable

import orjson

from models.values.events import Person
from models.values.grants import Level
from services.events import SHORT_DESCRIPTION, VisibleEvent, shown_end

# A page is 60 kB; the rest is room for its sources and warnings.
PAGE_BYTES = 56_000


def span_json(event: VisibleEvent) -> dict[str, object]:
    return {"start": event.start.isoformat(), "end": shown_end(event.end).isoformat()}


def person_json(person: Person) -> dict[str, str]:
    return {name: value for name, value in person._asdict().items() if value}


def event_json(event: VisibleEvent, *, whole_description: bool = False) -> orjson.Fragment:
    """The event as JSON. The result is cached on the event."""
    if whole_description and len(event.description) > SHORT_DESCRIPTION:
        return _encoded(event, event.description)
    if not isinstance(event.encoded, orjson.Fragment):
        event.encoded = _encoded(event, event.description[:SHORT_DESCRIPTION])
    return event.encoded


def _encoded(event: VisibleEvent, description: str) -> orjson.Fragment:
    """Encode an event, leaving out absent and false fields except `blocks_time`."""
    optional: dict[str, object] = {
        "all_day": event.all_day,
        "tentative": event.tentative,
        "title": event.title,
        "event_id": event.event_id,
    }
    if event.level is Level.FULL:
        optional |= {
            "location": event.location,
            "description": description,
            "description_truncated": len(description) < len(event.description),
            "recurring": event.recurring,
            "synced_copy": event.synced_copy,
            "invitation": event.invitation,
            "my_response": event.my_response,
            "meeting_url": event.meeting_url,
            "organizer": event.organizer and person_json(event.organizer),
            "attendees": [person_json(guest) for guest in event.attendees],
        }
    shown = {"calendar_id": event.calendar_id, **span_json(event), "blocks_time": event.blocks_time}
    shown |= {name: value for name, value in optional.items() if value}
    # As text, because orjson's own bytes keep a buffer several times their size.
    return orjson.Fragment(orjson.dumps(shown).decode())


def fitting_page(events: Iterable[orjson.Fragment]) -> list[orjson.Fragment]:
    """Take as many events as fit on a page, but at least one, so that paging always advances."""
    page: list[orjson.Fragment] = []
    size = 0
    for event in events:
        size += len(orjson.dumps(event)) + 1
        if page and size > PAGE_BYTES:
            break
        page.append(event)
    return page
