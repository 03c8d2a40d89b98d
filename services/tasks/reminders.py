"""Reminders: tasks that send one notice, when they are due, to each user who asked for it."""

from datetime import datetime
from zoneinfo import ZoneInfo

from models.system.database import Db, lock
from models.system.runtime import settings
from models.tables.tasks import Task
from models.tables.users import User
from models.values.clock import now
from models.values.errors import Invalid
from services import jobs
from services.mail import send_mail
from services.notices import raise_notice
from services.tasks.spaces import is_member

REMIND = "tasks.remind"


def choose(task: Task, user_id: int, *, is_wanted: bool) -> None:
    """Turn one user's reminder of a task on or off."""
    if is_wanted and task.due_at is None:
        raise Invalid("A reminder needs a time.")
    users = {str(user_id): False} | (task.reminded_users or {})
    if not is_wanted:
        del users[str(user_id)]
    task.reminded_users, task.is_reminder = users or None, bool(users)


def arm(db: Db, task: Task) -> None:
    """Queue the job that sends the reminders. The job checks the task again, so a stale one is harmless."""
    if moment := _next_moment(db, task):
        jobs.enqueue(db, REMIND, {"task_id": task.id}, at=moment, key=f"{REMIND}:{task.id}")


def remind(db: Db, task_id: int) -> datetime | None:
    """Send the reminders that are due, and return when the next one is."""
    if (task := lock(db, Task, task_id)) is None:
        return None
    for user, moment in _waiting(db, task):
        if moment <= now():
            task.reminded_users = (task.reminded_users or {}) | {str(user.id): True}
            _send(db, task, user)
    return _next_moment(db, task)


def _send(db: Db, task: Task, user: User) -> None:
    sees_task = is_member(db, task.group_id, user.id) if task.group_id else user.id == task.user_id
    if sees_task and not user.disabled:
        raise_notice(db, user.id, f"Reminder: {task.title}", link="/today")
        text = "\n\n".join(filter(None, (task.title, task.body, f"{settings().public_url}/today")))
        send_mail(db, user.email, f"Reminder: {task.title}", text)


def _next_moment(db: Db, task: Task) -> datetime | None:
    return min((moment for _, moment in _waiting(db, task)), default=None)


def _waiting(db: Db, task: Task) -> list[tuple[User, datetime]]:
    """Who is still to be reminded, and when. With only a date, that is the start of their working day."""
    if task.is_done or task.due_at is None:
        return []
    users = (db.get(User, int(each)) for each, is_sent in (task.reminded_users or {}).items() if not is_sent)
    day = task.due_day
    return [
        (user, datetime.combine(day, user.work_start, ZoneInfo(user.timezone)) if day else task.due_at)
        for user in users
        if user
    ]
