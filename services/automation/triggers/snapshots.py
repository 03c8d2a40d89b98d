"""An outside calendar's events as keyed checksums, and what differs between two sets of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from models.system.secrets import checksum
from models.values.actor import Actor
from models.values.events import Scope
from services.automation.rules.conditions import Facts
from services.automation.rules.definition import ChangeKind
from services.automation.rules.storage import Rule
from services.automation.running.subjects import subject_of
from services.events.handles import Record, split_event_id

Verdicts = dict[str, list[bool]]
"""By the id of a rule on deletions, which of its conditions held while the event could still be read."""


class EventState(NamedTuple):
    checksum: str
    verdicts: Verdicts


Occurrences = dict[str, EventState]
"""One object's states by event id. It is empty for a known object outside the scanned days."""
EventStates = dict[str, Occurrences]
"""By handle id."""


class Change(NamedTuple):
    kind: ChangeKind
    event_id: str
    scope: Scope
    verdicts: Verdicts | None = None


@dataclass
class Differences:
    changes: list[Change] = field(default_factory=list)
    missing: list[dict[str, EventState]] = field(default_factory=list)
    """Each may be one deletion, or have merely left the scanned days; only the provider can say."""


def fingerprint(record: Record) -> str:
    """A checksum that changes when the event is edited.

    It leaves out guests' answers, which are not edits, and the recurrence rule, which some listings lack.
    """
    event = record.occurrence
    times = [
        moment.timestamp() if isinstance(moment, datetime) else moment for moment in (event.start, event.end)
    ]
    texts = (event.title, event.location, event.description, event.color, event.tags)
    guests = sorted(guest.email for guest in event.attendees)
    return checksum("event", times, texts, guests, event.private, event.tentative, event.free)[:16]


def states_of(
    records: Iterable[Record], calendar_id: int, on_deletion: Iterable[tuple[Actor, list[Rule]]]
) -> EventStates:
    states: EventStates = {}
    for record in records:
        verdicts: Verdicts = {}
        for owner, rules in on_deletion:
            if subject := subject_of(owner, owner.calendars[calendar_id], record, Scope.OCCURRENCE):
                facts = Facts(subject.event)
                verdicts |= {str(rule.id): facts.verdicts(rule.definition) for rule in rules}
        states.setdefault(str(record.handle.id), {})[record.event_id] = EventState(
            fingerprint(record), verdicts
        )
    return states


def compare(earlier: EventStates, present: EventStates, first_day: str, arrivals: set[str]) -> Differences:
    """Find the differences between two scans.

    `arrivals` are the events beyond the last day of the earlier scan, which are not new. `first_day` is
    written as in an event id (YYYYMMDD).
    """
    found = Differences()
    for handle in sorted(earlier.keys() | present.keys(), key=int):
        before, after = earlier.get(handle), present.get(handle, {})
        added = sorted(after.keys() - (before or {}).keys() - arrivals)
        if before is None:
            found.changes += [Change("created", each, Scope.SERIES) for each in added[:1]]
            continue
        edited = sorted(
            each for each in before.keys() & after.keys() if before[each].checksum != after[each].checksum
        )
        gone = sorted(
            each
            for each in before.keys() - after.keys()
            if (split_event_id(each)[1] or first_day) >= first_day
        )
        if len(added) > 1 or (added and gone) or 2 * len(edited + added) > len(after):
            found.changes.append(Change("updated", (added + edited)[0], Scope.SERIES))
        else:
            found.changes += [Change("updated", each, Scope.OCCURRENCE) for each in edited + added]
            found.missing += _deletions(before, gone, max(after, default=""))
    return found


def _deletions(before: Occurrences, gone: list[str], last_left: str) -> Iterator[Occurrences]:
    """Group missing occurrences into deletions. Those at the end of a series count as one."""
    yield from ({each: before[each]} for each in gone if each < last_left)
    if tail := {each: before[each] for each in gone if each > last_left}:
        yield tail
