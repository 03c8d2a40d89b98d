"""Checking all changes of a batch, each alone and against each other, before any is written."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from models.values.actor import Actor
from models.values.errors import Invalid, KalendsError
from models.values.events import Scope
from providers.base import Preview
from services.events.write.apply import Applied
from services.events.write.approval.approvals import preview
from services.events.write.batch.series_dates import left_out_by
from services.events.write.operations import created_before
from services.events.write.overlaps import reaches
from services.events.write.requests import Create, Delete, Plan, Request, Update


@dataclass(frozen=True)
class Checked:
    plan: Plan
    foreseen: Preview


@dataclass(frozen=True)
class Refused:
    """Nothing was written."""

    errors: dict[int, KalendsError]
    """By index in the batch."""


Batch = dict[int, Checked | Applied]
"""By index. A change that repeats a `request_id` is applied already."""


async def check_batch(
    actor: Actor, requests: Sequence[Request], plan_at: Callable[[int], Awaitable[Plan]]
) -> Batch | Refused:
    """Check each change against the calendars as they are now."""
    batch: Batch = {}
    errors: dict[int, KalendsError] = {}
    for index, request in enumerate(requests):
        try:
            batch[index] = await created_before(actor, request) or await _checked(
                actor, await plan_at(index), batch
            )
        except KalendsError as error:
            errors[index] = error
            # A provider that is down would keep each of the other changes waiting too.
            if error.retriable:
                break
    return Refused(errors) if errors else batch


async def _checked(actor: Actor, plan: Plan, earlier: Batch) -> Checked:
    for index, other in earlier.items():
        if isinstance(other, Checked) and (problem := _contradiction(actor, other.plan, plan)):
            raise Invalid(problem.format(other=f"changes[{index}]"))
    return Checked(plan, await preview(actor, plan))


def _contradiction(actor: Actor, first: Plan, later: Plan) -> str | None:
    """Why `later`, which was checked on the present state, would not do what it says after `first`."""
    one, other = first.request, later.request
    if isinstance(one, Create) and isinstance(other, Create) and one.key == other.key:
        return "It has the same request_id as {other}. Give each event its own."
    if first.existing is None or later.existing is None:
        return None
    first_id, later_id = first.existing.record.event_id, later.existing.record.event_id
    if first.destination and first.existing.record.handle.id == later.existing.record.handle.id:
        return "{other} moves this event, which gives it a new id. Put this change before it."
    splits = isinstance(one, Update) and first.scope is Scope.FOLLOWING
    if not reaches(first_id, first.scope, later_id):
        if splits and reaches(later_id, later.scope, first_id):
            return "{other} splits this series in two. Put this change before it."
        return None
    if isinstance(one, Delete):
        return "{other} deletes this event."
    assert isinstance(one, Update)
    if first.hides_event:
        return "{other} makes this event private, which hides it from you. Put this change before it."
    if later_id in left_out_by(first, actor.user.zone):
        return "{other} leaves this date out."
    if splits and later.scope is Scope.SERIES:
        return "{other} splits this series in two. Put this change before it."
    if first_id == later_id and one.change.start and isinstance(other, Update) and other.change.start:
        return "{other} also sets this event's times. Give them in one change."
    moves_dates = first.existing.record.occurrence.recurrence_id and (
        one.change.start or one.change.time_zone
    )
    if one.changes_rule or (moves_dates and first.scope is not Scope.OCCURRENCE):
        return "{other} gives this series new dates, and with them new ids. Put this change before it."
    return None
