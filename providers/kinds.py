"""Which provider serves which kind of account, and what is known of a kind without opening one."""

from collections.abc import Callable
from pkgutil import resolve_name

from providers.base import Connection, Provider

# Named, not imported: a process loads only the providers that its users have.
_PROVIDERS = {
    "builtin": "providers.builtin:BuiltinProvider",
    "tasks": "providers.tasks:TasksProvider",
    "caldav": "providers.caldav:CalDavProvider",
    "feed": "providers.feed:FeedProvider",
    "google": "providers.google:GoogleProvider",
    "microsoft": "providers.microsoft:MicrosoftProvider",
}

GAIN_CALENDARS = ("caldav", "google", "microsoft")
"""A login can get new calendars at any time, whereas a feed is one calendar for good."""
INDEXED = ("builtin", "caldav", "feed")
"""Their objects are kept in `providers.index`, so they can be searched without expanding them all."""
STORE_ICALENDAR = ("builtin", "caldav")
"""An event moves between any two of these as it is stored."""
KEEP_ONE_REMINDER = ("microsoft",)
"""There, a new reminder takes the place of the event's present one."""
KEEP_NO_CANCELLED = ("google", "microsoft")
"""There, cancelling an event means deleting it."""
SEND_REPLY_COMMENTS = ("google", "microsoft")
"""Elsewhere, the answer to an invitation goes out without its comment."""


def open_provider(kind: str, connection: Connection) -> Provider:
    make: Callable[[Connection], Provider] = resolve_name(_PROVIDERS[kind])
    return make(connection)
