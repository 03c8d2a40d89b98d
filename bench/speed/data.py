"""Seeded calendars, and the occurrences they hold, worked out by plain arithmetic on what was generated."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import count, takewhile
from textwrap import wrap
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

HOME, AWAY = ZoneInfo("Europe/Berlin"), ZoneInfo("America/New_York")
_TODAY = datetime.now(HOME).date()
FIRST_DAY = _TODAY - timedelta(_TODAY.weekday())
"""Where every question begins. It holds for a week, so that an indexed folder can be used again."""
DAYS = 3 * 365

_TOPICS = ("Planning", "Review", "Dentist", "Lunch", "Budget", "Interview", "Training", "Call", "Workshop")
_WORDS = ("agenda", "notes", "please", "bring", "the", "figures", "for", "quarter", "and", "draft", "room")
_CHANGES = {
    HOME: (("+0100", "+0200", "0329T02", "3;BYDAY=-1SU"), ("+0200", "+0100", "1025T03", "10;BYDAY=-1SU")),
    AWAY: (("-0500", "-0400", "0308T02", "3;BYDAY=2SU"), ("-0400", "-0500", "1101T02", "11;BYDAY=1SU")),
}


class Span(NamedTuple):
    """Whole days on the user's clock."""

    days: int
    first: date = FIRST_DAY

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time.min, HOME)

    @property
    def end(self) -> datetime:
        return self.start + timedelta(self.days)

    @property
    def question(self) -> dict[str, Any]:
        return {"from": str(self.first), "to": str(self.first + timedelta(self.days - 1)), "limit": 5000}


WEEK, QUARTER = Span(7), Span(92)


class Seen(NamedTuple):
    """An occurrence as an answer should show it."""

    title: str
    start: str
    end: str


@dataclass(slots=True)
class Event:
    uid: str
    title: str
    start: datetime
    length: timedelta
    all_day: bool = False
    every_days: int = 0
    times: int | None = 1
    """None for a series without an end."""
    skipped: int | None = None
    moved: int | None = None
    """The occurrence that takes place an hour later."""
    cancelled: bool = False
    details: tuple[str, ...] = ()

    def nth(self, number: int) -> datetime:
        return self.start + timedelta(self.every_days * number)

    def within(self, span: Span) -> Iterator[Seen]:
        numbers = count() if self.times is None else range(self.times)
        for number in takewhile(lambda number: self.nth(number) < span.end, numbers):
            start = (self.nth(number) + timedelta(hours=number == self.moved)).astimezone(HOME)
            end = start + self.length
            if self.cancelled or number == self.skipped or start >= span.end or end <= span.start:
                continue
            edges = (start.date(), end.date() - timedelta(1)) if self.all_day else (start, end)
            yield Seen(self.title, *(edge.isoformat() for edge in edges))

    def mentions(self, query: str) -> bool:
        """Whether each word of the query is somewhere in its texts, as a search demands."""
        text = " ".join((self.title, *self.details)).lower()
        return all(word in text for word in query.lower().split())

    def _line(self, name: str, moment: datetime) -> str:
        if self.all_day:
            return f"{name};VALUE=DATE:{moment:%Y%m%d}"
        return f"{name};TZID={moment.tzinfo}:{moment:%Y%m%dT%H%M%S}"

    def _component(self, start: datetime, *more: str) -> list[str]:
        times = self._line("DTSTART", start), self._line("DTEND", start + self.length)
        head = "BEGIN:VEVENT", f"UID:{self.uid}", "DTSTAMP:20250101T000000Z", f"SUMMARY:{self.title}"
        return [*head, *times, *more, *self.details, *["STATUS:CANCELLED"] * self.cancelled, "END:VEVENT"]

    def lines(self) -> list[str]:
        repeats = []
        if self.every_days:
            rule = "DAILY" if self.every_days == 1 else f"WEEKLY;INTERVAL={self.every_days // 7}"
            repeats.append(f"RRULE:FREQ={rule}" + (f";COUNT={self.times}" if self.times else ""))
        if self.skipped:
            repeats.append(self._line("EXDATE", self.nth(self.skipped)))
        lines = self._component(self.start, *repeats)
        if self.moved:
            original = self.nth(self.moved)
            lines += self._component(original + timedelta(hours=1), self._line("RECURRENCE-ID", original))
        return lines


