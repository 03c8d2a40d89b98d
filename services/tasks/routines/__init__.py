"""Routines: steps that become tasks again and again, for one person or for a group in turns."""

from services.tasks.recurrence import Recurrence
from services.tasks.routines.history import Streak, streak, streaks
from services.tasks.routines.plans import Plan, Step
from services.tasks.routines.runs import has_run_today, start_now
from services.tasks.routines.skipping import days_to_skip, end_pause, pause, skip, take_back_skip
from services.tasks.routines.templates import (
    RoutineView,
    clone_routine,
    delete_routine,
    list_routines,
    save_routine,
)

__all__ = [
    "Plan",
    "Recurrence",
    "RoutineView",
    "Step",
    "Streak",
    "clone_routine",
    "days_to_skip",
    "delete_routine",
    "end_pause",
    "has_run_today",
    "list_routines",
    "pause",
    "save_routine",
    "skip",
    "start_now",
    "streak",
    "streaks",
    "take_back_skip",
]
