"""What the arguments of the `primecal_calendars_events_*` tools share."""

from dataclasses import replace
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AliasChoices, Field

from mcp_tools.arguments import CamelArguments, Id
from models.values.actor import Actor
from models.values.errors import Invalid
from models.values.text import named_zone
from services.events import require_in_calendar


def _zone_key(name: str) -> str:
    try:
        return named_zone(name).key
    except Invalid as error:
        raise ValueError(error.message.removesuffix(".")) from None


ZoneName = Annotated[str, AfterValidator(_zone_key)]
EventId = Annotated[str, Field(validation_alias=AliasChoices("eventId", "id"))]


class InZone(CamelArguments):
    user_timezone: ZoneName | None = Field(None, description="IANA zone to use instead of the user's.")

    def in_zone(self, actor: Actor) -> Actor:
        """The same actor, in the time zone that the call names."""
        if self.user_timezone is None:
            return actor
        return replace(actor, user=actor.user._replace(zone=ZoneInfo(self.user_timezone)))


class OneEvent(InZone):
    event_id: EventId
    calendar_id: Id | None = Field(None, description="Not needed; if given, the event's own.")

    async def check_calendar(self, actor: Actor) -> None:
        if self.calendar_id is not None:
            await require_in_calendar(actor, self.event_id, self.calendar_id)
