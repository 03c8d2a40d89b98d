"""Clearing a calendar of copies that no sync keeps in step any more."""

from sqlmodel import col, select

from models.system.database import Db, add, read, write
from models.tables.syncs import Sync, SyncCopy
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Forbidden
from models.values.occurrence import Occurrence
from services.audit import record_user_action
from services.syncs import ledger
from services.syncs.options import MAX_DAYS_AHEAD, MAX_DAYS_BACK, Options, rolling_window
from services.syncs.planning import Known
from services.syncs.reading import found_as, read_span
from services.syncs.scheduling import queue_run

_NO_CALENDAR = 0


async def find_leftovers(actor: Actor, calendar_id: int) -> list[Occurrence]:
    """Find the copies in a calendar that belong to no sync any more.

    Copies that were given guests or made to repeat are left out, because someone now uses them.
    """
    actor.require_in_person()
    calendar = actor.calendar(calendar_id)
    if calendar.permission != "owner":
        raise Forbidden(f"Only its owner can clear {calendar.name} of left-over copies.")
    span = await read_span(
        calendar, rolling_window(actor.user.zone, MAX_DAYS_BACK, MAX_DAYS_AHEAD), live=True
    )
    copies = [record.occurrence for record in span.contents.records if record.is_copy]
    in_use = await read(_markers_in_use, calendar, [copy.copy_marker for copy in copies])
    return [
        copy
        for copy in copies
        if copy.copy_marker and copy.copy_marker not in in_use and not found_as(copy).reshaped
    ]


async def remove_leftovers(actor: Actor, calendar_id: int, confirmed_refs: set[str]) -> None:
    """Remove the confirmed left-over copies.

    They are handed to a sync that is marked as deleted, whose job removes them and shows its progress.
    """
    if leftovers := [copy for copy in await find_leftovers(actor, calendar_id) if copy.ref in confirmed_refs]:
        await write(_hand_to_deleted_sync, actor, calendar_id, leftovers)


def _markers_in_use(db: Db, calendar: AccessibleCalendar, markers: list[str | None]) -> set[str]:
    """Those of the copy markers that still belong to a sync.

    For an outside calendar every sync counts, because another user may have connected the same calendar.
    """
    keys = select(SyncCopy.key).where(col(SyncCopy.key).in_(markers))
    return set(db.exec(keys.where(SyncCopy.calendar_id == calendar.id) if calendar.is_builtin else keys))


def _hand_to_deleted_sync(db: Db, actor: Actor, calendar_id: int, leftovers: list[Occurrence]) -> None:
    sync = Sync(
        user_id=actor.user.id,
        source_id=_NO_CALENDAR,
        target_id=calendar_id,
        options=Options().model_dump(mode="json"),
        removing=True,
    )
    flow = ledger.Flow(add(db, sync).id, _NO_CALENDAR, calendar_id)
    ledger.store(db, flow, (Known(copy.ref, str(copy.copy_marker), copy.ref) for copy in leftovers))
    queue_run(db, sync.id)
    record_user_action(db, actor.user.id, "sync.leftovers_removed", calendar_ids=[calendar_id])
