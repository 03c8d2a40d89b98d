"""The jobs that raise a reminder, start due routines and request restocks."""

from models.system.database import write
from services.jobs import JobType
from services.tasks.household import background as household
from services.tasks.reminders import REMIND, remind
from services.tasks.routines import background as routines

JOBS = [JobType(REMIND, lambda payload: write(remind, payload["task_id"])), *routines.JOBS, *household.JOBS]
