"""Whole .ics files: splitting one into objects, and writing one out of objects."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal, NamedTuple

from models.values.errors import Invalid
from providers.base import MAX_REPLY_BYTES
from providers.ical.document import FOOTER, HEADER
from providers.ical.lines import Line, escape, fold, unescape, unfold
from providers.ical.parsing import BROKEN, read_sequence
from providers.ical.zone_writing import definition
from providers.ical.zones import is_iana, without_zones, zone_id

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*BEGIN:VCALENDAR", re.IGNORECASE)
_MARK = re.compile(rb":V(CALENDAR|EVENT|TIMEZONE|TODO|JOURNAL)[ \t]*(?![^\r\n])", re.IGNORECASE)
_EDGE = re.compile(rb"[\r\n\xbf](BEGIN|END)\Z", re.IGNORECASE)
_ALARM = re.compile(r"\nBEGIN:VALARM.*+(?:\n(?!END:VALARM|BEGIN:VALARM).*+)*+\nEND:VALARM", re.IGNORECASE)
_IDENTITY = re.compile(r"\n(UID|RECURRENCE-ID|SEQUENCE|BEGIN)(?:;[^:\n]*)?:(.*)", re.IGNORECASE)
_STAMP = re.compile(r"\nDTSTAMP[;:].*", re.IGNORECASE)
_UID = re.compile(r"\nUID[;:].*", re.IGNORECASE)
_ZONE_USE = re.compile(r';TZID=("[^"\n]*"|[^;:\n]*)(?=[^:\n]{0,80}:([0-9]{4})|)', re.IGNORECASE)
_EVENTS = re.compile(r"BEGIN:VEVENT.*\nEND:VEVENT[ \t]*\n", re.IGNORECASE | re.DOTALL)
# What does not look like a day goes to the parser, which reports it.
_DAY = r"[12][0-9]{3}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_DAYS = re.compile(
    rf"\n(?:DT(?:START|END)(?:[^\n]*:({_DAY})(?:T[0-9]{{6}}Z?)?(?=\n))?"
    r"|RRULE|RDATE|DURATION(?!:PT(?:1?[0-9]H)?(?:[0-9]{1,3}M)?(?:0S)?\n))",
    re.IGNORECASE,
)
_NAME = re.compile(r"\nX-WR-CALNAME(?:;[^:\n]*)?:(.*)", re.IGNORECASE)


class NotACalendar(Invalid):
    def __init__(self) -> None:
        super().__init__(
            "This is not an iCalendar (.ics) file in UTF-8: it does not begin with BEGIN:VCALENDAR."
        )


class TooLarge(Invalid):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is larger than the limit of {MAX_REPLY_BYTES // 2**20} MiB.")


class FileObject(NamedTuple):
    uid: str
    text: str
    """A calendar of its own, with whole lines and the definitions of its zones that IANA does not name."""


@dataclass
class CalendarFile:
    objects: list[FileObject] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    name: str = ""
    other_items: int = 0
    """Tasks and journal entries."""


class _Event(NamedTuple):
    text: str
    is_override: bool
    sequence: int
    zones: tuple[str, ...]


def fingerprint(text: str) -> str:
    """Hash an object's text without its time stamps, which many apps renew on each export."""
    return sha256(_STAMP.sub("", text).encode()).hexdigest()[:32]


def rough_days(text: str) -> tuple[str, str]:
    """Without parsing: the first and last day that a `FileObject` names, as `YYYYMMDD`, or else all days."""
    days = _DAYS.findall(without_zones(text)[0] if text.startswith("BEGIN:VT", len(HEADER)) else text)
    return (min(days), max(days)) if days and all(days) else ("00000000", "99999999")


def _decoded(block: bytes, errors: str) -> str:
    # A fold may lie in the middle of a character, so lines are joined before they are decoded.
    joined = unfold(block.decode("latin-1")).encode("latin-1").replace(b"\0", b"")
    try:
        return joined.decode(errors=errors) + "\n"
    except UnicodeDecodeError:
        raise Invalid(
            "The file is not in UTF-8, as iCalendar requires. Save it as UTF-8 and try again."
        ) from None


def _component_edges(data: bytes) -> Iterator[tuple[bool, bytes, int]]:
    """Yield (is a BEGIN, component name, offset) for each BEGIN and END of the relevant components."""
    for mark in _MARK.finditer(data):
        if edge := _EDGE.search(data, max(mark.start() - 6, 0), mark.start()):
            begins = len(edge[1]) == len("BEGIN")
            yield begins, mark[1].upper(), edge.start(1) if begins else mark.end()


