"""What becomes of a group's tasks when someone leaves it."""

from sqlmodel import col, func, select, update

from models.system.database import Db
from models.tables.groups import GroupMember
from models.tables.household import HouseholdItem
from models.tables.routines import Routine
from models.tables.tasks import Task
from services.tasks.calendar import refresh_calendars

_holder = func.coalesce(Task.assignee_id, Task.user_id)
_NO_SLOT = {"scheduled_start": None, "scheduled_end": None, "split_into": None, "auto_scheduled": False}


def release_member(db: Db, group_id: int, user_id: int) -> None:
    """Handle a member leaving a group.

    Tasks assigned to them become unassigned, and what they created passes to the owner or else the
    longest-standing member.
    """
    staying = select(GroupMember.user_id).where(
        GroupMember.group_id == group_id, GroupMember.user_id != user_id
    )
    members = db.exec(staying.order_by(col(GroupMember.role) != "owner", col(GroupMember.id))).all()
    if not members:
        return
    of_group = update(Task).where(col(Task.space) == -group_id)
    theirs = of_group.where(_holder == user_id)
    db.exec(theirs.values(assignee_id=None, assigned_by=None, assignment=None, **_NO_SLOT))
    for table in (Task, Routine, HouseholdItem):
        made = update(table).where(col(table.group_id) == group_id, col(table.user_id) == user_id)
        db.exec(made.values(user_id=members[0]))
    _show_to_holders(db, group_id, [user_id, *members])


def release_group(db: Db, group_id: int) -> None:
    """Before a group is deleted: each of its tasks becomes the personal task of whoever has it."""
    for table in (Task, Routine, HouseholdItem):
        db.exec(update(table).where(col(table.group_id) == group_id).values(former_group_id=group_id))
    of_group = update(Task).where(col(Task.space) == -group_id)
    db.exec(of_group.values(user_id=_holder, assignee_id=None, assigned_by=None, assignment=None))
    members = db.exec(select(GroupMember.user_id).where(GroupMember.group_id == group_id)).all()
    refresh_calendars(db, also_of=members)


def _show_to_holders(db: Db, group_id: int, user_ids: list[int]) -> None:
    """Refresh the Tasks calendar of everyone who holds one of the group's tasks.

    One task per holder is enough to create a missing calendar.
    """
    samples = select(func.min(Task.id)).where(Task.space == -group_id).group_by(_holder)
    refresh_calendars(db, db.exec(select(Task).where(col(Task.id).in_(samples))).all(), also_of=user_ids)
