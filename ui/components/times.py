"""Times as people read them, in their own zone."""

from datetime import date, datetime, timedelta, tzinfo

from babel.dates import format_timedelta

from models.values.clock import now, today_in


def format_day(day: date, zone: tzinfo) -> str:
    """`Today`, `Mon 4 Jan` or `Mon 4 Jan 2027`."""
    today = today_in(zone)
    if near := {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((day - today).days):
        return near
    return f"{day:%a} {day.day} {day:%b}" + ("" if day.year == today.year else f" {day.year}")


def format_time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%H:%M}"


def format_moment(moment: datetime, zone: tzinfo) -> str:
    return f"{format_day(moment.astimezone(zone).date(), zone)}, {format_time(moment, zone)}"


def format_span(start: datetime, end: datetime, zone: tzinfo) -> str:
    same_day = start.astimezone(zone).date() == end.astimezone(zone).date()
    until = f"–{format_time(end, zone)}" if same_day else f" – {format_moment(end, zone)}"
    return format_moment(start, zone) + until


def format_relative(moment: datetime) -> str:
    """`just now`, `5 minutes ago` or `in 3 days`."""
    distance = moment - now()
    if abs(distance) < timedelta(minutes=1):
        return "just now" if distance <= timedelta(0) else "in under a minute"
    return format_timedelta(distance, add_direction=True, locale="en")
