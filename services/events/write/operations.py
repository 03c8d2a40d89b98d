"""The one write path: plan on the live event, then hold for approval or apply.

`cause` marks a write that a rule makes; it comes back in `EventChanged`.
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
from services.events.read.lookup import find_event
from services.events.write.apply import Applied, apply
from services.events.write.approvals import Held, hold
from services.events.write.editable import find_editable
from services.events.write.plan import plan, plan_edit
from services.events.write.requests import Create, Delete, Plan, Reply, Request, Update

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
    """Create an event. `calendar_id` may be None if only one calendar is writable."""
    key = checksum("request", actor.user.id, actor.access_id, request_id) if request_id else uuid4().hex
    if request_id and (first := await _created_before(actor, key)):
        return first
    return await _plan_and_write(actor, Create(calendar_id=calendar_id, draft=draft, key=key), cause)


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
    """Change an event. A start alone keeps the duration. `calendar_id`, if given, must be the event's own.

    A change that was worked out from the texts of `based_on` is a conflict if they are no longer so.
    """
    request = Update(
        event_id=event_id,
        change=change,
        scope=scope,
        all_day=all_day,
        replace_description=replace_description,
    )
    async with turn_for(actor, request):
        existing = await find_editable(actor, event_id)
        if calendar_id is not None and actor.calendar(calendar_id).id != existing.calendar.id:
            raise Invalid(
                "An event cannot be moved to another calendar. Create it there, then delete this one."
            )
        planned = await plan_edit(actor, request, existing)
        if based_on and _TEXTS(existing.record.occurrence) != _TEXTS(based_on):
            raise Conflict("The event was changed meanwhile.")
        return await _hold_or_apply(actor, planned, cause)


async def delete_event(
    actor: Actor, event_id: str, scope: Scope | None = None, *, cause: str | None = None
) -> Applied | Held:
    return await _plan_and_write(actor, Delete(event_id=event_id, scope=scope), cause)


async def respond_to_event(
    actor: Actor, event_id: str, response: Response, scope: Scope | None = None, comment: str | None = None
) -> Applied | Held:
    request = Reply(event_id=event_id, response=response, scope=scope, comment=comment)
    return await _plan_and_write(actor, request, None)


def _turns() -> WeakValueDictionary[tuple[int, int], asyncio.Lock]:
    return WeakValueDictionary()


def turn_for(actor: Actor, request: Request) -> asyncio.Lock:
    """The lock to hold from planning to writing, because parallel writes to one series would conflict."""
    if isinstance(request, Create):
        return asyncio.Lock()
    key = actor.user.id, split_event_id(request.event_id)[0]
    return runtime().shared(_turns).setdefault(key, asyncio.Lock())


async def _plan_and_write(actor: Actor, request: Request, cause: str | None) -> Applied | Held:
    async with turn_for(actor, request):
        return await _hold_or_apply(actor, await plan(actor, request), cause)


async def _hold_or_apply(actor: Actor, planned: Plan, cause: str | None) -> Applied | Held:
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
        first = await find_event(actor, str(handle_id))
    except NotFound:
        raise Conflict(
            "This request already made an event, now gone or out of reach.",
            field="request_id",
            advice="For another, use a new one.",
        ) from None
    repeated = Caveat("already_created", "This request was sent before; this is the event made then.")
    return Applied(first.record.event_id, first.calendar.id, first.event, warnings=[repeated])
