"""What became of an answer to an invitation at a scheduling server (RFC 6638)."""

from asyncio import to_thread
from urllib.parse import unquote

from models.values.errors import KalendsError
from providers.caldav.multistatus import user_search
from providers.caldav.session import Session, listed
from providers.ical import Owner, Stored
from providers.ical.details import address
from providers.ical.document import Document


async def reply_was_sent(
    session: Session, calendar: str, before: Stored, after: Stored, owner: Owner
) -> bool | None:
    """Whether the server delivered or queued the reply to an invitation, or None if it does not say."""
    earlier, present = [await to_thread(_statuses, stored, owner) for stored in (before, after)]
    # Other occurrences of a series may still carry the status of an earlier answer.
    given = {entry for entry in present if entry[1]}
    if statuses := [status for _, status in given - earlier or given]:
        return all(status.startswith(("1.", "2.")) for status in statuses)
    # A server that gives no status, as Xandikos, is only known to reach the inboxes of its own users.
    return await _has_user(session, calendar, min(organizer for organizer, _ in present)) if present else None


def _statuses(stored: Stored, owner: Owner) -> set[tuple[str, str]]:
    """The organiser's address, with each status that it carries."""
    organizers = (line for event in Document(stored.text, owner).events for line in event.all("ORGANIZER"))
    return {(address(line), line.parameters.get("SCHEDULE-STATUS", "").strip()) for line in organizers}


async def _has_user(session: Session, calendar: str, email: str) -> bool | None:
    try:
        users = listed(await session.send("REPORT", calendar, user_search(email), {"Depth": "0"}))
    except KalendsError:
        return None
    known = (text for user in users for text in user.texts("C:calendar-user-address-set/D:href"))
    return f"mailto:{email}" in (unquote(text).lower() for text in known)
