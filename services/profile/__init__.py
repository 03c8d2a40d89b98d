"""A summary of what an actor may read just now. It holds nothing that a direct call would refuse."""

from dataclasses import dataclass
from datetime import timedelta

from models.system.database import Db, read
from models.tables.tasks import OPEN, STATUSES
from models.values.actor import Actor
from models.values.clock import now
from models.values.events import Window
from services import groups, tasks
from services.events.read.agenda import Agenda, read_events
from services.events.read.task_origins import with_task_origins
from services.groups.rights import LIST as LIST_GROUPS

READ_PROFILE = "profile.read"
SNAPSHOT = "context.snapshot"


@dataclass(frozen=True)
class Snapshot:
    """The summary. A part that the actor may not read is None."""

    window: Window
    agenda: Agenda
    tasks: tasks.TaskPage | None
    groups: list[groups.GroupView] | None


async def snapshot(actor: Actor, *, days: int, tasks_limit: int, with_completed_tasks: bool) -> Snapshot:
    actor.require(SNAPSHOT)
    start = now().replace(second=0, microsecond=0)
    window = Window(start, start.astimezone(actor.user.zone) + timedelta(days=days))
    agenda = await read_events(actor, window)
    if actor.may("tasks.list"):
        actor, unconfirmed = await with_task_origins(actor)
        agenda.warnings += [each for each in unconfirmed if each not in agenda.warnings]
        agenda.complete &= not unconfirmed
        actor.trail.incomplete |= bool(unconfirmed)
    wanted = tasks.TaskFilter(statuses=STATUSES if with_completed_tasks else OPEN)

    def with_stored_parts(db: Db) -> Snapshot:
        return Snapshot(
            window,
            agenda,
            tasks.list_tasks(db, actor, wanted, limit=tasks_limit) if actor.may("tasks.list") else None,
            groups.list_groups(db, actor) if actor.may(LIST_GROUPS) else None,
        )

    return await read(with_stored_parts)
