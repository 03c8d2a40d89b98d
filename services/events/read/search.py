"""Searching events by their text, over a span of any length.

Objects are ruled out by their text before they are expanded. What is left passes the gate first, so that
hidden text decides nothing: not the events, not the warnings, and not which events get an id.
"""

from asyncio import to_thread
from collections.abc import Callable, Iterable
from functools import cache, partial

from models.system.database import read
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Invalid
from models.values.events import Caveat, Window, instant
from models.values.grants import Level
from models.values.occurrence import Occurrence
from models.values.text import folded
from providers.base import Search
from providers.kinds import INDEXED
from services.events.handles import Record, copy_sources, with_known_handles
from services.events.read.agenda import Agenda, chosen_calendars
from services.events.read.cache import Contents, matching_contents
from services.events.read.windows import DAY
from services.events.visibility.gate import Visibility, VisibleEvent, visibility_for, visible

MIN_QUERY_LENGTH = 2

_EventTest = Callable[[VisibleEvent], bool]


async def search_events(
    actor: Actor, query: str, window: Window, calendar_ids: Iterable[int] | None = None
) -> Agenda:
    """Find the events whose visible title, location or description contains the query."""
    wanted = folded(query)
    if len(wanted) < MIN_QUERY_LENGTH:
        raise Invalid(
            f"A search needs at least {MIN_QUERY_LENGTH} characters.", advice="Give a longer `query`."
        )
    return await matching_events(actor, lambda text: wanted in text, window, calendar_ids)


async def matching_events(
    actor: Actor, matches: Callable[[str], bool], window: Window, calendar_ids: Iterable[int] | None = None
) -> Agenda:
    """Find the events whose visible text `matches`. The text is folded, with each field on a line of its own.

    `matches` runs in threads, and must hold for a text whenever it holds for some of its lines.
    """
    calendars, test = chosen_calendars(actor, calendar_ids), _event_test(matches)
    actor.trail.calendar_ids.update(calendar.id for calendar in calendars)
    searches = {
        each.id: Search(matches, partial(_visible_matches, visibility_for(actor, each), test))
        for each in calendars
        if each.account_kind in INDEXED
    }
    found, agenda = await matching_contents(calendars, window, searches), Agenda()
    sources = await read(copy_sources, list(searches))
    for calendar, contents in zip(calendars, found, strict=True):
        originals_in = window
        if isinstance(contents, Contents) and calendar.id in searches:
            # An unreadable source is reported even if no copy matches, since a match may be hidden.
            contents.copy_source_ids = frozenset(sources.get(calendar.id, ()))
            originals_in = _span_of_copies(actor, contents) or Window(window.start, window.start)
        await agenda.add(actor, calendar, contents, window, originals_in, {})
    agenda.events = await to_thread(list, filter(test, agenda.events))
    agenda.finish(actor)
    # A copy or task whose origin could not be read shows as busy, so a match may have been missed.
    agenda.complete &= all(warning.code != "origin_unreadable" for warning in agenda.warnings)
    agenda.warnings += [_not_searchable(each) for each in calendars if each.level is Level.BUSY]
    return agenda


def _event_test(matches: Callable[[str], bool]) -> _EventTest:
    @cache
    def texts_match(*texts: str) -> bool:
        return matches("\n".join(map(folded, texts)))

    return lambda event: texts_match(event.title or "", event.location, event.description)


async def _visible_matches(visibility: Visibility, test: _EventTest, events: list[Occurrence]) -> set[str]:
    """The refs of the events that still match behind the gate. A copy's original is checked later."""

    def is_match(record: Record) -> bool:
        origin_level = Level.FULL if record.handle.copy_source_id else Level.BUSY
        return test(visible(record, visibility, origin_level))

    records = await with_known_handles(visibility.calendar_id, events)
    return await to_thread(lambda: {record.occurrence.ref for record in records if is_match(record)})


def _span_of_copies(actor: Actor, contents: Contents) -> Window | None:
    """Where the originals must lie: a copy shows nothing unless it has the times of its original."""
    copies = (record.occurrence for record in contents.records if record.handle.copy_source_id)
    starts = [instant(copy.start, actor.user.zone) for copy in copies]
    return Window(min(starts) - DAY, max(starts) + DAY) if starts else None


def _not_searchable(calendar: AccessibleCalendar) -> Caveat:
    message = f"{calendar.name} is shared without titles. It was not searched, and may hold a match."
    return Caveat("not_searchable", message, {"calendar_id": calendar.id})
