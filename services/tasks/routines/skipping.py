"""Leaving out a routine's runs: skipping dates, taking a skip back, and pausing."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from sqlmodel import col, select

from models.system.database import Db, add
from models.tables.routines import Routine, RoutineRun
from models.tables.tasks import Task
from models.values.actor import Actor
from models.values.errors import Conflict, Invalid
from services.tasks.effects import discard, today_of
from services.tasks.recurrence import Recurrence
from services.tasks.routines.plans import SYSTEM_PLANS
from services.tasks.routines.runs import runs_on, start
from services.tasks.routines.turns import give_turn
from services.tasks.spaces import spaces_for

SKIP = "routines.skip"
LONGEST_PAUSE = timedelta(days=366)
_DAY = timedelta(days=1)
_DAYS_OFFERED = 14


class Skipped(NamedTuple):
    day: date
    withdrawn_tasks: int


def skip(db: Db, actor: Actor, routine_id: int, day: date | None = None) -> Skipped:
    """Pass over the run of `day`. By default that is today's or else the next, also if asked again."""
    routine = _locked(db, actor, routine_id)
    today = today_of(db, routine.user_id)
    day = day or next(_unfinished_days(db, routine, today), None)
    if day is None:
        raise Conflict("This routine runs only when it is started, so there is no run to skip.")
    if day < today or day != next(_unfinished_days(db, routine, day), None):
        raise Conflict(f"This routine has no run to skip on {day}.")
    runs = [run for run in runs_on(db, routine, day) if not run.is_complete]
    if not runs:
        runs = [add(db, RoutineRun(routine_id=routine.id, day=day, due_day=day, skipped=True))]
        if day == today:
            give_turn(db, routine, runs[0])
    for run in runs:
        run.skipped = True
    made = select(Task).where(col(Task.run_id).in_([run.id for run in runs]), Task.status != "done")
    withdrawn = [task for task in db.exec(made) if task.space == routine.space]
    for task in withdrawn:
        discard(db, task)
    return Skipped(day, len(withdrawn))


def days_to_skip(db: Db, actor: Actor, routine_id: int) -> list[date]:
    """The next dates whose runs can be skipped."""
    routine = spaces_for(db, actor, SKIP).get(db, Routine, routine_id)
    first = today = today_of(db, routine.user_id)
    if not runs_on(db, routine, today):
        first = max(today, routine.next_day or today)
    days = _unfinished_days(db, routine, first)
    unskipped = (day for day in days if not (runs := runs_on(db, routine, day)) or not runs[-1].skipped)
    return list(islice(unskipped, _DAYS_OFFERED))


def take_back_skip(db: Db, actor: Actor, routine_id: int, day: date) -> None:
    """Let a skipped run take place after all. If it had begun or is due, its tasks are made now."""
    actor.require_in_person()
    routine = _locked(db, actor, routine_id)
    runs = runs_on(db, routine, day)
    if day < today_of(db, routine.user_id) or not runs or not (run := runs[-1]).skipped:
        raise Conflict("This run is over, or is no longer skipped.")
    if run.due_day and (day > today_of(db, routine.user_id) or day == routine.next_day):
        db.delete(run)
    elif run.task_count:
        start(db, routine, run, done=db.exec(select(Task.title).where(Task.run_id == run.id)).all())
    else:
        # Turns follow the order of the rows, and this one may be older than runs that took place before it.
        db.delete(run)
        db.flush()
        start(db, routine, RoutineRun(routine_id=routine.id, day=day, due_day=run.due_day))


def pause(db: Db, actor: Actor, routine_id: int, first: date | None, last: date | None) -> None:
    """Keep a routine from starting by itself from `first` through `last`. Turns and streak are kept."""
    actor.require_in_person()
    routine = _locked(db, actor, routine_id)
    today = today_of(db, routine.user_id)
    if first is None or last is None:
        raise Invalid("Choose the first and the last day of the pause.")
    if last < max(first, today):
        raise Invalid("The last day cannot be before the first, or in the past.")
    if last - max(first, today) >= LONGEST_PAUSE:
        raise Invalid("A pause lasts at most a year.")
    routine.paused_from, routine.paused_until = first, last


def end_pause(db: Db, actor: Actor, routine_id: int) -> None:
    actor.require_in_person()
    routine = _locked(db, actor, routine_id)
    routine.paused_from = routine.paused_until = None


def _locked(db: Db, actor: Actor, routine_id: int) -> Routine:
    spaces = spaces_for(db, actor, SKIP)
    if routine_id in SYSTEM_PLANS:
        raise Conflict("A ready-made routine never runs by itself.", advice="Skip the user's own copy of it.")
    return spaces.locked(db, Routine, routine_id)


def _unfinished_days(db: Db, routine: Routine, first: date) -> Iterator[date]:
    """Yield the dates from `first` on that have a run which is open, skipped or still to come."""
    recurrence = Recurrence.of(routine)
    day: date | None = first
    while day:
        if runs := runs_on(db, routine, day):
            if not all(run.is_complete for run in runs):
                yield day
        elif recurrence.falls_on(day, routine.starts_on) and not routine.is_paused_on(day):
            yield day
        day = recurrence.first_from(day + _DAY, routine.starts_on)
