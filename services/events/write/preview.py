"""What a planned write would store, asked of the provider's own writing code before anything is sent."""

from models.values.actor import Actor
from models.values.clock import now
from models.values.events import Moment, Window, instant
from providers.base import Preview, Written
from services.accounts.pool import provider_for
from services.events.read.windows import DAY, MAX_SPAN_DAYS
from services.events.write.plan import Plan
from services.events.write.requests import Create, Update

_LONGEST = MAX_SPAN_DAYS * DAY


async def preview(actor: Actor, plan: Plan) -> Preview:
    """A deletion or a reply stores no new event, so its preview is empty."""
    request, calendar, provider = plan.request, plan.calendar.ref, await provider_for(plan.calendar)
    if isinstance(request, Create):
        return await provider.preview_create(calendar, request.draft, _around(actor, request.draft.start))
    if not isinstance(request, Update):
        return Preview(Written(), [])
    assert plan.existing is not None
    change, present = request.change, plan.existing.record.occurrence
    window = _around(actor, change.start or present.start)
    return await provider.preview_update(
        calendar, plan.existing.target, change, plan.scope, present.etag, window
    )


def _around(actor: Actor, start: Moment) -> Window:
    """92 days ahead. A series may be moved by a late date, so earlier ones still to come count too."""
    begin = max(instant(start, actor.user.zone), now())
    return Window(max(now(), begin - _LONGEST), begin + _LONGEST)
