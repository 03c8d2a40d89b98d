"""Starting and skipping a routine's runs."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlmodel import col, select

from models.system.database import Db, add, lock
from models.tables.routines import Routine, RoutineRun
from models.tables.tasks import Task
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Conflict
from services.notices import raise_notice
from services.tasks import TaskFields, TaskView
from services.tasks.editing import add_generated, task_from
from services.tasks.effects import discard, today_of, zone_of
from services.tasks.routines.plans import SYSTEM_PLANS, Plan
from services.tasks.routines.recurrence import Recurrence
from services.tasks.routines.turns import whose_turn
from services.tasks.spaces import spaces_for
from services.tasks.views import views_of

_DAY = timedelta(days=1)


class Started(NamedTuple):
    day: date
    assignee_id: int | None
    tasks: list[TaskView]


class Skipped(NamedTuple):
    day: date
    withdrawn_tasks: int


def start_now(db: Db, actor: Actor, routine_id: int) -> Started:
    """Create a routine's tasks now. For a ready-made routine, no run is recorded."""
    spaces = spaces_for(db, actor, "routines.instantiate")
    if plan := SYSTEM_PLANS.get(routine_id):
        day = today_of(db, actor.user.id)
        authors = dict.fromkeys(("title", "body"), actor.access_id) if actor.access_id else None
        drafts = [
            (Task(user_id=actor.user.id, title="", authors=authors), each) for each in _steps(plan, day)
        ]
        return Started(day, None, views_of(db, spaces, add_generated(db, drafts, actor.user.zone)))
    routine = spaces.locked(db, Routine, routine_id)
    run = RoutineRun(routine_id=routine.id, day=today_of(db, routine.user_id))
    tasks = _start(db, routine, run)
    return Started(run.day, run.assignee_id, views_of(db, spaces, tasks))


def skip(db: Db, actor: Actor, routine_id: int) -> Skipped:
    """Pass over today's run, or else the next. Asking again gives the same date."""
    spaces = spaces_for(db, actor, "routines.skip")
    if routine_id in SYSTEM_PLANS:
        raise Conflict("A ready-made routine never runs by itself.", advice="Skip the user's own copy of it.")
    routine = spaces.locked(db, Routine, routine_id)
    day = _day_to_skip(db, routine)
    due = next((run for run in _runs_on(db, routine, day) if run.due_day), None)
    run = due or add(db, RoutineRun(routine_id=routine.id, day=day, due_day=day))
    run.skipped = True
    made = db.exec(select(Task).where(Task.run_id == run.id, Task.status != "done")).all()
    withdrawn = [task for task in made if task.space == routine.space]
    for task in withdrawn:
        discard(db, task)
    return Skipped(day, len(withdrawn))


def day_to_skip(db: Db, actor: Actor, routine_id: int) -> date:
    return _day_to_skip(db, spaces_for(db, actor, "routines.skip").get(db, Routine, routine_id))


def _day_to_skip(db: Db, routine: Routine) -> date:
    today = today_of(db, routine.user_id)
    todays = _runs_on(db, routine, today)
    is_over = bool(todays) and all(run.is_complete for run in todays)
    day = Recurrence.of(routine).first_from(today + _DAY if is_over else today, routine.starts_on)
    if day is None:
        raise Conflict("This routine runs only when it is started, so there is no run to skip.")
    return day


def due_routines(db: Db) -> list[int]:
    query = select(Routine, User.timezone).join(User).where(col(Routine.next_day) <= now().date() + _DAY)
    return [
        routine.id
        for routine, zone in db.exec(query.where(~col(User.disabled)))
        if routine.next_day and Recurrence.of(routine).has_come(routine.next_day, ZoneInfo(zone))
    ]


def start_if_due(db: Db, routine_id: int) -> None:
    """Start the routine if it is due. If several dates were missed, only the latest gets tasks."""
    routine = lock(db, Routine, routine_id)
    if routine is None:
        return
    recurrence, zone, latest = Recurrence.of(routine), zone_of(db, routine.user_id), None
    while routine.next_day and recurrence.has_come(routine.next_day, zone):
        latest = routine.next_day
        routine.next_day = recurrence.first_from(latest + _DAY, routine.starts_on)
    if latest is None:
        return
    # Any run of that day will do: one that was skipped, or started early by hand.
    if not _runs_on(db, routine, latest):
        _start(db, routine, RoutineRun(routine_id=routine.id, day=latest, due_day=latest))


def _runs_on(db: Db, routine: Routine, day: date) -> Sequence[RoutineRun]:
    return db.exec(select(RoutineRun).where(RoutineRun.routine_id == routine.id, RoutineRun.day == day)).all()


def _start(db: Db, routine: Routine, run: RoutineRun) -> list[Task]:
    run.assignee_id = whose_turn(db, [routine]).get(routine.id)
    run.task_count = len(routine.steps)
    add(db, run)
    if run.assignee_id:
        raise_notice(db, run.assignee_id, f"It is your turn: {routine.name}.", link="/today")
    drafts = [(_blank_task(routine, run), fields) for fields in _steps(Plan.of(routine), run.day)]
    return add_generated(db, drafts, zone_of(db, routine.user_id))


def _blank_task(routine: Routine, run: RoutineRun) -> Task:
    task = task_from(routine, title="steps", body="name")
    task.run_id = run.id
    if run.assignee_id:
        task.assignee_id, task.assigned_by, task.assignment = run.assignee_id, routine.user_id, "accepted"
    return task


def _steps(plan: Plan, day: date) -> list[TaskFields]:
    return [
        TaskFields(title=step.title, body=f"Part of {plan.name}.", duration_minutes=step.minutes, due=day)
        for step in plan.steps
    ]
