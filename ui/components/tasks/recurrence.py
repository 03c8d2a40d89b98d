"""The fields that say on which days a routine or task repeats."""

from calendar import day_abbr

from nicegui import ui

from models.values.events import WEEKDAYS
from services.tasks import Repeat
from ui.components import box, whole_number

_FREQUENCY_NAMES = {"daily": "Daily", "weekly": "Weekly", "monthly": "Monthly"}
_UNITS = {"daily": "Days", "weekly": "Weeks", "monthly": "Months"}


class RecurrenceFields:
    def __init__(self, shown: Repeat, *, never: str, between: str) -> None:
        """`never` names the choice not to repeat, and `between` is the plural of what repeats."""
        self._between = between
        with box("k-columns") as self.row:
            names = _FREQUENCY_NAMES | {"never": never}
            self.frequency = ui.select(names, label="Repeats", value=shown.frequency)
            self.interval = ui.number("Interval", value=shown.interval)
        with box("k-inline") as self.week:
            self.weekdays = {
                day: ui.checkbox(day_abbr[index], value=day in shown.weekdays)
                for index, day in enumerate(WEEKDAYS)
            }
        self.month_day = ui.number("Day of the month", value=shown.month_day)
        self._show_what_applies()
        self.frequency.on_value_change(self._show_what_applies)

    def _show_what_applies(self) -> None:
        frequency = self.frequency.value
        self.interval.label = f"{_UNITS.get(frequency, 'Days')} between {self._between}"
        self.interval.visible = frequency != "never"
        self.week.visible, self.month_day.visible = frequency == "weekly", frequency == "monthly"

    def chosen(self) -> Repeat:
        """What the fields that show say."""
        interval = whole_number(self.interval) if self.interval.visible else None
        return Repeat(
            self.frequency.value,
            1 if interval is None else interval,
            [day for day, field in self.weekdays.items() if field.value and self.week.visible],
            whole_number(self.month_day) if self.month_day.visible else None,
        )
