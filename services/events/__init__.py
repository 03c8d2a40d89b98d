"""Events on any provider: read, search, get, create, update, delete, respond and move.

Pages, tools and routes use only what is exported here. All of it takes the `Actor`, and gives events only as
the visibility gate lets that actor see them.
"""

from services.events.read.agenda import Agenda, chosen_calendars, read_events, search_events
from services.events.read.lookup import address, get_event, no_such_event
from services.events.read.paging import MAX_PAGE_EVENTS, cursor_at, resume_index
from services.events.read.readability import with_current_health
from services.events.read.series import collapsed, with_rules
from services.events.read.task_origins import with_task_origins
from services.events.read.windows import DAY, SEARCH_DAYS_BACK, parse_moment, parse_window, today
from services.events.startup import warm_up
from services.events.visibility.gate import SHORT_DESCRIPTION, VisibleEvent
from services.events.write import decisions, undo
from services.events.write.decisions import ApprovalItem, Overlaps, Subject
from services.events.write.difference import Difference
from services.events.write.operations import (
    Applied,
    Held,
    create_event,
    delete_event,
    respond_to_event,
    update_event,
)
from services.events.write.plan import is_kept_in_step
from services.events.write.undo import Assistant, Undoable
from services.events.write.validation import require_dates, shown_end, written_end, written_start
from services.events.write.wall_clock import WallClock

__all__ = [
    "DAY",
    "MAX_PAGE_EVENTS",
    "SEARCH_DAYS_BACK",
    "SHORT_DESCRIPTION",
    "Agenda",
    "Applied",
    "ApprovalItem",
    "Assistant",
    "Difference",
    "Held",
    "Overlaps",
    "Subject",
    "Undoable",
    "VisibleEvent",
    "WallClock",
    "address",
    "chosen_calendars",
    "collapsed",
    "create_event",
    "cursor_at",
    "decisions",
    "delete_event",
    "get_event",
    "is_kept_in_step",
    "no_such_event",
    "parse_moment",
    "parse_window",
    "read_events",
    "require_dates",
    "respond_to_event",
    "resume_index",
    "search_events",
    "shown_end",
    "today",
    "undo",
    "update_event",
    "warm_up",
    "with_current_health",
    "with_rules",
    "with_task_origins",
    "written_end",
    "written_start",
]
