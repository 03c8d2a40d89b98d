"""The fields for hiding words and for the expiry."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from nicegui import ui

from models.values.clock import now
from models.values.errors import Invalid
from models.values.text import counted
from ui.components import box, muted

_NEVER, _SET_TIME = 0, -1
_DAYS = (1, 7, 30, 90)


class HiddenWords:
    def __init__(self, on_change: Callable[[], object]) -> None:
        self._saved: tuple[str, ...] = ()
        self._field = ui.input("Hide events that mention", placeholder="doctor, therapy, interview")
        self._field.props('autocomplete=off hint="Separate words with commas"')
        muted(
            "Such events show only as busy, and such tasks, routines and items not at all. "
            "The words do not cover what this assistant wrote itself."
        )
        self._field.on_value_change(on_change)

    def load(self, words: list[str]) -> None:
        self._saved = tuple(words)
        self._field.value = ", ".join(words)

    @property
    def value(self) -> tuple[str, ...]:
        """The hiding words. Quotation marks around a phrase are dropped, or it would match nothing."""
        if self._field.value == ", ".join(self._saved):
            return self._saved
        pieces = re.split(r"[,;\n，、]", self._field.value or "")
        words = (" ".join(piece.split()).strip("\"'“”„‘’«» ") for piece in pieces)
        return tuple(dict.fromkeys(filter(None, words)))


class Expiry:
    def __init__(self, zone: ZoneInfo, on_change: Callable[[], object]) -> None:
        self._zone = zone
        self._saved: datetime | None = None
        options = {_NEVER: "Never", **{days: f"In {counted(days, 'day')}" for days in _DAYS}}
        with box("k-columns"):
            self._kind = ui.select(options | {_SET_TIME: "At a set time"}, label="Access ends", value=_NEVER)
            self._time = ui.input("Ends at").props("type=datetime-local")
        self._time.visible = False
        self._kind.on_value_change(lambda: self._time.set_visibility(self._kind.value == _SET_TIME))
        self._kind.on_value_change(on_change)
        self._time.on_value_change(on_change)

    def load(self, moment: datetime | None) -> None:
        self._saved = moment
        self._kind.value = _SET_TIME if moment else _NEVER
        self._time.value = self._as_text(moment) if moment else ""

    @property
    def value(self) -> datetime | None:
        if self._kind.value != _SET_TIME:
            return now() + timedelta(days=self._kind.value) if self._kind.value else None
        if self._saved and self._time.value == self._as_text(self._saved):
            return self._saved
        try:
            return datetime.fromisoformat(self._time.value or "").replace(tzinfo=self._zone)
        except ValueError:
            raise Invalid("Give both the day and the time at which the access ends.") from None

    def _as_text(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._zone):%Y-%m-%dT%H:%M}"
