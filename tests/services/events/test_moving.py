"""Moving an event to another calendar."""

import pytest

from models.system.database import reading
from models.values.errors import Conflict, ProviderError, Reason
from models.values.events import EventChange, EventDraft, Scope, Window
from providers.builtin import BuiltinProvider
from providers.caldav import CalDavProvider
from services.events import (
    approval_list,
    create_event,
    decisions,
    delete_event,
    read_events,
    undo,
    update_event,
)
from tests.fixtures.calendars import at, events, tomorrow_at

ALARMS = [
    line for n in (5, 60) for line in ("BEGIN:VALARM", "ACTION:DISPLAY", f"TRIGGER:-PT{n}M", "END:VALARM")
]


async def agenda(user):
    return (await read_events(user.actor, Window(at(0, 0), at(30, 0)), live=True)).events


def contents(found):
    return [
        (each.title, each.start, each.end, each.location, each.reminders, each.blocks_time) for each in found
    ]


async def series_with_exceptions(user, calendar):
    times = {"start": tomorrow_at(9), "end": tomorrow_at(10)}
    draft = EventDraft(
        title="Yoga", location="Hall", rule="FREQ=WEEKLY;COUNT=4", reminder_minutes=20, **times
    )
    await create_event(user.actor, calendar.id, draft)
    _, second, third, _ = await agenda(user)
    later = EventChange(title="Late yoga", start=at(8, 18), free=True)
    await update_event(user.actor, second.event_id, later, Scope.OCCURRENCE)
    await delete_event(user.actor, third.event_id, Scope.OCCURRENCE)
    return await agenda(user)


def changes(user):
    with reading() as db:
        return undo.list_undoable(db, user.actor)


@pytest.fixture
async def office(radicale, connect_dav):
    radicale.calendar("Office")
    return (await connect_dav(radicale))["Office"]


@pytest.mark.parametrize("direction", ["outward", "inward"])
async def test_a_series_moves_whole_once_approved_and_comes_back_on_undo(
    user, assistant, personal, any_calendar, direction
):
    source, target = (personal, any_calendar) if direction == "outward" else (any_calendar, personal)
    before = await series_with_exceptions(user, source)
    claude = assistant(source.shared("full+manage+approve"), target.shared("full+create"))

    held = await claude.call("update_event", event_id=before[0].event_id, calendar_id=target.id)
    assert await agenda(user) == before
    with reading() as db:
        card = approval_list.list_approvals(db, user.actor)[0].difference
    assert (card.before["Calendar"], card.after["Calendar"]) == tuple(
        user.actor.calendars[each.id].name for each in (source, target)
    )

    await decisions.approve(user.actor, held["approval_id"])
    after = await agenda(user)
    assert (contents(after), {each.calendar_id for each in after}) == (contents(before), {target.id})

    await undo.undo(user.actor, changes(user)[0].id)
    back = await agenda(user)
    assert (contents(back), {each.calendar_id for each in back}) == (contents(before), {source.id})


async def test_a_series_moves_within_one_cloud_service(user, assistant, cloud, connect_cloud):
    source = await connect_cloud(cloud)
    target = await connect_cloud(cloud, login="second@example.org")
    before = await series_with_exceptions(user, source)
    claude = assistant(source.shared("full+manage"), target.shared("full+create"))
    moved = await claude.call("update_event", event_id=before[1].event_id, calendar_id=target.id)
    after = await agenda(user)
    assert (contents(after), {each.calendar_id for each in after}) == (contents(before), {target.id})
    assert moved["event_id"] == after[1].event_id


