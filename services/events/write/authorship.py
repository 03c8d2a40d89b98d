"""Which lines of text a write adds. The hiding rules of the access that wrote them never match them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext

from models.values.actor import Actor
from models.values.errors import KalendsError
from models.values.occurrence import Occurrence
from providers.base import Provider
from services.events.handles import in_flight
from services.events.visibility.hiding import lines_of, own_text_marks
from services.events.write.plan import Plan
from services.events.write.requests import Update

MarksOf = Callable[[Occurrence | None], Awaitable[set[str]]]


@asynccontextmanager
async def writing_own_text(actor: Actor, plan: Plan, provider: Provider) -> AsyncIterator[MarksOf]:
    """Encloses a write and the saving of its handle. It gives the marks to add for what was written."""

    async def lines(occurrence: Occurrence) -> set[str]:
        # Marks hold for a whole series, whose other dates may be hidden, or may be all that got the text.
        parts = [occurrence]
        if actor.hidden_words and occurrence.recurrence_id and isinstance(plan.request, Update):
            parts += await provider.parts(plan.calendar.ref, occurrence.ref, occurrence.etag)
        return {line for part in parts for line in lines_of(part)}

    async def marks_of(written: Occurrence | None) -> set[str]:
        if written is None or actor.access_id is None:
            return set()
        try:
            after = await lines(written)
        except KalendsError:
            after = lines_of(written)
        return own_text_marks(actor.access_id, after - before)

    before = await lines(plan.existing.record.occurrence) if plan.existing else set()
    with in_flight(plan.calendar.id) if actor.hidden_words else nullcontext():
        yield marks_of
