"""What an access can be granted: levels and switches for calendars, and actions with their scopes."""

from enum import IntEnum, StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict


class Level(IntEnum):
    BUSY = 1
    TITLE = 2
    FULL = 3

    @property
    def label(self) -> str:
        return self.name.lower()


class Switch(StrEnum):
    CREATE = "create"
    MANAGE = "manage"
    PEOPLE = "people"
    PRIVATE = "private"
    SYNC_TARGET = "sync_target"
    APPROVE = "approve"


class CalendarGrant(BaseModel):
    model_config = ConfigDict(frozen=True)

    level: Level
    switches: frozenset[Switch] = frozenset()

    def without(self, *switches: Switch) -> Self:
        return self.model_copy(update={"switches": self.switches - set(switches)})


class Grants(BaseModel):
    """All that one access was given. It starts with nothing."""

    model_config = ConfigDict(frozen=True)

    calendars: dict[int, CalendarGrant] = {}
    actions: dict[str, frozenset[int] | None] = {}
    """Action key → the ids in its scope, or None for all that the owner has access to."""
