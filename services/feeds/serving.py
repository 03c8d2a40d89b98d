"""Building a feed. Events pass the visibility gate, and a feed is served complete or not at all."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlmodel import col, select, update

from models.system.database import Db, read, write
from models.system.secrets import checksum, hash_token
from models.tables.syncs import PublishedFeed
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import KalendsError, NotFound, ProviderError, RateLimited, Unauthorized
from models.values.grants import CalendarGrant, Grants, Level
from providers.ical import Owner, build, write_file
from services.access import as_granted, user_actor, within_limit
from services.events.read.origins import seen_in
from services.events.visibility.gate import VisibleEvent
from services.feeds.addresses import published_in
from services.syncs.content import Content
from services.syncs.options import rolling_window
from services.syncs.reading import read_span

DAYS_BACK, DAYS_AHEAD = 92, 366
FETCHES_A_MINUTE = 60
_INCOMPLETE = "A calendar of this feed cannot be read completely just now. Try again later."


@dataclass(frozen=True)
class Edition:
    name: str
    zone: ZoneInfo
    events: dict[str, Content]
    """By UID."""
    version: str

    def as_file(self) -> bytes:
        owner = Owner(self.zone)
        return write_file(
            self.name, (build(each.as_draft(), uid, owner) for uid, each in self.events.items())
        )


async def current_edition(token: str) -> Edition:
    """Build the feed with this token.

    Raises `ProviderError` rather than leave events out, which subscribers would take as cancelled.
    """
    feed, reader = await read(_open, token)
    if not await within_limit(f"feed:{feed.id}", calls=FETCHES_A_MINUTE):
        raise RateLimited(f"A feed can be fetched {FETCHES_A_MINUTE} times a minute.")
    events = await asyncio.gather(*(_events(reader, each) for each in reader.calendars))
    if not feed.last_fetched_at or now() - feed.last_fetched_at > timedelta(minutes=1):
        fetched = update(PublishedFeed).where(col(PublishedFeed.id) == feed.id).values(last_fetched_at=now())
        await write(lambda db: db.exec(fetched))
    return await asyncio.to_thread(_edition, feed, reader, [event for each in events for event in each])


def _open(db: Db, token: str) -> tuple[PublishedFeed, Actor]:
    unknown = NotFound("There is no feed at this address. It may have been revoked.")
    feed = db.exec(select(PublishedFeed).where(PublishedFeed.token_hash == hash_token(token))).first()
    if feed is None:
        raise unknown
    try:
        owner = user_actor(db, feed.user_id)
    except Unauthorized:
        raise unknown from None
    grant = CalendarGrant(level=Level(feed.level))
    calendars = {calendar.id: grant for calendar in published_in(feed, owner)}
    # The owner's own tasks are theirs to publish; those of a group show as busy.
    return feed, as_granted(owner, Grants(calendars=calendars, actions={"tasks.list": None}))


async def _events(reader: Actor, calendar_id: int) -> list[VisibleEvent]:
    calendar = reader.calendars[calendar_id]
    try:
        span = await read_span(calendar, rolling_window(reader.user.zone, DAYS_BACK, DAYS_AHEAD), live=False)
    except KalendsError:
        raise ProviderError(_INCOMPLETE) from None
    if span.contents.problems:
        raise ProviderError(_INCOMPLETE)
    bounds = span.window.start.timestamp(), span.window.end.timestamp()
    seen = await seen_in(reader, calendar, span.contents, span.window, {})
    return [event for event in seen.events if event.overlaps(*bounds)]


def _edition(feed: PublishedFeed, reader: Actor, events: list[VisibleEvent]) -> Edition:
    keys = {event.key for event in events}
    # Each occurrence stands alone under an opaque UID, so that not even a series shows at the level busy.
    shown = sorted(
        (event.starts_at, checksum("feed", feed.id, event.key), Content.shown(event, "Busy"))
        for event in {event.key: event for event in events}.values()
        if event.copy_of not in keys
    )
    contents = {uid: content for _, uid, content in shown}
    return Edition(feed.name, reader.user.zone, contents, checksum(feed.name, contents))
