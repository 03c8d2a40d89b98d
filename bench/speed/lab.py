"""What the cases share: the data in a running CalDAV server, the yardsticks, and users of Kalends."""

import asyncio
import itertools
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import caldav

from bench.harness import Client, actor_of, add_key, add_user, seconds_of
from bench.speed import data
from bench.speed.data import HOME, Event, Seen, Span
from services.accounts.outside import connect_caldav
from tests.dav_servers import NAMESPACES, DavCalendar
from tests.debian_servers import running_cyrus
from tests.support import free_port

CALENDARS = 5


class Row(NamedTuple):
    case: str
    kalends: str
    yardstick: str = ""
    ratio: str = ""
    target: str = ""
    met: str = ""


class Timing(NamedTuple):
    name: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.name} {duration(self.seconds)}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def at_most(case: str, seconds: float, other: Timing, target: float | None = None) -> Row:
    ratio = seconds / other.seconds
    goal = (f"≤ {target:g}×", verdict(ratio <= target)) if target else ()
    return Row(case, duration(seconds), str(other), f"{ratio:.2f}×", *goal)


def faster(case: str, seconds: float, other: Timing, target: float | None = None) -> Row:
    ratio = other.seconds / seconds
    goal = (f"≥ {target:g}×", verdict(ratio >= target)) if target else ()
    return Row(case, duration(seconds), str(other), f"{ratio:.{int(ratio < 100)}f}× faster", *goal)


def interleaved(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each, taken in turns so that a busy moment of the machine falls on all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def ask(client: Client, span: Span, wanted: Counter[Seen], **more: object) -> float:
    seconds, answer = client.timed("get_availability", span.question | more)
    data.check_answer(answer, wanted)
    return seconds


class Person(NamedTuple):
    id: int
    key: str


@dataclass(eq=False)
class Lab:
    server: Any
    seed: int
    size: int
    rounds: int
    peer: Path | None
    days: int = data.DAYS
    _people: Iterable[int] = field(default_factory=itertools.count)

    def __post_init__(self) -> None:
        self.events = [
            data.generate(f"{self.seed}-{number}", self.size, self.days) for number in range(CALENDARS)
        ]
        self.expected = cache(lambda span: data.expected(self.events, span))
        self.login = self.server.new_user()
        self.calendars = [self._stored(number, events) for number, events in enumerate(self.events)]

    def _stored(self, number: int, events: list[Event]) -> Any:
        calendar = DavCalendar(self.login, f"{self.login.home}c{number}/")
        folder = self.server.collection_folder(calendar)
        if not folder.exists():
            self.login.calendar(f"Calendar {number}", slug=f"c{number}")
        # A kept folder may come from a run that was interrupted.
        files = {folder / f"{event.uid}.ics": event for event in events}
        for stray in set(folder.glob("*.ics")) - files.keys():
            stray.unlink()
        for path, event in files.items():
            content = data.as_file([event])
            if not path.exists() or path.read_bytes() != content:
                path.write_bytes(content)
        # Radicale indexes a calendar when it is first listed.
        self.login.request("PROPFIND", calendar.path, headers={"Depth": "1"})
        return calendar

    @contextmanager
    def on_cyrus(self) -> Iterator["Lab"]:
        """The same data in a Cyrus of its own, which has no mail to send."""
        with running_cyrus(free_port()) as cyrus:
            yield _CyrusLab(cyrus, self.seed, self.size, self.rounds, None, self.days, self._people)

    def new_user(self) -> int:
        return add_user(f"bench{next(iter(self._people))}@example.org", HOME.key)

    def person(self, *addresses: str) -> Person:
        """A new user, whose key reaches all calendars at those addresses, by default the server's own."""
        user_id = self.new_user()
        for address in addresses or [self.server.url]:
            secrets = self.login.secrets | {"url": address}
            asyncio.run(connect_caldav(actor_of(user_id), **secrets, confirmed=True))
        return Person(user_id, add_key(user_id))

    def floor(self, start: datetime, end: datetime) -> float:
        """One raw `calendar-query` for each calendar, its reply unparsed."""
        first, last = (f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}" for moment in (start, end))
        query = (
            f"<C:calendar-query {NAMESPACES}><prop><getetag/><C:calendar-data/></prop><C:filter>"
            '<C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">'
            f'<C:time-range start="{first}" end="{last}"/></C:comp-filter></C:comp-filter>'
            "</C:filter></C:calendar-query>"
        )
        return seconds_of(
            lambda: [
                self.login.request("REPORT", each.path, query, {"Depth": "1"}) for each in self.calendars
            ]
        )

    def baseline(self, span: Span) -> float:
        """The `caldav` library's `search(expand=True)`, for each calendar."""
        events: list[Any] = []
        with caldav.DAVClient(**self.login.secrets) as client:  # type: ignore[operator]
            calendars = [client.calendar(url=each.url) for each in self.calendars]
            seconds = seconds_of(
                lambda: events.extend(
                    found.icalendar_component
                    for calendar in calendars
                    for found in calendar.search(start=span.start, end=span.end, event=True, expand=True)
                )
            )
        seen = (as_seen(str(each["SUMMARY"]), each.start, each.end) for each in events if _is_live(each))
        data.check("The baseline", (each for each in seen if _touches(each, span)), self.expected(span))
        return seconds


class _CyrusLab(Lab):
    def _stored(self, number: int, events: list[Event]) -> Any:
        calendar = self.login.calendar(f"Calendar {number}") if number else self.login.default_calendar
        for first in range(0, len(events), 200):
            content = data.as_file(events[first : first + 200])
            self.login.request("POST", calendar.path, content, {"Content-Type": "text/calendar"})
        return calendar


def as_seen(title: str, start: Any, end: Any) -> Seen:
    """Of an event with an exclusive end."""
    if isinstance(start, datetime):
        return Seen(title, start.astimezone(HOME).isoformat(), end.astimezone(HOME).isoformat())
    return Seen(title, start.isoformat(), (end - timedelta(1)).isoformat())


def _is_live(event: Any) -> bool:
    return bool(event.get("STATUS") != "CANCELLED")


def _touches(seen: Seen, span: Span) -> bool:
    """The library places all-day events in UTC, and so adds some from the day before."""
    return bool(seen.end[:10] >= span.question["from"] and seen.start[:10] <= span.question["to"])
