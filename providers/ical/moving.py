"""Moving a whole series, and cutting one in two."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from models.values.errors import Invalid
from models.values.events import Moment, instant
from models.values.occurrence import Occurrence
from providers.ical.document import Clock, Document, set_times
from providers.ical.lines import Component, Line
from providers.ical.moments import as_ruled, day_of, elapsed, in_utc, write_utc
from providers.ical.parsing import Entry, Series, series_key
from providers.ical.recurrence import starts_between
from providers.ical.rules import (
    format_recurrence_id,
    move_rule,
    move_series,
    moved,
    parse_recurrence_id,
    split_rule,
)


def too_intricate(what: str) -> Invalid:
    return Invalid(f"This series is built in a way that {what} would damage. Use your calendar app for it.")


class Move:
    """What happens to a series when its occurrence `current` gets new times."""

    def __init__(self, master: Entry, current: Occurrence, start: Moment, end: Moment, clock: Clock) -> None:
        if isinstance(master.start, datetime) != isinstance(current.start, datetime):
            raise Invalid(
                "Only one of this occurrence and its series is all-day. Move it by another occurrence."
            )
        self.master, self.current, self.clock = master, current, clock
        self.start, self.end = start, end
        self.old = as_ruled(parse_recurrence_id(current.recurrence_id or ""), master.start)
        self.new = moved(self.old, as_ruled(current.start, master.start), clock.show(start))
        self._shift: Callable[[Moment], Moment] = partial(moved, old=self.old, new=self.new)
        self.changes_kind = isinstance(start, datetime) != isinstance(current.start, datetime)
        self.resizes = self.changes_kind or elapsed(start, end) != elapsed(current.start, current.end)

    def shifted(self, key: Moment) -> Moment:
        return self._shift(as_ruled(key, self.master.start))

    def _length(self, found: Occurrence) -> timedelta:
        own, usual = (elapsed(one.start, one.end) for one in (found, self.master.occurrence))
        follows = self.changes_kind or (self.resizes and own == usual)
        return elapsed(self.start, self.end) if follows else own

    def rewrite_rules(self, event: Component, series: Series) -> None:
        start = self.master.start
        if len(series.rules) == 1 and not series.added:
            rule, self._shift = move_series(series.rules[0], start, self.old, self.new)
            event.set("RRULE", rule)
        else:
            rules = (move_rule(rule, start, self.shifted(start)) for rule in series.rules)
            event.put("RRULE", *(Line("RRULE", "", rule) for rule in rules))

    def apply(self, document: Document, event: Component, series: Series) -> None:
        if series.onward or series.excluding_rules:
            raise too_intricate("moving it")
        for key, override in document.overrides():
            self._move_override(override, key, series.overrides[key].occurrence)
        excluded = sorted(in_utc(self.shifted(series_key(key, self.master.start))) for key in series.excluded)
        event.put("EXDATE", *(self.clock.line("EXDATE", key) for key in excluded))
        event.put("RDATE", *(self._added(key, end) for key, end in series.added.items()))
        first = self.shifted(self.master.start)
        set_times(event, first, in_utc(first) + self._length(self.master.occurrence), self.clock)

    def _added(self, key: Moment, end: Moment | None) -> Line:
        start = self.shifted(key)
        if end is None or not isinstance(start, datetime):
            return self.clock.line("RDATE", start)
        return Line(
            "RDATE", ";VALUE=PERIOD", f"{write_utc(start)}/{write_utc(in_utc(start) + elapsed(key, end))}"
        )

    def _move_override(self, event: Component, key: Moment, found: Occurrence) -> None:
        start = self.shifted(key)
        event.put("RECURRENCE-ID", self.clock.line("RECURRENCE-ID", start))
        if format_recurrence_id(key) == self.current.recurrence_id:
            set_times(event, self.start, self.end, self.clock)
        elif found.start == key:
            set_times(event, start, in_utc(start) + self._length(found), self.clock)


def _is_before(key: Moment, at: Moment) -> bool:
    return instant(key, UTC) < instant(at, UTC)


def end_before(document: Document, at: Moment) -> None:
    """Remove the occurrence that originally started `at`, and all later ones."""
    parsed, event = document.parsed(), document.master
    for key, override in document.overrides():
        if not _is_before(key, at):
            document.drop(override)
    if event and parsed.master and parsed.series:
        start = parsed.master.start
        if not _is_before(start, at):
            raise too_intricate("ending it here")
        event.put(
            "RRULE", *(Line("RRULE", "", split_rule(rule, start, at)[0]) for rule in parsed.series.rules)
        )
        document.keep_dates(event, lambda key: _is_before(key, at))


def begin_at(document: Document, at: Moment, uid: str) -> None:
    """Make it a series of its own, of the occurrence that originally started `at` and all later ones."""
    parsed, event = document.parsed(), document.master
    master, series = parsed.master, parsed.series
    if not (event and master and series) or series.onward or series.excluding_rules:
        raise too_intricate("splitting it")
    start = as_ruled(at, master.start)
    for rule in series.rules:
        if at not in map(in_utc, starts_between(rule, master.start, day_of(start), day_of(start))):
            raise too_intricate("splitting it here")
    for key, override in document.overrides():
        if _is_before(key, at):
            document.drop(override)
    document.keep_dates(event, lambda key: not _is_before(key, at))
    event.put("RRULE", *(Line("RRULE", "", split_rule(rule, master.start, at)[1]) for rule in series.rules))
    set_times(event, start, master.end_from(start), document.clock_of(event))
    for remaining in document.events:
        remaining.set("UID", uid)
