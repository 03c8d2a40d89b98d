"""A provider's calendar as the Google and Microsoft tests use it."""

from datetime import datetime, timedelta
from uuid import uuid4

from models.values.events import EventChange, EventDraft, EventRef, Scope, Window, instant
from tests.fixtures.subjects import ZONE

HOUR = timedelta(hours=1)
WEEKLY = "FREQ=WEEKLY;COUNT=4"
ADA, BO = "ada@example.org", "bo@example.org"


def at(day, hour=9, month=3):
    return datetime(2027, month, day, hour, tzinfo=ZONE)


def hour_from(start):
    return {"start": start, "end": start + HOUR}


SPRING = Window(at(1, month=2), at(1, month=6))


class Remote:
    def __init__(self, double, subject):
        self.double, self.provider, self.ref, self.owner = (
            double,
            subject.provider,
            subject.calendar,
            subject.owner,
        )

    def put(self, title="Standup", start=None, **fields):
        start = start or at(1)
        return self.double.put(self.ref, title, start, fields.pop("end", start + HOUR), **fields)

    def stored(self, event_id):
        return self.double.stored(self.ref, event_id)

    async def read(self, window=SPRING):
        reading = await self.provider.read(self.ref, window)
        assert reading.problems == []
        return sorted(reading.occurrences, key=lambda found: instant(found.start, ZONE))

    async def agenda(self):
        return [(found.start, found.title) for found in await self.read()]

    async def create(self, key=None, **fields):
        draft = EventDraft(**{"title": "Standup", **hour_from(fields.get("start", at(1))), **fields})
        return await self.provider.create(self.ref, draft, key or uuid4().hex)

    async def get(self, found):
        return await self.provider.get(self.ref, _target(found))

    async def update(self, found, scope=Scope.SERIES, **fields):
        return await self.provider.update(self.ref, _target(found), EventChange(**fields), scope, None)

    async def delete(self, found, scope=Scope.SERIES):
        return await self.provider.delete(self.ref, _target(found), scope, None)

    async def respond(self, found, response, scope=Scope.SERIES, comment=None):
        return await self.provider.respond(self.ref, _target(found), response, scope, comment)

    async def series_with_exceptions(self, **fields):
        """Mondays at nine, without the second, and with the third as "Review" at three."""
        await self.create(rule=WEEKLY, **fields)
        first, second, third, last = await self.read()
        await self.delete(second, Scope.OCCURRENCE)
        await self.update(third, Scope.OCCURRENCE, title="Review", **hour_from(at(15, 15)))
        return first, third, last


def _target(found):
    return EventRef(found) if isinstance(found, str) else EventRef(found.ref, found.recurrence_id)
