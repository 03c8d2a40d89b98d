"""The one write path: plan on the live event, then hold for approval or apply.

`cause` marks a write that a rule makes; it comes back in the `EVENT_CHANGED` job.
"""

import asyncio
from operator import attrgetter
from uuid import uuid4
from weakref import WeakValueDictionary

from sqlmodel import select

from models.system.database import read
from models.system.runtime import runtime
from models.system.secrets import checksum
from models.tables.calendars import EventHandle
from models.values.actor import Actor
from models.values.errors import Conflict, Invalid, NotFound
from models.values.events import Caveat, EventChange, EventDraft, Response, Scope
from models.values.occurrence import Occurrence
from services.events.handles import split_event_id
from services.events.read.lookup import address
from services.events.write.apply import Applied, apply
from services.events.write.approvals import Held, hold
from services.events.write.plan import plan
from services.events.write.requests import Create, Delete, Reply, Request, Update

__all__ = ["Applied", "Held", "create_event", "delete_event", "respond_to_event", "turn_for", "update_event"]

_TEXTS = attrgetter("title", "location", "description", "tags")


async def create_event(
    actor: Actor,
    calendar_id: int | None,
    draft: EventDraft,
    *,
    request_id: str | None = None,
    cause: str | None = None,
) -> Applied | Held:
    """Without `calendar_id`, into the only writable calendar."""
    key = checksum("request", actor.user.id, actor.access_id, request_id) if request_id else uuid4().hex
    if request_id and (first := await _created_before(actor, key)):
        return first
    return await _carry_out(actor, Create(calendar_id=calendar_id, draft=draft, key=key), cause)


async def update_event(
    actor: Actor,
    event_id: str,
    change: EventChange,
    scope: Scope | None = None,
    *,
    all_day: bool | None = None,
    replace_description: bool = False,
    calendar_id: int | None = None,
    cause: str | None = None,
    based_on: Occurrence | None = None,
) -> Applied | Held:
    """A start alone keeps the duration. `calendar_id`, if given, must be the event's own.

    A change that was worked out from the texts of `based_on` is a conflict if they are no longer so.
    """
    if calendar_id is not None:
        home = (await address(actor, event_id, to_edit=True)).calendar
        if actor.calendar(calendar_id).id != home.id:
            raise Invalid(
                "An event cannot be moved to another calendar. Create it there, then delete this one."
            )
    request = Update(
        event_id=event_id,
        change=change,
        scope=scope,
        all_day=all_day,
        replace_description=replace_description,
    )
    return await _in_turn(actor, request, cause, based_on)


async def delete_event(
    actor: Actor, event_id: str, scope: Scope | None = None, *, cause: str | None = None
) -> Applied | Held:
    return await _in_turn(actor, Delete(event_id=event_id, scope=scope), cause)


async def respond_to_event(
    actor: Actor, event_id: str, response: Response, scope: Scope | None = None, comment: str | None = None
) -> Applied | Held:
    request = Reply(event_id=event_id, response=response, scope=scope, comment=comment)
    return await _in_turn(actor, request, None)


def _turns() -> WeakValueDictionary[tuple[int, int], asyncio.Lock]:
    return WeakValueDictionary()


def turn_for(actor: Actor, request: Request) -> asyncio.Lock:
    """Held from planning to writing, because parallel writes to dates of one series would conflict."""
    if isinstance(request, Create):
        return asyncio.Lock()
    key = actor.user.id, split_event_id(request.event_id)[0]
    return runtime().shared(_turns).setdefault(key, asyncio.Lock())


async def _in_turn(
    actor: Actor, request: Update | Delete | Reply, cause: str | None, based_on: Occurrence | None = None
) -> Applied | Held:
    async with turn_for(actor, request):
        return await _carry_out(actor, request, cause, based_on)


async def _carry_out(
    actor: Actor, request: Request, cause: str | None, based_on: Occurrence | None = None
) -> Applied | Held:
    planned = await plan(actor, request)
    if based_on and planned.existing and _TEXTS(planned.existing.record.occurrence) != _TEXTS(based_on):
        raise Conflict("The event was changed meanwhile.")
    if planned.needs_approval:
        return await hold(actor, planned, cause)
    return await apply(actor, planned, cause)


async def _created_before(actor: Actor, key: str) -> Applied | None:
    handle_id = await read(
        lambda db: db.exec(select(EventHandle.id).where(EventHandle.request_key == key)).first()
    )
    if handle_id is None:
        return None
    try:
        first = await address(actor, str(handle_id), to_edit=False)
    except NotFound:
        raise Conflict(
            "This request already made an event, now gone or out of reach.",
            field="request_id",
            advice="For another, use a new one.",
        ) from None
    repeated = Caveat("already_created", "This request was sent before; this is the event made then.")
    return Applied(first.record.event_id, first.calendar.id, first.event, warnings=[repeated])
