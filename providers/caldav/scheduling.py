"""What became of an answer to an invitation at a scheduling server (RFC 6638)."""

from asyncio import to_thread
from urllib.parse import unquote

from models.values.errors import KalendsError
from providers.caldav.multistatus import ADDRESSES, user_search, values
from providers.caldav.session import Session, listed
from providers.ical import Owner, Stored
from providers.ical.details import address, schedule_status
from providers.ical.document import Document


async def reply_was_sent(
    session: Session, calendar: str, before: Stored, after: Stored, owner: Owner
) -> bool | None:
    """Whether the server delivered or queued the reply to an invitation, or None if it does not say."""
    earlier, present = [await to_thread(_statuses, stored, owner) for stored in (before, after)]
    if statuses := [status for _, status in present if status]:
        return all(status.startswith(("1.", "2.")) for status in statuses)
    if not present or any(status for _, status in earlier):
        return None
    # A server that never gives a status, as Xandikos, may only reach the inboxes of its own users.
    is_stranger = await _has_user(session, calendar, min(organizer for organizer, _ in present)) is False
    return False if is_stranger else None


def _statuses(stored: Stored, owner: Owner) -> set[tuple[str, str]]:
    """The organiser's address, with each status that it carries."""
    organizers = (line for event in Document(stored.text, owner).events for line in event.all("ORGANIZER"))
    return {(address(line), schedule_status(line)) for line in organizers}


async def _has_user(session: Session, calendar: str, email: str) -> bool | None:
    try:
        users = await listed(await session.query(calendar, user_search(email), depth=0))
    except KalendsError:
        return None
    known = (text for user in users for text in values(user, ADDRESSES))
    return f"mailto:{email}" in (unquote(text).lower() for text in known)
