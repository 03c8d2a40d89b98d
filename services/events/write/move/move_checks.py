"""Whether an event may and can move to another calendar."""

from dataclasses import replace

from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Forbidden, Invalid, Reason
from models.values.grants import Level, Switch
from providers.base import Movable, Outline, Snapshot
from providers.ical.store import changed_meanwhile
from providers.kinds import STORE_ICALENDAR
from services.accounts.pool import provider_for
from services.events.write.move.rebuilding import require_rebuildable
from services.events.write.requests import Plan

_REVEALING = frozenset({Switch.PEOPLE, Switch.PRIVATE})


async def with_destination(actor: Actor, leaving: Plan, target_id: int) -> Plan:
    """Complete the plan of an actor who may delete the event where it is."""
    source, target = leaving.calendar, actor.calendars.get(target_id)
    if target is None or not target.allows(Switch.CREATE):
        raise _forbidden("It needs a calendar that list_calendars shows as writable.")
    if _reveals(source, target):
        raise _forbidden("That calendar is shared with you in more detail than the event's own.")
    _require_nothing_unseen(leaving, target)
    is_invitation = any(part.invitation for part in leaving.affected)
    mails = source.delivers_mail or target.delivers_mail
    if (leaving.involves_others or is_invitation) and mails:
        raise Invalid(
            "Moving this meeting would cancel it for the people who take part, or lose their answers. "
            "Move it in the calendar app."
        )
    if is_invitation and target.owner_id != source.owner_id:
        raise Forbidden("An invitation stays in its guest's own calendars.", reason=Reason.NOT_ORGANIZER)
    actor.trail.calendar_ids.add(target.id)
    planned = replace(leaving, destination=target)
    if not share_format(source, target):
        outline = await outline_in(source, await whole_event(planned))
        await require_rebuildable(await provider_for(target), target.ref, outline, actor.user.zone)
    return planned


def share_format(source: AccessibleCalendar, target: AccessibleCalendar) -> bool:
    kinds = {source.account_kind, target.account_kind}
    return len(kinds) == 1 or kinds.issubset(STORE_ICALENDAR)


async def whole_event(plan: Plan) -> Snapshot:
    """The object that was planned on, or a conflict if it has changed since."""
    assert plan.existing is not None
    now, provider = plan.existing.record.occurrence, await provider_for(plan.calendar)
    whole = await provider.snapshot(plan.calendar.ref, now.ref, now.etag)
    checked = {part.etag for part in plan.affected}
    if whole is None or not whole.parts or whole.parts[0].etag not in checked:
        raise changed_meanwhile()
    return whole


async def movable(calendar: AccessibleCalendar) -> Movable:
    provider = await provider_for(calendar)
    assert isinstance(provider, Movable)
    return provider


async def outline_in(calendar: AccessibleCalendar, whole: Snapshot) -> Outline:
    return await (await movable(calendar)).outline(calendar.ref, whole)


def _reveals(source: AccessibleCalendar, target: AccessibleCalendar) -> bool:
    """Whether the actor would see more of the event in its new calendar."""
    return target.level > source.level or bool(_REVEALING & target.grant.switches - source.grant.switches)


def _require_nothing_unseen(leaving: Plan, target: AccessibleCalendar) -> None:
    """Other people may see the new calendar, and must get no more than the actor could have written there."""
    assert leaving.existing is not None
    if not leaving.existing.is_own and leaving.existing.event.level < Level.FULL:
        raise _forbidden("The event holds details that are not shared with you.")
    if any(part.attendees for part in leaving.affected) and not leaving.calendar.allows(Switch.PEOPLE):
        raise _forbidden("Moving an event with guests needs the switch `people`.")
    if any(part.private for part in leaving.affected) and target.permission != "owner":
        raise _forbidden("A private event in someone else's calendar would be hidden from the user.")


def _forbidden(advice: str) -> Forbidden:
    return Forbidden("The event may not be moved there.", advice=advice)
