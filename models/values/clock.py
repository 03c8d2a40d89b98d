"""The present moment."""

from datetime import UTC, date, datetime, tzinfo


def now() -> datetime:
    return datetime.now(UTC)


def today_in(zone: tzinfo) -> date:
    return now().astimezone(zone).date()
