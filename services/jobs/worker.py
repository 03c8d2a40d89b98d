"""Running the jobs that are due."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from models.system.database import Db, read, write
from models.system.logs import log_failure
from models.system.outages import is_outage
from models.tables.jobs import Job
from models.values.clock import now
from services.jobs import queue
from services.jobs.queue import JobType

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
HEAD_START_SECONDS = 2
AT_ONCE = 8
SHUTDOWN_SECONDS = 10


class Worker:
    def __init__(self, job_types: Iterable[JobType]) -> None:
        self._types = list(job_types)
        self._running: set[asyncio.Task[list[Exception]]] = set()

    async def run_due(self) -> list[Exception]:
        """Run jobs one by one until none is due, and return what their handlers raised."""
        await self._queue_periodic()
        failures = []
        while due := await read(queue.due_ids, 100):
            for job_id in due:
                if job := await write(queue.claim, job_id):
                    failures += await self._run(job)
        return failures

    @asynccontextmanager
    async def in_background(self) -> AsyncIterator[None]:
        await self._queue_periodic()
        polling = asyncio.create_task(self._poll())
        try:
            yield
        finally:
            polling.cancel()
            # What does not finish in time keeps its lease, and runs again when that ends.
            await asyncio.wait({polling, *self._running}, timeout=SHUTDOWN_SECONDS)
            for task in self._running:
                task.cancel()

    async def _queue_periodic(self) -> None:
        await write(queue.ensure_queued, [job_type.kind for job_type in self._types if job_type.every])

    async def _poll(self) -> None:
        # Clients that waited through a restart call at once, and go before the upkeep that is due.
        await asyncio.sleep(HEAD_START_SECONDS)
        while True:
            try:
                for job_id in await read(queue.due_ids, AT_ONCE - len(self._running)):
                    if job := await write(queue.claim, job_id):
                        task = asyncio.create_task(self._run(job))
                        self._running.add(task)
                        task.add_done_callback(self._running.discard)
            except Exception as error:
                log_failure(log, "Looking for jobs", error)
            if self._running:
                await asyncio.wait(self._running, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            else:
                await asyncio.sleep(POLL_SECONDS)

    async def _run(self, job: Job) -> list[Exception]:
        keeping_lease = asyncio.create_task(_keep_lease(job.id))
        failures, again_at = [], None
        try:
            for job_type in self._types:
                if job_type.kind != job.kind:
                    continue
                if job_type.every:
                    again_at = now() + job_type.every
                try:
                    again_at = await job_type.handler(job.payload) or again_at
                except Exception as error:
                    log_failure(log, f"The job {job.kind}", error)
                    failures.append(error)
        finally:
            keeping_lease.cancel()
        await _patiently(lambda db: queue.settle(db, job, again_at, failed=bool(failures)))
        return failures


async def _keep_lease(job_id: int) -> None:
    while True:
        await asyncio.sleep(queue.LEASE.total_seconds() / 3)
        await _patiently(lambda db: queue.renew(db, job_id))


async def _patiently(work: Callable[[Db], object]) -> None:
    """Write, retrying while the database is down, so that a finished job is not run again."""
    while True:
        try:
            await write(work)
            return
        except Exception as error:
            if not is_outage(error):
                raise
        await asyncio.sleep(POLL_SECONDS)
