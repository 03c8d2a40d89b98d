"""What a sync copies, and from where to where."""

from datetime import datetime, time, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

from models.tables.syncs import Sync, directions_of
from models.values.clock import today_in
from models.values.errors import Invalid
from models.values.events import Window
from models.values.grants import Level
from models.values.text import clean_line

MAX_DAYS_BACK = 366
MAX_DAYS_AHEAD = 731
MAX_KEYWORDS = 50


class Route(NamedTuple):
    source_id: int
    target_id: int
    two_way: bool = False

    @property
    def directions(self) -> list[tuple[int, int]]:
        return directions_of(self.source_id, self.target_id, two_way=self.two_way)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True)

    level: Level = Level.BUSY
    placeholder: str = "Busy"
    days_back: int = 92
    days_ahead: int = 184
    skip_free: bool = False
    skip_declined: bool = False
    skip_all_day: bool = False
    skip_keywords: tuple[str, ...] = ()

    @classmethod
    def of(cls, sync: Sync) -> Self:
        return cls.model_validate(sync.options)

    def checked(self) -> Self:
        if not 0 <= self.days_back <= MAX_DAYS_BACK:
            raise Invalid(f"A sync reaches between 0 and {MAX_DAYS_BACK} days back.")
        if not 1 <= self.days_ahead <= MAX_DAYS_AHEAD:
            raise Invalid(f"A sync reaches between 1 and {MAX_DAYS_AHEAD} days ahead.")
        if len(self.skip_keywords) > MAX_KEYWORDS:
            raise Invalid(f"A sync can skip at most {MAX_KEYWORDS} keywords.")
        words = (clean_line(word, "A keyword", 100) for word in self.skip_keywords if word.strip())
        placeholder = clean_line(self.placeholder, "The placeholder title", 100)
        return self.model_copy(
            update={"placeholder": placeholder, "skip_keywords": tuple(dict.fromkeys(words))}
        )


def rolling_window(zone: ZoneInfo, days_back: int, days_ahead: int) -> Window:
    """The window that a sync covers. It spans whole days, so it moves only once a night."""
    midnight = datetime.combine(today_in(zone), time.min, zone)
    return Window(midnight - timedelta(days=days_back), midnight + timedelta(days=days_ahead + 1))
