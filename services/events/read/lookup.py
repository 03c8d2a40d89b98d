"""From an event id to the live event, for an actor who may address it."""

from dataclasses import dataclass

from models.system.database import read
from models.tables.calendars import EventHandle
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Forbidden, NotFound, Reason
from models.values.events import EventRef
from models.values.grants import Level, Switch
from providers.base import Snapshot
from services.accounts.pool import provider_for
from services.events.handles import Handle, Record, split_event_id, with_handles
from services.events.read.origins import seen_alone
from services.events.read.windows import earliest_readable
from services.events.visibility.gate import VisibleEvent, is_creator, shows_only_as_busy, visibility_for
from services.events.write.ownership import is_unedited
from services.events.write.unconfirmed import check_before_edit


@dataclass(frozen=True)
class Addressed:
    calendar: AccessibleCalendar
    record: Record
    event: VisibleEvent
    is_own: bool
    """This access created it, and nobody else has edited it. Worked out only for an edit."""
    snapshot: Snapshot | None = None
    """The whole object, where it was read for `is_own`."""

    @property
    def target(self) -> EventRef:
        return EventRef(self.record.occurrence.ref, self.record.occurrence.recurrence_id)


def no_such_event() -> NotFound:
    """The same for an event that is out of reach as for one that never existed."""
    return NotFound(
        "No such event.",
        advice="This access can edit the events that it created; any other needs its calendar "
        "shared in full with `manage`. Take ids from a fresh listing.",
    )


async def get_event(actor: Actor, event_id: str) -> VisibleEvent:
    """Any event whose id the actor could have listed."""
    event = (await address(actor, event_id, to_edit=False)).event
    if event.event_id is None:
        raise no_such_event()
    return event


async def address(actor: Actor, event_id: str, *, to_edit: bool) -> Addressed:
    handle_id, recurrence_id = split_event_id(event_id)
    row = await read(lambda db: db.get(EventHandle, handle_id))
    if row is None or row.calendar_id not in actor.calendars:
        raise no_such_event()
    calendar = actor.calendars[row.calendar_id]
    visibility = visibility_for(actor, calendar)
    created_it = is_creator(Handle.of(row), visibility)
    if not (created_it or (calendar.allows(Switch.MANAGE) if to_edit else calendar.level is Level.FULL)):
        raise no_such_event()
    actor.trail.calendar_ids.add(calendar.id)
    if to_edit:
        await check_before_edit(row)
    try:
        occurrence = await (await provider_for(calendar)).get(calendar.ref, EventRef(row.ref, recurrence_id))
    except NotFound:
        raise no_such_event() from None
    record = Record(occurrence, Handle.of(row))
    if actor.hidden_words:
        # The handle must be no older than the text, of which it says who wrote it.
        [record] = await with_handles(calendar.id, [occurrence])
    event = await seen_alone(actor, calendar, record)
    too_old = actor.is_assistant and not created_it and event.ends_at < earliest_readable(actor).timestamp()
    if occurrence.cancelled or too_old or shows_only_as_busy(record, visibility):
        raise no_such_event()
    if not (created_it and to_edit):
        return Addressed(calendar, record, event, is_own=False)
    return Addressed(calendar, record, event, *await _creators_standing(calendar, row, occurrence.etag))


async def _creators_standing(
    calendar: AccessibleCalendar, row: EventHandle, etag: str | None
) -> tuple[bool, Snapshot | None]:
    """Whether the event is still its creator's own. Refuses where that was its only right to it."""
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
