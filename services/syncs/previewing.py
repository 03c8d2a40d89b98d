"""What a sync would copy, before anything is written."""

import asyncio
from typing import NamedTuple

from models.system.database import read
from models.values.actor import AccessibleCalendar, Actor
from services.syncs.content import Content
from services.syncs.managing import check_new
from services.syncs.options import Options, Route
from services.syncs.readers import readers_of
from services.syncs.reading import originals, read_span, window_for

SAMPLE_SIZE = 5


class Preview(NamedTuple):
    """What one direction of a sync would copy."""

    source: AccessibleCalendar
    target: AccessibleCalendar
    copies: int
    sample: list[Content]
    complete: bool
    readers: list[str]
    """Who besides the user will read the copies, and how much of them, in sentences."""


async def preview_sync(actor: Actor, route: Route, options: Options) -> list[Preview]:
    options = options.checked()
    await read(check_new, actor, route, options)
    previews = []
    for source_id, target_id in route.directions:
        source = actor.calendars[source_id]
        span = await read_span(source, window_for(actor, options), live=False)
        events = await asyncio.to_thread(originals, actor, source, span, options)
        sample = [Content.shown(event, options.placeholder) for event in events[:SAMPLE_SIZE]]
        complete = not span.contents.problems
        actor.trail.incomplete |= not complete
        target = actor.calendars[target_id]
        readers = await read(readers_of, actor, source, target, options.level)
        previews.append(Preview(source, target, len(events), sample, complete, readers))
    return previews
