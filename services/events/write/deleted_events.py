"""What a deleted event was. It travels in an encrypted job, and goes once the rules have seen it."""

from datetime import date, datetime
from typing import Any

from sqlmodel import select

from models.system.database import Db
from models.tables.automation import AutomationRule, RuleCalendar
from models.values.events import Link, Moment, Person
from models.values.occurrence import Occurrence

_KEPT = (
    "ref",
    "recurrence_id",
    "title",
    "location",
    "description",
    "tags",
    "private",
    "tentative",
    "copy_marker",
)


def fields_for_rules(db: Db, calendar_id: int, occurrence: Occurrence) -> dict[str, Any] | None:
    """The deleted event's fields, or None if no rule watches the calendar and so nothing needs them."""
    watching = (
        select(AutomationRule.id)
        .join(RuleCalendar)
        .where(RuleCalendar.calendar_id == calendar_id, AutomationRule.enabled)
    )
    return deleted_fields(occurrence) if db.exec(watching).first() else None


def deleted_fields(occurrence: Occurrence) -> dict[str, Any]:
    times = {"start": occurrence.start.isoformat(), "end": occurrence.end.isoformat()}
    people = [person[:2] for person in filter(None, (occurrence.organizer, *occurrence.attendees))]
    lists = {"attendees": people, "links": [link[:2] for link in occurrence.links]}
    return {name: getattr(occurrence, name) for name in _KEPT} | times | lists


def occurrence_from(fields: dict[str, Any]) -> Occurrence:
    restored: dict[str, Any] = {
        "start": _moment(fields["start"]),
        "end": _moment(fields["end"]),
        "tags": tuple(fields["tags"]),
        "attendees": tuple(Person(*each) for each in fields.get("attendees", ())),
        "links": tuple(Link(*each) for each in fields.get("links", ())),
    }
    return Occurrence(**fields | restored)


def _moment(text: str) -> Moment:
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
