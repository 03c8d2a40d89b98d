"""How many listings a server gets at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from providers.caldav.session import Session, described

QUERIES_AT_ONCE = 6
PATIENCE_SECONDS = 3.0

_RADICALE_PROPERTIES = ("{http://radicale.org/ns/}version", "{http://radicale.org/ns/}displayname")


class Pacing:
    """Radicale gets one listing at a time, because parallel ones slow it down."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._is_radicale: bool | None = None
        self._probes = asyncio.Semaphore(QUERIES_AT_ONCE)
        self._turns = {True: asyncio.Semaphore(1), False: asyncio.Semaphore(QUERIES_AT_ONCE)}

    async def is_radicale(self, calendar: str) -> bool:
        """Recognise Radicale by its own properties."""
        async with self._probes:
            if self._is_radicale is None:
                found = await described(await self._session.properties(calendar, *_RADICALE_PROPERTIES))
                self._is_radicale = any(tag in found.properties for tag in _RADICALE_PROPERTIES)
            return self._is_radicale

    @asynccontextmanager
    async def turn(self, calendar: str) -> AsyncIterator[None]:
        """Wait for a turn to query. A stalled query gives up its turn, so that other calendars can go on."""
        turns = self._turns[await self.is_radicale(calendar)]
        await turns.acquire()
        held = [turns]

        def release() -> None:
            if held:
                held.pop().release()

        timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, release)
        try:
            yield
        finally:
            timer.cancel()
            release()
