"""Listing, writing and copying routines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from sqlmodel import col, select

from models.system.database import Db, add
from models.tables.routines import Routine, RoutineRun
from models.values.actor import Actor
from models.values.clock import now, today_in
from models.values.errors import Forbidden, Invalid
from services.tasks.effects import today_of, zone_of
from services.tasks.recurrence import Recurrence
from services.tasks.routines.plans import SYSTEM_PLANS, Plan
from services.tasks.routines.turns import whose_turn
from services.tasks.spaces import spaces_for

MAX_ROUTINES = 200


class RoutineView(NamedTuple):
    id: int
    plan: Plan
    group_id: int | None = None
    next_day: date | None = None
    next_assignee_id: int | None = None
    skipped_days: Sequence[date] = ()
    """From today on."""
    pause: tuple[date, date] | None = None
    """The first and last day of a pause that is not over."""

    @property
    def is_system(self) -> bool:
        return self.id in SYSTEM_PLANS


def list_routines(db: Db, actor: Actor, group_id: int | None = None) -> list[RoutineView]:
    """The user's and their groups' routines, then the ready-made ones."""
    covered = spaces_for(db, actor, "routines.list").covers(Routine, group_id)
    routines = db.exec(select(Routine).where(covered).order_by(col(Routine.id))).all()
    return [*_views(db, routines), *(RoutineView(*system) for system in SYSTEM_PLANS.items())]


def clone_routine(db: Db, actor: Actor, routine_id: int, group_id: int | None = None) -> RoutineView:
    spaces = spaces_for(db, actor, "routines.clone")
    if (plan := SYSTEM_PLANS.get(routine_id)) is None:
        # The copy shows all of the original.
        spaces_for(db, actor, "routines.list").get(db, Routine, routine_id)
        plan = Plan.of(spaces.get(db, Routine, routine_id))
    spaces.check_group(group_id)
    return _saved(db, actor, _blank(db, actor, group_id), plan)


def save_routine(
    db: Db, actor: Actor, routine_id: int | None, plan: Plan, group_id: int | None
) -> RoutineView:
    actor.require_in_person()
    spaces = spaces_for(db, actor, "routines.list")
    spaces.check_group(group_id)
    routine = _blank(db, actor, group_id) if routine_id is None else spaces.locked(db, Routine, routine_id)
    if group_id != routine.group_id and routine.user_id != actor.user.id:
        raise Forbidden("Only the person who made a routine can move it out of its group.")
    routine.move_to(group_id)
    return _saved(db, actor, routine, plan)


def delete_routine(db: Db, actor: Actor, routine_id: int) -> None:
    """Delete a routine. The tasks that it has made stay."""
    actor.require_in_person()
    spaces = spaces_for(db, actor, "routines.list")
    routine = spaces.locked(db, Routine, routine_id)
    if not spaces.runs(routine):
        raise Forbidden("A group's routine can be deleted by its author or the group's admins.")
    db.delete(routine)


def _blank(db: Db, actor: Actor, group_id: int | None) -> Routine:
    if len(db.exec(select(Routine.id).where(Routine.user_id == actor.user.id)).all()) >= MAX_ROUTINES:
        raise Invalid(f"One person can have at most {MAX_ROUTINES} routines. Delete one in Kalends first.")
    today = today_in(actor.user.zone)
    return Routine(user_id=actor.user.id, group_id=group_id, name="", starts_on=today)


def _saved(db: Db, actor: Actor, routine: Routine, plan: Plan) -> RoutineView:
    earlier, texts = Recurrence.of(routine), routine.texts
    routine.sqlmodel_update(plan.columns())
    routine.note_author(actor.access_id, texts)
    recurrence, zone = Recurrence.of(routine), zone_of(db, routine.user_id)
    if recurrence != earlier:
        today = today_in(zone)
        if replace(recurrence, at=earlier.at) != earlier:
            # "Every two weeks" counts from the first day that fits.
            routine.starts_on = replace(recurrence, interval=1).first_from(today, today) or today
        first = today + timedelta(days=1) if recurrence.has_come(today, zone) else today
        routine.next_day = recurrence.first_from(first, routine.starts_on)
    return _views(db, [add(db, routine)])[0]


def _views(db: Db, routines: Sequence[Routine]) -> list[RoutineView]:
    turns = whose_turn(db, routines)
    # No time zone is more than a day behind UTC.
    recent = select(RoutineRun).where(
        col(RoutineRun.routine_id).in_([routine.id for routine in routines]),
        RoutineRun.day >= now().date() - timedelta(days=1),
    )
    is_skipped: dict[int, dict[date, bool]] = defaultdict(dict)
    for run in db.exec(recent.order_by(col(RoutineRun.day), col(RoutineRun.id))):
        is_skipped[run.routine_id][run.day] = run.skipped
    todays = {user_id: today_of(db, user_id) for user_id in {routine.user_id for routine in routines}}
    views = []
    for routine in routines:
        plan, day, today, runs = (
            Plan.of(routine),
            routine.next_day,
            todays[routine.user_id],
            is_skipped[routine.id],
        )
        while day and (day in runs or routine.is_paused_on(day)):
            day = plan.recurrence.first_from(day + timedelta(days=1), routine.starts_on)
        first, last, member = routine.paused_from, routine.paused_until, turns.get(routine.id)
        views.append(
            RoutineView(
                routine.id,
                plan,
                routine.group_id,
                day,
                next_assignee_id=member.user_id if member else None,
                skipped_days=[each for each, skipped in runs.items() if skipped and each >= today],
                pause=(first, last) if first and last and last >= today else None,
            )
        )
    return views
