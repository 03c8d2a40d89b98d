"""Whose turn a routine is. This follows from the latest run that took place, so skips do not count."""

from collections import defaultdict
from collections.abc import Sequence

from sqlmodel import col, func, select

from models.system.database import Db
from models.tables.groups import GroupMember
from models.tables.routines import Routine, RoutineRun
from models.tables.users import User


def whose_turn(db: Db, routines: Sequence[Routine]) -> dict[int, GroupMember]:
    """By routine id, the next member in the order of joining, for the routines whose group takes turns."""
    groups = {
        routine.id: routine.group_id for routine in routines if routine.group_id and routine.takes_turns
    }
    if not groups:
        return {}
    took_place = (col(RoutineRun.routine_id).in_(groups), ~col(RoutineRun.skipped))
    latest = select(func.max(RoutineRun.id)).where(*took_place).group_by(col(RoutineRun.routine_id))
    runs = select(RoutineRun.routine_id, RoutineRun.member_number).where(col(RoutineRun.id).in_(latest))
    previous, members = dict(db.exec(runs).all()), defaultdict(list)
    active = (
        select(GroupMember)
        .join(User)
        .where(col(GroupMember.group_id).in_(groups.values()), ~col(User.disabled))
    )
    for member in db.exec(active.order_by(col(GroupMember.id))):
        members[member.group_id].append(member)
    return {
        routine_id: _after(previous.get(routine_id) or 0, members[group_id])
        for routine_id, group_id in groups.items()
        if members[group_id]
    }


def give_turn(db: Db, routine: Routine, run: RoutineRun) -> None:
    """Note in a new or skipped run whose turn it is."""
    member = whose_turn(db, [routine]).get(routine.id)
    run.assignee_id, run.member_number = (member.user_id, member.id) if member else (None, None)


def _after(member_number: int, members: list[GroupMember]) -> GroupMember:
    return next((member for member in members if member.id > member_number), members[0])
