"""What each service supplies: how its events are written, and its few requests."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import ClassVar, NamedTuple

from models.values.events import EventChange, EventDraft, Moment, Person, Response, Window
from models.values.occurrence import Occurrence
from providers.base import Connection, Discovery
from providers.free_busy import BusyByAddress
from providers.rest.api import Api, Json, Listing


class Timing(NamedTuple):
    """An event's times and rule. Times are in the event's own zone."""

    start: Moment
    end: Moment
    rule: str | None = None

    @property
    def all_day(self) -> bool:
        return not isinstance(self.start, datetime)


def timestamp(text: str | None) -> datetime | None:
    """When an event was created or changed. Where they do not know, the services name the year 0 or 1."""
    return datetime.fromisoformat(text) if text and text > "1971" else None


@dataclass
class StoredEvent:
    """A single event or a series as the service holds it. Keys are recurrence ids."""

    master: Json
    changed: dict[str, Json] = field(default_factory=dict)
    """These may lack an etag, so one is fetched anew before it is written."""
    cancelled: dict[str, Json] = field(default_factory=dict)
    """With what the service keeps of each, which may be nothing."""


class EventFormat(ABC):
    """Translates between a service's JSON and Kalends' words, without any request."""

    name: ClassVar[str]
    time_keys: ClassVar[frozenset[str]]
    """Fields that are always written together."""
    personal_keys: ClassVar[frozenset[str]]
    """Fields that guests never hear about."""
    without_meeting: ClassVar[Json]
    """The fields that take an added online meeting away again, once the description is as it was."""
    excludes_in_rule: ClassVar[bool]
    """Whether cancelled dates can be written along with the rule, in one step."""

    def __init__(self, connection: Connection) -> None:
        self.zone, self.addresses = connection.zone, connection.addresses

    @abstractmethod
    def occurrence(self, event: Json) -> Occurrence:
        """Convert the service's event. Raises KeyError, TypeError or ValueError if it is malformed."""

    @abstractmethod
    def timing(self, event: Json) -> Timing: ...

    @abstractmethod
    def recurrence_id(self, event: Json, master: Json) -> str | None: ...

    @abstractmethod
    def fields(self, event: Json) -> Json:
        """All that Kalends may change, in the form that is sent, with defaults spelled out."""

    @abstractmethod
    def with_fields(self, event: Json, fields: Json) -> Json:
        """The event as the service would return it after taking `fields`, which include its times."""

    @abstractmethod
    def inheritance(self, event: Json) -> Json:
        """The fields, beyond `fields`, to carry over when the event is re-created."""

    @abstractmethod
    def extras(self, event: Json) -> object:
        """The editable content of the event that an `Occurrence` has no field for."""

    @abstractmethod
    def detail_fields(self, event: Json, change: EventChange) -> Json:
        """The fields that `change` sets, apart from times and rule."""

    @abstractmethod
    def timing_fields(self, timing: Timing, excluded: frozenset[str] = frozenset()) -> Json: ...

    @abstractmethod
    def draft_fields(self, draft: EventDraft, key: str) -> Json:
        """The fields that can be set only when an event is created."""

    @abstractmethod
    def not_stored(self, change: EventChange) -> tuple[str, ...]: ...

    @abstractmethod
    def rescheduling_obstacle(self, stored_event: StoredEvent) -> str | None:
        """Why the series' times or rule cannot be rewritten without loss, as the end of a sentence."""

    @abstractmethod
    def copying_obstacle(self, event: Json) -> str | None:
        """Name what would be lost by re-creating the event, or return None if nothing would."""

    @abstractmethod
    def peculiarities(self, event: Json) -> list[str]:
        """Name what the event holds that only this service has a place for."""

    def is_guests_copy(self, organizer: Person, *, has_guests: bool) -> bool:
        """Whether an event that the service says is organised elsewhere is the user's copy of an invitation.

        Even if the organiser is another of the user's own addresses, guests would not see edits to this copy.
        """
        return has_guests or organizer.email.lower() not in self.addresses

    def guests(self, event: Json) -> list[Response | None]:
        """The answer of everyone invited, except the organiser."""
        seen = self.occurrence(event)
        hosts = {seen.organizer.email.lower()} if seen.organizer else set()
        return [person.response for person in seen.attendees if person.email.lower() not in hosts]


class Store(ABC):
    """A service's requests. `event` and `master` are as it sent them, and carry the etag to write under."""

    revives: ClassVar[bool]
    """Whether a deleted event or occurrence can be brought back under its id."""

    free_busy_span: ClassVar[timedelta]
    """The longest window that `free_busy` takes."""

    api: Api

    async def default_reminders(self, calendar: str) -> list[Json]:
        """The reminders, each with its `minutes`, of events that follow the calendar's setting."""
        return []

    @abstractmethod
    async def discover(self) -> Discovery: ...

    @abstractmethod
    async def free_busy(self, addresses: Sequence[str], window: Window) -> BusyByAddress: ...

    @abstractmethod
    async def view(self, calendar: str, window: Window) -> Listing:
        """List the single events and occurrences in the window."""

    @abstractmethod
    async def fetch(self, calendar: str, event_id: str) -> Json | None:
        """Fetch an event, or return None if it is missing or deleted."""

    @abstractmethod
    async def instances(self, calendar: str, master: Json, window: Window) -> list[Json]: ...

    @abstractmethod
    async def load_stored(self, calendar: str, master: Json) -> StoredEvent: ...

    @abstractmethod
    async def insert(self, calendar: str, fields: Json, key: str) -> Json | None:
        """The event made under `key`, now or earlier; None if that one has been deleted."""

    @abstractmethod
    async def find_inserted(self, calendar: str, key: str, window: Window) -> str | None:
        """The id of the event or series made under `key`, which begins within `window`."""

    @abstractmethod
    async def patch(self, calendar: str, event: Json, fields: Json) -> Json: ...

    @abstractmethod
    async def remove(self, calendar: str, event: Json) -> None: ...

    @abstractmethod
    async def revive(self, calendar: str, event_id: str, fields: Json) -> Json | None:
        """Bring back a deleted event. Returns None if the service no longer has it."""

    @abstractmethod
    async def answer(self, calendar: str, event: Json, response: Response, comment: str | None) -> None: ...
