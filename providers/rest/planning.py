"""Planning what a series should look like after a change. Nothing is sent until the plan is complete."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import islice
from zoneinfo import ZoneInfo

from models.values.errors import Invalid
from models.values.events import EventChange, Moment, Window
from providers.base import MAX_OCCURRENCES
from providers.ical.exclusions import excluded_starts, nothing_left, require_unmoved
from providers.ical.fields import inherited
from providers.ical.moments import add_days, as_ruled, day_of, in_zone_of, wall_clock
from providers.ical.recurrence import first_match, starts_between
from providers.ical.rules import (
    format_recurrence_id,
    move_series,
    moved,
    parse_recurrence_id,
    require_past_the_end,
    rule_parts,
    split_rule,
    validate_rule,
)
from providers.rest.api import Json
from providers.rest.dialect import EventFormat, StoredEvent, Timing

_LONGEST_SERIES_DAYS = 36_500


@dataclass
class Plan:
    """The wanted fields of the master and of each exception, and the dates to leave out."""

    master: Json
    changed: dict[str, Json] = field(default_factory=dict)
    cancelled: frozenset[str] = frozenset()
    addressed: str | None = None
    """The recurrence id that the addressed occurrence will have."""


def is_due(series: Timing, recurrence_id: str) -> bool:
    """Whether the rule has an occurrence with this original start."""
    if series.rule is None:
        return False
    day = day_of(parse_recurrence_id(recurrence_id))
    nearby = starts_between(series.rule, series.start, add_days(day, -1), add_days(day, 1))
    return recurrence_id in map(format_recurrence_id, nearby)


def due_in(series: Timing, window: Window) -> list[str]:
    """The recurrence ids that the rule gives on the window's days, with a day's margin."""
    first, last = add_days(window.start.date(), -1), add_days(window.end.date(), 1)
    starts = starts_between(series.rule or "", series.start, first, last)
    return list(map(format_recurrence_id, islice(starts, MAX_OCCURRENCES)))


def slot(series: Timing, recurrence_id: str) -> Timing:
    """The times of an occurrence that nobody has moved."""
    return _lasting_as(series, as_ruled(parse_recurrence_id(recurrence_id), series.start))


def _lasting_as(model: Timing, start: Moment) -> Timing:
    return Timing(start, start + (wall_clock(in_zone_of(model.end, model.start)) - wall_clock(model.start)))


def placed(moment: Moment, zone: str | None, like: Moment, default: ZoneInfo) -> Moment:
    """Convert a time to the named zone, or else to the zone of `like`. A date is returned as it is."""
    if not isinstance(moment, datetime):
        return moment
    return moment.astimezone(
        ZoneInfo(zone) if zone else like.tzinfo if isinstance(like, datetime) else default
    )


class Planner:
    def __init__(self, form: EventFormat) -> None:
        self._form = form

    def as_it_is(self, stored_event: StoredEvent) -> Plan:
        changed = {key: self._form.fields(event) for key, event in stored_event.changed.items()}
        return Plan(self._form.fields(stored_event.master), changed, frozenset(stored_event.cancelled))

    def plain_fields(self, master: Json, recurrence_id: str) -> Json:
        return self._form.fields(master) | self._form.timing_fields(
            slot(self._form.timing(master), recurrence_id)
        )

    def one_event(self, event: Json, change: EventChange) -> Json:
        """The wanted fields of a single event, or of one occurrence."""
        before = self._form.timing(event)
        after = self._retimed(before, change)
        if change.rule:
            after = after._replace(rule=validate_rule(change.rule, after.start))
        times = (
            self._form.timing_fields(after)
            if after != before or change.time_zone or change.end_time_zone
            else {}
        )
        return self._form.fields(event) | self._form.detail_fields(event, change) | times

    def series(self, stored_event: StoredEvent, addressed: Json, change: EventChange) -> Plan:
        """`change` applied to the series, with its times describing the `addressed` occurrence."""
        return self._changed(stored_event, self._form.timing(stored_event.master), addressed, change)

    def leaving_out(self, plan: Plan, event: Json, dates: tuple[Moment, ...]) -> Plan:
        """The plan for `event`, with these dates cancelled too."""
        if not dates:
            return plan
        form, master = self._form, self._form.with_fields(event, plan.master)
        timing = form.timing(master)
        keys = set(map(format_recurrence_id, excluded_starts(dates, timing.rule, timing.start, form.zone)))
        for key in keys & plan.changed.keys():
            present = form.timing(form.with_fields(master, plan.changed[key])).start
            require_unmoved(parse_recurrence_id(key), present, timing.start, form.zone)
        cancelled, first = plan.cancelled | keys, day_of(timing.start)
        starts = starts_between(timing.rule or "", timing.start, first, add_days(first, _LONGEST_SERIES_DAYS))
        if all(format_recurrence_id(start) in cancelled for start in starts):
            raise nothing_left()
        changed = {key: fields for key, fields in plan.changed.items() if key not in keys}
        return Plan(plan.master, changed, cancelled, None if plan.addressed in keys else plan.addressed)

    def head(self, stored_event: StoredEvent, at: str) -> Plan:
        """The series, ended before the occurrence `at`."""
        self._check_reschedulable(stored_event)
        timing = self._form.timing(stored_event.master)
        rule, _ = split_rule(timing.rule or "", timing.start, parse_recurrence_id(at))
        cancelled = frozenset(key for key in stored_event.cancelled if key < at)
        plan = self.as_it_is(stored_event)
        return Plan(
            plan.master | self._form.timing_fields(timing._replace(rule=rule), cancelled),
            {key: fields for key, fields in plan.changed.items() if key < at},
            cancelled,
        )

    def tail(self, stored_event: StoredEvent, at: str, addressed: Json, change: EventChange) -> Plan:
        """A new series that goes on from the occurrence `at`, with `change` applied."""
        rest = StoredEvent(
            stored_event.master,
            {key: event for key, event in stored_event.changed.items() if key >= at},
            {key: event for key, event in stored_event.cancelled.items() if key >= at},
        )
        for event in (rest.master, *rest.changed.values()):
            answered = any(answer not in (None, "needs_action") for answer in self._form.guests(event))
            if lost := "the guests' answers" if answered else self._form.copying_obstacle(event):
                raise Invalid(
                    f"Changing the following occurrences starts a new series at {self._form.name}, which "
                    f"would lose {lost}. Change single occurrences or the whole series instead."
                )
        timing = self._form.timing(stored_event.master)
        _, rule = split_rule(timing.rule or "", timing.start, parse_recurrence_id(at))
        return self._changed(rest, slot(timing, at)._replace(rule=rule), addressed, change)

    def _changed(
        self, stored_event: StoredEvent, before: Timing, addressed: Json, change: EventChange
    ) -> Plan:
        form, master = self._form, stored_event.master
        if "rule" in change.clear:
            single = self.one_event(addressed, replace(change, rule=None))
            return Plan(single | form.timing_fields(self._retimed(form.timing(addressed), change)))
        own_key = form.recurrence_id(addressed, master) or ""
        after, shift = self._rescheduled(before, own_key, form.timing(addressed), change)
        plan = Plan(form.fields(master) | form.detail_fields(master, change), addressed=shift(own_key))
        plan.cancelled = frozenset(map(shift, stored_event.cancelled))
        rescheduled = form.timing_fields(after) != form.timing_fields(form.timing(master))
        if rescheduled:
            self._check_reschedulable(stored_event)
            self._check_guests_are_spared(stored_event)
            plan.cancelled = frozenset(key for key in plan.cancelled if is_due(after, key))
            plan.master |= form.timing_fields(after, plan.cancelled)
        for key, event in stored_event.changed.items():
            if rescheduled and not is_due(after, shift(key)):
                require_past_the_end(after.rule or "", after.start, parse_recurrence_id(shift(key)))
                continue
            timing, old, new = form.timing(event), slot(before, key), slot(after, shift(key))
            if key == own_key:
                timing = self._retimed(timing, change)
            elif timing.start == old.start:
                timing = (
                    new if timing == old or timing.all_day != new.all_day else _lasting_as(timing, new.start)
                )
            plan.changed[shift(key)] = self._exception(event, master, change) | form.timing_fields(timing)
        return plan

    def _exception(self, event: Json, master: Json, change: EventChange) -> Json:
        """The fields of an exception after a change to its series. Those that it overrides are kept."""
        own, shared = self._form.occurrence(event), self._form.occurrence(master)
        return self._form.fields(event) | self._form.detail_fields(event, inherited(change, own, shared))

    def _retimed(self, timing: Timing, change: EventChange) -> Timing:
        start = placed(change.start or timing.start, change.time_zone, timing.start, self._form.zone)
        end = placed(
            change.end or timing.end, change.end_time_zone or change.time_zone, timing.end, self._form.zone
        )
        return timing._replace(start=start, end=end)

    def _rescheduled(
        self, series: Timing, key: str, addressed: Timing, change: EventChange
    ) -> tuple[Timing, Callable[[str], str]]:
        """The series' new times and rule, and what becomes of each recurrence id."""
        if not (change.start or change.time_zone or change.rule):
            return series, str
        if addressed.all_day != series.all_day:
            raise Invalid("Only one of this occurrence and its series is all-day. Use another occurrence.")
        old = Timing(in_zone_of(addressed.start, series.start), in_zone_of(addressed.end, series.start))
        new, original = self._retimed(old, change), slot(series, key).start
        target = moved(original, old.start, new.start)
        if change.rule and rule_parts(change.rule) != rule_parts(series.rule or ""):
            shift: Callable[[Moment], Moment] = partial(moved, old=original, new=target)
            start = first_match(change.rule, shift(series.start))
            rule = validate_rule(change.rule, start)
        else:
            rule, shift = move_series(series.rule or "", series.start, original, target)
            start = shift(series.start)
        same_length = old.all_day == new.all_day and _lasting_as(old, new.start).end == new.end
        after = _lasting_as(series if same_length else new, start)._replace(rule=rule)
        return after, lambda old_key: format_recurrence_id(shift(slot(series, old_key).start))

    def _check_reschedulable(self, stored_event: StoredEvent) -> None:
        if obstacle := self._form.rescheduling_obstacle(stored_event):
            raise Invalid(
                f"Kalends cannot rewrite this series' times or rule without damage: {obstacle}. "
                "Change single occurrences, or use the calendar app."
            )

    def _check_guests_are_spared(self, stored_event: StoredEvent) -> None:
        put_back_one_by_one = stored_event.changed or (
            stored_event.cancelled and not self._form.excludes_in_rule
        )
        if put_back_one_by_one and any(
            map(self._form.guests, (stored_event.master, *stored_event.changed.values()))
        ):
            raise Invalid(
                f"{self._form.name} resets edited and deleted occurrences when a series' times or rule "
                "change, and its guests would lose their answers to them. Change single occurrences instead."
            )
