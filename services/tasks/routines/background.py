"""The job that starts the routines that are due."""

from datetime import timedelta

from models.system.database import read, write
from services.jobs import JobType, Payload
from services.tasks.routines.runs import due_routines, start_if_due


async def start_due_routines(_: Payload) -> None:
    for routine_id in await read(due_routines):
        await write(start_if_due, routine_id)


JOBS = [JobType("routines.start", start_due_routines, every=timedelta(minutes=1))]