async def test_unknown_properties_and_alarms_survive_the_way_to_caldav_and_back(assistant, work, office):
    work.add("Review", tomorrow_at(9), "X-TRAVEL;MODE=bike:20", *ALARMS, uid="a/b c@example.org")
    claude = assistant(work.shared("full+manage"), office.shared("full+manage"))
    (event,) = await events(claude)
    away = await claude.call("update_event", event_id=event["event_id"], calendar_id=office.id)
    assert "Review" not in work.text()
    await claude.call("update_event", event_id=away["event_id"], calendar_id=work.id)
    assert [each["calendar_id"] for each in await events(claude)] == [work.id]
    assert ("X-TRAVEL;MODE=bike:20" in work.text(), work.text().count("BEGIN:VALARM")) == (True, 2)


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["X-TRAVEL:20"], "X-TRAVEL"),
        (["URL:https://example.org"], "links"),
        (["COLOR:red"], "color"),
        (ALARMS, "reminders"),
        (["ATTENDEE:mailto:bo@example.org"], "people who take part"),
    ],
)
async def test_a_move_that_would_lose_something_is_refused(
    assistant, work, microsoft, connect_cloud, lines, named
):
    outlook = await connect_cloud(microsoft)
    work.add("Review", tomorrow_at(9), *lines)
    claude = assistant(work.shared("full+manage+people"), outlook.shared("full+create+people"))
    before = await events(claude)
    refusal = await claude.error("update_event", event_id=before[0]["event_id"], calendar_id=outlook.id)
    assert named in refusal["message"]
    assert (await events(claude), microsoft.mail) == (before, [])


@pytest.mark.parametrize(
    ("failing", "method", "error", "copies"),
    [
        (CalDavProvider, "put", ProviderError("Down."), 1),
        (BuiltinProvider, "remove", Conflict("Changed."), 1),
        (BuiltinProvider, "remove", ProviderError("No answer.", reason=Reason.OUTCOME_UNKNOWN), 2),
    ],
)
async def test_a_move_that_fails_halfway_loses_nothing(
    assistant, work, office, monkeypatch, failing, method, error, copies
):
    async def fail(*_):
        raise error

    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("full+manage"), office.shared("full+create"))
    (event,) = await events(claude)
    monkeypatch.setattr(failing, method, fail)
    refusal = await claude.error("update_event", event_id=event["event_id"], calendar_id=office.id)
    assert ("Review" in work.text(), len(await events(claude))) == (True, copies)
    assert ("both calendars" in refusal["message"]) == (copies == 2)


@pytest.mark.parametrize(
    ("here", "there", "lines"),
    [
        ("full+manage", "full", []),
        ("full+manage", "full+create+people", []),
        ("full+manage", "full+create", ["ATTENDEE:mailto:bo@example.org"]),
    ],
)
async def test_a_move_needs_the_right_to_create_and_shows_nobody_more(
    assistant, work, personal, here, there, lines
):
    work.add("Review", tomorrow_at(9), *lines)
    claude = assistant(work.shared(here), personal.shared(there))
    (event,) = await events(claude)
    refusal = await claude.error("update_event", event_id=event["event_id"], calendar_id=personal.id)
    assert (refusal["type"], "Review" in work.text()) == ("forbidden", True)


async def test_a_batch_changes_and_then_moves_an_event_and_one_undo_takes_both_back(assistant, work, office):
    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("full+manage"), office.shared("full+create"), allow=["planning"])
    update = {"action": "update", "event_id": (await events(claude))[0]["event_id"]}
    rename, move = update | {"title": "Audit"}, update | {"calendar_id": office.id}
    assert (
        "Put this change before" in (await claude.error("change_events", changes=[move, rename]))["message"]
    )
    done = await claude.call("change_events", changes=[rename, move])
    assert [(each["title"], each["calendar_id"]) for each in await events(claude)] == [("Audit", office.id)]
    await claude.call("undo_change", change_id=done["change_id"])
    assert [(each["title"], each["calendar_id"]) for each in await events(claude)] == [("Review", work.id)]


@pytest.fixture(params=["xandikos", "cyrus", "sogo"])
def dav_user(request):
    return request.getfixturevalue(request.param)


async def test_a_series_moves_between_two_calendars_of_a_scheduling_server(user, dav_user, connect_dav):
    for name in ("Here", "There"):
        dav_user.calendar(name)
    calendars = await connect_dav(dav_user)
    before, target = await series_with_exceptions(user, calendars["Here"]), calendars["There"]
    await update_event(user.actor, before[0].event_id, EventChange(), calendar_id=target.id)
    after = await agenda(user)
    assert (contents(after), {each.calendar_id for each in after}) == (contents(before), {target.id})
