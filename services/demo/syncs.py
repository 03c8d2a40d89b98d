"""A sync that blocks the work calendar during side projects."""

from models.system.database import write
from services import syncs
from services.demo.sample import Demo

ORDER = 60


async def seed(demo: Demo) -> None:
    route = syncs.Route(demo.calendars["Side projects"], demo.calendars["Work"])
    await write(syncs.create_sync, await demo.actor(), route, syncs.Options(days_back=7, skip_free=True))
