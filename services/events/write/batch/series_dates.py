"""Which dates of a series a planned change reaches, by event id, so that a batch can relate its changes."""

from datetime import datetime
from zoneinfo import ZoneInfo

from models.values.errors import Invalid
from models.values.events import Moment, Scope
from providers.ical.exclusions import starts_on
from providers.ical.rules import format_recurrence_id, move_series, moved, parse_recurrence_id
from services.events.handles import split_event_id
from services.events.write.requests import Plan, Update


def left_out_by(plan: Plan, user_zone: ZoneInfo) -> list[str]:
    """The ids of the dates that `except_dates` names."""
    if not isinstance(plan.request, Update) or (series := _series(plan, user_zone)) is None:
        return []
    dates = plan.request.change.except_dates
    return [_id_of(plan, each) for when in dates for each in starts_on(when, *series, user_zone)]


def id_after(plan: Plan, event_id: str, user_zone: ZoneInfo) -> str:
    """The id of a date once the plan has given its series new times."""
    request, series, date = plan.request, _series(plan, user_zone), split_event_id(event_id)[1]
    if not (isinstance(request, Update) and request.change.start and series and date):
        return event_id
    addressed = plan.affected[0]
    zone = ZoneInfo(addressed.time_zone or user_zone.key)
    new_zone = ZoneInfo(request.change.time_zone or zone.key)
    old, new = _local(addressed.start, zone), _local(request.change.start, new_zone)
    try:
        return _id_of(plan, move_series(*series, old, new).shift(parse_recurrence_id(date)))
    except Invalid:
        # The rule cannot follow, so the change brings a new one, and dates shift by the clock.
        return _id_of(plan, moved(parse_recurrence_id(date), old, new))


def _series(plan: Plan, user_zone: ZoneInfo) -> tuple[str, Moment] | None:
    """The rule and first start, where the plan reaches more than one date."""
    master = next((part for part in plan.affected if part.recurrence_id is None), None)
    if master is None or not master.rule or plan.scope is Scope.OCCURRENCE:
        return None
    return master.rule, _local(master.start, ZoneInfo(master.time_zone or user_zone.key))


def _local(moment: Moment, zone: ZoneInfo) -> Moment:
    return moment.astimezone(zone) if isinstance(moment, datetime) else moment


def _id_of(plan: Plan, original_start: Moment) -> str:
    assert plan.existing is not None
    return f"{plan.existing.record.handle.id}_{format_recurrence_id(original_start)}"
