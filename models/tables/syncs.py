"""Syncs, the copies that they made, and published feeds."""

from datetime import datetime

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field

from models.system.secrets import Encrypted
from models.tables.base import Row, owned_by, table_args
from models.values.clock import now


class Sync(Row, table=True):
    """A sync between two calendars.

    Its calendar and access ids are not foreign keys, because after one of them is deleted the sync must still
    exist, to remove its copies or to pause.
    """

    __tablename__ = "calendar_sync"

    user_id: int = owned_by("user_account")
    source_id: int = Field(index=True)
    target_id: int = Field(index=True)
    two_way: bool = False
    access_id: int | None = Field(default=None, index=True)
    """The access that created it, and whose present rights limit it."""
    request_key: str | None = None
    options: dict[str, object] = Field(sa_type=Encrypted)
    revision: int = 0
    """Raised by whatever a run under way must not go on without."""
    paused_by: str | None = None
    """`user` or `access`."""
    held: str | None = None
    """Why it may not run, although nobody paused it."""
    removing: bool = False
    copied_level: int = 0
    """The most detail that any copy may still hold."""
    empty_since: dict[str, float] = Field(default_factory=dict, sa_type=JSON)
    """By calendar id, when a source that has copies was first read as empty."""
    due: bool = True
    """It has not run since it was made, changed or asked to."""
    steps_done: int = 0
    steps_planned: int = 0
    last_synced_at: datetime | None = None
    failures: int = 0
    problem: str | None = None
    problem_calendar_id: int | None = None
    problem_detail: str | None = None
    created_at: datetime = Field(default_factory=now)

    @property
    def directions(self) -> list[tuple[int, int]]:
        return directions_of(self.source_id, self.target_id, two_way=self.two_way)


def directions_of(source_id: int, target_id: int, *, two_way: bool) -> list[tuple[int, int]]:
    return [(source_id, target_id), (target_id, source_id)] if two_way else [(source_id, target_id)]


class SyncCopy(Row, table=True):
    """One copy made by a sync, without its content. The row is stored before the copy is created."""

    __tablename__ = "sync_copy"
    __table_args__ = table_args(UniqueConstraint("sync_id", "calendar_id", "origin"))

    sync_id: int = owned_by("calendar_sync", index=False)
    calendar_id: int = owned_by("calendar")
    origin: str
    """The original's event id."""
    key: str
    """Makes the creation safe to repeat, and is the copy's marker at the provider."""
    ref: str | None = None
    """None until the provider has confirmed the copy."""
    sent: str | None = None
    stored: str | None = None
    """Keyed checksums of what was last written, and of what the provider made of it."""
    trail: str | None = None
    """Its original's, if that came through a published feed."""


class PublishedFeed(Row, table=True):
    __tablename__ = "published_feed"

    user_id: int = owned_by("user_account")
    name: str
    token_hash: str = Field(unique=True)
    calendar_ids: list[int] = Field(sa_type=JSON)
    level: int
    last_fetched_at: datetime | None = None
    problem: str | None = None
    """Why it could not be built at the latest attempt, for its owner."""
    failing_since: datetime | None = None
    notified: bool = False
    """Its owner has had a notice of this failure."""
    created_at: datetime = Field(default_factory=now)
