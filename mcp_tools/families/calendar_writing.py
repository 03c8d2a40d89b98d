"""The short-named tools that change calendars. A batch uses their arguments and `request` too."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from mcp_tools.arguments import Arguments, Id, Keyword
from mcp_tools.event_json import stored_json
from mcp_tools.registry import SHORT_NAMES_PATH, Call, tool
from models.values.events import Clearable, EventChange, EventDraft, Response, Scope
from models.values.text import named_zone
from services import events
from services.events import offset_warnings, require_dates, written_end, written_start

_RESPONSES: dict[str, Response] = {"accept": "accepted", "decline": "declined", "tentative": "tentative"}
_CLEARABLE: dict[str, Clearable] = {
    "location": "location",
    "description": "description",
    "recurrence": "rule",
    "reminder_minutes": "reminder_minutes",
    "attendees": "attendees",
}
_SCOPE = "Needed for a recurring event. Ask the user; do not guess."


def _zone(call: Call, name: str | None) -> ZoneInfo:
    return named_zone(name) if name else call.actor.user.zone


def _answer(verb: str, outcome: events.Applied | events.Held) -> dict[str, object]:
    if isinstance(outcome, events.Held):
        return outcome.as_json()
    return {
        verb: True,
        "event_id": outcome.event_id,
        "calendar_id": outcome.calendar_id,
        **({"change_id": outcome.change_id} if outcome.change_id else {}),
        **(stored_json(outcome.event) if outcome.event else {}),
        "warnings": [warning.as_json() for warning in outcome.warnings],
    }


class CreateEvent(Arguments):
    title: str
    start: str = Field(description="ISO 8601; needs an offset unless you give time_zone. A date if all-day.")
    end: str = Field(description="Like start. If all-day, the last day.")
    calendar_id: Id | None = Field(None, description="Needed where several calendars are writable.")
    all_day: bool = False
    time_zone: str | None = Field(None, description="IANA. Default: the user's.")
    end_time_zone: str | None = Field(None, description="If it ends in another zone.")
    location: str = ""
    description: str = ""
    recurrence: str | None = Field(None, description="An RRULE, such as FREQ=WEEKLY;UNTIL=20270331.")
    except_dates: list[date] = Field([], description="Days that the series leaves out.")
    reminder_minutes: int | None = None
    blocks_time: bool = Field(True, description="False shows it as free, as for a birthday.")
    private: bool = Field(
        False, description="You then see it only as busy, unless private events are shared."
    )
    attendees: list[str] = Field([], description="To invite: address, or Name <address>.")
    online_meeting: bool = Field(False, description="Add a Meet or Teams link.")
    request_id: str | None = Field(
        None, max_length=200, description="Repeat it to retry without a duplicate."
    )

    def request(self, call: Call) -> events.Create:
        zone = _zone(call, self.time_zone)
        end_name = self.end_time_zone or self.time_zone
        end_zone = _zone(call, end_name)
        start = written_start(self.start, zone, is_named=bool(self.time_zone))
        end = written_end(self.end, end_zone, is_named=bool(end_name))
        if self.all_day:
            require_dates(start, end)
        draft = EventDraft(
            title=self.title,
            start=start,
            end=end,
            time_zone=self.time_zone,
            location=self.location,
            description=self.description,
            rule=self.recurrence,
            reminder_minutes=self.reminder_minutes,
            attendees=tuple(self.attendees),
            online_meeting=self.online_meeting,
            end_time_zone=self.end_time_zone,
            except_dates=tuple(self.except_dates),
            free=not self.blocks_time,
            private=self.private,
        )
        request = events.new_event(call.actor, self.calendar_id, draft, self.request_id)
        return replace(request, warnings=offset_warnings((start, zone), (end, end_zone)))


@tool("create_event", action="calendar.write", only_on=SHORT_NAMES_PATH)
async def create_event(call: Call, args: CreateEvent) -> dict[str, object]:
    """Create an event. An overlap does not prevent it, but comes back as a warning: tell the user. No
    warning does not mean that the day is empty; a series is checked for 92 days."""
    return _answer("created", await events.write_event(call.actor, args.request(call)))


class UpdateEvent(Arguments):
    event_id: str
    scope: Annotated[Scope, Keyword] | None = Field(None, description=_SCOPE)
    title: str | None = None
    start: str | None = Field(None, description="As in create_event. Alone, it keeps the duration.")
    end: str | None = None
    calendar_id: Id | None = Field(None, description="Moves it there, with its whole series. Give it alone.")
    all_day: bool | None = None
    time_zone: str | None = Field(None, description="Changes the zone it is kept in.")
    end_time_zone: str | None = None
    location: str | None = None
    description: str | None = None
    append_description: str | None = Field(None, description="Adds to the description; prefer it.")
    replace_description: bool = Field(False, description="Allows replacing a long or formatted description.")
    recurrence: str | None = None
    except_dates: list[date] = Field([])
    reminder_minutes: int | None = Field(None, description="Adds one; with clear, replaces all.")
    blocks_time: bool | None = None
    private: bool | None = Field(None, description="See create_event.")
    online_meeting: bool = False
    attendees: list[str] = Field([], description="Like add_attendees: nobody is removed.")
    add_attendees: list[str] = Field([])
    remove_attendees: list[str] = Field([])
    clear: list[Literal["location", "description", "recurrence", "reminder_minutes", "attendees"]] = Field(
        [], description="Fields to empty."
    )

    def request(self, call: Call) -> events.Update:
        zone = _zone(call, self.time_zone)
        end_name = self.end_time_zone or self.time_zone
        end_zone = _zone(call, end_name)
        change = EventChange(
            title=self.title,
            start=written_start(self.start, zone, is_named=bool(self.time_zone)) if self.start else None,
            end=written_end(self.end, end_zone, is_named=bool(end_name)) if self.end else None,
            time_zone=self.time_zone,
            location=self.location,
            description=self.description,
            append_description=self.append_description,
            rule=self.recurrence,
            reminder_minutes=self.reminder_minutes,
            end_time_zone=self.end_time_zone,
            except_dates=tuple(self.except_dates),
            free=None if self.blocks_time is None else not self.blocks_time,
            private=self.private,
            online_meeting=self.online_meeting,
            add_attendees=(*self.attendees, *self.add_attendees),
            remove_attendees=tuple(self.remove_attendees),
            clear=frozenset(_CLEARABLE[name] for name in self.clear),
        )
        return events.Update(
            event_id=self.event_id,
            change=change,
            scope=self.scope,
            all_day=self.all_day,
            replace_description=self.replace_description,
            calendar_id=self.calendar_id,
            warnings=offset_warnings((change.start, zone), (change.end, end_zone)),
        )


@tool("update_event", action="calendar.write", destructive=True, only_on=SHORT_NAMES_PATH)
async def update_event(call: Call, args: UpdateEvent) -> dict[str, object]:
    """Change only the named fields of an event that you created, or of one in a calendar with can_manage.
    With scope series, new times describe the addressed occurrence and the series moves alike. Use the
    returned event_id afterwards. On an invitation, only reminders and blocks_time."""
    return _answer("updated", await events.write_event(call.actor, args.request(call)))


class DeleteEvent(Arguments):
    event_id: str
    scope: Annotated[Scope, Keyword] | None = Field(None, description=_SCOPE)

    def request(self, call: Call) -> events.Delete:
        return events.Delete(event_id=self.event_id, scope=self.scope)


@tool("delete_event", action="calendar.write", destructive=True, only_on=SHORT_NAMES_PATH)
async def delete_event(call: Call, args: DeleteEvent) -> dict[str, object]:
    """Delete an event that you created, or one in a calendar with can_manage. An invitation only where it
    cannot be answered."""
    return _answer("deleted", await events.write_event(call.actor, args.request(call)))


class RespondToEvent(Arguments):
    event_id: str
    response: Annotated[Literal["accept", "decline", "tentative"], Keyword]
    scope: Annotated[Literal["occurrence", "series"], Keyword] | None = Field(None, description=_SCOPE)
    comment: str | None = Field(None, max_length=2000)


@tool("respond_to_event", action="calendar.respond", destructive=True, only_on=SHORT_NAMES_PATH)
async def respond_to_event(call: Call, args: RespondToEvent) -> dict[str, object]:
    """Answer someone else's invitation. The organiser is notified, which cannot be taken back."""
    scope = Scope(args.scope) if args.scope else None
    outcome = await events.respond_to_event(
        call.actor, args.event_id, _RESPONSES[args.response], scope, args.comment
    )
    if isinstance(outcome, events.Held):
        return outcome.as_json()
    return _answer("responded", outcome) | {"response": args.response, "scope": scope or Scope.OCCURRENCE}
