"""Confirming the events that rules made tasks from: an assistant sees such a task only beside its event."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sqlmodel import col, select

from models.access import Level
from models.actor import Actor, ReachedCalendar
from models.database import Db, read
from models.errors import KalendsError, NotFound
from models.events import Caveat, EventRef, Window
from models.tables import now
from models.tasks import TaskOrigin
from providers.base import READ_DEADLINE_SECONDS
from services.calendars.cache import Contents, contents_of
from services.calendars.connections import provider_for
from services.calendars.gate import lens_for, visible
from services.calendars.handles import Record, with_handles
from services.calendars.originals import is_part_of, originals_for
from services.calendars.windows import DAY, earliest_readable

MAX_LOOKUPS = 100
"""How many events of one calendar that are not where they used to be are asked for one by one."""

_READ_AHEAD = timedelta(days=366)


class _Checked(NamedTuple):
    task_ids: list[int]
    complete: bool


async def with_task_origins(actor: Actor) -> tuple[Actor, list[Caveat]]:
    """The actor with its `confirmed_tasks`, and a warning for each calendar that could not confirm all."""
    if not actor.is_assistant or not actor.calendars:
        return actor, []
    grouped = groupby(await read(_possible, actor), attrgetter("calendar_id"))
    origins = {actor.calendars[calendar_id]: list(group) for calendar_id, group in grouped}
    checked = await asyncio.gather(*(_check(actor, *each) for each in origins.items()))
    warnings = [
        Caveat(
            "origin_unreadable",
            f"{calendar.name} could not be read in full, so tasks that rules made from it may be missing.",
            {"calendar_id": calendar.id},
        )
        for calendar, result in zip(origins, checked, strict=True)
        if not result.complete
    ]
    confirmed = frozenset(task_id for result in checked for task_id in result.task_ids)
    return replace(actor, confirmed_tasks=confirmed), warnings


def _possible(db: Db, actor: Actor) -> list[TaskOrigin]:
    """The origins that the actor's grants and look-back do not rule out: by calendar, the newest first."""
    origins = select(TaskOrigin).where(
        col(TaskOrigin.calendar_id).in_(actor.calendars), TaskOrigin.starts_at >= earliest_readable(actor)
    )
    ordered = db.exec(origins.order_by(col(TaskOrigin.calendar_id), col(TaskOrigin.id).desc()))
    return [each for each in ordered if each.level <= actor.calendars[each.calendar_id or 0].level]


async def _check(actor: Actor, calendar: ReachedCalendar, origins: list[TaskOrigin]) -> _Checked:
    starts = [min(origin.starts_at, now() + _READ_AHEAD) for origin in origins]
    window = Window(min(starts) - DAY, max(starts) + DAY)
    [contents] = await contents_of([calendar], window)
    if isinstance(contents, KalendsError):
        return _Checked([], complete=False)
    targets = [EventRef(origin.ref, origin.recurrence_id) for origin in origins]
    records = await _find(calendar, contents, targets)
    lens, originals = lens_for(actor, calendar), await originals_for(actor, calendar, contents, window, {})

    def is_seen(origin: TaskOrigin, record: Record) -> bool:
        event = visible(record, lens, originals.level_of(record) if originals else Level.BUSY)
        # The task must not go on saying what the user has since taken out of the event.
        return event.level >= origin.level and all(
            is_part_of(text, getattr(record.occurrence, name)) for name, text in (origin.copied or {}).items()
        )

    found = zip(origins, map(records.get, targets), strict=True)
    return _Checked(
        [origin.task_id for origin, record in found if record and is_seen(origin, record)],
        complete=records.keys() >= set(targets) and not (originals and originals.unreadable_ids),
    )


async def _find(
    calendar: ReachedCalendar, contents: Contents, targets: list[EventRef]
) -> dict[EventRef, Record | None]:
    """None for an event that is gone. One that could not be asked for is left out."""
    listed = {EventRef(each.occurrence.ref, each.occurrence.recurrence_id): each for each in contents.records}
    missing = [each for each in dict.fromkeys(targets) if each not in listed][:MAX_LOOKUPS]
    if unknown := [each for each in missing if each not in contents.looked_up]:
        lookups = [asyncio.create_task(_look_up(calendar, contents, each)) for each in unknown]
        _, late = await asyncio.wait(lookups, timeout=READ_DEADLINE_SECONDS)
        for lookup in late:
            lookup.cancel()
    return contents.looked_up | listed


async def _look_up(calendar: ReachedCalendar, contents: Contents, target: EventRef) -> None:
    try:
        occurrence = await (await provider_for(calendar)).get(calendar.ref, target)
    except NotFound:
        contents.looked_up[target] = None
    except KalendsError:
        return
    else:
        [record] = await with_handles(calendar.id, [occurrence])
        contents.looked_up[target] = None if occurrence.cancelled else record
