"""One event, to read."""

from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime

from nicegui import ui

from models.values.actor import AccessibleCalendar
from services.events import VisibleEvent, shown_end
from ui.components import Dialog, Page, box, button, format_day, format_span


def caption(event: VisibleEvent) -> str:
    if event.title is None:
        return "Busy" if event.blocks_time else "Free"
    return event.title or "No title"


def event_time(page: Page, event: VisibleEvent) -> str:
    if isinstance(event.start, datetime) and isinstance(event.end, datetime):
        return format_span(event.start, event.end, page.zone)
    days = dict.fromkeys(format_day(day, page.zone) for day in (event.start, shown_end(event.end)))
    return f"{' – '.join(days)}, all day"


async def show_event(
    page: Page,
    calendar: AccessibleCalendar,
    event: VisibleEvent,
    delete: Callable[[], Awaitable[bool]] | None = None,
) -> None:
    """Show an event in a dialog. `delete` answers whether the event is gone."""

    async def delete_and_close() -> None:
        if delete and await delete():
            dialog.close()

    facts = {
        "When": event_time(page, event),
        "Calendar": calendar.name,
        "Where": event.location,
        "Meeting": event.meeting_url,
        "Organiser": event.organizer and (event.organizer.name or event.organizer.email),
        "Guests": ", ".join(guest.name or guest.email for guest in event.attendees),
        "Tags": ", ".join(event.tags),
        "Description": event.description,
        "Note": " ".join(_notes(event)),
    }
    with Dialog(caption(event)) as dialog, box("k-facts"):
        for name, fact in facts.items():
            if fact:
                ui.label(name)
                ui.label(fact)
    with dialog, box("k-actions"):
        if delete:
            button("Delete", delete_and_close, kind="quiet", icon="delete").classes("mr-auto")
        button("Close", dialog.close, kind="primary")
    await dialog.show(close=None)


def _notes(event: VisibleEvent) -> Iterator[str]:
    notes = {
        "It repeats.": event.recurring,
        "It is tentative.": event.tentative,
        "It is marked private.": event.private,
        "It does not block time.": not event.blocks_time,
        "It is a synced copy.": event.synced_copy,
        "You declined it.": event.my_response == "declined",
    }
    return (note for note, applies in notes.items() if applies)
