"""What a routine consists of, and the ready-made ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from typing import NamedTuple

from models.tables.routines import Routine
from models.tables.tasks import MAX_MINUTES
from models.values.checks import bounded, limited
from models.values.errors import Invalid
from models.values.text import clean_line
from services.tasks.fields import MAX_TITLE
from services.tasks.recurrence import Recurrence

MAX_STEPS = 50


class Step(NamedTuple):
    title: str
    minutes: int | None = None

    def checked(self) -> "Step":
        minutes = None if self.minutes is None else bounded(self.minutes, "A step's minutes", 1, MAX_MINUTES)
        return Step(clean_line(self.title, "A step", MAX_TITLE), minutes)


@dataclass(frozen=True)
class Plan:
    name: str
    description: str
    recurrence: Recurrence
    steps: Sequence[Step]
    takes_turns: bool = True

    @classmethod
    def of(cls, routine: Routine) -> "Plan":
        steps = [Step(**step) for step in routine.steps]
        return cls(routine.name, routine.description, Recurrence.of(routine), steps, routine.takes_turns)

    def columns(self) -> dict[str, object]:
        """Validate the plan, and return it as values for a `Routine` row."""
        if not 1 <= len(self.steps) <= MAX_STEPS:
            raise Invalid(f"A routine has between 1 and {MAX_STEPS} steps.")
        return self.recurrence.columns() | {
            "name": clean_line(self.name, "The name", 120),
            "description": limited(self.description, "The description", 1000),
            "steps": [step.checked()._asdict() for step in self.steps],
            "takes_turns": self.takes_turns,
        }


# These ids lie outside the range that rows use. Assistants may remember them, so only ever append.
SYSTEM_PLANS = dict(
    enumerate(
        (
            Plan(
                "Morning routine",
                "A calm start, before the day takes over.",
                Recurrence("daily", at=time(6)),
                [
                    Step("Make the bed", 5),
                    Step("Stretch or take a short walk", 15),
                    Step("Look over the day", 5),
                ],
            ),
            Plan(
                "Evening routine",
                "Close the day and make tomorrow easier.",
                Recurrence("daily", at=time(18)),
                [
                    Step("Tidy the kitchen", 15),
                    Step("Lay out things for tomorrow", 10),
                    Step("Put the screens away", 5),
                ],
            ),
            Plan(
                "Weekly cleaning",
                "The whole home, once a week.",
                Recurrence("weekly", weekdays=("SA",), at=time(8)),
                [
                    Step("Clean the bathroom", 30),
                    Step("Vacuum and mop", 40),
                    Step("Change the bed linen", 15),
                    Step("Take out the rubbish and recycling", 10),
                ],
            ),
            Plan(
                "Meal planning",
                "Decide once what the week's dinners are.",
                Recurrence("weekly", weekdays=("SU",), at=time(9)),
                [
                    Step("Check the fridge and pantry", 10),
                    Step("Choose the week's meals", 20),
                    Step("Write the shopping list", 10),
                ],
            ),
            Plan(
                "Weekly review",
                "Clear the decks before the weekend.",
                Recurrence("weekly", weekdays=("FR",), at=time(14)),
                [
                    Step("Empty the inboxes", 20),
                    Step("Go through open tasks", 15),
                    Step("Look over next week", 10),
                ],
            ),
            Plan(
                "Monthly home check",
                "The small jobs that are easy to forget.",
                Recurrence("monthly", at=time(8)),
                [
                    Step("Test the smoke alarms", 5),
                    Step("Descale and clean filters", 20),
                    Step("Pay and file the bills", 30),
                ],
            ),
        ),
        start=1_000_000_001,
    )
)
