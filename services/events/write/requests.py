"""The four writes that can be asked for, as values, so that one can wait for the user's approval."""

from dataclasses import dataclass
from typing import Literal

from models.values.events import EventChange, EventDraft, Response, Scope


@dataclass(frozen=True, kw_only=True)
class Create:
    kind: Literal["created"] = "created"
    calendar_id: int | None
    draft: EventDraft
    key: str
    """The same for a repeated `request_id`, and otherwise random."""


@dataclass(frozen=True, kw_only=True)
class Update:
    kind: Literal["updated"] = "updated"
    event_id: str
    change: EventChange
    scope: Scope | None = None
    all_day: bool | None = None
    replace_description: bool = False

    @property
    def changes_guests(self) -> bool:
        change = self.change
        return bool(change.add_attendees or change.remove_attendees or "attendees" in change.clear)

    @property
    def takes_new_time(self) -> bool:
        return bool(self.change.start or self.change.rule)

    @property
    def changes_rule(self) -> bool:
        return bool(self.change.rule or "rule" in self.change.clear)


@dataclass(frozen=True, kw_only=True)
class Delete:
    kind: Literal["deleted"] = "deleted"
    event_id: str
    scope: Scope | None = None


@dataclass(frozen=True, kw_only=True)
class Reply:
    kind: Literal["answered"] = "answered"
    event_id: str
    response: Response
    scope: Scope | None = None
    comment: str | None = None


Request = Create | Update | Delete | Reply
