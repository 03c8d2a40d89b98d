"""What a write to a series reaches besides the occurrence that was addressed."""

from models.actor import Actor
from models.errors import Forbidden
from models.events import Scope
from models.occurrence import Occurrence
from services.calendars.addressing import Addressed
from services.calendars.connections import provider_for
from services.calendars.gate import is_veiled, lens_for
from services.calendars.requests import Delete, Reply, Update


async def reached_parts(
    actor: Actor, request: Update | Delete | Reply, existing: Addressed, scope: Scope
) -> tuple[Occurrence, ...]:
    """The addressed occurrence and, as in `Provider.parts`, the rest. Refuses to harm what is veiled."""
    calendar, occurrence = existing.calendar, existing.record.occurrence
    if occurrence.recurrence_id is None or scope is Scope.OCCURRENCE:
        return (occurrence,)
    since = occurrence.recurrence_id if scope is Scope.FOLLOWING else ""
    parts = await (await provider_for(calendar)).parts(calendar.ref, occurrence.ref, occurrence.etag)
    reached = [part for part in parts if part.recurrence_id is None or part.recurrence_id >= since]
    lens = lens_for(actor, calendar)
    if any(is_veiled(existing.record._replace(occurrence=part), lens) for part in reached):
        raise Forbidden(
            "This would reach dates of the series that are not shared in detail. "
            "Use the scope `occurrence`, or ask the user to do it.",
            reason="partly_hidden",
        )
    return occurrence, *reached
