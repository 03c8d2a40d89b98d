"""A second assistant with narrow rights, and its calls: one write to undo, one to approve, one refused."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, time, timedelta

from models.system.database import read, write
from models.values.actor import Actor
from models.values.errors import Forbidden
from models.values.events import EventChange, EventDraft
from services.access import access_actor, consent
from services.access.grants import parse_grants
from services.access.guarded import audited
from services.demo.sample import Demo
from services.events.read import agenda
from services.events.read.windows import checked_window
from services.events.write import operations

ORDER = 90


async def seed(demo: Demo) -> None:
    owner = await demo.actor()
    work, personal, side = (demo.calendars[name] for name in ("Work", "Personal", "Side projects"))
    grants = parse_grants([f"{work}=full+manage+approve", f"{personal}=busy", f"{side}=title+create"], [])
    access = await write(consent.create_access, owner, "Meeting planner", grants)
    next_monday = datetime.combine(
        demo.today + timedelta(days=7 - demo.today.weekday()), time(), owner.user.zone
    )
    week = checked_window(owner, next_monday, next_monday + timedelta(days=7))

    async def call(tool: str, run: Callable[[Actor], Awaitable[object]]) -> None:
        actor = await read(access_actor, access.id)
        async with audited(actor, tool, writes=tool != "get_availability") as outcome:
            if isinstance(await run(actor), operations.Held):
                outcome.name = "pending"

    def wednesday(hour: int) -> datetime:
        return next_monday + timedelta(days=2, hours=hour)

    events = (await agenda.read_events(owner, week, [work])).events
    interview = next(str(each.event_id) for each in events if each.title == "Interview: support lead")
    moved = EventChange(start=wednesday(14), location="Room 4")
    edit = EventDraft(title="Edit the podcast", start=wednesday(17), end=wednesday(18))
    await call("get_availability", lambda actor: agenda.read_events(actor, week))
    with suppress(Forbidden):
        await call("create_event", lambda actor: operations.create_event(actor, personal, edit))
    await call("create_event", lambda actor: operations.create_event(actor, side, edit))
    await call("update_event", lambda actor: operations.update_event(actor, interview, moved))
