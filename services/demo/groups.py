"""A family of two, which shares the demo user's personal calendar."""

from models.system.database import Db, write
from models.tables.groups import GroupMember
from models.values.actor import Actor
from services import groups
from services.demo.sample import Demo

ORDER = 20


async def seed(demo: Demo) -> None:
    demo.ids["group"] = await write(_family, await demo.actor(), demo)
    demo.allow.append(f"groups={demo.ids['group']}")


def _family(db: Db, actor: Actor, demo: Demo) -> int:
    group = groups.create_group(db, actor, "Family")
    # An invitation would send mail to an address that nobody has.
    db.add(GroupMember(group_id=group.id, user_id=demo.partner_id, role="member"))
    groups.attach_calendars(db, actor, group.id, [demo.calendars["Personal"]], "write")
    return group.id
