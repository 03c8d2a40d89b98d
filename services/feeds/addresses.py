"""Publishing, changing and revoking feeds. An address is stored hashed, so it is shown only once."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlmodel import col, select

from models.system.database import Db
from models.system.runtime import settings
from models.system.secrets import hash_token, new_token
from models.tables.syncs import PublishedFeed
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Forbidden, Invalid, NotFound
from models.values.grants import Level
from models.values.text import clean_line
from services.audit import record_user_action
from services.feeds.health import clear_problem, problem_of, published_in, queue_check

MAX_FEEDS = 50


class FeedView(NamedTuple):
    id: int
    name: str
    level: Level
    calendars: list[AccessibleCalendar]
    last_fetched_at: datetime | None
    problem: str | None
    """Why subscribers get no updates."""


def list_feeds(db: Db, actor: Actor) -> list[FeedView]:
    actor.require_in_person()
    own = select(PublishedFeed).where(PublishedFeed.user_id == actor.user.id).order_by(col(PublishedFeed.id))
    return [
        FeedView(
            feed.id,
            feed.name,
            Level(feed.level),
            published_in(feed, actor),
            feed.last_fetched_at,
            problem_of(feed, actor),
        )
        for feed in db.exec(own)
    ]


def publish(db: Db, actor: Actor, name: str, calendar_ids: Iterable[int], level: Level) -> str:
    """Create a feed of these calendars, and return its secret address."""
    if len(list_feeds(db, actor)) >= MAX_FEEDS:
        raise Invalid(f"A user can publish at most {MAX_FEEDS} feeds. Revoke one first.")
    name, chosen = _checked(actor, name, calendar_ids)
    feed = PublishedFeed(
        user_id=actor.user.id, name=name, calendar_ids=chosen, level=int(level), token_hash=""
    )
    return _with_new_address(db, feed, "feed.published")


def change_feed(
    db: Db, actor: Actor, feed_id: int, name: str, calendar_ids: Iterable[int], level: Level
) -> None:
    """Change what a feed shows. Its address and its events' UIDs stay."""
    feed = _own(db, actor, feed_id)
    name, chosen = _checked(actor, name, calendar_ids)
    record_user_action(db, feed.user_id, "feed.changed", calendar_ids={*feed.calendar_ids, *chosen})
    if chosen != feed.calendar_ids:
        clear_problem(db, feed)
    feed.name, feed.calendar_ids, feed.level = name, chosen, int(level)
    queue_check(db, feed.id)


def _checked(actor: Actor, name: str, calendar_ids: Iterable[int]) -> tuple[str, list[int]]:
    name, chosen = clean_line(name, "The feed's name", 100), sorted(set(calendar_ids))
    if not chosen:
        raise Invalid("Choose at least one calendar to publish.")
    for calendar in map(actor.calendar, chosen):
        if calendar.permission != "owner":
            raise Forbidden(f"Only its owner can publish {calendar.name}.")
    return name, chosen


def renew_address(db: Db, actor: Actor, feed_id: int) -> str:
    """Give the feed a new address and return it. The old one stops working."""
    return _with_new_address(db, _own(db, actor, feed_id), "feed.renewed")


def revoke(db: Db, actor: Actor, feed_id: int) -> None:
    feed = _own(db, actor, feed_id)
    record_user_action(db, feed.user_id, "feed.revoked", calendar_ids=feed.calendar_ids)
    clear_problem(db, feed)
    db.delete(feed)


def _own(db: Db, actor: Actor, feed_id: int) -> PublishedFeed:
    actor.require_in_person()
    feed = db.get(PublishedFeed, feed_id)
    if feed is None or feed.user_id != actor.user.id:
        raise NotFound("No such feed.")
    return feed


def _with_new_address(db: Db, feed: PublishedFeed, what: str) -> str:
    token = new_token()
    feed.token_hash, feed.last_fetched_at = hash_token(token), None
    db.add(feed)
    record_user_action(db, feed.user_id, what, calendar_ids=feed.calendar_ids)
    return f"{settings().public_url}/feeds/{token}.ics"
