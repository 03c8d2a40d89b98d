"""The index: each calendar's iCalendar objects in memory, confirmed at their source instead of fetched again.

A provider says how to bring an index up to date. This module decides when, keeps the indexes within their
memory limit, and answers from them. Nothing here is written to disk.
"""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from sys import getsizeof
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from models.system.runtime import runtime
from models.values.clock import steady_time
from models.values.events import Window
from models.values.occurrence import Occurrence
from models.values.task_lists import UNTIMED
from models.values.text import folded
from providers.base import ANEW, Reading, Search, Shortcuts
from providers.ical import Owner, Parsed, expand, extent, parse
from providers.ical.files import rough_days
from providers.ical.lines import unfold
from providers.ical.todos import parse_todo

MAX_INDEXED_BYTES = 256 * 2**20
_BYTES_PER_ITEM = 600
# A date as it is written may be this many days from the same moment in UTC, a short DURATION included.
_ZONE_MARGIN = 3
_TASK = re.compile(r"\nBEGIN:VTODO", re.IGNORECASE)
_OTHER_OBJECT = re.compile(r"\nBEGIN:V(?:EVENT|JOURNAL|FREEBUSY)", re.IGNORECASE)

Mark = TypeVar("Mark")


class Days(NamedTuple):
    """A range of days, as ordinals."""

    first: int
    last: int

    @classmethod
    def of(cls, window: Window) -> "Days":
        return cls(window.start.toordinal(), window.end.toordinal())

    def covers(self, other: "Days") -> bool:
        return self.first <= other.first and other.last <= self.last


ALL_DAYS = Days(date.min.toordinal(), date.max.toordinal())


class Item:
    """One version of an object. It is parsed when a read first comes near it, and then drops its text."""

    __slots__ = ("_content", "etag", "first", "folded", "is_damaged", "last", "ref", "size")

    def __init__(self, ref: str, etag: str | None, text: str, days: Days | None = None) -> None:
        events = text[max(text.find("BEGIN:VEVENT"), 0) :]
        self.ref, self.etag = ref, etag
        self.first, self.last = days or _days_named(events)
        # The parsed form is about as large as the text, and a search adds the folded words of its events.
        self.size = _BYTES_PER_ITEM + getsizeof(text) + getsizeof(events)
        self._content: str | Parsed = text
        self.folded: str | None = None
        self.is_damaged = False
        """It is known only once the object has been parsed."""

    def parsed(self, owner: Owner) -> Parsed:
        content = self._content
        if isinstance(content, str):
            content = self._parse(content, owner)
            # In this order, since another thread takes the object for parsed as soon as it has its content.
            self.is_damaged = bool(content.faults)
            self._content = content
            if self.last == ALL_DAYS.last:
                self.first, self.last = (day.toordinal() for day in extent(content))
        return content

    def _parse(self, text: str, owner: Owner) -> Parsed:
        return parse(text, self.ref, self.etag, owner)

    def folded_text(self, owner: Owner) -> str:
        """Each text that a search can match in any of the object's events, folded, on a line of its own."""
        if self.folded is None:
            texts = dict.fromkeys(text for event in _events(self.parsed(owner)) for text in _texts(event))
            self.folded = "\n".join(map(folded, filter(None, texts)))
        return self.folded


class TaskItem(Item):
    """An object of a task list. Of an event in the same collection, only the etag is kept."""

    __slots__ = ()

    def __init__(self, ref: str, etag: str | None, text: str) -> None:
        if _OTHER_OBJECT.search(text) and not _TASK.search(text):
            super().__init__(ref, etag, "", Days(0, 0))
        else:
            super().__init__(ref, etag, text, Days(UNTIMED.toordinal(), UNTIMED.toordinal()))

    def _parse(self, text: str, owner: Owner) -> Parsed:
        return parse_todo(text, self.ref, self.etag, owner)


def _days_named(text: str) -> Days:
    """The days that an object can touch, as far as they can be told without parsing it."""
    # A rule only adds days after the start.
    before, *after_rules = unfold(text).split("\nRRULE")
    first, last = map(_ordinal, rough_days("\nX-".join((before, *after_rules))))
    if not (first and last):
        return ALL_DAYS
    return Days(first - _ZONE_MARGIN, ALL_DAYS.last if after_rules else last + _ZONE_MARGIN)


@lru_cache(maxsize=8192)
def _ordinal(day: str) -> int | None:
    try:
        return date.fromisoformat(day).toordinal()
    except ValueError:
        return None


def _events(parsed: Parsed) -> list[Occurrence]:
    """The object's own event and its overrides, whose texts all its occurrences share."""
    overrides = parsed.series.overrides.values() if parsed.series else ()
    return [entry.occurrence for entry in (parsed.master, *overrides) if entry]


def _texts(event: Occurrence) -> tuple[str, ...]:
    people = filter(None, (event.organizer, *event.attendees))
    return event.title, event.location, event.description, *(f"{each.name} {each.email}" for each in people)


