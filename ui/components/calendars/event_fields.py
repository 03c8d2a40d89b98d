"""The fields of the event form."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from nicegui import ui

from models.values.errors import Invalid
from models.values.events import EventChange, EventDraft, Moment
from models.values.time_of_day import clock_time
from services.events import DAY, VisibleEvent, parse_moment, shown_end
from ui.components import box

_SINGLE_DATES = "RDATE"
_RULES = {
    "": "Does not repeat",
    "FREQ=DAILY": "Every day",
    "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR": "Every weekday",
    "FREQ=WEEKLY": "Every week",
    "FREQ=WEEKLY;INTERVAL=2": "Every two weeks",
    "FREQ=MONTHLY": "Every month",
    "FREQ=YEARLY": "Every year",
}


class _MomentFields:
    def __init__(self, name: str, moment: Moment, usual_time: str) -> None:
        self._name = name.lower()
        clock = f"{moment:%H:%M}" if isinstance(moment, datetime) else usual_time
        with box("flex gap-4 flex-nowrap"):
            self.day = (
                ui.input(f"{name} date", value=f"{moment:%Y-%m-%d}").props("type=date").classes("flex-1")
            )
            self.clock = ui.input(f"{name} time", value=clock).props("type=time").classes("w-32")

    @property
    def typed(self) -> tuple[str | None, str | None]:
        return self.day.value, self.clock.value

    def read_day(self) -> date:
        if not self.day.value:
            raise Invalid(f"Give the {self._name} date.")
        return parse_moment(self.day.value, f"The {self._name} date")

    def read(self, zone: ZoneInfo) -> datetime:
        if not self.clock.value:
            raise Invalid(f"Give the {self._name} time, or tick “All day”.")
        return datetime.combine(self.read_day(), clock_time(self.clock.value, f"The {self._name}"), zone)


class EventFields:
    """For a new event, or with `event` for changing one."""

    def __init__(self, zone: ZoneInfo, start: Moment, end: Moment, event: VisibleEvent | None = None) -> None:
        self._zone = zone
        rule = (event.rule or _SINGLE_DATES) if event and event.recurring else ""
        title = ui.input("Title", value=(event and event.title) or "").props("autofocus")
        self._start, self._end = (
            _MomentFields("Start", start, "09:00"),
            _MomentFields("End", shown_end(end), "10:00"),
        )
        self._all_day = ui.checkbox("All day", value=not isinstance(start, datetime))
        rules = _RULES | {rule: _RULES.get(rule, "Keep its own pattern")}
        self._texts: dict[str, ui.input | ui.select] = {
            "title": title,
            "rule": ui.select(rules, label="Repeat", value=rule),
            "location": ui.input("Location", value=event.location if event else ""),
            "description": ui.textarea("Description", value=event.description if event else "").props(
                "rows=3"
            ),
        }
        self._first_texts, self._first_times = self._read_texts(), self._typed_times()
        self._previous_start = self._start.read(zone)
        self._show_clocks()
        self._all_day.on_value_change(self._show_clocks)
        for field in (self._start.day, self._start.clock):
            field.on_value_change(self._carry_end_along)

    def draft(self) -> EventDraft:
        start, end = self._span()
        return EventDraft(start=start, end=end, **self._read_texts())

    def change(self) -> EventChange:
        """The fields that the user edited. All others stay exactly as they are stored."""
        changed = {name: text for name, text in self._read_texts().items() if text != self._first_texts[name]}
        cleared: frozenset[Any] = frozenset(
            name for name, text in changed.items() if not text and name != "title"
        )
        start, end = (None, None) if self._typed_times() == self._first_times else self._span()
        kept = {name: text for name, text in changed.items() if name not in cleared}
        return EventChange(start=start, end=end, clear=cleared, **kept)

    def _read_texts(self) -> dict[str, Any]:
        return {name: (field.value or "").strip() for name, field in self._texts.items()}

    def _typed_times(self) -> tuple[object, ...]:
        return self._all_day.value, self._start.typed, self._end.typed

    def _span(self) -> tuple[Moment, Moment]:
        if self._all_day.value:
            return self._start.read_day(), self._end.read_day() + DAY
        return self._start.read(self._zone), self._end.read(self._zone)

    def _show_clocks(self) -> None:
        self._start.clock.visible = self._end.clock.visible = not self._all_day.value

    def _carry_end_along(self) -> None:
        with suppress(Invalid):
            start = self._start.read(self._zone)
            shift, self._previous_start = start - self._previous_start, start
            end = self._end.read(self._zone) + shift
            self._end.day.value, self._end.clock.value = f"{end:%Y-%m-%d}", f"{end:%H:%M}"
