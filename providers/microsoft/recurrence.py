"""Between RRULEs and Graph's patterned recurrence."""

from datetime import date, datetime, time, timedelta

from models.values.errors import Invalid
from models.values.events import WEEKDAY_NAMES, WEEKDAYS, Moment
from providers.ical.moments import day_of, in_zone_of, write_utc
from providers.ical.recurrence import last_allowed
from providers.ical.rules import join_rule, rule_parts
from providers.rest.api import Json
from providers.rest.zones import windows_name

_DAY_NAMES = dict(zip(WEEKDAYS, WEEKDAY_NAMES, strict=True))
_DAY_CODES = dict(zip(WEEKDAY_NAMES, WEEKDAYS, strict=True))
_INDEXES = {"1": "first", "2": "second", "3": "third", "4": "fourth", "-1": "last"}
_POSITIONS = {name: number for number, name in _INDEXES.items()}
_SHORTEST_MONTH = 28
MAX_COUNT = 999


def _refusal(what: str) -> Invalid:
    return Invalid(f"Microsoft cannot repeat an event {what}. Use a simpler rule or several events.")


def _days_up_to(last: int) -> str:
    """With BYSETPOS=-1, these days stand in for a missing one with a month's last, as Outlook does."""
    return ",".join(map(str, range(_SHORTEST_MONTH, last + 1)))


def to_graph(rule: str, start: Moment) -> Json:
    parts = rule_parts(rule)
    for handled in ("COUNT", "UNTIL"):
        parts.pop(handled, None)
    frequency, interval = parts.pop("FREQ"), int(parts.pop("INTERVAL", 1))
    week_start = _DAY_NAMES[parts.pop("WKST", "MO")]
    if frequency == "WEEKLY" or (frequency == "DAILY" and interval == 1 and "BYDAY" in parts):
        days = _day_names(parts.pop("BYDAY", WEEKDAYS[start.weekday()]).split(","))
        pattern: Json = {"type": "weekly", "daysOfWeek": days, "firstDayOfWeek": week_start}
    elif frequency == "DAILY":
        pattern = {"type": "daily"}
    elif frequency == "MONTHLY":
        pattern = _day_in_month(parts, start, "Monthly", _SHORTEST_MONTH)
    elif frequency == "YEARLY":
        pattern = _day_in_year(parts, start)
    else:
        raise _refusal("more often than daily")
    if parts:
        raise _refusal(f"by {' and '.join(sorted(parts))} in a {frequency.lower()} rule")
    return {"pattern": pattern | {"interval": interval}, "range": _range(rule, start)}


def _day_names(codes: list[str]) -> list[str]:
    return [name for code, name in _DAY_NAMES.items() if code in codes]


def _day_in_year(parts: dict[str, str], start: Moment) -> Json:
    if "BYMONTH" not in parts and parts.keys() & {"BYDAY", "BYMONTHDAY"}:
        raise _refusal("yearly on a weekday or day without its month (BYMONTH)")
    month = parts.pop("BYMONTH", str(start.month))
    if not month.isdigit():
        raise _refusal("in several months of a year")
    days = _SHORTEST_MONTH if int(month) == 2 else 31
    return _day_in_month(parts, start, "Yearly", days) | {"month": int(month)}


def _day_in_month(parts: dict[str, str], start: Moment, period: str, certain_days: int) -> Json:
    position = parts.pop("BYSETPOS", "").lstrip("+")
    if "BYDAY" in parts:
        days = parts.pop("BYDAY").split(",")
        if len(days) == 1 and not position:
            position, days = days[0][:-2].lstrip("+"), [days[0][-2:]]
        if position not in _INDEXES or not set(days) <= _DAY_NAMES.keys():
            raise _refusal("on anything but one of a month's first four weekdays of a kind, or its last")
        return {"type": f"relative{period}", "daysOfWeek": _day_names(days), "index": _INDEXES[position]}
    day = parts.pop("BYMONTHDAY", str(start.day))
    if day == "-1" and not position:
        return {"type": f"relative{period}", "daysOfWeek": list(WEEKDAY_NAMES), "index": "last"}
    last = int(day.split(",")[-1])
    if not (position == "-1" and day == _days_up_to(last)):
        if position or not day.isdigit():
            raise _refusal("on several days of a month, or on one counted from its end")
        if last > certain_days:
            raise _refusal(
                f"on day {last} only where a month has it (BYMONTHDAY=-1 means each month's last day)"
            )
    return {"type": f"absolute{period}", "dayOfMonth": last}


def _range(rule: str, start: Moment) -> Json:
    span: Json = {"type": "noEnd", "startDate": day_of(start).isoformat()}
    if isinstance(start, datetime):
        span["recurrenceTimeZone"] = windows_name(str(start.tzinfo))
    if count := int(rule_parts(rule).get("COUNT", 0)):
        if count > MAX_COUNT:
            raise _refusal(f"more than {MAX_COUNT} times by COUNT")
        return span | {"type": "numbered", "numberOfOccurrences": count}
    if (until := last_allowed(rule, start)) is None:
        return span
    until = in_zone_of(until, start)
    too_early = isinstance(until, datetime) and isinstance(start, datetime) and until.time() < start.time()
    return span | {"type": "endDate", "endDate": (day_of(until) - timedelta(days=too_early)).isoformat()}


def from_graph(recurrence: Json, start: Moment) -> str:
    pattern, span = recurrence["pattern"], recurrence["range"]
    kind = pattern["type"].upper()
    parts = {"FREQ": kind.removeprefix("ABSOLUTE").removeprefix("RELATIVE")}
    interval = pattern.get("interval") or 1
    if interval > 1:
        parts["INTERVAL"] = str(interval)
    if parts["FREQ"] == "YEARLY":
        parts["BYMONTH"] = str(pattern["month"])
    parts |= _day_parts(kind, pattern)
    week_start = _DAY_CODES[(pattern.get("firstDayOfWeek") or "sunday").lower()]
    if kind == "WEEKLY" and interval > 1 and week_start != "MO":
        parts["WKST"] = week_start
    if span["type"] == "numbered":
        parts["COUNT"] = str(span["numberOfOccurrences"])
    elif span["type"] == "endDate":
        last = date.fromisoformat(span["endDate"])
        timed = isinstance(start, datetime) and datetime.combine(last, time(23, 59, 59), start.tzinfo)
        parts["UNTIL"] = write_utc(timed or last)
    return join_rule(parts)


def _day_parts(kind: str, pattern: Json) -> dict[str, str]:
    days = ",".join(_DAY_CODES[name.lower()] for name in pattern.get("daysOfWeek") or ())
    if kind.startswith("ABSOLUTE"):
        day = pattern["dayOfMonth"]
        if day > _SHORTEST_MONTH and (kind.endswith("MONTHLY") or pattern["month"] == 2):
            return {"BYMONTHDAY": _days_up_to(day), "BYSETPOS": "-1"}
        return {"BYMONTHDAY": str(day)}
    if kind.startswith("RELATIVE"):
        position = _POSITIONS[(pattern.get("index") or "first").lower()]
        if days.count(",") == len(WEEKDAYS) - 1:
            return {"BYMONTHDAY": position}
        return {"BYDAY": days, "BYSETPOS": position} if "," in days else {"BYDAY": position + days}
    return {"BYDAY": days} if kind == "WEEKLY" else {}
