"""Secret addresses at which other calendar apps can subscribe to chosen calendars."""

from services.feeds.addresses import FeedView, change_feed, list_feeds, publish, renew_address, revoke
from services.feeds.serving import current_edition

__all__ = ["FeedView", "change_feed", "current_edition", "list_feeds", "publish", "renew_address", "revoke"]
