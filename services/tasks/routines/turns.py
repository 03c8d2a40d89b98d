"""Whose turn a routine is. This follows from the latest run that took place, so skips do not count."""

from collections.abc import Sequence

from sqlmodel import col, func, select

from models.system.database import Db
from models.tables.routines import Routine, RoutineRun
from services.tasks.spaces import members


def whose_turn(db: Db, routines: Sequence[Routine]) -> dict[int, int]:
    """Routine id → user id, for the routines whose group takes turns."""
    groups = {
        routine.id: routine.group_id for routine in routines if routine.group_id and routine.takes_turns
    }
    if not groups:
        return {}
    took_place = (col(RoutineRun.routine_id).in_(groups), ~col(RoutineRun.skipped))
    latest = select(func.max(RoutineRun.id)).where(*took_place).group_by(col(RoutineRun.routine_id))
    previous = dict(
        db.exec(
            select(RoutineRun.routine_id, RoutineRun.assignee_id).where(col(RoutineRun.id).in_(latest))
        ).all()
    )
    people = members(db, groups.values())
    return {
        routine_id: _after(previous.get(routine_id), list(people[group_id]))
        for routine_id, group_id in groups.items()
        if people[group_id]
    }


def _after(previous: int | None, people: list[int]) -> int:
    return people[(people.index(previous) + 1) % len(people)] if previous in people else people[0]
