"""Many users and mixed calls for a long time, on PostgreSQL: `python -m bench.soak [--minutes 10]`.

Rounds against one process and against two take turns, so that a busy machine slows both alike.
Each visit removes what it made: memory that grows is not explained by more data.
"""

import argparse
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any

import orjson

from bench.harness import (
    PASSWORD,
    Client,
    Server,
    actor_of,
    add_key,
    print_table,
    resident_mib,
    scratch_instance,
    served,
)
from models.system.database import add, transaction
from models.system.runtime import settings
from models.tables.users import User
from services import identity
from services.accounts.builtin import create_calendar
from tests.fixtures.calendars import SampleCalendar, at, day, days, vevent
from tests.fixtures.instance import running_postgres

CLIENTS, ROUNDS, EVENTS = 16, 20, 100

Ask = Callable[..., Any]


class CallFailed(Exception):
    pass


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def add_users(count: int) -> list[str]:
    """The key of each."""
    dice, hashed, keys = random.Random(0), identity.hash_password(PASSWORD).encoded, []
    for number in range(count):
        user = User(
            email=f"{number}@example.org", name="Soak", password_hash=hashed, timezone="Europe/Berlin"
        )
        with transaction() as db:
            add(db, user)
        actor = actor_of(user.id)
        with transaction() as db:
            calendar = SampleCalendar(create_calendar(db, actor, "Work").id, "Work")
        calendar.put(
            vevent("Stand-up", at(-30, 9), "RRULE:FREQ=WEEKLY;BYDAY=MO,WE,FR"),
            *(vevent(f"Meeting {n}", at(dice.randint(-30, 90), dice.randint(8, 17))) for n in range(EVENTS)),
        )
        keys.append(add_key(user.id, allow=["planning", "profile", "tasks"]))
    return keys


def look(ask: Ask, dice: random.Random) -> None:
    first = dice.randint(-20, 60)
    ask("list_calendars")
    ask("get_availability", **days(first, first + dice.choice([1, 7, 30])))


def search(ask: Ask, dice: random.Random) -> None:
    ask("search_events", query=f"Meeting {dice.randrange(EVENTS)}")


def plan(ask: Ask, dice: random.Random) -> None:
    ask("primecal_context_snapshot")
    ask("find_free_time", duration_minutes=dice.choice([30, 60]), **days(1, 14))


def book(ask: Ask, dice: random.Random) -> None:
    ahead, hour = dice.randint(1, 30), dice.randint(8, 17)
    start, end = at(ahead, hour).isoformat(), at(ahead, hour + 1).isoformat()
    event_id = ask("create_event", title="Call", start=start, end=end)["event_id"]
    ask("update_event", event_id=event_id, location="Room 2")
    ask("delete_event", event_id=event_id)


def work(ask: Ask, dice: random.Random) -> None:
    task_id = ask("primecal_tasks_create", title="Report", dueDate=str(day(dice.randint(1, 9))))["id"]
    ask("primecal_tasks_list")
    ask("primecal_tasks_update", taskId=task_id, status="done")
    ask("primecal_tasks_delete", taskId=task_id)


VISITS = {look: 10, search: 3, plan: 3, book: 2, work: 2}


def asking(client: Client, tally: Tally) -> Ask:
    def ask(tool: str, **arguments: object) -> Any:
        began = time.perf_counter()
        try:
            # Not `send`, whose second try would hide a dropped connection.
            client.begin("tools/call", {"name": tool, "arguments": arguments})
            answer = client.answer_in(client.reply())
        except (OSError, HTTPException, RuntimeError, orjson.JSONDecodeError) as error:
            raise CallFailed(f"{tool}: {error!r:.300}") from error
        tally.seconds.append(time.perf_counter() - began)
        if isinstance(answer, dict) and answer.get("complete") is False:
            raise CallFailed(f"{tool}: incomplete")
        return answer

    return ask


def one_round(servers: list[Server], keys: list[str], seconds: float, seed: int) -> Tally:
    tally, end = Tally(), time.monotonic() + seconds

    def keep_visiting(number: int) -> None:
        dice = random.Random(seed * CLIENTS + number)
        while time.monotonic() < end:
            [visit] = dice.choices(list(VISITS), list(VISITS.values()))
            try:
                visit(asking(Client(dice.choice(servers).port, dice.choice(keys)), tally), dice)
            except CallFailed as failure:
                tally.errors.append(str(failure))

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(keep_visiting, range(CLIENTS)))
    return tally


def soak(servers: list[Server], keys: list[str], minutes: float) -> Counter[str]:
    """Prints the figures and returns the errors."""
    errors: Counter[str] = Counter()
    rates: dict[int, list[float]] = {1: [], 2: []}
    start = time.monotonic()

    def rows() -> Iterator[list[object]]:
        for number in range(ROUNDS):
            began, count = time.monotonic(), number % 2 + 1
            tally = one_round(servers[:count], keys, minutes * 60 / ROUNDS, number)
            rates[count].append(len(tally.seconds) / (time.monotonic() - began))
            errors.update(tally.errors)
            waits = sorted(tally.seconds) or [0]
            yield [
                f"{(time.monotonic() - start) / 60:.1f}",
                count,
                f"{rates[count][-1]:.0f}",
                *(f"{waits[int(len(waits) * share)] * 1000:.0f}" for share in (0.5, 0.99)),
                len(tally.errors),
                *map(resident_mib, servers),
            ]

    head = ["Minute", "Processes", "Calls/s", "Median ms", "p99 ms", "Errors", "MiB, first", "MiB, second"]
    print_table(head, rows())
    one, two = (statistics.median(each) for each in rates.values())
    print(f"\nCalls a second: {one:.0f} with one process, {two:.0f} with two ({two / (one or 1):.2f}×).")
    return errors


def logged_errors() -> list[str]:
    lines = (settings().data_dir / "server.log").read_text().splitlines()
    return [f"logged: {line.partition(',')[2]}" for line in lines if '"level":"error"' in line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--users", type=int, default=200)
    options = parser.parse_args()
    with running_postgres() as cluster, scratch_instance(database_url=cluster.new_database()):
        keys = add_users(options.users)
        with served() as first, served() as second:
            errors = soak([first, second], keys, options.minutes)
        errors.update(logged_errors())
    print(f"Errors: {errors.total()}")
    for error, count in errors.most_common(20):
        print(f"{count:6} × {error}")
    sys.exit(bool(errors))


if __name__ == "__main__":
    main()
