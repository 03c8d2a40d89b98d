"""Who may make a sync, and what one that exists may do now."""

from typing import NamedTuple

from sqlmodel import select

from models.system.database import Db
from models.tables.calendars import Calendar
from models.tables.syncs import Sync
from models.tables.users import User
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Forbidden, Invalid, Unauthorized
from models.values.grants import Level, Switch
from services.access import access_actor, user_actor
from services.syncs.options import Options, Route


def check_route(actor: Actor, route: Route, options: Options) -> None:
    """Check that the actor may sync these calendars, in each direction of the route."""
    ends = {each: actor.calendar(each) for each in (route.source_id, route.target_id)}
    actor.trail.calendar_ids.update(ends)
    if len(ends) == 1:
        raise Invalid("A calendar cannot be synced into itself. Choose two different calendars.")
    for source_id, target_id in route.directions:
        source = ends[source_id]
        if source.permission != "owner":
            raise Forbidden(f"Only its owner can sync {source.name} into another calendar.")
        if source.level < options.level:
            raise Forbidden(
                f"{source.name} is shared at the level {source.level.label}, so a sync cannot copy it at "
                f"{options.level.label}. Choose that level.",
                advice="Or ask the user to share more.",
            )
        if options.skip_keywords and source.level is Level.BUSY:
            raise Forbidden(f"{source.name} is shared without titles, so keywords cannot be matched in it.")
        if options.skip_declined and source.level < Level.FULL:
            raise Forbidden(
                f"{source.name} is shared without the answers to invitations.",
                advice="Use skip_free, which leaves out declined events too.",
            )
        require_target(actor, ends[target_id])


def require_target(actor: Actor, target: AccessibleCalendar) -> None:
    if not target.allows(Switch.SYNC_TARGET):
        raise Forbidden(
            f"This access lacks sync_target on {target.name}. The user can grant it on a writable calendar."
            if actor.is_assistant
            else f"{target.name} is read-only, so nothing can be synced into it."
        )


class RunRights(NamedTuple):
    """What a run may do."""

    actor: Actor | None = None
    """As whom the originals are read. None where they must not be."""
    level: Level = Level.FULL
    """The most that copies may show."""
    held: str | None = None
    lost_calendar: bool = False


def run_rights_of(db: Db, sync: Sync) -> RunRights:
    level = Options.of(sync).level
    try:
        owner = user_actor(db, sync.user_id)
    except Unauthorized:
        return RunRights(level=level, held="disabled")
    for calendar_id in (sync.source_id, sync.target_id):
        calendar = owner.calendars.get(calendar_id)
        if calendar is None and _has_disabled_owner(db, calendar_id):
            return RunRights(level=level, held="disabled")
        if calendar is None or calendar.permission == "read":
            return RunRights(level=level, lost_calendar=True)
    return RunRights(owner, level) if sync.access_id is None else _of_access(db, sync, sync.access_id, level)


def _has_disabled_owner(db: Db, calendar_id: int) -> bool:
    return bool(db.exec(select(User.disabled).join(Calendar).where(Calendar.id == calendar_id)).first())


def _of_access(db: Db, sync: Sync, access_id: int, level: Level) -> RunRights:
    try:
        actor = access_actor(db, access_id)
    except Unauthorized:
        return RunRights(level=level, held="access_ended")
    permitted = actor.may("sync.create")
    for source_id, target_id in sync.directions:
        source, target = actor.calendars.get(source_id), actor.calendars.get(target_id)
        level = min(level, source.level if source else Level.BUSY)
        permitted &= bool(source and target and target.allows(Switch.SYNC_TARGET))
    if actor.paused:
        return RunRights(level=level, held="access_paused")
    return RunRights(actor, level) if permitted else RunRights(level=level, held="access_narrowed")


def as_its_owner(db: Db, calendar_id: int) -> AccessibleCalendar | None:
    """Load a calendar with its owner's rights.

    This lets a sync remove its copies after its user has lost access to the calendar.
    """
    owner_id = db.exec(select(Calendar.user_id).where(Calendar.id == calendar_id)).first()
    return user_actor(db, owner_id, even_if_disabled=True).calendars.get(calendar_id) if owner_id else None
