"""Creating, changing and deleting tasks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

from sqlmodel import col

from models.system.database import Db, add
from models.tables.spaces import InSpace
from models.tables.tasks import MAX_MINUTES, MAX_SPREAD, Block, Task, blocks_between, held_by
from models.values.actor import Actor
from models.values.checks import bounded
from models.values.errors import Forbidden, Invalid, NotFound
from models.values.events import Moment
from providers.tasks import block_id
from services.events.handles import split_event_id
from services.tasks import dependencies, reminders, repeats
from services.tasks.assignments import assign
from services.tasks.calendar import refresh_calendars, task_of_entry
from services.tasks.effects import Before, discard, settle
from services.tasks.fields import TaskFields, apply, minutes_of
from services.tasks.labels import set_labels
from services.tasks.spaces import Spaces, is_member, spaces_for
from services.tasks.views import TaskView, may_list, view_of


def create_task(db: Db, actor: Actor, fields: TaskFields) -> TaskView:
    """Create a task. To find a time slot for it as well, use `save_task`."""
    spaces = spaces_for(db, actor, "tasks.create")
    return view_of(db, spaces, store(db, spaces, None, fields))


def update_task(db: Db, actor: Actor, task_id: int, fields: TaskFields) -> TaskView:
    spaces = spaces_for(db, actor, "tasks.update")
    return view_of(db, spaces, store(db, spaces, spaces.locked(db, Task, task_id), fields))


def reopen_task(db: Db, actor: Actor, task_id: int) -> TaskView:
    """Give a done task the status that it had before."""
    task = spaces_for(db, actor, "tasks.update").locked(db, Task, task_id)
    return update_task(
        db, actor, task_id, TaskFields(status=(task.open_status or "todo") if task.is_done else None)
    )


def move_entry(db: Db, actor: Actor, event_id: str, start: Moment, end: Moment) -> TaskView:
    """Apply a dragged calendar entry to its task: move the slot if it has one, or else the due date."""
    spaces = spaces_for(db, actor, "tasks.update")
    task = spaces.locked(db, Task, task_of_entry(db, actor, event_id))
    if task.scheduled_start is None:
        fields = TaskFields(due=start)
    elif isinstance(start, datetime) and isinstance(end, datetime):
        if task.split_into:
            others = [block for block in task.blocks if block_id(block[0]) != split_event_id(event_id)[1]]
            if len(others) == len(task.blocks):
                raise NotFound("This block has moved. Reload the calendar.")
            move_blocks(db, spaces, task, [*others, (start, end)])
            return view_of(db, spaces, task)
        fields = TaskFields(scheduled_start=start, scheduled_end=end)
    else:
        raise Invalid("A task's slot needs a time of day. To free the slot, open the task.")
    return view_of(db, spaces, store(db, spaces, task, fields))


def move_blocks(db: Db, spaces: Spaces, task: Task, blocks: Sequence[Block]) -> None:
    """Put the blocks of a locked task's slot where the user wants them."""
    before = Before.of(task)
    blocks = sorted((start.astimezone(UTC), end.astimezone(UTC)) for start, end in blocks)
    if any(one >= other for one, other in blocks) or any(
        one[1] > other[0] for one, other in pairwise(blocks)
    ):
        raise Invalid("Each block of a task needs a time of its own.")
    if blocks[-1][1] - blocks[0][0] > MAX_SPREAD:
        raise Invalid(f"The blocks of a task must lie within {MAX_SPREAD.days} days.")
    take_on(db, spaces.actor, task)
    task.duration_minutes = bounded(minutes_of(blocks), "The duration in minutes", 1, MAX_MINUTES)
    task.set_blocks(blocks)
    task.auto_scheduled = False
    dependencies.check_order(db, spaces, task)
    settle(db, task, before)


def delete_task(db: Db, actor: Actor, task_id: int) -> None:
    spaces = spaces_for(db, actor, "tasks.delete")
    task = spaces.locked(db, Task, task_id)
    if not spaces.runs(task) and task.holder_id != actor.user.id:
        raise Forbidden("A group's task can be deleted by its author, its assignee or the group's admins.")
    discard(db, task)


def create_reminder(db: Db, actor: Actor, fields: TaskFields) -> TaskView:
    spaces = spaces_for(db, actor, "reminders.create")
    return view_of(db, spaces, store(db, spaces, None, replace(fields, is_reminder=True)))


