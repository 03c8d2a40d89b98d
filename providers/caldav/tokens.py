"""Learning with one request which of an account's calendars have changed."""

import asyncio
import time
from typing import NamedTuple

from providers.caldav.multistatus import CTAG, SYNC_TOKEN, normal_path, value
from providers.caldav.session import Session, listed

_CLOCK_SKEW_SECONDS = 600


class State(NamedTuple):
    """What a server says of a calendar as a whole. Either part is empty if it says nothing reliable."""

    tag: str = ""
    """It differs after any change."""
    token: str = ""
    """It lets the server list the changes since."""

    @classmethod
    def of(cls, tag: str, token: str) -> "State":
        return cls(*("" if _is_present_time(text) else text for text in (tag, token)))


def _is_present_time(text: str) -> bool:
    """Whether a token is a recent time in seconds, as SOGo's are. A change in that second would keep it."""
    return len(text) == 10 and text.isdecimal() and int(text) > time.time() - _CLOCK_SKEW_SECONDS


class _Round(NamedTuple):
    calendars: set[str]
    states: asyncio.Task[dict[str, State]]


class Tokens:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._unsent: dict[str, _Round] = {}

    async def state_of(self, calendar: str) -> State:
        """Calendars that ask at the same moment share a request, but never one that was already sent."""
        home = calendar.rstrip("/").rpartition("/")[0] + "/"
        if home not in self._unsent:
            self._unsent[home] = _Round(set(), asyncio.create_task(self._ask_together(home)))
        self._unsent[home].calendars.add(calendar)
        states = await asyncio.shield(self._unsent[home].states)
        if (state := states.get(_key(calendar))) is not None:
            return state
        found = await listed(await self._session.properties(calendar, SYNC_TOKEN, CTAG))
        return _state(value(found[0], SYNC_TOKEN), value(found[0], CTAG)) if found else State()

    async def _ask_together(self, home: str) -> dict[str, State]:
        """Ask the home for all its calendars. One that is missing from the result has to ask for itself."""
        await asyncio.sleep(0)
        if len(self._unsent.pop(home).calendars) == 1:
            return {}
        reply = await self._session.properties(home, SYNC_TOKEN, CTAG, depth=1)
        found = await listed(reply) if reply.status == 207 else []
        return {_key(each.href): _state(value(each, SYNC_TOKEN), value(each, CTAG)) for each in found}


def _state(token: str, ctag: str) -> State:
    return State.of(token or ctag, token)


def _key(href: str) -> str:
    return normal_path(href.strip()).rstrip("/")