def split_file(data: bytes, *, errors: Literal["strict", "replace"]) -> CalendarFile:
    """Split a file into objects without parsing them. Raises if it is not a calendar or is cut off."""
    if len(data) > MAX_REPLY_BYTES:
        raise TooLarge("The file")
    if not _OPENING.match(data):
        raise NotACalendar
    file, is_open = CalendarFile(), True
    events: dict[str, list[_Event]] = {}
    blocks: dict[bytes, list[str]] = {b"EVENT": [], b"TIMEZONE": []}
    pending: tuple[bytes, int] | None = None
    for begins, kind, place in _component_edges(data):
        if pending and not begins and kind == pending[0]:
            blocks[kind].append(_decoded(data[pending[1] : place], errors))
        elif (pending and pending[0] == b"EVENT") or (not begins and kind == b"EVENT"):
            file.problems.append(BROKEN)
        pending = (kind, place) if begins and kind in blocks else None
        file.other_items += begins and kind in (b"TODO", b"JOURNAL")
        is_open = begins or kind != b"CALENDAR"
        if not is_open:
            _gather(blocks[b"EVENT"], blocks[b"TIMEZONE"], events)
            blocks = {b"EVENT": [], b"TIMEZONE": []}
    if is_open:
        raise Invalid(
            "The calendar is cut off: it does not end with END:VCALENDAR. Export or fetch it again."
        )
    # Each object gets its own copy of the zones that it uses.
    if (
        sum(len(zone) for group in events.values() for event in group for zone in event.zones)
        > MAX_REPLY_BYTES
    ):
        raise TooLarge("With the time zone definitions of its events, the calendar")
    file.objects = [one for uid, group in events.items() for one in _objects(uid, group)]
    file.name = (
        unescape(found[1]).strip() if (found := _NAME.search(_decoded(data[:4096], "replace"))) else ""
    )
    return file


def _zones_used(text: str) -> dict[str, int]:
    """The zones that the text uses, each with the earliest year in which it is used."""
    uses = sorted(_ZONE_USE.findall(text), key=lambda use: use[1], reverse=True)
    return {unescape(name).strip('" '): int(year or 1970) for name, year in uses}


def _gather(texts: list[str], zones: list[str], events: dict[str, list[_Event]]) -> None:
    custom = {name: block for block in zones if not is_iana(name := zone_id(block))}
    twins: Counter[str] = Counter()
    for text in texts:
        lines = {name.upper(): value.strip() for name, value in _IDENTITY.findall(text)}
        if "BEGIN" in lines:
            # An alarm may have a UID of its own.
            lines = {name.upper(): value.strip() for name, value in _IDENTITY.findall(_ALARM.sub("", text))}
        if not (uid := unescape(lines.get("UID", ""))):
            twins[content := fingerprint(text)] += 1
            text = _with_uid(text, uid := f"{content}-{twins[content]}")
        needed = tuple(custom[name] for name in _zones_used(text) if name in custom) if custom else ()
        event = _Event(
            text, bool(lines.get("RECURRENCE-ID")), read_sequence(lines.get("SEQUENCE", "")), needed
        )
        events.setdefault(uid, []).append(event)


def _with_uid(text: str, uid: str) -> str:
    first, _, rest = _UID.sub("", text).partition("\n")
    return f"{first}\nUID:{escape(uid)}\n{rest}"


def _objects(uid: str, group: list[_Event]) -> Iterator[FileObject]:
    """Make objects of the events with one UID.

    Of events that share a UID, the latest revision counts. Where that leaves several, each is kept.
    """
    if len(group) == 1:
        yield _object(uid, group)
        return
    latest = max((event.sequence for event in group if not event.is_override), default=0)
    masters = {fingerprint(one.text): one for one in group if not one.is_override and one.sequence == latest}
    kept = sorted(masters.items(), key=lambda pair: ("\nRRULE" not in pair[1].text.upper(), pair[0]))
    yield _object(uid, [event for _, event in kept[:1]] + [event for event in group if event.is_override])
    for content, event in kept[1:]:
        yield _object(f"{uid}-{content}", [event._replace(text=_with_uid(event.text, f"{uid}-{content}"))])


def _object(uid: str, events: list[_Event]) -> FileObject:
    zones = dict.fromkeys(block for event in events for block in event.zones)
    text = "".join((HEADER, *zones, *(event.text for event in events), FOOTER))
    return FileObject(uid, text)


def write_file(name: str, objects: Iterable[str]) -> bytes:
    """One calendar out of objects, such as those of `build`, with each zone defined once."""
    events, years = [], dict[str, int]()
    custom: dict[str, str] = {}
    for text in map(unfold, objects):
        body, blocks = without_zones(text)
        for block in blocks:
            if not is_iana(zone_id(block)):
                body = _define(block.lstrip() + "\n", body, custom)
        for zone, year in _zones_used(body).items():
            years[zone] = min(year, years.get(zone, year))
        if found := _EVENTS.search(body):
            events.append(fold(found[0]).encode())
    known = (definition(zone, year) for zone, year in years.items() if zone not in custom and is_iana(zone))
    head = "".join((HEADER, f"{Line.of_text('X-WR-CALNAME', name)}\n", *known, *custom.values()))
    return b"".join((fold(head).encode(), *events, fold(FOOTER).encode()))


def _define(block: str, body: str, custom: dict[str, str]) -> str:
    """Add a zone to the file. Where its name already means another zone, it gets a new one in `body` too."""
    name = zone_id(block)
    if custom.setdefault(name, block) == block:
        return body
    renamed = f"Zone-{fingerprint(block)[:8]}"
    custom[renamed] = re.sub(r"(?i)\nTZID[;:].*", f"\nTZID:{renamed}", block)
    return _ZONE_USE.sub(lambda use: f";TZID={renamed}" if name in _zones_used(use[0]) else use[0], body)
