"""The parts of a user's working hours, and the JSON in which they are stored."""

from datetime import date, time
from typing import NamedTuple
from zoneinfo import ZoneInfo


class Period(NamedTuple):
    """A stretch of the wall clock on one weekday. A day with a break has two."""

    weekday: str
    start: time
    end: time

    @classmethod
    def from_json(cls, stored: dict[str, str]) -> "Period":
        return cls(stored["day"], time.fromisoformat(stored["start"]), time.fromisoformat(stored["end"]))

    def as_json(self) -> dict[str, str]:
        return {"day": self.weekday, "start": f"{self.start:%H:%M}", "end": f"{self.end:%H:%M}"}


class Stay(NamedTuple):
    """Days, including the last, on which the working hours follow another zone's clock."""

    first: date
    last: date
    zone: ZoneInfo

    @classmethod
    def from_json(cls, stored: dict[str, str]) -> "Stay":
        first, last = date.fromisoformat(stored["from"]), date.fromisoformat(stored["to"])
        return cls(first, last, ZoneInfo(stored["timezone"]))

    def as_json(self) -> dict[str, str]:
        return {"from": self.first.isoformat(), "to": self.last.isoformat(), "timezone": self.zone.key}
