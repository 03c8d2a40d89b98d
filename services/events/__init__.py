"""Events on any provider: read, search, get, create, update, delete, respond and move.

Pages, tools and routes use only what is exported here. All of it takes the `Actor`, and gives events only as
the visibility gate lets that actor see them.
"""

from services.events.handles import event_id_of, task_id_of
from services.events.read.agenda import Agenda, chosen_calendars, read_events
from services.events.read.criteria import Criteria, people_of, without_guests
from services.events.read.duplicates import without_copies
from services.events.read.freshness import fresh_answer
from services.events.read.lookup import get_event, require_in_calendar
from services.events.read.nearest import Direction, closest_events, nearest_outside
from services.events.read.paging import MAX_PAGE_EVENTS, Listing, Question, listing_from
from services.events.read.preloading import note_presence, preload
from services.events.read.readability import with_current_health
from services.events.read.search import matching_events, search_events
from services.events.read.series import collapsed, repeats_until, with_rules
from services.events.read.task_lists import ListReading, read_task_lists
from services.events.read.task_origins import with_task_origins
from services.events.read.windows import (
    DAY,
    LONG_SPAN_DAYS,
    MAX_SPAN_DAYS,
    SEARCH_DAYS_BACK,
    parse_bound,
    parse_moment,
    parse_open_window,
    parse_wide_window,
    parse_window,
    reach,
    today,
)
from services.events.startup import warm_up
from services.events.visibility.gate import SHORT_DESCRIPTION, VisibleEvent
from services.events.write.approval import approval_list, decisions
from services.events.write.approval.approval_list import ApprovalItem, Overlaps
from services.events.write.approval.approvals import Publish, hold_link
from services.events.write.approval.outcomes import outcome_for_assistant
from services.events.write.approval.status import Subject
from services.events.write.batch.batch_checks import Refused
from services.events.write.batch.batches import MAX_CHANGES, BatchResult, Foreseen, Outcome, change_events
from services.events.write.difference import Difference, rule_in_words
from services.events.write.editable import get_editable_event
from services.events.write.editing_facts import EditingFacts, editing_facts
from services.events.write.history import undo
from services.events.write.history.authorship import Authorship, authorship_of
from services.events.write.history.own_undo import undo_change
from services.events.write.history.undo import Author, Undoable
from services.events.write.operations import (
    Applied,
    Held,
    create_event,
    delete_event,
    move_event,
    new_event,
    respond_to_event,
    update_event,
    write_event,
)
from services.events.write.plan import is_kept_in_step
from services.events.write.plan_warnings import keeps_one_reminder
from services.events.write.requests import Create, Delete, Update
from services.events.write.task_lists import change_task, create_task, delete_task, notes_would_be_lost
from services.events.write.validation import (
    offset_warnings,
    require_dates,
    shown_end,
    written_end,
    written_start,
)
from services.events.write.wall_clock import WallClock

__all__ = [  # noqa: RUF022 (grouped by purpose)
    # Reading
    "read_events",
    "fresh_answer",
    "search_events",
    "matching_events",
    "closest_events",
    "nearest_outside",
    "Criteria",
    "Direction",
    "people_of",
    "without_guests",
    "without_copies",
    "get_event",
    "Agenda",
    "VisibleEvent",
    "SHORT_DESCRIPTION",
    "chosen_calendars",
    "require_in_calendar",
    "collapsed",
    "repeats_until",
    "with_rules",
    "with_task_origins",
    "with_current_health",
    # Windows and pages
    "parse_wide_window",
    "parse_window",
    "parse_open_window",
    "parse_bound",
    "reach",
    "MAX_SPAN_DAYS",
    "LONG_SPAN_DAYS",
    "parse_moment",
    "today",
    "DAY",
    "SEARCH_DAYS_BACK",
    "Question",
    "Listing",
    "listing_from",
    "MAX_PAGE_EVENTS",
    # Writing
    "create_event",
    "update_event",
    "delete_event",
    "respond_to_event",
    "move_event",
    "write_event",
    "new_event",
    "Create",
    "Update",
    "Delete",
    "change_events",
    "MAX_CHANGES",
    "BatchResult",
    "Outcome",
    "Foreseen",
    "Refused",
    "Applied",
    "Held",
    "get_editable_event",
    "editing_facts",
    "EditingFacts",
    "is_kept_in_step",
    "keeps_one_reminder",
    # Task lists
    "read_task_lists",
    "ListReading",
    "create_task",
    "change_task",
    "delete_task",
    "notes_would_be_lost",
    "task_id_of",
    "event_id_of",
    # Times as people write and read them
    "WallClock",
    "require_dates",
    "offset_warnings",
    "written_start",
    "written_end",
    "shown_end",
    "rule_in_words",
    # Approval and undo
    "approval_list",
    "decisions",
    "outcome_for_assistant",
    "ApprovalItem",
    "Overlaps",
    "Publish",
    "hold_link",
    "Subject",
    "undo",
    "undo_change",
    "Undoable",
    "Author",
    "authorship_of",
    "Authorship",
    "Difference",
    # Starting
    "warm_up",
    "preload",
    "note_presence",
]
