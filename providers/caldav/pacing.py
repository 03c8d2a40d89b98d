"""How many listings a server gets at once."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext

from providers.caldav.session import Session, when_multistatus_begins
from providers.caldav.shared_propfind import SharedPropfind

QUERIES_AT_ONCE = 6
PATIENCE_SECONDS = 3.0
_IDLE_SECONDS = 1

_RADICALE_PROPERTIES = ("{http://radicale.org/ns/}version", "{http://radicale.org/ns/}displayname")


class Activity:
    """A server is idle once no query has run for a second. By then, the answer that needed them is sent."""

    def __init__(self) -> None:
        self.idle = asyncio.Event()
        self._running = 0
        self._countdown: asyncio.TimerHandle | None = None

    @contextmanager
    def query(self) -> Iterator[None]:
        self._running += 1
        self.idle.clear()
        if self._countdown:
            self._countdown.cancel()
        try:
            yield
        finally:
            self._running -= 1
            if not self._running:
                self._countdown = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.idle.set)


class Pacing:
    """Radicale gets one listing at a time, because parallel ones slow it down."""

    def __init__(self, session: Session) -> None:
        self._is_radicale: bool | None = None
        self._has_radicale_properties = SharedPropfind(
            session,
            _RADICALE_PROPERTIES,
            lambda found, _: any(tag in found.properties for tag in _RADICALE_PROPERTIES),
        )
        self._turns = {True: asyncio.Semaphore(1), False: asyncio.Semaphore(QUERIES_AT_ONCE)}
        self._stalled: set[ExitStack] = set()
        self.activity = Activity()

    async def is_radicale(self, calendar: str) -> bool:
        if self._is_radicale is None:
            self._is_radicale = await self._has_radicale_properties.ask(calendar)
        return self._is_radicale

    @asynccontextmanager
    async def turn(self, calendar: str) -> AsyncIterator[Callable[[], None]]:
        """Wait for a turn to query, and yield a function that ends it early.

        A stalled query gives up its turn, so that other calendars can go on. At Radicale only one may do so:
        if it is slow with all, together they would all run out of time.
        """
        is_radicale = await self.is_radicale(calendar)
        turns, held = self._turns[is_radicale], ExitStack()
        await turns.acquire()
        held.callback(turns.release)

        def give_way() -> None:
            if not (is_radicale and self._stalled):
                self._stalled.add(held)
                held.close()

        def end() -> None:
            timer.cancel()
            self._stalled.discard(held)
            held.close()

        timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, give_way)
        try:
            with self.activity.query():
                yield end
        finally:
            end()

    @asynccontextmanager
    async def turn_for_one_report(self, calendar: str) -> AsyncIterator[None]:
        """Radicale works out a whole reply before it sends any, so it is free again during the download."""
        async with self.turn(calendar) as end:
            with when_multistatus_begins(end) if self._is_radicale else nullcontext():
                yield
