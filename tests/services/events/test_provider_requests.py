"""How often a write asks a CalDAV server for its event."""

import pytest

from models.values.events import EventChange, Scope
from services import events as core
from services.events import decisions
from tests.fixtures.calendars import at, events, titles


@pytest.fixture
async def calendar(radicale, dav_proxy, connect_dav):
    radicale.calendar("Work")
    return (await connect_dav(radicale, dav_proxy.url))["Work"]


@pytest.fixture
async def event_id(assistant, calendar):
    author = assistant(calendar.shared("full+create"))
    span = {"start": at(1, 9).isoformat(), "end": at(1, 10).isoformat()}
    await author.call("create_event", title="Review", recurrence="FREQ=DAILY;COUNT=2", **span)
    return (await events(author))[0]["event_id"]


@pytest.mark.parametrize("scope", ["occurrence", "series"])
async def test_an_approved_change_fetches_its_object_at_most_twice(
    assistant, user, calendar, event_id, dav_proxy, scope
):
    claude = assistant(calendar.shared("full+manage+approve"))
    asked = await claude.call("update_event", event_id=event_id, scope=scope, title="Renamed")
    dav_proxy.seen.clear()
    await decisions.approve(user.actor, asked["approval_id"])
    methods = [request.method for request in dav_proxy.seen]
    assert methods.count("PUT") == 1
    assert len(methods) - 1 <= 2, methods
    assert (await titles(claude))[0] == "Renamed"


async def test_naming_the_calendar_costs_no_second_read(user, calendar, event_id, dav_proxy):
    dav_proxy.seen.clear()
    change = EventChange(title="Renamed")
    await core.update_event(user.actor, event_id, change, Scope.SERIES, calendar_id=calendar.id)
    methods = [request.method for request in dav_proxy.seen]
    assert methods[: methods.index("PUT")] == ["GET"]
