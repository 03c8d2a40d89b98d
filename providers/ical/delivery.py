"""Whether a scheduling server told the guests of a write (SCHEDULE-STATUS in RFC 6638).

A status stays on an object through later writes that notify nobody. So a write leaves the old ones out, and
any that the server then stores belong to that write.
"""

from collections.abc import Sequence

from providers.ical.details import Owner, address, is_mailed, is_owner, schedule_status
from providers.ical.document import Document
from providers.ical.lines import unfold

_SENT = ("1.1", "1.2", "2.")
"""Without 1.0, "pending", which sabre/dav also gives to changes that it decides not to mail."""
_FAILED = ("3", "4", "5")


def without_old_statuses(text: str, owner: Owner) -> str:
    """Leave out the statuses of the owner's earlier messages.

    Those of guests who could not be reached stay, because calendar apps show them as a warning.
    """
    if "SCHEDULE-STATUS" not in unfold(text).upper():
        return text
    document = Document(text, owner)
    for event in document.events:
        is_own = any(is_owner(line, owner) for line in event.all("ORGANIZER"))
        event.lines[:] = [
            line.with_parameter("SCHEDULE-STATUS", None)
            if line.name == ("ATTENDEE" if is_own else "ORGANIZER")
            and not (is_own and schedule_status(line).startswith(_FAILED))
            else line
            for line in event.lines
        ]
    return document.text()


def mailed_guests(texts: Sequence[str], owner: Owner) -> set[str]:
    """The addresses of the guests whom the server is to keep informed of the owner's changes."""
    documents = (Document(text, owner) for text in texts)
    guests = (line for each in documents if not each.is_invitation for line in each.guests())
    return {address(line) for line in guests if is_mailed(line)}


def were_notified(guests: set[str], stored: Sequence[str], owner: Owner) -> bool | None:
    """True if the stored objects show a message to each guest, False if all failed, and otherwise None."""
    statuses = [
        (address(line), schedule_status(line))
        for text in stored
        for event in Document(text, owner).events
        if any(is_owner(line, owner) for line in event.all("ORGANIZER"))
        for line in event.all("ATTENDEE")
    ]
    sent, failed = (
        {guest for guest, status in statuses if status.startswith(codes)} for codes in (_SENT, _FAILED)
    )
    if guests <= failed - sent:
        return False
    return True if guests <= sent else None
