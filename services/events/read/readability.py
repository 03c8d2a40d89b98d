"""Whether calendars can be read just now, without asking their providers on every call."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from cachetools import TTLCache

from models.system.database import read
from models.system.runtime import runtime
from models.values.actor import Actor
from models.values.clock import now
from models.values.events import Window
from services.access import reloaded
from services.accounts.outside import refresh_account
from services.events.read.cache import FRESH_SECONDS, contents_of

_PATIENCE_SECONDS = 3
_RETRY_SECONDS = 5

_Recent = TTLCache[int, asyncio.Future[object]]


class _Checks:
    def __init__(self) -> None:
        self.accounts: _Recent = TTLCache(10_000, FRESH_SECONDS)
        self.failing_calendars: _Recent = TTLCache(10_000, _RETRY_SECONDS)


async def with_current_health(actor: Actor) -> Actor:
    """Check the actor's calendars, and return the actor with their present problems.

    An account is asked at most once a minute, and a failing calendar is tried again sooner.
    """
    checks, started = runtime().shared(_Checks), []
    for calendar in actor.calendars.values():
        if calendar.problem or calendar.account_problem:
            retry = partial(contents_of, [calendar], Window(now(), now() + timedelta(hours=1)), live=True)
            started += _start(checks.failing_calendars, calendar.id, retry)
        elif not (calendar.is_builtin or calendar.shows_tasks):
            started += _start(
                checks.accounts, calendar.account_id, partial(refresh_account, calendar.account_id)
            )
    if not started:
        return actor
    await asyncio.wait(started, timeout=_PATIENCE_SECONDS)
    return await read(reloaded, actor)


def _start(recent: _Recent, key: int, check: Callable[[], Awaitable[object]]) -> list[asyncio.Future[object]]:
    if key in recent:
        return []
    recent[key] = started = asyncio.ensure_future(check())
    return [started]
