"""Moving a series that has one day a month or a year, such as the first Monday, to another such day."""

import re
from calendar import monthrange
from datetime import date

from dateutil.relativedelta import relativedelta, weekday

from models.values.events import WEEKDAYS

_ONE_DAY = re.compile(
    r"(?:BYDAY=(?P<nth>[+-]?[1-4])?[A-Z]{2}(?(nth)|;BYSETPOS=[+-]?[1-4])|BYMONTHDAY=(-1|\d+))?"
)
_PLACE_PARTS = ("BYDAY", "BYMONTHDAY", "BYSETPOS", "BYWEEKNO", "BYYEARDAY")


def _always_exists(day: date, frequency: str) -> bool:
    return day.day <= 28 or (frequency == "YEARLY" and day.month != 2)


def move_in_month(parts: dict[str, str], old: date, new: date) -> relativedelta | None:
    """Rewrite `parts` for the day `new`, and return what takes any old day to its new one.

    None, with `parts` as they were, where some month would gain or lose its occurrence.
    """
    place = ";".join(f"{name}={parts[name]}" for name in _PLACE_PARTS if name in parts)
    yearly = parts["FREQ"] == "YEARLY"
    one_month = str(old.month) if yearly and (place or "BYMONTH" in parts) else None
    if (
        not (yearly or parts["FREQ"] == "MONTHLY")
        or parts.get("BYMONTH") != one_month
        or not _ONE_DAY.fullmatch(place)
    ):
        return None
    months = (new.year - old.year) * 12 + new.month - old.month
    if "BYDAY" in parts:
        is_last = new.day + 7 > monthrange(new.year, new.month)[1]
        number = -1 if new.day > 28 or (is_last and "-" in place) else (new.day + 6) // 7
        counted_apart = "BYSETPOS" in parts
        parts["BYDAY"] = f"{'' if counted_apart else number}{WEEKDAYS[new.weekday()]}"
        if counted_apart:
            parts["BYSETPOS"] = str(number)
        step = relativedelta(
            months=months, day=1 if number > 0 else 31, weekday=weekday(new.weekday(), number)
        )
    elif _always_exists(new, parts["FREQ"]) and ("-" in place or _always_exists(old, parts["FREQ"])):
        if place:
            parts["BYMONTHDAY"] = str(new.day)
        step = relativedelta(months=months, day=new.day)
    else:
        return None
    if one_month:
        parts["BYMONTH"] = str(new.month)
    return step
