"""Finding free time."""

from services.planning.free_time import FreeTime, SlotQuery, busy_spans, find_free_time
from services.planning.gaps import Hours, Span, first_at, free_gaps

__all__ = [
    "FreeTime",
    "Hours",
    "SlotQuery",
    "Span",
    "busy_spans",
    "find_free_time",
    "first_at",
    "free_gaps",
]
