"""The job that removes expired invitations and their notices."""

from datetime import timedelta

from sqlmodel import col

from models.system.database import write
from models.tables.groups import GroupInvitation
from models.values.clock import now
from services.groups.invitations import discard
from services.jobs import JobType, Payload


async def _remove_expired(_: Payload) -> None:
    await write(discard, col(GroupInvitation.expires_at) <= now())


JOBS = [JobType("groups.clean_up", _remove_expired, every=timedelta(hours=1))]
