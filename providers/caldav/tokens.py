"""Learning with one request which of an account's calendars have changed."""

import time
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from caldav.response import PropfindResult

from providers.caldav.multistatus import CTAG, MODIFIED, SYNC_TOKEN, Reply, value
from providers.caldav.session import Session
from providers.caldav.shared_propfind import SharedPropfind

_CLOCK_SKEW_SECONDS = 600
_SETTLED = timedelta(seconds=30)


class State(NamedTuple):
    """What a server says of a calendar as a whole. Either part is empty if it says nothing reliable."""

    tag: str = ""
    """It differs after any change."""
    token: str = ""
    """It lets the server list the changes since."""

    @classmethod
    def of(cls, tag: str, token: str) -> "State":
        return cls(*("" if _is_present_time(text) else text for text in (tag, token)))


def _is_present_time(text: str) -> bool:
    """Whether a token is a recent time in seconds, as SOGo's are. A change in that second would keep it."""
    return len(text) == 10 and text.isdecimal() and int(text) > time.time() - _CLOCK_SKEW_SECONDS


def _by_token(found: PropfindResult, _reply: Reply) -> State:
    token = value(found, SYNC_TOKEN)
    return State.of(token or value(found, CTAG), token)


def _by_time(found: PropfindResult, reply: Reply) -> State:
    """The time is in seconds and could hide a second change, so it counts once the server is well past it."""
    modified = value(found, MODIFIED)
    try:
        sent = parsedate_to_datetime(reply.http.headers.get("date", ""))
        is_settled = sent - parsedate_to_datetime(modified) > _SETTLED
    except (ValueError, TypeError):
        return State()
    # A file that an admin overwrites with a backdated one goes unnoticed, so the tag also changes daily.
    return State(f"{modified} on {sent.date()}" if is_settled else "")


def tokens(session: Session) -> SharedPropfind[State]:
    return SharedPropfind(session, (SYNC_TOKEN, CTAG), _by_token)


def times_of_change(session: Session) -> SharedPropfind[State]:
    return SharedPropfind(session, (MODIFIED,), _by_time)
