"""What the features' samples share."""

from dataclasses import dataclass, field
from datetime import date

from models.system.database import read
from models.values.actor import Actor
from services.access import user_actor


@dataclass
class Demo:
    user_id: int
    partner_id: int
    today: date
    calendars: dict[str, int] = field(default_factory=dict)
    ids: dict[str, int] = field(default_factory=dict)
    """Things that later samples build on, such as `group`."""
    allow: list[str] = field(default_factory=list)
    """What the demo's key gets, written as for `--allow`."""

    async def actor(self) -> Actor:
        return await read(user_actor, self.user_id)

    async def partner(self) -> Actor:
        return await read(user_actor, self.partner_id)
