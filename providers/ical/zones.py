"""What a TZID means in one file."""

import re
from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from icalendar import vUTCOffset

from models.values.errors import Invalid
from models.values.events import Moment
from providers.ical.lines import Component, Line, read_component, unescape
from providers.ical.moments import day_of, in_utc, read_moment, wall_clock
from providers.ical.recurrence import last_allowed, starts_between
from providers.ical.zone_names import named_zone, understood_zone

_BLOCK = re.compile(r"(\nBEGIN:VTIMEZONE[ \t]*(?:\n(?!END:VTIMEZONE|BEGIN:V).*+)*+\nEND:VTIMEZONE.*)", re.I)
_TZID = re.compile(r"\nTZID[^:\n]*:(.*)", re.IGNORECASE)


class _Onset(NamedTuple):
    at: datetime
    """In UTC, without a zone."""
    before: timedelta
    after: timedelta


def _offset(value: str) -> timedelta:
    offset: timedelta = vUTCOffset.from_ical(value.strip())  # type: ignore[no-untyped-call]
    return offset


class DefinedZone(tzinfo):
    """A zone that only its VTIMEZONE describes. dateutil's would walk its rules from 1601 on each use."""

    def __init__(self, block: str) -> None:
        self._observances = read_component(block).children
        self._years: dict[int, list[_Onset]] = {}
        self._fixed = sorted(onset for part in self._observances for onset in self._listed(part))
        if not self._fixed:
            raise ValueError("a zone without observances")

    @staticmethod
    def _listed(part: Component) -> list[_Onset]:
        before, after = _offset(part.value("TZOFFSETFROM")), _offset(part.value("TZOFFSETTO"))
        values = [
            part.value("DTSTART"),
            *(one for line in part.all("RDATE") for one in line.value.split(",")),
        ]
        walls = (max(wall_clock(read_moment(value, None)), wall_clock(date(2, 1, 1))) for value in values)
        return [_Onset(wall - before, before, after) for wall in walls]

    def _around(self, year: int) -> list[_Onset]:
        if year not in self._years:
            onsets = list(self._fixed)
            for part in self._observances:
                if rule := part.value("RRULE"):
                    first = self._listed(part)[0]
                    start = (first.at + first.before).replace(tzinfo=timezone(first.before))
                    latest = min(year + 1, (last_allowed(rule, start) or date.max).year)
                    found = starts_between(rule, start, date(max(latest - 2, 2), 1, 1), date(latest, 12, 31))
                    onsets += [first._replace(at=wall_clock(in_utc(one))) for one in islice(found, 12)]
            self._years[year] = sorted(onsets)
        return self._years[year]

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        onsets, edge = self._around(moment.year), min if moment.fold else max
        passed = bisect_right(
            onsets, wall_clock(moment), key=lambda one: one.at + edge(one.before, one.after)
        )
        return onsets[passed - 1].after if passed else onsets[0].before

    def fromutc(self, moment: datetime) -> datetime:
        onsets, utc = self._around(moment.year), wall_clock(moment)
        passed = bisect_right(onsets, utc, key=lambda one: one.at)
        if not passed:
            return moment + onsets[0].before
        at, before, after = onsets[passed - 1]
        return (moment + after).replace(fold=int(utc - at < before - after))

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None


@lru_cache(maxsize=256)
def _defined_zone(block: str) -> tzinfo | None:
    """Parse a VTIMEZONE. The cache key is its full text, because two files may give one name to different
    zones.
    """
    try:
        zone = DefinedZone(block)
        zone.utcoffset(datetime.now(UTC))
    except (ValueError, OverflowError, Invalid):
        return None
    return zone


def without_zones(unfolded: str) -> tuple[str, list[str]]:
    """Split the text into everything else and its VTIMEZONE blocks, which are seldom worth parsing."""
    pieces = _BLOCK.split(unfolded)
    return "".join(pieces[::2]), pieces[1::2]


def zone_id(block: str) -> str:
    return unescape(found[1]).strip().strip('"') if (found := _TZID.search(block)) else ""


class Zones:
    """Reads the times of one object. `unknown` tells whether a zone had to be taken for the owner's."""

    def __init__(self, blocks: list[str], floating: tzinfo) -> None:
        self._blocks = {zone_id(block): block for block in blocks}
        self.floating = floating
        self.unknown = False

    def _find(self, name: str) -> tzinfo:
        # A file's copy of a well-known zone is often cut short or out of date, whereas a short name
        # such as EST means what the file says.
        known = named_zone(name)
        if known and "/" in known.key:
            return known
        zone = (_defined_zone(self._blocks[name]) if name in self._blocks else None) or understood_zone(name)
        self.unknown |= zone is None
        return zone or self.floating

    def moment(self, line: Line, value: str | None = None) -> Moment:
        """The line's moment, or one `value` out of its list."""
        value = line.value if value is None else value
        name = line.parameters.get("TZID", "").strip()
        is_local = name and "T" in value.upper() and not value.rstrip().endswith(("Z", "z"))
        moment = read_moment(value, self._find(name) if is_local else self.floating)
        is_date = "T000000" in value and line.parameters.get("VALUE", "").upper() == "DATE"
        return day_of(moment) if is_date else moment
