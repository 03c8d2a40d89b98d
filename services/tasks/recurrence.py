"""On which days a routine or task is due. Days are the owner's, so clock changes add or drop none."""

from calendar import day_abbr, monthrange
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

from models.tables.routines import Routine
from models.values.checks import bounded, one_of
from models.values.clock import now
from models.values.errors import Invalid
from models.values.events import WEEKDAYS
from services.planning import first_at

FREQUENCIES = ("never", "daily", "weekly", "monthly")
MAX_INTERVAL = 12
_UNITS = {"daily": "day", "weekly": "week", "monthly": "month"}
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Recurrence:
    frequency: str = "never"
    interval: int = 1
    weekdays: Collection[str] = ()
    month_day: int = 1
    """A shorter month takes its last day."""
    at: time = time(6)

    @classmethod
    def of(cls, routine: Routine) -> "Recurrence":
        weekdays = tuple(filter(None, routine.weekdays.split(",")))
        return cls(routine.frequency, routine.interval, weekdays, routine.month_day, routine.at)

    def columns(self) -> dict[str, object]:
        """Validate the recurrence, and return it as values for a `Routine` row."""
        weekdays = {one_of(day, "A weekday", WEEKDAYS) for day in self.weekdays}
        if self.frequency == "weekly" and not weekdays:
            raise Invalid("Choose at least one weekday.")
        return {
            "frequency": one_of(self.frequency, "The frequency", FREQUENCIES),
            "interval": bounded(self.interval, "The interval", 1, MAX_INTERVAL),
            "weekdays": ",".join(day for day in WEEKDAYS if day in weekdays),
            "month_day": bounded(self.month_day, "The day of the month", 1, 31),
            "at": self.at,
        }

    def falls_on(self, day: date, starts_on: date) -> bool:
        if day < starts_on or self.frequency == "never":
            return False
        if self.frequency == "daily":
            return (day - starts_on).days % self.interval == 0
        if self.frequency == "weekly":
            weeks = ((day - starts_on).days + starts_on.weekday()) // 7
            return weeks % self.interval == 0 and WEEKDAYS[day.weekday()] in self.weekdays
        months = (day.year - starts_on.year) * 12 + day.month - starts_on.month
        return months % self.interval == 0 and day.day == min(
            self.month_day, monthrange(day.year, day.month)[1]
        )

    def first_from(self, day: date, starts_on: date) -> date | None:
        if self.frequency == "never":
            return None
        while not self.falls_on(day, starts_on):
            day += _DAY
        return day

    def has_come(self, day: date, zone: ZoneInfo) -> bool:
        return first_at(day, self.at, zone) <= now().timestamp()

    def __str__(self) -> str:
        return "Only when started" if self.frequency == "never" else f"{self.days} at {self.at:%H:%M}"

    @property
    def days(self) -> str:
        """Its days in words, such as "Every 2 weeks on Mon"."""
        unit = _UNITS[self.frequency]
        text = f"Every {unit}" if self.interval == 1 else f"Every {self.interval} {unit}s"
        if self.frequency == "weekly":
            text += " on " + ", ".join(day_abbr[WEEKDAYS.index(day)] for day in self.weekdays)
        elif self.frequency == "monthly":
            text += f" on day {self.month_day}"
        return text
