"""Whether an event is still its creator's own. Once anyone else edits it, it is the user's."""

from models.system.secrets import checksum
from models.tables.calendars import EventHandle
from providers.base import Snapshot
from services.events.visibility.hiding import line_checksums, lines_of

EDITED = "edited"
"""In place of a handle's checksum. No content matches it."""


def content_checksum(snapshot: Snapshot | None) -> str:
    return checksum("content", snapshot.content if snapshot else None)


def snapshot_lines(snapshot: Snapshot | None) -> set[str]:
    return {line for part in snapshot.parts for line in lines_of(part)} if snapshot else set()


def only_texts(lines: set[str]) -> set[str]:
    """Keep only the lines of text. Providers fill in people and values, and 0.1.0 did not record them."""
    return {line for line in lines if line.startswith(("title:", "location:", "description:", "tag:"))}


def is_unedited(handle: EventHandle, present: Snapshot | None, *, can_ask: bool) -> bool:
    """Whether the event is as its creator left it.

    Without a checksum, only the texts can be compared. Where the user can be asked, that is not enough.
    """
    if handle.content_checksum is not None:
        return handle.content_checksum == content_checksum(present)
    if can_ask or handle.created_by is None:
        return False
    texts = only_texts(snapshot_lines(present))
    return line_checksums(handle.created_by, texts) <= set(handle.authored_lines or ())


def checksum_after_edit(handle: EventHandle, access_id: int | None) -> str | None:
    """What a write leaves in the handle of an event that was not the writer's own."""
    stays_unknown = handle.content_checksum is None and handle.created_by in (None, access_id)
    return None if stays_unknown else EDITED