def update_reminder(db: Db, actor: Actor, task_id: int, fields: TaskFields) -> TaskView:
    """Change a reminder. An actor who may change tasks can also turn a task into a reminder."""
    spaces = spaces_for(db, actor, "reminders.update")
    if not actor.may("tasks.update"):
        task = db.get(Task, task_id)
        if task is None or not task.is_reminder or not spaces.has(db, task):
            raise NotFound("No such reminder.")
    task = spaces.locked(db, Task, task_id)
    if fields.due is not None:
        fields = replace(fields, is_reminder=True)
    if not task.is_reminder:
        return update_task(db, actor, task_id, fields)
    return view_of(db, spaces, store(db, spaces, task, fields))


def task_from(origin: InSpace, **sources: str) -> Task:
    """Make a blank task for a routine or household item, with the same visibility.

    `sources` maps each task field to the field of `origin` that will fill it, so that its author is kept.
    """
    authors = {name: author for name, source in sources.items() if (author := origin.author_of(source))}
    return Task(
        user_id=origin.user_id,
        group_id=origin.group_id,
        former_group_id=origin.former_group_id,
        authors=authors or None,
        title="",
    )


def add_generated(db: Db, drafts: Sequence[tuple[Task, TaskFields]], zone: ZoneInfo) -> list[Task]:
    """Save the tasks that a routine or the restock scan has made. No actor's rights are checked."""
    for task, fields in drafts:
        apply(task, fields, zone)
    tasks = [task for task, _ in drafts]
    db.add_all(tasks)
    db.flush()
    refresh_calendars(db, tasks)
    return tasks


def store(db: Db, spaces: Spaces, task: Task | None, fields: TaskFields) -> Task:
    """Change a locked task, or make a new one."""
    actor = spaces.actor
    task = task or Task(user_id=actor.user.id, title="")
    before, texts, blocks = Before.of(task), task.texts, task.blocks
    apply(task, fields, actor.user.zone)
    if fields.is_reminder is not None:
        reminders.choose(task, actor.user.id, is_wanted=fields.is_reminder)
    if fields.repeat is not None:
        repeats.set_repeat(db, actor, task, fields.repeat)
    elif task.due != before.due:
        repeats.note_due_time(db, task)
    task.note_author(actor.access_id, texts)
    _set_group(db, spaces, task, fields)
    if fields.assignee_id is not None or "assignee" in fields.clear:
        assign(db, actor, task, fields.assignee_id)
    if fields.scheduled_start or fields.scheduled_end:
        take_on(db, actor, task)
    elif task.holder_id != before.holder_id or _slot_was_given_away(db, task, before):
        task.free_slot()
    add(db, task)
    if task.blocks != blocks:
        dependencies.check_order(db, spaces, task)
    if fields.label_ids is not None or "labels" in fields.clear:
        set_labels(db, actor, task.id, fields.label_ids or ())
    settle(db, task, before)
    return task


def take_on(db: Db, actor: Actor, task: Task) -> None:
    """Assign an unassigned task to the actor, who is giving it a slot in their own time."""
    if task.holder_id == actor.user.id:
        return
    if task.assignee_id is not None:
        raise Forbidden("This task is assigned to someone else, who alone can choose its slot.")
    assign(db, actor, task, actor.user.id)


def other_slots(db: Db, task: Task, start: datetime, end: datetime) -> list[Block]:
    """The slots of the holder's other open tasks in this period.

    Tasks that the actor cannot see count too, or two assistants could book the same time.
    """
    return blocks_between(db, start, end, held_by(task.holder_id), col(Task.id) != task.id)


def _slot_was_given_away(db: Db, task: Task, before: Before) -> bool:
    """Whether a reopened task's automatic slot went to another task while it was done."""
    reopened = before.is_done and not task.is_done
    return reopened and task.auto_scheduled and any(other_slots(db, task, *block) for block in task.blocks)


def _set_group(db: Db, spaces: Spaces, task: Task, fields: TaskFields) -> None:
    if (fields.group_id is None and "group" not in fields.clear) or fields.group_id == task.group_id:
        return
    spaces.check_group(fields.group_id)
    if task.user_id != spaces.actor.user.id:
        raise Forbidden("Only the person who made a task can move it out of its group.")
    if task.id and not may_list(spaces.actor, task):
        raise Forbidden("Moving a task changes who sees it, so it needs the right to list the task.")
    task.move_to(fields.group_id)
    if task.group_id is None or not is_member(db, task.group_id, task.assignee_id):
        assign(db, spaces.actor, task, None)
    if task.id:
        dependencies.after_move(db, spaces, task)
