"""The zone that a name means, where no VTIMEZONE says so."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

_OFFSET = r"(?:UTC|GMT)? ?([+\N{MINUS SIGN}-]) ?(0?[0-9]|1[0-4])(?:[:.]?([0-5][0-9])(?::00)?)?"
_SPELLED_OFFSET = re.compile(rf"\(?{_OFFSET}\)?", re.IGNORECASE)
_DISPLAY_NAME = re.compile(rf"(\((?:{_OFFSET}|UTC|GMT)\))?(.*)", re.IGNORECASE)
# The places in Windows' display names that are no city of the IANA database.
_PLACES = {
    "abu dhabi": "Asia/Dubai",
    "alaska": "America/Anchorage",
    "aleutian islands": "America/Adak",
    "arizona": "America/Phoenix",
    "astana": "Asia/Almaty",
    "atlantic time": "America/Halifax",
    "baja california": "America/Tijuana",
    "beijing": "Asia/Shanghai",
    "bougainville island": "Pacific/Bougainville",
    "brasilia": "America/Sao_Paulo",
    "cabo verde is.": "Atlantic/Cape_Verde",
    "cape verde is.": "Atlantic/Cape_Verde",
    "central america": "America/Guatemala",
    "central time": "America/Chicago",
    "chatham islands": "Pacific/Chatham",
    "chennai": "Asia/Kolkata",
    "chetumal": "America/Cancun",
    "chokurdakh": "Asia/Srednekolymsk",
    "city of buenos aires": "America/Argentina/Buenos_Aires",
    "coordinated universal time": "UTC",
    "e. europe": "Europe/Chisinau",
    "easter island": "Pacific/Easter",
    "eastern time": "America/New_York",
    "ekaterinburg": "Asia/Yekaterinburg",
    "greenland": "America/Nuuk",
    "haiti": "America/Port-au-Prince",
    "hawaii": "Pacific/Honolulu",
    "indiana": "America/Indiana/Indianapolis",
    "international date line west": "Etc/GMT+12",
    "kiritimati island": "Pacific/Kiritimati",
    "lord howe island": "Australia/Lord_Howe",
    "marquesas islands": "Pacific/Marquesas",
    "mountain time": "America/Denver",
    "newfoundland": "America/St_Johns",
    "norfolk island": "Pacific/Norfolk",
    "nuku'alofa": "Pacific/Tongatapu",
    "pacific time": "America/Los_Angeles",
    "petropavlovsk-kamchatsky": "Asia/Kamchatka",
    "port louis": "Indian/Mauritius",
    "saint pierre and miquelon": "America/Miquelon",
    "salvador": "America/Bahia",
    "samoa": "Pacific/Apia",
    "saskatchewan": "America/Regina",
    "solomon is.": "Pacific/Guadalcanal",
    "sri jayawardenepura": "Asia/Colombo",
    "turks and caicos": "America/Grand_Turk",
    "west central africa": "Africa/Lagos",
    "yukon": "America/Whitehorse",
    "z": "UTC",
}


@cache
def _iana_names() -> Mapping[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


@lru_cache(maxsize=1024)
def named_zone(name: str) -> ZoneInfo | None:
    """An IANA or Windows zone, also behind a vendor's prefix such as `/mozilla.org/20070129_1/`."""
    name = WINDOWS_TO_OLSON.get(name, name)
    if "/" in name or name == "UTC":
        # Listing all zones takes longer than a week's events do.
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name)
    words = name.lower().split("/")[-3:]
    names = (_iana_names().get("/".join(words[skipped:])) for skipped in range(len(words)))
    return next((ZoneInfo(found) for found in names if found), None)


def is_iana(name: str) -> bool:
    """Whether this is exactly an IANA name, so that its VTIMEZONE need not be read."""
    return "/" in name and (zone := named_zone(name)) is not None and zone.key == name


@lru_cache(maxsize=1024)
def understood_zone(name: str) -> tzinfo | None:
    """A named zone, an offset such as `UTC+03`, or a zone as Windows displays it."""
    if not name or len(name) > 200:
        return None
    if zone := named_zone(name):
        return zone
    if spelled := _SPELLED_OFFSET.fullmatch(name):
        return timezone(_offset(*spelled.groups()))
    return next(_displayed_zones(name), None)


def _offset(sign: str | None, hours: str | None, minutes: str | None) -> timedelta:
    return timedelta(hours=int(hours or 0), minutes=int(minutes or 0)) * (1 if sign == "+" else -1)


@cache
def _zones_by_place() -> Mapping[str, str]:
    names = sorted(name for name in _iana_names().values() if "/" in name and not name.startswith("Etc/"))
    # `Canada/Eastern` and its like name no city.
    cities = (name for name in names if not name.startswith(("US/", "Canada/", "Brazil/", "Mexico/")))
    windows = {
        name.lower().replace("standard", season): zone
        for name, zone in WINDOWS_TO_OLSON.items()
        for season in ("standard", "daylight")
    }
    return {name.rpartition("/")[2].replace("_", " ").lower(): name for name in cities} | windows | _PLACES


def _displayed_zones(name: str) -> Iterator[tzinfo]:
    """The zones of the places in a name such as `(UTC+01:00) Amsterdam, Berlin`, where its offset agrees."""
    found = _DISPLAY_NAME.match(name)
    assert found is not None
    stated = _offset(found[2], found[3], found[4]) if found[1] else None
    if stated is not None and _SPELLED_OFFSET.fullmatch(found[5].lower().rpartition("universal time")[2]):
        yield timezone(stated)
    places = (place.strip() for place in re.split(r"[,;:/(]", found[5].lower()))
    zones = [ZoneInfo(key) for place in places if (key := _zones_by_place().get(place))]
    if stated is None:
        yield from zones
        return
    # A name from before a country changed its clocks may be an hour off.
    for tolerance in (timedelta(), timedelta(hours=1)):
        yield from (zone for zone in zones if abs(_winter_offset(zone) - stated) <= tolerance)


def _winter_offset(zone: ZoneInfo) -> timedelta:
    year = datetime.now(zone).year
    return min(zone.utcoffset(datetime(year, month, 1, tzinfo=zone)) or timedelta() for month in (1, 7))
