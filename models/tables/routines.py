"""Routines: steps that become tasks again and again, and the record of their runs."""

from datetime import date, datetime, time
from typing import Any

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field

from models.tables.base import Row, owned_by, refers_to, table_args
from models.tables.spaces import InSpace
from models.values.clock import now


class Routine(InSpace, table=True):
    name: str
    description: str = ""
    steps: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    takes_turns: bool = True
    frequency: str = "never"
    """`daily`, `weekly`, `monthly`, or `never` for one that is only started by hand."""
    interval: int = 1
    weekdays: str = ""
    month_day: int = 1
    at: time = time(6)
    """When a due date's tasks are made, in the owner's zone."""
    starts_on: date
    next_day: date | None = Field(default=None, index=True)
    """The first due date that has not been dealt with."""
    paused_from: date | None = None
    paused_until: date | None = None
    """The last day on which it does not start by itself."""
    created_at: datetime = Field(default_factory=now)

    def is_paused_on(self, day: date) -> bool:
        return bool(self.paused_from and self.paused_until and self.paused_from <= day <= self.paused_until)

    @property
    def texts(self) -> dict[str, str]:
        steps = "\n".join(step["title"] for step in self.steps)
        return {"name": self.name, "description": self.description, "steps": steps}


class RoutineRun(Row, table=True):
    __tablename__ = "routine_run"
    __table_args__ = table_args(UniqueConstraint("routine_id", "due_day"))

    routine_id: int = owned_by("routine", index=False)
    day: date
    due_day: date | None = None
    """The same as `day` for a run that the recurrence called for; None for one started by hand."""
    skipped: bool = False
    assignee_id: int | None = refers_to("user_account")
    """Whose turn it was, also if it was skipped."""
    member_number: int | None = None
    """The id of the assignee's membership, which keeps their place in the turns after they leave."""
    task_count: int = 0
    done_count: int = 0
    """Counted here, so that clearing out finished tasks leaves the streak alone."""

    @property
    def is_complete(self) -> bool:
        return not self.skipped and 0 < self.task_count <= self.done_count

    @property
    def is_open(self) -> bool:
        return not (self.skipped or self.is_complete)
