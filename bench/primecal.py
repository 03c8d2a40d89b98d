"""The PrimeCal tools against `get_availability`, on the same events: `python -m bench.primecal`."""

import asyncio
import statistics
from datetime import date, datetime, time, timedelta
from typing import Any

from bench.harness import Client, actor_of, add_key, add_user, print_table, scratch_instance, served
from models.system.database import transaction
from models.values.actor import Actor
from models.values.clock import now
from models.values.events import EventDraft
from providers.ical import Owner, build, write_file
from services import groups
from services.accounts.builtin import import_file

EVENTS_A_DAY = 50
WINDOW_DAYS = (1, 7, 30, 90)
GROUPS = 200
RUNS = 30


def _fill(actor: Actor, today: date) -> None:
    """Every tenth event repeats daily, and every fifth is stored in another zone."""
    owner, objects = Owner(actor.user.zone, frozenset()), []
    for day in range(max(WINDOW_DAYS)):
        morning = datetime.combine(today + timedelta(days=day), time(7), actor.user.zone)
        for number in range(EVENTS_A_DAY):
            repeats, start = number % 10 == 0, morning + timedelta(minutes=15 * number)
            draft = EventDraft(
                title=f"Meeting {number}",
                start=start,
                end=start + timedelta(minutes=45),
                time_zone="Europe/London" if number % 5 == 1 else actor.user.zone.key,
                location="Room 2",
                description="Agenda and notes. " * 5,
                rule="FREQ=DAILY" if repeats else None,
            )
            if day == 0 or not repeats:
                objects.append(build(draft, f"{day}-{number}", owner, actor.user.email))
    asyncio.run(import_file(actor, write_file("Work", objects), "Work"))


def _add_groups(user_id: int, count: int) -> None:
    actor = actor_of(user_id)
    with transaction() as db:
        for number in range(count):
            group = groups.create_group(db, actor, f"Team {number}")
            groups.attach_calendars(db, actor, group.id, list(actor.calendars), "read")


def _compared(short: Client, primecal: Client, window: dict[str, Any]) -> list[object]:
    """The calls take turns, so that a busy machine slows all of them alike."""
    calls = [
        (short, "get_availability", window | {"limit": 5000}),
        (primecal, "primecal_calendars_events_list", window),
        (primecal, "primecal_calendars_events_list", window | {"expandRecurrences": False}),
    ]
    available, listed, _ = (client.timed(tool, arguments)[1] for client, tool, arguments in calls)
    if len(available["events"]) != len(listed):
        raise RuntimeError("The two tools listed different events.")
    rounds = [[client.timed(tool, arguments)[0] for client, tool, arguments in calls] for _ in range(RUNS)]
    base, own, collapsed = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    return [f"{len(listed):,}", f"{base:.1f}", f"{own:.1f}", f"{own / base:.2f}×", f"{collapsed / base:.2f}×"]


def main() -> None:
    with scratch_instance():
        user_id = add_user()
        today = now().astimezone(actor_of(user_id).user.zone).date()
        _fill(actor_of(user_id), today)
        key = add_key(user_id, allow=["profile", "groups", "tasks"])
        with served() as server:
            short, primecal = Client(server.port, key), Client(server.port, key, "/api/mcp")
            windows = ({"from": str(today), "to": str(today + timedelta(days - 1))} for days in WINDOW_DAYS)
            print_table(
                ["Events", "`get_availability`, ms", "`_events_list`, ms", "Ratio", "Each series once"],
                (_compared(short, primecal, window) for window in windows),
            )
            tools, rows = ("primecal_calendar_userGroups_list", "primecal_context_snapshot"), []
            for total, added in ((1, 1), (GROUPS, GROUPS - 1)):
                _add_groups(user_id, added)
                rows.append([total, *(f"{primecal.median(tool) * 1000:.1f}" for tool in tools)])
            print()
            print_table(["Groups", "`_userGroups_list`, ms", "`_context_snapshot`, ms"], rows)


if __name__ == "__main__":
    main()
