"""Keeping the index of a CalDAV calendar: list it once, then ask what changed and fetch only that.

The server is never asked to search by time, because widely used ones leave out occurrences.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import httpx2
from cachetools import TTLCache

from models.values.clock import now, steady_time
from models.values.errors import KalendsError, ProviderError, Reason
from models.values.events import Window
from models.values.task_lists import collection_of, is_task_list
from providers.base import Reading, Shortcuts
from providers.caldav.listing import MULTIGET_SIZE, Listing, changed_since, etags, everything, fetch_many
from providers.caldav.pacing import Pacing
from providers.caldav.session import Session
from providers.caldav.tokens import State, times_of_change, tokens
from providers.ical import Owner
from providers.index import Days, Index, Indexes, Item, TaskItem, fits

WITHHELD = "The server listed an event but did not hand it over."
OUT_OF_REACH = "This provider may leave out events that are more than a month past or a year ahead."

# Open-Xchange answers from a sliding window, by default of the size that OUT_OF_REACH names.
_SLIDING_HOSTS = ("dav.mailbox.org",)
# From this many objects on, comparing all etags takes noticeably longer than presenting a sync token.
_WORTH_A_TOKEN = 500
_TOO_LARGE_SECONDS = 3600


class _Changes(NamedTuple):
    wanted: list[str]
    """The refs of the objects that are new or changed."""
    gone: Iterable[str]
    state: State


class Reader:
    """Reads an account's calendars and task lists. A collection with both has an index for each."""

    def __init__(self, session: Session, owner: Owner) -> None:
        pacing = Pacing(session)
        self._events, self._tasks = (
            _KindReader(session, owner, pacing, kind) for kind in ("VEVENT", "VTODO")
        )

    async def read(self, calendar: str, window: Window, shortcuts: Shortcuts) -> Reading:
        if is_task_list(calendar):
            return await self._tasks.indexes.read(collection_of(calendar), window, shortcuts)
        reading = await self._events.indexes.read(calendar, window, shortcuts)
        if _slides(calendar) and not (_is_near(window) or reading.served_window):
            return replace(
                reading, problems=[*reading.problems, OUT_OF_REACH], served_window=_sliding_reach()
            )
        return reading

    def close(self) -> None:
        self._events.indexes.clear()
        self._tasks.indexes.clear()


