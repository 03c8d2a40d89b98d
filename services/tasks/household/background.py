"""The hourly restock scan."""

from datetime import timedelta

from models.system.database import read, write
from services.jobs import JobType, Payload
from services.tasks.household.restocking import items_in_need, request_if_needed


async def scan(_: Payload) -> None:
    for item_id in await read(items_in_need):
        await write(request_if_needed, item_id)


JOBS = [JobType("household.scan", scan, every=timedelta(hours=1))]
