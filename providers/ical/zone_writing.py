"""Writing VTIMEZONEs for IANA zones.

icalendar's generator is not used: it lists dates instead of rules, which several apps ignore, ends in a given
year, and puts the start of summer time an hour late.
"""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from icalendar import vUTCOffset

from models.values.events import WEEKDAYS
from providers.ical.lines import Component, Line, read_component
from providers.ical.moments import write_utc, write_wall

_STEP = 6 * 86_400
_YEARS_AHEAD = 28


class _Change(NamedTuple):
    at: datetime
    """In UTC."""
    before: timedelta
    after: timedelta

    @property
    def wall(self) -> datetime:
        return self.at + self.before

    def yearly_rules(self) -> list[str]:
        """The yearly rules that give this day, simplest first."""
        wall, weekday = self.wall, WEEKDAYS[self.wall.weekday()]
        last = [f"BYDAY=-1{weekday}"] if wall.day + 7 > monthrange(wall.year, wall.month)[1] else []
        weeks = (range(first, min(first + 7, 32)) for first in range(max(wall.day - 6, 1), wall.day + 1))
        within = (f"BYDAY={weekday};BYMONTHDAY={','.join(map(str, week))}" for week in weeks)
        return [*last, f"BYDAY={(wall.day + 6) // 7}{weekday}", *within]


class _Run(NamedTuple):
    """Changes in consecutive years that one rule gives."""

    changes: list[_Change]
    rules: list[str]


def _changes(zone: ZoneInfo, first: datetime, last: datetime) -> Iterator[_Change]:
    def offset(second: int) -> timedelta:
        return (first + timedelta(seconds=second)).astimezone(zone).utcoffset() or timedelta()

    def has(wanted: timedelta, second: int) -> bool:
        return offset(second) == wanted

    for low in range(0, int((last - first).total_seconds()), _STEP):
        before, after = offset(low), offset(low + _STEP)
        if before != after:
            second = low + bisect_left(range(low, low + _STEP), True, key=partial(has, after))
            yield _Change(first + timedelta(seconds=second), before, after)


def _runs(changes: Iterator[_Change]) -> list[_Run]:
    runs: list[_Run] = []
    latest: dict[object, _Run] = {}
    for change in changes:
        kind, rules = (
            (change.before, change.after, change.wall.month, change.wall.time()),
            change.yearly_rules(),
        )
        run = latest.get(kind)
        if run and run.changes[-1].wall.year + 1 == change.wall.year and set(run.rules) & set(rules):
            run.changes.append(change)
            run.rules[:] = [rule for rule in run.rules if rule in rules]
        else:
            latest[kind] = _Run([change], rules)
            runs.append(latest[kind])
    return runs


def _observance(zone: ZoneInfo, run: _Run, last_year: int) -> Component:
    first, last = run.changes[0], run.changes[-1]
    local = first.at.astimezone(zone)
    part = Component(
        "DAYLIGHT"
        if first.after > first.before or (first.after == first.before and local.dst())
        else "STANDARD"
    )
    part.set("DTSTART", write_wall(first.wall))
    part.set("TZOFFSETFROM", vUTCOffset(first.before).to_ical())
    part.set("TZOFFSETTO", vUTCOffset(first.after).to_ical())
    part.set("TZNAME", local.tzname() or "")
    if len(run.changes) > 1:
        until = "" if last.at.year >= last_year else f";UNTIL={write_utc(last.at)}"
        part.set("RRULE", f"FREQ=YEARLY;BYMONTH={first.wall.month};{run.rules[0]}{until}")
    return part


def definition_as(name: str, zone: tzinfo, year: int) -> str:
    """A VTIMEZONE that gives another name to an IANA zone or a fixed offset."""
    block = read_component(definition(zone.key if isinstance(zone, ZoneInfo) else "UTC", year))
    block.put("TZID", Line.of_text("TZID", name))
    if not isinstance(zone, ZoneInfo):
        [part] = block.children
        part.remove("TZNAME")
        for edge in ("TZOFFSETFROM", "TZOFFSETTO"):
            part.set(edge, vUTCOffset(zone.utcoffset(None) or timedelta()).to_ical())
    return str(block)


def definition(name: str, year: int) -> str:
    """A VTIMEZONE for an IANA zone, valid from `year` on."""
    this_year = datetime.now(UTC).year
    return _definition(name, min(max(year - 1, 1900), this_year) // 10 * 10, this_year + _YEARS_AHEAD)


@lru_cache(maxsize=256)
def _definition(name: str, first_year: int, last_year: int) -> str:
    zone, first = ZoneInfo(name), datetime(first_year, 1, 1, tzinfo=UTC)
    runs = _runs(_changes(zone, first, first.replace(year=last_year + 1)))
    if not runs or runs[0].changes[0].at.year > first_year:
        offset = first.astimezone(zone).utcoffset() or timedelta()
        runs.insert(0, _Run([_Change(first, offset, offset)], []))
    parts = [_observance(zone, run, last_year) for run in runs]
    return str(Component("VTIMEZONE", [Line("TZID", "", name)], parts))
