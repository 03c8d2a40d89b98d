"""From an event id to the live event, for an actor who may edit it."""

from models.system.database import read
from models.tables.calendars import EventHandle
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Forbidden, Reason
from models.values.grants import Switch
from providers.base import Snapshot
from services.accounts.pool import provider_for
from services.events.handles import Handle
from services.events.read.lookup import fetch_event, no_such_event, permitted_handle
from services.events.visibility.gate import VisibleEvent, is_creator, visibility_for
from services.events.write.history.unconfirmed import check_before_edit
from services.events.write.ownership import is_unedited
from services.events.write.requests import EditableEvent


async def get_editable_event(actor: Actor, event_id: str) -> VisibleEvent:
    """Fetch an event that the actor may edit, to work out a change from its present values."""
    return (await find_editable(actor, event_id)).event


async def find_editable(actor: Actor, event_id: str) -> EditableEvent:
    row = await permitted_handle(actor, event_id, lambda calendar: calendar.allows(Switch.MANAGE))
    await check_before_edit(row)
    found = await fetch_event(actor, row, event_id)
    calendar, record = found.calendar, found.record
    if not is_creator(Handle.of(row), visibility_for(actor, calendar)):
        return EditableEvent(calendar, record, found.event, is_own=False)
    is_own, snapshot = await _check_ownership(calendar, row, record.occurrence.etag)
    return EditableEvent(calendar, record, found.event, is_own, snapshot)


async def _check_ownership(
    calendar: AccessibleCalendar, row: EventHandle, etag: str | None
) -> tuple[bool, Snapshot | None]:
    """Whether nobody else has edited the event. If someone has, its creator needs `approve` or `manage`."""
    present = await (await provider_for(calendar)).snapshot(calendar.ref, row.ref, etag)
    # The handle must be no older than the content that it is compared with.
    handle = await read(lambda db: db.get(EventHandle, row.id))
    if handle is None or present is None:
        raise no_such_event()
    can_ask = calendar.allows(Switch.APPROVE)
    is_own = is_unedited(handle, present, can_ask=can_ask)
    if not (is_own or can_ask or calendar.allows(Switch.MANAGE)):
        raise Forbidden(
            "This event was edited after the assistant wrote it, so the assistant may no longer change it.",
            advice="Ask the user to change it, or to grant `approve` or `manage` on the calendar.",
            reason=Reason.EDITED_BY_USER,
        )
    return is_own, present
