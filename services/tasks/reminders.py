"""Reminders: tasks that send one notice when they are due."""

from datetime import datetime
from zoneinfo import ZoneInfo

from models.system.database import Db, lock
from models.system.runtime import settings
from models.tables.tasks import Task
from models.tables.users import User
from models.values.clock import now
from services import jobs
from services.mail import send_mail
from services.notices import raise_notice
from services.tasks.spaces import is_member

REMIND = "tasks.remind"


def arm(db: Db, task: Task) -> None:
    """Queue the job that sends the reminder. The job checks the task again, so a stale one is harmless."""
    if moment := _speaks_at(db, task):
        jobs.enqueue(db, REMIND, {"task_id": task.id}, at=moment, key=f"{REMIND}:{task.id}")


def remind(db: Db, task_id: int) -> datetime | None:
    """Send the reminder if it is due. If it has been postponed, return when to try again."""
    task = lock(db, Task, task_id)
    moment = _speaks_at(db, task) if task else None
    if task is None or moment is None or moment > now():
        return moment
    task.reminded = True
    holder = db.get_one(User, task.holder_id)
    if not holder.disabled and (task.group_id is None or is_member(db, task.group_id, holder.id)):
        raise_notice(db, holder.id, f"Reminder: {task.title}", link="/today")
        text = "\n\n".join(filter(None, (task.title, task.body, f"{settings().public_url}/today")))
        send_mail(db, holder.email, f"Reminder: {task.title}", text)
    return None


def _speaks_at(db: Db, task: Task) -> datetime | None:
    """When to send the reminder, if at all. With only a date, that is the start of the working day."""
    if not task.is_reminder or task.reminded or task.is_done:
        return None
    if task.due_day is None:
        return task.due_at
    holder = db.get_one(User, task.holder_id)
    return datetime.combine(task.due_day, holder.work_start, ZoneInfo(holder.timezone))
