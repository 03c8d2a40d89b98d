"""Finding free time and conflicts, and adding up time."""

from services.planning.conflicts import Conflict, conflicts_among
from services.planning.free_time import FreeTime, SlotQuery, busy_spans, find_free_time
from services.planning.gaps import Hours, Span, first_at, free_gaps
from services.planning.sums import GroupBy, Total, sum_event_time

__all__ = [
    "Conflict",
    "FreeTime",
    "GroupBy",
    "Hours",
    "SlotQuery",
    "Span",
    "Total",
    "busy_spans",
    "conflicts_among",
    "find_free_time",
    "first_at",
    "free_gaps",
    "sum_event_time",
]
