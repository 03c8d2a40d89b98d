"""What 100 rules add to `create_event`, and how the rule tools grow: `python -m bench.automation`."""

import statistics
import time
from datetime import timedelta

from sqlmodel import col, func, select

from bench.harness import Client, actor_of, add_key, add_user, print_table, scratch_instance, served
from models.system.database import reading, transaction
from models.tables.jobs import Job
from models.values.clock import now
from services.accounts.builtin import create_calendar
from services.accounts.changes import EVENT_CHANGED
from services.automation import Action, Condition, Definition, save_rule

RULES = 100
SERIES = ((1, 50), (30, 6))
"""Calls in a row, and how many turns of them."""


def _user_with_rules(count: int) -> str:
    """Each event meets the conditions of one rule, and is recorded as skipped by all others."""
    user_id = add_user(f"rules{count}@example.org")
    with transaction() as db:
        calendar_id = create_calendar(db, actor_of(user_id), "Work").id
    actor = actor_of(user_id)
    with transaction() as db:
        for number in range(count):
            conditions = (
                Condition(value=f"project {number}."),
                Condition(field="location", operator="matches", value=r"room \d+"),
            )
            rule = Definition(
                name=f"Rule {number}",
                calendar_ids=(calendar_id,),
                conditions=conditions,
                actions=(Action(kind="set_color", text="#2563eb"),),
            )
            save_rule(db, actor, None, rule)
    return add_key(user_id, allow=["automation"])


def _create(client: Client, number: int) -> float:
    start = now() + timedelta(hours=24 + 2 * number)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=1)).isoformat()}
    return client.timed(
        "create_event", {"title": f"Project {number % RULES}.", "location": "Room 2", **times}
    )[0]


def _let_rules_finish() -> None:
    while True:
        with reading() as db:
            if not db.exec(select(func.count()).where(col(Job.kind) == EVENT_CHANGED)).one():
                return
        time.sleep(0.05)


def _timings(clients: list[Client], calls: int, turns: int) -> list[list[float]]:
    """The users take turns, so that both meet the same machine."""
    seconds: list[list[float]] = [[] for _ in clients]
    for turn in range(turns * calls, 2 * turns * calls, calls):
        for client, own in zip(clients, seconds, strict=True):
            own += [_create(client, turn + call) for call in range(calls)]
            _let_rules_finish()
    return seconds


def main() -> None:
    with scratch_instance():
        keys = [_user_with_rules(count) for count in (0, RULES)]
        with served() as server:
            clients, rows = [Client(server.port, key) for key in keys], []
            for client in clients:
                _create(client, 0)
            for calls, turns in SERIES:
                timings = _timings(clients, calls, turns)
                for measure in (statistics.median, statistics.mean):
                    without, with_rules = map(measure, timings)
                    rows.append(
                        (
                            f"{calls} in a row, {measure.__name__}",
                            f"{without * 1000:.1f} ms",
                            f"{with_rules * 1000:.1f} ms",
                            f"{with_rules / without:.2f}",
                        )
                    )
            print_table(("create_event", "No rules", f"{RULES} rules", "Ratio"), rows)
            print()
            tools = {"list": {}, "get": {"ruleId": 1}, "audit_list": {"ruleId": 1}}
            medians = (
                (name, clients[1].median(f"primecal_automation_rules_{name}", given))
                for name, given in tools.items()
            )
            print_table(
                (f"With {RULES} rules and their runs", "Median"),
                ((name, f"{each * 1000:.1f} ms") for name, each in medians),
            )


if __name__ == "__main__":
    main()
