"""The `primecal_calendars_*` tools that change events."""

from dataclasses import replace
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from mcp_tools.arguments import CamelArguments, Id
from mcp_tools.primecal.event_arguments import InZone, OneEvent, ZoneName
from mcp_tools.primecal.json_views import Json, camel_keys, clock_zone, event_json, warnings_json
from mcp_tools.registry import PRIMECAL_PATH, Call, tool
from models.values.actor import Actor
from models.values.errors import Invalid
from models.values.events import Clearable, EventChange, EventDraft, Scope, Status
from services import events
from services.events import WallClock

_SCOPE = "Needed for a recurring event. Ask the user; do not guess."

ClearableName = Literal[
    "location", "description", "color", "tags", "recurrenceRule", "reminderMinutes", "attendees"
]


def _clearable(name: ClearableName) -> Clearable:
    if name == "reminderMinutes":
        return "reminder_minutes"
    return "rule" if name == "recurrenceRule" else name


class EventFields(CamelArguments):
    title: str | None = None
    start_date: str | None = Field(None, description="YYYY-MM-DD.")
    start_time: str | None = Field(None, description="HH:MM, in timezone.")
    end_date: str | None = Field(None, description="For an all-day event, its last day.")
    end_time: str | None = None
    is_all_day: bool | None = None
    timezone: ZoneName | None = Field(None, description="IANA zone. Default: the event's, or the user's.")
    location: str | None = None
    description: str | None = None
    status: Status | None = None
    color: str | None = Field(None, description="Such as #3b82f6.")
    tags: list[str] | None = None
    recurrence_rule: str | None = Field(None, description="An RRULE, such as FREQ=WEEKLY;COUNT=4.")
    attendees: list[str] = Field([], description="To invite: address, or Name <address>.")
    reminder_minutes: int | None = Field(None, description="Adds a reminder.")
    blocks_time: bool | None = Field(None, description="False shows it as free.")
    is_private: bool | None = None
    calendar_id: Id | None = Field(None, description="Needed where several calendars are writable.")

    def zone_or(self, default: ZoneInfo) -> ZoneInfo:
        return ZoneInfo(self.timezone) if self.timezone else default

    @property
    def times(self) -> WallClock:
        return WallClock(
            start_date=self.start_date,
            start_time=self.start_time,
            end_date=self.end_date,
            end_time=self.end_time,
            all_day=self.is_all_day,
        )


class NewEvent(EventFields):
    title: str
    start_date: str = Field(description="YYYY-MM-DD.")


def _one_calendar_id(outer: int | None, inner: int | None) -> int | None:
    if outer is not None and inner is not None and outer != inner:
        raise Invalid("`calendarId` and `event.calendarId` differ. Give only one of them.")
    return inner if outer is None else outer


def _answer(actor: Actor, zone: ZoneInfo, verb: str, outcome: events.Applied | events.Held) -> Json:
    if isinstance(outcome, events.Held):
        return camel_keys(outcome.as_json())
    stored = event_json(actor, outcome.event, zone) if outcome.event else {}
    done = {verb: True, "warnings": warnings_json(outcome.warnings)}
    done |= {"changeId": outcome.change_id} if outcome.change_id else {}
    return {"id": outcome.event_id, "calendarId": outcome.calendar_id, **stored, **done}


class CreateEvent(InZone):
    event: NewEvent
    calendar_id: Id | None = Field(None, description="The same as event.calendarId.")
    request_id: str | None = Field(
        None, max_length=200, description="Repeat it to retry without a duplicate."
    )


@tool("primecal_calendars_events_create", action="calendar.write", only_on=PRIMECAL_PATH)
async def create_event(call: Call, args: CreateEvent) -> Json:
    """Create an event. Without times it is all-day; without an end it lasts an hour. An overlap does not
    prevent it, but comes back as a warning: tell the user."""
    actor, given = args.in_zone(call.actor), args.event
    zone = given.zone_or(actor.user.zone)
    start, end = given.times.new_span(zone)
    draft = EventDraft(
        title=given.title,
        start=start,
        end=end,
        time_zone=zone.key,
        location=given.location or "",
        description=given.description or "",
        rule=given.recurrence_rule,
        status=given.status or "confirmed",
        color=given.color,
        tags=tuple(given.tags or ()),
        attendees=tuple(given.attendees),
        reminder_minutes=given.reminder_minutes,
        free=given.blocks_time is False,
        private=bool(given.is_private),
    )
    calendar_id = _one_calendar_id(args.calendar_id, given.calendar_id)
    outcome = await events.create_event(actor, calendar_id, draft, request_id=args.request_id)
    return _answer(actor, zone, "created", outcome)


class UpdateEvent(OneEvent):
    event: EventFields = Field(default_factory=EventFields, description="The fields to change.")
    scope: Scope | None = Field(None, description=_SCOPE)
    clear: list[ClearableName] = Field([], description="Fields to empty.")
    remove_attendees: list[str] = Field([])
    append_description: str | None = Field(None, description="Adds to the description; prefer it.")
    replace_description: bool = Field(False, description="Allows replacing a long or formatted description.")


async def _new_times(actor: Actor, event_id: str, given: EventFields) -> EventChange:
    if not given.times.is_given:
        return EventChange(time_zone=given.timezone)
    now = await events.get_editable_event(actor, event_id)
    shown_in = clock_zone(now, actor.user.zone)
    zone = given.zone_or(shown_in)
    start, end = given.times.changed_span(now, zone)
    # A client that sends back the zone that it was shown does not mean to change the stored one.
    return EventChange(start=start, end=end, time_zone=None if zone.key == shown_in.key else zone.key)


@tool("primecal_calendars_events_update", action="calendar.write", destructive=True, only_on=PRIMECAL_PATH)
async def update_event(call: Call, args: UpdateEvent) -> Json:
    """Change only the named fields of an event that you created, or of one in a calendar with canManage.
    A new start alone keeps the duration. With scope series, new times describe the addressed occurrence and
    the series moves alike. Another calendarId, alone, moves the event or series there. Use the returned id
    afterwards."""
    actor, given = args.in_zone(call.actor), args.event
    change = replace(
        await _new_times(actor, args.event_id, given),
        title=given.title,
        location=given.location,
        description=given.description,
        append_description=args.append_description,
        rule=given.recurrence_rule,
        status=given.status,
        color=given.color,
        tags=tuple(given.tags) if given.tags else None,
        add_attendees=tuple(given.attendees),
        remove_attendees=tuple(args.remove_attendees),
        reminder_minutes=given.reminder_minutes,
        free=None if given.blocks_time is None else not given.blocks_time,
        private=given.is_private,
        clear=frozenset(map(_clearable, args.clear)),
    )
    outcome = await events.update_event(
        actor,
        args.event_id,
        change,
        args.scope,
        all_day=given.is_all_day,
        replace_description=args.replace_description,
        calendar_id=_one_calendar_id(args.calendar_id, given.calendar_id),
    )
    return _answer(actor, given.zone_or(actor.user.zone), "updated", outcome)


class DeleteEvent(OneEvent):
    scope: Scope | None = Field(None, description=_SCOPE)


@tool("primecal_calendars_events_delete", action="calendar.write", destructive=True, only_on=PRIMECAL_PATH)
async def delete_event(call: Call, args: DeleteEvent) -> Json:
    """Delete an event that you created, or one in a calendar with canManage. An invitation only where it
    cannot be answered."""
    actor = args.in_zone(call.actor)
    await args.check_calendar(actor)
    return _answer(
        actor, actor.user.zone, "deleted", await events.delete_event(actor, args.event_id, args.scope)
    )
