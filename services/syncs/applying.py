"""Carrying out a sync's plan. If the process dies at any point, the next run carries on from there."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from models.system.database import Db, lock, write
from models.tables.syncs import Sync
from models.values.actor import AccessibleCalendar
from models.values.clock import now
from models.values.errors import Forbidden, Invalid, KalendsError, NotFound
from models.values.events import EventRef, Scope
from providers.base import Provider, Written
from services.accounts.health import explained
from services.accounts.pool import provider_for
from services.syncs import ledger
from services.syncs.content import Content
from services.syncs.ledger import Flow, Results
from services.syncs.planning import Do, Known, Step, Wanted
from services.syncs.reading import found_as

BATCH = 100
WRITES_AT_ONCE = 4
_FAILURES_IN_A_ROW = 5


class Superseded(Exception):
    """The sync was changed, paused or deleted while it ran. Another run is queued."""


def lock_unchanged(db: Db, sync_id: int, revision: int) -> Sync:
    sync = lock(db, Sync, sync_id)
    if sync is None or sync.revision != revision:
        raise Superseded
    return sync


class Applier:
    """Writes a plan's steps to the target calendar.

    An event that the target refuses is skipped. Repeated failures end the run.
    """

    def __init__(self, flow: Flow, target: AccessibleCalendar, revision: int) -> None:
        self._target, self._flow, self._revision = target, flow, revision
        self._failed_in_a_row = 0
        self.failure: KalendsError | None = None
        self.needs_another_pass = False

    async def apply(self, steps: list[Step]) -> None:
        provider = await provider_for(self._target)
        # The built-in store has one writer, for which parallel writes would only queue.
        at_once = 1 if self._target.is_builtin else WRITES_AT_ONCE
        for first in range(0, len(steps), BATCH):
            batch, results = list(map(_with_key, steps[first : first + BATCH])), Results()
            await write(self._begin, batch, first, len(steps))
            queue = iter(batch)
            await asyncio.gather(*(self._work(provider, queue, results) for _ in range(at_once)))
            results.gone += [step.copy for step in queue if step.copy and step.action is Do.CREATE]
            await write(self._finish, results)
            if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
                return

    def _begin(self, db: Db, batch: list[Step], done: int, planned: int) -> None:
        sync = lock_unchanged(db, self._flow.sync_id, self._revision)
        sync.steps_done, sync.steps_planned = done, planned
        if begun := [step.copy for step in batch if step.copy and step.action in (Do.CREATE, Do.RETRY)]:
            ledger.store(db, self._flow, begun)

    def _finish(self, db: Db, results: Results) -> None:
        if lock(db, Sync, self._flow.sync_id) is None:
            raise Superseded
        ledger.record(db, self._flow, results)

    async def _work(self, provider: Provider, queue: Iterator[Step], results: Results) -> None:
        while self._failed_in_a_row < _FAILURES_IN_A_ROW and (step := next(queue, None)):
            assert step.copy is not None
            try:
                copy = await self._perform(provider, step, step.copy)
            except Exception as error:
                self.failure = explained(error)
                self._failed_in_a_row += not isinstance(error, Invalid)
                if step.action is Do.CREATE and isinstance(error, Invalid | Forbidden):
                    results.gone.append(step.copy)
                continue
            self._failed_in_a_row = 0
            (results.kept if copy else results.gone).append(copy or step.copy)

    async def _perform(self, provider: Provider, step: Step, copy: Known) -> Known | None:
        """Carry out one step. Returns the copy's new record, or None if the copy no longer exists."""
        calendar, wanted, address = self._target.ref, step.wanted, EventRef(copy.ref or "")
        if wanted is None:
            if step.action is Do.RECALL:
                address = await self._address_by_key(provider, copy.key)
            with suppress(NotFound):
                await provider.delete(calendar, address, Scope.SERIES, None)
            self.needs_another_pass |= step.action is Do.DISCARD
            return None
        if step.action is Do.ADOPT:
            return copy._replace(sent=wanted.checksum, stored=wanted.checksum)
        if step.action is Do.UPDATE:
            change = wanted.content.as_change()
            return _confirmed(
                copy, wanted, await provider.update(calendar, address, change, Scope.SERIES, None)
            )
        written = await provider.create(calendar, wanted.content.as_draft(copy.key), copy.key)
        created = _confirmed(copy, wanted, written)
        if step.action is Do.RETRY and created.stored != wanted.checksum:
            # The answer may be an earlier attempt's event, with the content of that time.
            self.needs_another_pass = True
            return created._replace(sent=None)
        return created

    async def _address_by_key(self, provider: Provider, key: str) -> EventRef:
        """Find a copy whose creation was never confirmed, so that it can be deleted.

        Creating with the same key returns the copy if it exists, and otherwise makes a blank event to delete.
        """
        start = now().replace(second=0, microsecond=0)
        blank = Content("Removed copy", start, start + timedelta(minutes=1), free=True)
        written = await provider.create(self._target.ref, blank.as_draft(key), key)
        assert written.occurrence is not None
        return EventRef(written.occurrence.ref)


def _with_key(step: Step) -> Step:
    if step.action is not Do.CREATE or step.wanted is None:
        return step
    return step._replace(copy=Known(step.origin, secrets.token_hex(16), trail=step.wanted.trail))


def _confirmed(copy: Known, wanted: Wanted, written: Written) -> Known:
    assert written.occurrence is not None
    found = found_as(written.occurrence)
    return copy._replace(ref=found.ref, sent=wanted.checksum, stored=found.checksum)
