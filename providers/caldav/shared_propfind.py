"""Asking for the properties of several calendars with one request to their home."""

import asyncio
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from cachetools import TTLCache
from caldav.response import PropfindResult

from models.values.clock import steady_time
from models.values.errors import ProviderError
from providers.caldav.multistatus import Reply, normal_path
from providers.caldav.session import Session, listed

T = TypeVar("T")

_FAILED_HOME_SECONDS = 3600


class _Round(NamedTuple, Generic[T]):
    calendars: set[str]
    answers: asyncio.Task[dict[str, T]]


class SharedPropfind(Generic[T]):
    """Calendars that ask at the same moment share a request, but never one that was already sent."""

    def __init__(
        self, session: Session, tags: tuple[str, ...], read: Callable[[PropfindResult, Reply], T]
    ) -> None:
        """`read` makes one calendar's answer out of its properties."""
        self._session, self._tags, self._read = session, tags, read
        self._unsent: dict[str, _Round[T]] = {}
        # A home that hangs would otherwise hold up its calendars at every confirmation.
        self._failed_homes = TTLCache[str, bool](100, _FAILED_HOME_SECONDS, steady_time)

    async def ask(self, calendar: str) -> T:
        home = calendar.rstrip("/").rpartition("/")[0] + "/"
        if home not in self._unsent:
            self._unsent[home] = _Round(set(), self._session.start(self._ask_together(home)))
        self._unsent[home].calendars.add(calendar)
        answers = await asyncio.shield(self._unsent[home].answers)
        if (key := _key(calendar)) in answers:
            return answers[key]
        reply = await self._session.properties(calendar, *self._tags)
        return self._read(next(iter(await listed(reply)), PropfindResult(calendar)), reply)

    async def _ask_together(self, home: str) -> dict[str, T]:
        """Ask the home for all its calendars. One that is missing from the result has to ask for itself."""
        await asyncio.sleep(0)
        if len(self._unsent.pop(home).calendars) == 1 or home in self._failed_homes:
            return {}
        try:
            reply = await self._session.properties(home, *self._tags, depth=1)
            found = await listed(reply)
        except ProviderError:
            self._failed_homes[home] = True
            return {}
        return {_key(each.href): self._read(each, reply) for each in found}


def _key(href: str) -> str:
    return normal_path(href.strip()).rstrip("/")
