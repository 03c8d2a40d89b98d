"""Zone names as the services give and take them."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

_WINDOWS_NAMES = {iana: windows for windows, iana in WINDOWS_TO_OLSON.items()} | {"UTC": "UTC"}


@lru_cache(maxsize=1024)
def zone_named(name: str | None) -> ZoneInfo | None:
    """The zone with this IANA or Windows name."""
    if name in ("UTC", "tzone://Microsoft/Utc"):
        return ZoneInfo("UTC")
    try:
        return ZoneInfo(WINDOWS_TO_OLSON.get(name, name)) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


@lru_cache(maxsize=1024)
def windows_name(iana: str) -> str:
    """The Windows name for an IANA zone, or the IANA name if no Windows zone matches.

    Graph accepts every Windows name but only some IANA ones.
    """
    if iana in _WINDOWS_NAMES:
        return _WINDOWS_NAMES[iana]
    zone, now = ZoneInfo(iana), datetime.now(UTC)
    samples = [now + timedelta(hours=hour) for hour in range(24 * 400)]
    # A matching zone on the same continent is likelier to keep matching in future.
    for twin in sorted(_WINDOWS_NAMES, key=lambda name: name.split("/")[0] != iana.split("/")[0]):
        other = ZoneInfo(twin)
        if all(at.astimezone(other).utcoffset() == at.astimezone(zone).utcoffset() for at in samples):
            return _WINDOWS_NAMES[twin]
    return iana
