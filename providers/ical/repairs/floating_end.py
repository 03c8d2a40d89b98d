"""Many generators name the zone only on the start. Ends and exceptions are on that clock too."""

from providers.ical.lines import Component, Line
from providers.ical.repairs.common import floats, in_zone, is_utc, series_start, with_events


def repair(text: str) -> str:
    return with_events(text, _share_zone)


def _share_zone(events: list[Component]) -> None:
    for event in events:
        # An end in UTC says nothing about the clock of a floating start.
        if (end := event.first("DTEND")) and not is_utc(end):
            _follow(event, ("DTSTART",), end)
    start = series_start(events)
    for event in events:
        _follow(event, ("DTEND",), event.first("DTSTART"))
        _follow(event, ("EXDATE", "RDATE", "RECURRENCE-ID"), start or event.first("DTSTART"))


def _follow(event: Component, names: tuple[str, ...], leader: Line | None) -> None:
    if leader and (zone := "UTC" if is_utc(leader) else leader.parameters.get("TZID")):
        event.lines = [
            in_zone(line, zone) if line.name in names and floats(line) else line for line in event.lines
        ]