class _KindReader:
    """Keeps the indexes of one kind of object: VEVENT or VTODO."""

    def __init__(self, session: Session, owner: Owner, pacing: Pacing, kind: str) -> None:
        self._session, self._pacing, self._kind = session, pacing, kind
        self._tokens, self._times = tokens(session), times_of_change(session)
        self.indexes = Indexes(owner, self._confirm)
        self._too_large = TTLCache[str, bool](1000, _TOO_LARGE_SECONDS, steady_time)

    async def _confirm(self, calendar: str, known: Index[State] | None, _days: Days) -> Index[State]:
        if calendar in self._too_large:
            raise _too_large()
        state = await self._state(calendar, is_loaded=known is not None)
        if known and state.tag and state.tag == known.mark.tag:
            return known
        index = await self._updated(calendar, known, state)
        # A tag may be a hash of the content. If a change made meanwhile were undone later, the old tag would
        # come back and confirm objects that it never stood for.
        may_return = state.tag and not await self._pacing.is_radicale(calendar)
        if may_return and await self._tokens.ask(calendar) != state:
            return replace(index, mark=State())
        return index

    async def _updated(self, calendar: str, known: Index[State] | None, state: State) -> Index[State]:
        if known is None:
            if listed := await self._list(calendar, state):
                return listed
            known = Index.of({}, State())
        async with self._pacing.turn(calendar):
            changes = await self._changes(calendar, known, state)
            if self._kind == "VTODO" and len(changes.wanted) > MULTIGET_SIZE:
                changes = await self._without_events(calendar, known, changes)
            if changes.wanted or changes.gone or known.problems:
                return await self._fetch(calendar, known, changes)
        return replace(known, mark=changes.state)

    async def _state(self, calendar: str, *, is_loaded: bool) -> State:
        # Radicale reads every object to work out a token, but no object for the time of the latest change.
        # A first answer does not wait even for that.
        if await self._pacing.is_radicale(calendar):
            return await self._times.ask(calendar) if is_loaded else State()
        # A sliding window takes in events without any change to the calendar.
        return State() if _slides(calendar) else await self._tokens.ask(calendar)

    async def _list(self, calendar: str, state: State) -> Index[State] | None:
        """Fetch the whole calendar in one request. Returns None if the server does not give it that way."""
        async with self._pacing.turn_for_one_report(calendar):
            reply = await everything(self._session, calendar, self._kind)
        listing = await Listing.read(calendar, reply) if reply else None
        if listing is None or listing.is_cut:
            return None
        index = await asyncio.to_thread(lambda: Index.of(_items(listing, {}, self._kind), state))
        if listing.named:
            return await self._fetch(calendar, index, _Changes(list(listing.named), (), state))
        if len(index.items) >= _WORTH_A_TOKEN and await self._pacing.is_radicale(calendar):
            self._session.start(self._get_token(calendar))
        return index

    async def _get_token(self, calendar: str) -> None:
        """Finish loading with the token that the first answer did not wait for."""
        # Working out a token would slow Radicale's other listings, and Kalends too if they share a machine.
        await self._pacing.activity.idle.wait()
        with suppress(KalendsError):
            await self.indexes.confirmed(calendar)

    async def _changes(self, calendar: str, known: Index[State], state: State) -> _Changes:
        is_radicale = await self._pacing.is_radicale(calendar)
        if token := known.mark.token:
            delta = await changed_since(self._session, calendar, token)
            # A new tag without any change means that the server has lost its history, or the calendar is new.
            # Radicale refuses a token that it does not know.
            if delta and (delta.named or delta.gone or not state.tag or is_radicale):
                return _Changes(list(delta.named), delta.gone, State.of(state.tag, delta.token))
        listing = await changed_since(self._session, calendar, "") if is_radicale else None
        if listing:
            state = State.of(state.tag, listing.token)
        named = (listing or await etags(self._session, calendar)).named
        return await asyncio.to_thread(_compared, known.items, named, state)

    async def _without_events(self, calendar: str, known: Index[State], changes: _Changes) -> _Changes:
        """Spare a few tasks from fetching the thousands of events that may share their collection."""
        reply = await everything(self._session, calendar, self._kind, with_content=False)
        listing = await Listing.read(calendar, reply) if reply else None
        if listing is None or listing.is_cut:
            return changes
        tasks = {*listing.named, *listing.found, *known.items}
        return changes._replace(wanted=[ref for ref in changes.wanted if ref in tasks])

    async def _fetch(self, calendar: str, known: Index[State], changes: _Changes) -> Index[State]:
        items = dict(known.items)
        for ref in (*changes.gone, *changes.wanted):
            items.pop(ref, None)
        size = sum(item.size for item in items.values())
        try:
            for first in range(0, len(changes.wanted), MULTIGET_SIZE):
                refs = changes.wanted[first : first + MULTIGET_SIZE]
                listing = await fetch_many(self._session, calendar, refs)
                fetched = await asyncio.to_thread(_items, listing, known.items, self._kind)
                items |= fetched
                if not fits(size := size + sum(item.size for item in fetched.values())):
                    self._too_large[calendar] = True
                    raise _too_large()
            if withheld := set(changes.wanted) - items.keys():
                # "Not found" proves no deletion: a server also says it of a name that it escapes differently.
                withheld &= (await etags(self._session, calendar)).named.keys()
        except BaseException:
            self.indexes.keep_unfinished(calendar, Index.of(items, State()))
            raise
        # Without a state, the next confirmation compares etags and so asks for the missing objects again.
        return Index.of(items, State() if withheld else changes.state, dict.fromkeys(withheld, WITHHELD))


def _compared(known: dict[str, Item], named: dict[str, str | None], state: State) -> _Changes:
    wanted = [ref for ref, etag in named.items() if ref not in known or known[ref].etag != etag]
    return _Changes(wanted, known.keys() - named.keys(), state)


def _items(listing: Listing, known: dict[str, Item], kind: str) -> dict[str, Item]:
    items, item = {}, TaskItem if kind == "VTODO" else Item
    for ref, stored in listing.found.items():
        # Without an etag the revision is a hash of the text, so an equal one needs no parsing.
        is_known = not stored.etag and ref in known and known[ref].etag == stored.revision
        items[ref] = known[ref] if is_known else item(ref, stored.revision, stored.text)
    return items


def _too_large() -> ProviderError:
    message = "The calendar is too large to hold in memory. Move its old events into another calendar."
    return ProviderError(message, reason=Reason.TOO_LARGE, retriable=False)


def _slides(calendar: str) -> bool:
    return httpx2.URL(calendar).host in _SLIDING_HOSTS


def _sliding_reach() -> Window:
    """In whole days, and far enough inside the server's limits to hold until tomorrow."""
    today = now().replace(hour=0, minute=0, second=0, microsecond=0)
    return Window(today - timedelta(days=29), today + timedelta(days=363))


def _is_near(window: Window) -> bool:
    return now() - timedelta(days=31) <= window.start and window.end <= now() + timedelta(days=365)
