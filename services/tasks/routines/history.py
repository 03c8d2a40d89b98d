"""How many runs in a row were finished, and how each member's turns went."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from types import MappingProxyType
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from sqlmodel import col, select

from models.system.database import Db
from models.tables.routines import Routine, RoutineRun
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from services.tasks.routines.plans import SYSTEM_PLANS
from services.tasks.spaces import spaces_for

Outcome = Literal["done", "skipped", "open", "missed"]


class Streak(NamedTuple):
    current: int = 0
    longest: int = 0
    last_completed: date | None = None
    total: int = 0
    history: Sequence[tuple[date, Outcome]] = ()
    turns: Mapping[tuple[int | None, Outcome], int] = MappingProxyType({})
    """By user id and outcome, the number of runs."""


def streak(db: Db, actor: Actor, routine_id: int) -> Streak:
    spaces = spaces_for(db, actor, "routines.streak")
    if routine_id not in SYSTEM_PLANS:
        spaces.get(db, Routine, routine_id)
    return streaks(db, actor, [routine_id])[routine_id]


def streaks(db: Db, actor: Actor, routine_ids: Sequence[int]) -> dict[int, Streak]:
    query = (
        select(RoutineRun, User.timezone)
        .join(Routine, col(Routine.id) == RoutineRun.routine_id)
        .join(User, col(User.id) == Routine.user_id)
        .where(col(Routine.id).in_(routine_ids), spaces_for(db, actor, "routines.streak").covers(Routine))
        .order_by(col(RoutineRun.day), col(RoutineRun.id))
    )
    runs, zones = defaultdict(list), {}
    for run, zone in db.exec(query):
        runs[run.routine_id].append(run)
        zones[run.routine_id] = zone
    counted = {key: _count(runs[key], now().astimezone(ZoneInfo(zones[key])).date()) for key in zones}
    return {routine_id: counted.get(routine_id, Streak()) for routine_id in routine_ids}


def _count(runs: list[RoutineRun], today: date) -> Streak:
    """Work out the streak. An unfinished run breaks it only once a later day's run has come."""
    latest_day = max((run.day for run in runs if run.day <= today), default=today)
    last_skips = {run.day: run.id for run in runs if run.skipped}
    current = longest = 0
    last_completed, history = None, list[tuple[date, Outcome]]()
    for run in runs:
        if run.is_complete:
            current, last_completed = current + 1, run.day
            longest = max(longest, current)
            history.append((run.day, "done"))
        elif run.id <= last_skips.get(run.day, 0):
            history.append((run.day, "skipped"))
        elif run.day >= latest_day:
            history.append((run.day, "open"))
        else:
            current = 0
            history.append((run.day, "missed"))
    turns = Counter((run.assignee_id, outcome) for run, (_, outcome) in zip(runs, history, strict=True))
    return Streak(current, longest, last_completed, sum(not run.skipped for run in runs), history, turns)
