"""The audit log: who did what, to which calendars, with what outcome; never with what content."""

from services.audit.browsing import Entry, all_entries
from services.audit.filters import AuditFilter
from services.audit.recording import (
    begin_write,
    note_calendars,
    record_about,
    record_refused_credential,
    record_user_action,
)

__all__ = [
    "AuditFilter",
    "Entry",
    "all_entries",
    "begin_write",
    "note_calendars",
    "record_about",
    "record_refused_credential",
    "record_user_action",
]
