"""Creating, changing and deleting two test events in a real calendar. They are private, free and
guestless.
"""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from models.values.errors import Conflict
from models.values.events import EventChange, EventDraft, EventRef, Scope, Window
from models.values.occurrence import Occurrence
from providers.base import Provider

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


class Mismatch(Exception):
    """The server did something other than what was expected. The text holds no content."""


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Mismatch(otherwise)


def _address(event: Occurrence) -> EventRef:
    return EventRef(event.ref, event.recurrence_id)


class RoundTrip:
    def __init__(self, provider: Provider, calendar: str, zone: ZoneInfo) -> None:
        self._provider, self._calendar = provider, calendar
        # The events are found by this title, so even one whose creation was never confirmed is removed.
        self._title = f"Kalends check {secrets.token_hex(4)}"
        self._start = datetime.combine(datetime.now(zone).date() + 7 * DAY, time(5), zone)
        self._draft = EventDraft(
            title=self._title,
            start=self._start,
            end=self._start + HOUR,
            description="Safe to delete.",
            free=True,
            private=True,
        )

    def steps(self) -> list[tuple[str, Callable[[], Awaitable[None]]]]:
        return [
            ("create an event, twice with one key", self._create),
            ("change it", self._change),
            ("refuse a stale change", self._refuse_stale),
            ("delete it and undo that", self._undo_deletion),
            ("create a series with exceptions", self._create_series),
            ("move the series", self._move_series),
        ]

    async def clean_up(self) -> None:
        for ref in {event.ref for event in await self._ours()}:
            await self._provider.delete(self._calendar, EventRef(ref), Scope.SERIES, None)
        _expect(not await self._ours(), f"Some remain. Delete “{self._title}” in your calendar app.")

    async def _ours(self) -> list[Occurrence]:
        window = Window(self._start - DAY, self._start + 6 * DAY)
        found = (await self._provider.read(self._calendar, window)).occurrences
        return sorted(
            (event for event in found if event.title.startswith(self._title)), key=lambda e: e.start
        )

    async def _single(self) -> Occurrence:
        found = await self._ours()
        _expect(len(found) == 1, f"The calendar lists the test event {len(found)} times.")
        return await self._provider.get(self._calendar, _address(found[0]))

    async def _update(self, event: Occurrence, change: EventChange, scope: Scope = Scope.SERIES) -> None:
        await self._provider.update(self._calendar, _address(event), change, scope, None)

    async def _create(self) -> None:
        key = secrets.token_hex(16)
        for _ in range(2):
            await self._provider.create(self._calendar, self._draft, key)
        event = await self._single()
        _expect(
            (event.start, event.end) == (self._draft.start, self._draft.end), "Its times came back changed."
        )
        _expect(event.free and event.private, "It did not come back as free and private.")

    async def _change(self) -> None:
        await self._update(await self._single(), EventChange(location="Here"))
        event = await self._single()
        kept = (event.start, event.description) == (self._start, self._draft.description)
        _expect(kept and event.location == "Here", "The change did not arrive, or changed other fields.")

    async def _refuse_stale(self) -> None:
        stale = await self._single()
        await self._update(stale, EventChange(location="There"))
        late = EventChange(location="Nowhere")
        try:
            await self._provider.update(self._calendar, _address(stale), late, Scope.SERIES, stale.etag)
        except Conflict:
            return
        raise Mismatch("A change based on an outdated copy was accepted.")

    async def _undo_deletion(self) -> None:
        event = await self._single()
        earlier = await self._provider.snapshot(self._calendar, event.ref)
        await self.clean_up()
        await self._provider.restore(self._calendar, event.ref, earlier, None)
        _expect((await self._single()).location == event.location, "It came back changed.")
        await self.clean_up()

    async def _create_series(self) -> None:
        series = replace(self._draft, rule="FREQ=DAILY;COUNT=4")
        await self._provider.create(self._calendar, series, secrets.token_hex(16))
        found = await self._ours()
        _expect(len(found) == 4, f"The series has {len(found)} occurrences instead of 4.")
        await self._provider.delete(self._calendar, _address(found[1]), Scope.OCCURRENCE, None)
        later = self._start + 2 * DAY + 2 * HOUR
        own = EventChange(title=f"{self._title} moved", start=later, end=later + HOUR)
        await self._update(found[2], own, Scope.OCCURRENCE)
        await self._expect_series(self._start)

    async def _move_series(self) -> None:
        start = self._start + HOUR
        await self._update((await self._ours())[0], EventChange(start=start, end=start + HOUR))
        await self._expect_series(start)

    async def _expect_series(self, start: datetime) -> None:
        exception = (self._start + 2 * DAY + 2 * HOUR, f"{self._title} moved")
        expected = [(start, self._title), exception, (start + 3 * DAY, self._title)]
        found = [(event.start, event.title) for event in await self._ours()]
        _expect(found == expected, "Its deleted or its moved occurrence is not as it should be.")
