"""The database's record of copies, saved in batches: before creating copies and after each kind of step."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from models.system.database import Db, table_of, upsert
from models.tables.calendars import EventHandle
from models.tables.syncs import SyncCopy
from services.accounts.changes import raise_version
from services.events.handles import in_batches, split_event_id
from services.syncs.planning import Known

_copy, _handle = table_of(SyncCopy), table_of(EventHandle)


class Flow(NamedTuple):
    """One direction of a sync."""

    sync_id: int
    source_id: int
    target_id: int


@dataclass
class Results:
    kept: list[Known] = field(default_factory=list)
    gone: list[Known] = field(default_factory=list)


def known_copies(db: Db, flow: Flow) -> list[Known]:
    query = select(*_copy.c[Known._fields]).where(
        _copy.c.sync_id == flow.sync_id, _copy.c.calendar_id == flow.target_id
    )
    return [Known(*row) for row in db.connection().execute(query)]


def store(db: Db, flow: Flow, copies: Iterable[Known]) -> None:
    if rows := [{"sync_id": flow.sync_id, "calendar_id": flow.target_id, **c._asdict()} for c in copies]:
        insert = upsert(SyncCopy)
        replaced = {name: insert.excluded[name] for name in Known._fields}
        unique = ["sync_id", "calendar_id", "origin"]
        db.connection().execute(insert.on_conflict_do_update(index_elements=unique, set_=replaced), rows)


def record(db: Db, flow: Flow, results: Results) -> None:
    store(db, flow, results.kept)
    _protect(db, flow, results.kept)
    if results.gone:
        origins, refs = [copy.origin for copy in results.gone], [copy.ref for copy in results.gone]
        own = (_copy.c.sync_id == flow.sync_id) & (_copy.c.calendar_id == flow.target_id)
        db.connection().execute(delete(_copy).where(own, _copy.c.origin.in_(origins)))
        db.connection().execute(
            delete(_handle).where(_handle.c.calendar_id == flow.target_id, _handle.c.ref.in_(refs))
        )
    raise_version(db, [flow.target_id])


def reassign(db: Db, flow: Flow, copies: Mapping[str, Known]) -> None:
    """Replace the records of these origins, for copies that themselves stay as they are."""
    own = (_copy.c.sync_id == flow.sync_id) & (_copy.c.calendar_id == flow.target_id)
    db.connection().execute(
        delete(_copy).where(own, _copy.c.origin == bindparam("earlier")),
        [{"earlier": each} for each in copies],
    )
    store(db, flow, copies.values())
    _protect(db, flow, [copy for copy in copies.values() if copy.ref])
    raise_version(db, [flow.target_id])


def origins_in(db: Db, flow: Flow, known: list[Known], refs: Collection[str]) -> set[str]:
    """The origins of those copies that were made from these objects of the source."""
    handle_ids: set[int] = set()
    for some in in_batches(refs):
        query = select(_handle.c.id).where(_handle.c.calendar_id == flow.source_id, _handle.c.ref.in_(some))
        handle_ids.update(db.connection().scalars(query))
    return {copy.origin for copy in known if split_event_id(copy.origin)[0] in handle_ids}


def trails_of(db: Db, markers: Collection[str]) -> dict[str, str]:
    """The trails of the copies with these markers, whoever's sync made them."""
    query = select(_copy.c.key, _copy.c.trail).where(_copy.c.trail.is_not(None))
    return {
        key: trail
        for some in in_batches(markers)
        for key, trail in db.connection().execute(query.where(_copy.c.key.in_(some)))
    }


def _protect(db: Db, flow: Flow, copies: list[Known]) -> None:
    """Flag these events as synced copies, for the visibility gate and the write path."""
    shared = {"calendar_id": flow.target_id, "copy_source_id": flow.source_id}
    by_ref = {str(copy.ref): copy.origin for copy in copies}
    if rows := [shared | {"ref": ref, "copy_of": origin} for ref, origin in sorted(by_ref.items())]:
        insert = upsert(EventHandle)
        copy_columns = {name: insert.excluded[name] for name in ("copy_source_id", "copy_of")}
        db.connection().execute(
            insert.on_conflict_do_update(index_elements=["calendar_id", "ref"], set_=copy_columns), rows
        )
