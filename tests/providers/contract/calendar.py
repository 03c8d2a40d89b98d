"""What the contract tests share. Berlin's clocks go forward on 28 March 2027."""

from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import uuid4

import pytest

from models.values.errors import Invalid
from models.values.events import EventChange, EventDraft, EventRef, Scope, Window, instant
from tests.fixtures.subjects import ZONE

HOUR = timedelta(hours=1)
WEEKLY = "FREQ=WEEKLY;COUNT=4"


def at(day, hour=9, month=3):
    return datetime(2027, month, day, hour, tzinfo=ZONE)


def draft(title="Standup", start=None, **fields):
    start = start or at(1)
    length = HOUR if isinstance(start, datetime) else timedelta(days=1)
    return EventDraft(**{"title": title, "start": start, "end": start + length, **fields})


def moved_to(start):
    return {"start": start, "end": start + HOUR}


def address(found):
    return EventRef(found.ref, found.recurrence_id)


class Calendar:
    """The subject's calendar, used as the services use it: read live, then write with the etag."""

    def __init__(self, subject):
        self.provider, self.ref = subject.provider, subject.calendar

    async def capabilities(self):
        return next(x for x in (await self.provider.list_calendars()).calendars if x.ref == self.ref)

    async def create(self, *arguments, **fields):
        return (await self.provider.create(self.ref, draft(*arguments, **fields), uuid4().hex)).occurrence

    async def series(self, **fields):
        await self.create(rule=WEEKLY, **fields)
        return await self.read()

    async def series_with_exceptions(self):
        """Mondays at nine, without the second, and with the third as "Review" at three."""
        first, second, third, _ = await self.series()
        await self.delete(second, Scope.OCCURRENCE)
        await self.update(third, Scope.OCCURRENCE, title="Review", **moved_to(at(15, 15)))
        return first

    async def read(self, start=None, end=None):
        window = Window(start or at(1, month=2), end or at(1, month=5))
        reading = await self.provider.read(self.ref, window)
        assert reading.problems == []
        return sorted(reading.occurrences, key=lambda found: instant(found.start, ZONE))

    async def agenda(self):
        return [(found.start, found.title) for found in await self.read()]

    async def get(self, found):
        return await self.provider.get(self.ref, address(found))

    async def update(self, found, scope=Scope.SERIES, **fields):
        etag = (await self.get(found)).etag
        return await self.provider.update(self.ref, address(found), EventChange(**fields), scope, etag)

    async def delete(self, found, scope=Scope.SERIES):
        return await self.provider.delete(self.ref, address(found), scope, (await self.get(found)).etag)

    async def respond(self, found, response, scope=Scope.SERIES):
        return await self.provider.respond(self.ref, address(found), response, scope, None)


@contextmanager
def refused_if_it_cannot(subject, what):
    """Gives whether the step should have taken effect."""
    if what in subject.cannot:
        with pytest.raises(Invalid):
            yield False
    else:
        yield True
