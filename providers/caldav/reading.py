"""Reading a window: one query for each calendar, at the pace that suits the server."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from hashlib import sha256
from typing import NamedTuple

import httpx2
from cachetools import LRUCache

from models.system.runtime import runtime
from models.values.clock import now
from models.values.errors import ProviderError, Reason
from models.values.events import Window
from providers.base import Reading
from providers.caldav.multistatus import event_query
from providers.caldav.objects import Listing, fetch_many, listing_of
from providers.caldav.session import Session, described
from providers.ical import Owner, Parsed, Stored, expand, parse
from providers.ical.expansion import DateFilter
from providers.ical.files import rough_days
from providers.ical.lines import unfold

WITHHELD = "The server listed an event but did not hand it over."
OUT_OF_REACH = "This provider may leave out events that are more than a month past or a year ahead."
QUERIES_AT_ONCE = 6
PATIENCE_SECONDS = 3.0
CACHE_BYTES = 64 * 2**20

# Servers place all-day and floating events in a zone of their own choice, up to 26 hours from the reader's.
_MARGIN = timedelta(hours=26)
_LONGEST_YEARLY_GAP = timedelta(weeks=53)
_SEARCH_FAILED = (400, 500)
_RADICALE_PROPERTIES = ("R:version", "R:displayname")
# Open-Xchange answers from a sliding window, by default of the size that OUT_OF_REACH names.
_SLIDING_HOSTS = ("dav.mailbox.org",)


class _Kept(NamedTuple):
    parsed: Parsed
    size: int


class ParsedObjects:
    """A cache of parsed objects, shared by all accounts.

    The key covers the text as well as the etag, which some servers omit or reuse.
    """

    def __init__(self) -> None:
        self._kept = LRUCache[tuple[Owner, str, str | None, bytes], _Kept](CACHE_BYTES, lambda x: x.size)
        self._lock = threading.Lock()

    def parsed(self, ref: str, stored: Stored, owner: Owner) -> Parsed:
        key = owner, ref, stored.etag, sha256(stored.text.encode()).digest()
        with self._lock:
            kept = self._kept.get(key)
        if kept is None:
            kept = _Kept(parse(stored.text, ref, stored.revision, owner), 1000 + 2 * len(stored.text))
            if kept.size < CACHE_BYTES:
                with self._lock:
                    self._kept[key] = kept
        return kept.parsed


class Reader:
    def __init__(self, session: Session, owner: Owner) -> None:
        self._session, self._owner = session, owner
        self._turns: asyncio.Semaphore | None = None
        self._is_radicale = False
        self._probes = asyncio.Semaphore(QUERIES_AT_ONCE)

    async def read(self, calendar: str, window: Window) -> Reading:
        async with self._turn(calendar):
            reply = await self._query(calendar, window)
        listing = await asyncio.to_thread(listing_of, calendar, reply, partial(_is_far, DateFilter(window)))
        if listing.withheld:
            listing.found.update(await fetch_many(self._session, calendar, listing.withheld))
        reading = await asyncio.to_thread(self._expand, listing, window, runtime().shared(ParsedObjects))
        if reply.url.host in _SLIDING_HOSTS and not _is_near(window):
            reading.problems.append(OUT_OF_REACH)
            return replace(reading, served_window=_sliding_window())
        return reading

    async def _query(self, calendar: str, window: Window) -> httpx2.Response:
        wider = Window(window.start - _MARGIN, window.end + _MARGIN)
        if self._is_radicale and (reply := await self._with_past_year(calendar, wider)):
            return reply
        reply = await self._session.report(calendar, event_query(wider))
        if reply.status_code in _SEARCH_FAILED:
            # One odd rule can break the server's own search by time, and must not cost the whole calendar.
            return await self._session.report(calendar, event_query(None))
        return reply

    async def _with_past_year(self, calendar: str, window: Window) -> httpx2.Response | None:
        """Query the window and the year before it. Returns None if the reply would be too large.

        Radicale ends an all-day series one occurrence early if its UNTIL is in UTC, as Exchange writes it, so
        the query has to include the occurrence before. Radicale reads every object anyway.
        """
        query = event_query(window._replace(start=window.start - _LONGEST_YEARLY_GAP))
        try:
            reply = await self._session.report(calendar, query)
        except ProviderError as error:
            if error.reason != Reason.TOO_LARGE:
                raise
            return None
        return None if reply.status_code in _SEARCH_FAILED else reply

    def _expand(self, listing: Listing, window: Window, cache: ParsedObjects) -> Reading:
        reading = expand((cache.parsed(*item, self._owner) for item in listing.found.items()), window)
        reading.problems.extend(WITHHELD for ref in listing.withheld if ref not in listing.found)
        return reading

    async def _limit(self, calendar: str) -> asyncio.Semaphore:
        """The semaphore that limits parallel queries to this server.

        Radicale, recognised by its own properties, gets one at a time, because parallel queries slow it down.
        """
        async with self._probes:
            if self._turns is None:
                reply = await self._session.propfind(calendar, *_RADICALE_PROPERTIES)
                self._is_radicale = any(map(described(reply).has, _RADICALE_PROPERTIES))
                self._turns = self._turns or asyncio.Semaphore(1 if self._is_radicale else QUERIES_AT_ONCE)
            return self._turns

    @asynccontextmanager
    async def _turn(self, calendar: str) -> AsyncIterator[None]:
        """Wait for a turn to query. A stalled query gives up its turn, so that other calendars can go on."""
        turns = await self._limit(calendar)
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


def _is_far(date_filter: DateFilter, text: str) -> bool:
    return not date_filter.touches(*rough_days(unfold(text[text.find("BEGIN:VEVENT") :])))


def _sliding_window() -> Window:
    """In whole days, and far enough inside the server's limits to hold until tomorrow."""
    today = now().replace(hour=0, minute=0, second=0, microsecond=0)
    return Window(today - timedelta(days=29), today + timedelta(days=363))


def _is_near(window: Window) -> bool:
    return now() - timedelta(days=31) <= window.start and window.end <= now() + timedelta(days=365)