@dataclass(frozen=True)
class Index(Generic[Mark]):
    """A calendar at one moment. A change makes a new index, so threads can read one without a lock."""

    items: dict[str, Item]
    """By ref."""
    mark: Mark
    """What the provider needs in order to ask what has changed since."""
    problems: Mapping[str, str]
    """By ref, why an object is missing from the items."""
    days: Days
    """The days for which it is whole. It may also hold outdated objects of other days."""
    size: int
    revision: object = field(default_factory=object)
    """Shared by the indexes that have the same items and problems."""

    @classmethod
    def of(
        cls,
        items: dict[str, Item],
        mark: Mark,
        problems: Mapping[str, str] | None = None,
        days: Days = ALL_DAYS,
    ) -> "Index[Mark]":
        size = _BYTES_PER_ITEM + sum(item.size for item in items.values())
        return cls(items, mark, problems or {}, days, size)

    def near(self, window: Window) -> list[Item]:
        first, last = Days.of(window)
        return [item for item in self.items.values() if item.first <= last and item.last >= first]

    async def read(self, window: Window, owner: Owner, shortcuts: Shortcuts) -> Reading:
        earlier = shortcuts.earlier
        if earlier and earlier.revision is self.revision:
            return earlier
        reading = await asyncio.to_thread(
            lambda: self._expand(self.near(window), window, owner, shortcuts.most)
        )
        return replace(reading, revision=self.revision)

    async def search(self, window: Window, owner: Owner, search: Search) -> Reading:
        """Expand only the objects that the search selects, but report all that cannot be read."""

        def sift() -> tuple[list[Occurrence], list[Item]]:
            near, matches = self.near(window), search.matches
            # Reading the attribute first saves a call for each object.
            matching = [item for item in near if matches(item.folded or item.folded_text(owner))]
            events = [event for item in matching for event in _events(item.parsed(owner))]
            return events, [item for item in near if item.is_damaged]

        events, damaged = await asyncio.to_thread(sift)
        refs = {*await search.select(events), *(item.ref for item in damaged)}
        if not refs:
            return self._expand((), window, owner)
        return await asyncio.to_thread(self._expand, map(self.items.__getitem__, sorted(refs)), window, owner)

    def _expand(
        self, items: Iterable[Item], window: Window, owner: Owner, most: int | None = None
    ) -> Reading:
        first = Days.of(window).first
        # Only parsing tells when a series ends, and most have ended.
        parsed = ((item.parsed(owner), item) for item in items)
        reading = expand((content for content, item in parsed if item.last >= first), window, most)
        for ref, problem in self.problems.items():
            reading.report(ref, problem)
        return reading


class _Kept(NamedTuple):
    content: Index[Any]
    version: int = 0
    asked_at: float = 0
    """When the source was asked, by the monotonic clock."""
    confirmed_at: float = 0
    """When it replied, by `steady_time`."""


def _all_kept() -> LRUCache[tuple[object, str], _Kept]:
    return LRUCache(MAX_INDEXED_BYTES, getsizeof=lambda kept: kept.content.size)


def fits(size: int) -> bool:
    return size <= MAX_INDEXED_BYTES


class Indexes(Generic[Mark]):
    """One account's indexes. Those of all accounts share one limit; the least recently used go first."""

    def __init__(
        self, owner: Owner, confirm: Callable[[str, Index[Mark] | None, Days], Awaitable[Index[Mark]]]
    ) -> None:
        """`confirm(calendar, known, days)` asks the source, and gives an index that is whole for `days`."""
        self._owner, self._confirm = owner, confirm
        self._key = object()
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def read(self, calendar: str, window: Window, shortcuts: Shortcuts) -> Reading:
        kept = await self._current(calendar, Days.of(window), shortcuts)
        if shortcuts.search:
            reading = await kept.content.search(window, self._owner, shortcuts.search)
        else:
            reading = await kept.content.read(window, self._owner, shortcuts)
        return replace(reading, confirmed_at=kept.confirmed_at)

    async def confirmed(self, calendar: str) -> Index[Mark]:
        """The whole calendar as its source holds it now."""
        return (await self._current(calendar, ALL_DAYS, ANEW)).content

    async def _current(self, calendar: str, days: Days, shortcuts: Shortcuts) -> _Kept:
        wanted_at = time.monotonic()

        def serves(kept: _Kept) -> bool:
            is_recent = steady_time() - kept.confirmed_at < shortcuts.max_age
            is_current = (is_recent and kept.version >= shortcuts.version) or kept.asked_at > wanted_at
            return is_current and kept.content.days.covers(days)

        if (kept := self._kept(calendar)) and serves(kept):
            return kept
        async with self._turns[calendar]:
            if (kept := self._kept(calendar)) and serves(kept):
                return kept
            asked_at, version = time.monotonic(), max(shortcuts.version, kept.version if kept else 0)
            index = await self._confirm(calendar, kept.content if kept else None, days)
            return self._keep(calendar, _Kept(index, version, asked_at, steady_time()))

    def keep_unfinished(self, calendar: str, index: Index[Mark]) -> None:
        """Keep what a failed `confirm` got so far. It is never served, but the next one starts from it."""
        self._keep(calendar, _Kept(index))

    def _kept(self, calendar: str) -> _Kept | None:
        return runtime().shared(_all_kept).get((self._key, calendar))

    def _keep(self, calendar: str, kept: _Kept) -> _Kept:
        self._drop(calendar)
        if fits(kept.content.size):
            runtime().shared(_all_kept)[self._key, calendar] = kept
        return kept

    def _drop(self, calendar: str) -> None:
        runtime().shared(_all_kept).pop((self._key, calendar), None)

    def clear(self) -> None:
        for calendar in self._turns:
            self._drop(calendar)