def generate(seed: str, objects: int, days: int = DAYS) -> list[Event]:
    """In the `days` up to two years ahead. A tenth recur; a quarter have guests, a quarter long texts."""
    chance = random.Random(seed)
    texts = [_description(chance) for _ in range(20)]
    return [_event(chance, f"{seed}-{number}", days, texts) for number in range(objects)]


def _description(chance: random.Random) -> str:
    text = " ".join(chance.choices(_WORDS, k=chance.randint(60, 240)))
    return "\r\n ".join(wrap(f"DESCRIPTION:{text}", 74, drop_whitespace=False))


def _event(chance: random.Random, uid: str, days: int, texts: list[str]) -> Event:
    day = FIRST_DAY + timedelta(2 * 365 - chance.randrange(days))
    clock = time(chance.randint(7, 16), chance.choice((0, 15, 30, 45)))
    start = datetime.combine(day, clock, AWAY if chance.random() < 0.3 else HOME)
    title = f"{chance.choice(_TOPICS)} {chance.randrange(1000)}"
    event = Event(uid, title, start, timedelta(minutes=chance.choice((30, 45, 60, 90))))
    kind = chance.random()
    if kind < 0.1:
        event.every_days, event.times = chance.choice((1, 7, 7, 7, 14)), chance.randint(5, 20)
        event.skipped, event.moved = chance.choice((None, None, 2)), chance.choice((None, None, 3))
        # Only recent ones have no end, or a longer history would make the present denser.
        if event.every_days > 1 and chance.random() < 0.04 and day > FIRST_DAY - timedelta(365):
            event.times = None
    elif kind < 0.15:
        event.all_day, event.start = True, datetime.combine(day, time.min, HOME)
        event.length = timedelta(chance.randint(1, 3))
    event.cancelled = kind > 0.98
    event.details = tuple(_details(chance, texts))
    return event


def _details(chance: random.Random, texts: list[str]) -> Iterator[str]:
    if chance.random() < 0.3:
        yield f"LOCATION:Room {chance.randrange(40)}"
    if chance.random() < 0.25:
        yield chance.choice(texts)
    if chance.random() < 0.25:
        yield "ORGANIZER:mailto:bench@example.org"
        for guest in chance.sample(range(200), chance.randint(2, 6)):
            yield f"ATTENDEE;CN=Guest {guest};PARTSTAT=ACCEPTED:mailto:guest{guest}@example.org"


def _zone_lines(zone: ZoneInfo) -> Iterator[str]:
    yield from ("BEGIN:VTIMEZONE", f"TZID:{zone}")
    for kind, (before, after, onset, rule) in zip(("DAYLIGHT", "STANDARD"), _CHANGES[zone], strict=True):
        yield from (f"BEGIN:{kind}", f"TZOFFSETFROM:{before}", f"TZOFFSETTO:{after}")
        yield from (f"DTSTART:1970{onset}0000", f"RRULE:FREQ=YEARLY;BYMONTH={rule}", f"END:{kind}")
    yield "END:VTIMEZONE"


def as_file(events: list[Event]) -> bytes:
    used = {event.start.tzinfo for event in events if not event.all_day}
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Benchmark//EN"]
    lines += [line for zone in _CHANGES if zone in used for line in _zone_lines(zone)]
    lines += [line for event in events for line in event.lines()]
    return "\r\n".join([*lines, "END:VCALENDAR", ""]).encode()


def expected(calendars: Iterable[list[Event]], span: Span) -> Counter[Seen]:
    return Counter(seen for events in calendars for event in events for seen in event.within(span))


def check(who: str, found: Iterable[Seen], wanted: Counter[Seen]) -> None:
    got = Counter(found)
    if got != wanted:
        missing, extra = list(wanted - got), list(got - wanted)
        raise SystemExit(
            f"{who} is wrong: {len(missing)} missing {missing[:2]}, {len(extra)} extra {extra[:2]}"
        )


def check_answer(answer: dict[str, Any], wanted: Counter[Seen]) -> None:
    if not answer["complete"]:
        raise SystemExit(f"Kalends gave an incomplete answer: {answer['warnings']}")
    check("Kalends", (Seen(each["title"], each["start"], each["end"]) for each in answer["events"]), wanted)
