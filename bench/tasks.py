"""Task lists and focus at 500 and at 50,000 tasks: `python -m bench.tasks`."""

import random
import statistics
from contextlib import ExitStack
from datetime import date, timedelta
from typing import Any

from sqlalchemy import insert

from bench.harness import Client, actor_of, add_key, add_user, print_table, scratch_instance, served
from models.system.database import add, transaction
from models.tables.groups import Group, GroupMember
from models.tables.tasks import PRIORITIES, Task, TaskLabel
from services.tasks import TaskFields, labels
from services.tasks.fields import apply

SIZES = (500, 50_000)
RUNS = 40
DAY = date(2030, 6, 3)
COMMON_LABEL, RARE_LABEL = 1, 2
_WORDS = ("call", "buy", "write", "fix", "plan", "book", "clean", "pay", "garden", "report", "invoice", "car")
_LIST, _FOCUS = "primecal_tasks_list", "primecal_tasks_focus_list"

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "List": (_LIST, {}),
    "List by status and priority": (_LIST, {"status": "todo", "priority": "high"}),
    "List by due range": (_LIST, {"dueFrom": str(DAY), "dueTo": str(DAY + timedelta(days=90))}),
    "List by a common label": (_LIST, {"labelId": COMMON_LABEL}),
    "List by a rare label": (_LIST, {"labelId": RARE_LABEL}),
    "List by a common word": (_LIST, {"search": "garden"}),
    "List by a rare word": (_LIST, {"search": "passport"}),
    "Focus": (_FOCUS, {"date": str(DAY)}),
    "Focus with every dated task overdue": (_FOCUS, {"date": str(DAY + timedelta(days=400))}),
}


def _fields(number: int, chance: random.Random) -> TaskFields:
    """The oldest 20 are due on the day and have the rare word, so both sizes give the same short answers."""
    is_rare, is_done = number <= 20, number % 3 == 0
    days_ahead = 0 if is_rare else chance.randint(1, 365) * (-1 if is_done else 1)
    return TaskFields(
        title=" ".join(chance.sample(_WORDS, 3)) + (" passport" if is_rare else ""),
        body=" ".join(chance.choices(_WORDS, k=12)),
        status="done" if is_done else "todo",
        priority=chance.choice(PRIORITIES),
        due=DAY + timedelta(days=days_ahead) if is_rare or number % 5 else None,
    )


def _fill(user_id: int, size: int) -> int:
    """A quarter of the tasks are a group's, whose id this returns."""
    actor, chance = actor_of(user_id), random.Random(7)
    with transaction() as db:
        group_id = add(db, Group(name="Family")).id
        db.add(GroupMember(group_id=group_id, user_id=user_id, role="owner"))
        for name in ("Common", "Rare"):
            labels.create_label(db, actor, name)
        rows = []
        for number in range(1, size + 1):
            task = Task(id=number, user_id=user_id, group_id=None if number % 4 else group_id, title="")
            apply(task, _fields(number, chance), actor.user.zone)
            rows.append(task.model_dump(exclude={"space"}))
        db.connection().execute(insert(Task), rows)
        labelled = {COMMON_LABEL: range(1, size, 5), RARE_LABEL: range(1, 21)}
        links = [{"task_id": task, "label_id": label} for label in labelled for task in labelled[label]]
        db.connection().execute(insert(TaskLabel), links)
    return group_id


def _client(stack: ExitStack, size: int) -> Client:
    stack.enter_context(scratch_instance())
    user_id = add_user()
    key = add_key(user_id, allow=[f"tasks={_fill(user_id, size)}"])
    return Client(stack.enter_context(served()).port, key)


def _row(name: str, clients: list[Client]) -> list[str]:
    # Turn by turn, so that other load on the machine weighs on both sizes alike.
    rounds = [[client.timed(*CASES[name]) for client in clients] for _ in range(RUNS)]
    small, large = (statistics.median(seconds for seconds, _ in calls) for calls in zip(*rounds, strict=True))
    listed = " and ".join(str(len(answer)) for _, answer in rounds[0])
    return [name, listed, f"{small * 1000:.1f} ms", f"{large * 1000:.1f} ms", f"{large / small:.2f}×"]


def main() -> None:
    with ExitStack() as stack:
        clients = [_client(stack, size) for size in SIZES]
        head = ["Call", "Tasks listed", *(f"{size:,} tasks" for size in SIZES), "Ratio"]
        print_table(head, (_row(name, clients) for name in CASES))


if __name__ == "__main__":
    main()
