"""One failure, worded for each of the two sets of tools and for people."""

import pytest

from models.system.database import transaction
from models.values.errors import Invalid, NotFound
from models.values.events import EventDraft
from services import events, groups
from tests.fixtures.calendars import day, tomorrow_at
from ui.components.failures import message_of

CREATE = "primecal_calendars_events_create"
SPAN = {"start": str(day(1)), "end": str(day(1))}


@pytest.mark.parametrize("name", ["A tag sale", "My calendar_id {notes}"])
async def test_an_error_quotes_a_calendars_name_as_it_is(primecal, make_calendar, work, name):
    claude = primecal(make_calendar(name).shared("full+create"), work.shared("full+create"))
    error = await claude.error(CREATE, event={"title": "A", "startDate": SPAN["start"]})
    assert f"({name})" in error["message"]


async def test_each_set_of_tools_names_the_argument_in_its_own_way(assistant, primecal, work):
    shared, rule = work.shared("full+create"), "FREQ=SECONDLY"
    short = await assistant(shared).error("create_event", title="A", recurrence=rule, **SPAN)
    event = {"title": "A", "startDate": SPAN["start"], "recurrenceRule": rule}
    long = await primecal(shared).error(CREATE, event=event)
    assert short["message"] == "`recurrence`: An event can repeat hourly at most."
    assert long["message"] == "`recurrenceRule`: An event can repeat hourly at most."


async def test_a_page_names_no_argument(user, work):
    draft = EventDraft(title="A", start=tomorrow_at(9), end=tomorrow_at(10), rule="FREQ=SECONDLY")
    with pytest.raises(Invalid) as refusal:
        await events.create_event(user.actor, work.id, draft)
    assert message_of(refusal.value) == "An event can repeat hourly at most."


async def test_only_an_assistant_is_told_to_list_the_ids(assistant, user, work):
    error = await assistant(work.shared("full+create")).error(
        "create_event", title="A", calendar_id=99, **SPAN
    )
    assert error["message"] == "No such calendar. List the calendars to get the valid ids."
    with transaction() as db, pytest.raises(NotFound) as refusal:
        groups.withdraw_invitation(db, user.actor, 99, 1)
    assert message_of(refusal.value) == "No such group."
