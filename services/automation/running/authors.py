"""With whose rights a rule acts: those of the assistants that caused the run or wrote its event."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce

from sqlmodel import col, select

from models.system.database import Db
from models.tables.access import Access
from models.tables.calendars import EventHandle
from models.values.actor import Actor
from models.values.errors import Unauthorized
from models.values.grants import CalendarGrant, Grants, Switch
from services.access import access_actor, as_granted
from services.automation.running.subjects import Invocation, Subject
from services.events.handles import Handle, Record, split_event_id
from services.events.visibility.hiding import line_checksums, lines_of


def assistant_now(db: Db, access_id: int, owner: Actor) -> Actor:
    """Load an assistant with its current rights.

    One that has been revoked or paused gets no rights at all. It never falls back to the owner's.
    """
    with suppress(Unauthorized):
        if not (assistant := access_actor(db, access_id)).paused:
            return assistant
    return as_granted(owner, Grants(), access_id=access_id, name="A stopped assistant")


def with_authors(db: Db, invocation: Invocation, subject: Subject | None) -> Invocation:
    """Limit a run to the rights shared by all assistants that wrote text in its event.

    Otherwise an assistant could word an event so that a rule does, with the owner's rights, what the
    assistant may not. A run started by hand is exempt: it has the rights of whoever started it.
    """
    if subject is None or subject.record is None or invocation.trigger == "manual":
        return invocation
    causer = [invocation.assistant] if invocation.assistant else []
    others = _author_ids(db, subject.record) - {each.access_id for each in causer}
    assistants = causer + [assistant_now(db, each, invocation.owner) for each in sorted(others)]
    return replace(invocation, assistant=reduce(_common_rights, assistants)) if assistants else invocation


def _author_ids(db: Db, record: Record) -> set[int]:
    """The ids of the accesses that wrote text in this event or, for a synced copy, in its original."""
    original = record.handle.copy_of and db.get(EventHandle, split_event_id(record.handle.copy_of)[0])
    checksums = set((Handle.of(original) if original else record.handle).authored_lines or ())
    if not checksums:
        return set()
    lines = lines_of(record.occurrence)
    # Every access is checked, since the author's user may have left the calendar's group by now.
    return {each for each in db.exec(select(col(Access.id))) if checksums & line_checksums(each, lines)}


def _common_rights(first: Actor, second: Actor) -> Actor:
    """An actor named like `first`, with only the rights that both have.

    Tasks are personal, so assistants of two different users have no task rights in common.
    """
    calendars = {
        calendar.id: calendar._replace(
            grant=_common_grant(calendar.grant, second.calendars[calendar.id].grant)
        )
        for calendar in first.calendars.values()
        if calendar.id in second.calendars
    }
    of_one_user = first.user.id == second.user.id
    return replace(
        first,
        calendars=calendars,
        actions={key: ids for key, ids in first.actions.items() if of_one_user and second.may(key)},
        hidden_words=(*first.hidden_words, *second.hidden_words),
    )


def _common_grant(first: CalendarGrant, second: CalendarGrant) -> CalendarGrant:
    asks_first = (first.switches | second.switches) & {Switch.APPROVE}
    return CalendarGrant(
        level=min(first.level, second.level), switches=first.switches & second.switches | asks_first
    )
