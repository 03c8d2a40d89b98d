"""A first sync against the same raw writes, and what later runs cost: `python -m bench.syncs --help`."""

import argparse
import asyncio
import secrets
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from pydantic import SecretStr

from bench.harness import actor_of, add_user, print_table, scratch_instance
from models.system.database import read, write
from models.system.runtime import settings
from models.values.actor import AccessibleCalendar
from models.values.clock import now
from models.values.events import EventDraft
from models.values.grants import Level
from providers.ical import Owner, build, write_file
from services import syncs
from services.accounts import builtin, outside
from services.accounts.pool import provider_for
from services.syncs.applying import WRITES_AT_ONCE
from services.syncs.running import run_sync
from tests.dav_servers import running_radicale
from tests.doubles.google import GoogleDouble
from tests.doubles.microsoft import MicrosoftDouble

KINDS = ("builtin", "google", "microsoft", "radicale")
SPREAD = timedelta(days=250)


def _drafts(events: int) -> list[EventDraft]:
    first = now().replace(minute=0, second=0, microsecond=0) - timedelta(days=80)
    starts = (
        first + timedelta(minutes=SPREAD / events // timedelta(minutes=1) * number)
        for number in range(events)
    )
    return [
        EventDraft(
            title=f"Meeting {number}",
            start=start,
            end=start + timedelta(hours=1),
            location="Room 2",
            description="Agenda to follow.",
        )
        for number, start in enumerate(starts)
    ]


async def _empty_calendar(kind: str, user_id: int, servers: ExitStack) -> AccessibleCalendar:
    actor = actor_of(user_id)
    if kind == "builtin":
        await write(builtin.create_calendar, actor, "Target")
    elif kind == "radicale":
        folder = Path(servers.enter_context(tempfile.TemporaryDirectory()))
        login = servers.enter_context(running_radicale(folder)).new_user()
        login.calendar()
        await outside.connect_caldav(actor, **login.secrets)
    else:
        double = GoogleDouble() if kind == "google" else MicrosoftDouble()
        servers.callback(double.stop)
        double.page_size = None
        for name, value in double.settings.items():
            setattr(settings(), name, SecretStr(value) if name.endswith("secret") else value)
        double.add_user(actor.user.email)
        tokens = double.secrets_for(actor.user.email)
        found = await outside.discover(actor, kind, tokens)
        await write(outside.save_account, actor, kind, kind, tokens, found)
    calendars = actor_of(user_id).calendars
    return calendars[max(calendars)]


async def _timed(work: Callable[[], Awaitable[object]]) -> float:
    began = time.perf_counter()
    await work()
    return time.perf_counter() - began


async def _raw_seconds(kind: str, events: int, servers: ExitStack) -> float:
    """The same events straight through the provider, as many at once as a sync writes."""
    target = await _empty_calendar(kind, add_user(), servers)
    provider = await provider_for(target)

    async def create(drafts: Iterator[EventDraft]) -> None:
        for draft in drafts:
            key = secrets.token_hex(16)
            await provider.create(target.ref, replace(draft, copy_marker=key), key)

    queue, at_once = iter(_drafts(events)), 1 if target.is_builtin else WRITES_AT_ONCE
    return await _timed(lambda: asyncio.gather(*(create(queue) for _ in range(at_once))))


async def _sync_seconds(kind: str, events: int, servers: ExitStack) -> tuple[float, float]:
    """The first run, which includes reading both calendars, and an unchanged one."""
    user_id = add_user()
    target, actor = await _empty_calendar(kind, user_id, servers), actor_of(user_id)
    objects = (build(draft, secrets.token_hex(16), Owner(actor.user.zone)) for draft in _drafts(events))
    source_id, _ = await builtin.import_file(actor, write_file("Source", objects), "Source")
    actor, route = actor_of(user_id), syncs.Route(source_id, target.id)
    sync = await write(syncs.create_sync, actor, route, syncs.Options(level=Level.FULL))
    first, unchanged = await _timed(lambda: run_sync(sync.id)), await _timed(lambda: run_sync(sync.id))
    result = await read(syncs.get_sync, actor, sync.id)
    if (result.health.state, result.copies) != ("ok", events):
        raise RuntimeError(f"The sync made {result.copies} copies: {result.health} {result.problem_detail}")
    return first, unchanged


async def _row(kind: str, events: int, repeats: int) -> list[str]:
    """The two take turns, and the best round of each counts."""
    rounds = []
    for _ in range(repeats):
        with scratch_instance(), ExitStack() as servers:
            raw = await _raw_seconds(kind, events, servers)
        with scratch_instance(), ExitStack() as servers:
            rounds.append((raw, *await _sync_seconds(kind, events, servers)))
    raw, first, unchanged = map(min, zip(*rounds, strict=True))
    return [kind, f"{raw:.2f} s", f"{first:.2f} s", f"{first / raw:.2f}×", f"{unchanged:.2f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--events", type=int, default=200, help="how many events the source holds")
    parser.add_argument("--rounds", type=int, default=2, help="the best of them counts")
    parser.add_argument("--targets", nargs="+", choices=KINDS, default=KINDS, help="the providers written to")
    args = parser.parse_args()
    head = ("Target", f"{args.events:,} raw writes", "First sync", "Ratio", "Unchanged run")
    print_table(head, (asyncio.run(_row(kind, args.events, args.rounds)) for kind in args.targets))


if __name__ == "__main__":
    main()
