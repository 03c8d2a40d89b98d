"""The job that removes expired sign-ins, invitations and counted attempts."""

from datetime import timedelta

from sqlmodel import col, delete

from models.system.database import Db, write
from models.tables.users import AttemptCount, Invitation, SignIn
from models.values.clock import now
from services.jobs import JobType


def remove_expired(db: Db) -> None:
    for table in (SignIn, Invitation, AttemptCount):
        db.exec(delete(table).where(col(table.expires_at) <= now()))


JOBS = [JobType("identity.clean_up", lambda _: write(remove_expired), every=timedelta(hours=1))]
