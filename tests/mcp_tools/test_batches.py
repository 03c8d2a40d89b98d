"""`change_events` and `undo_change`."""

import pytest

from models.system.database import read, transaction, write
from models.values.errors import Conflict
from models.values.events import EventChange
from services import identity, notices
from services.access import consent
from services.access.grants import parse_grants
from services.events.write import operations, overlaps
from services.events.write.approval import approval_list, decisions
from services.events.write.history import undo
from tests.fixtures.calendars import at, day, events, titles
from tests.fixtures.instance import both_databases
from tests.services.events.test_unconfirmed import calendar, outage, outside  # noqa: F401
from tests.services.events.test_undo import contents, fill, held


def span(days_ahead, hour):
    return {"start": at(days_ahead, hour).isoformat(), "end": at(days_ahead, hour + 1).isoformat()}


def create(title, days_ahead, hour, **more):
    return {"action": "create", "title": title, **span(days_ahead, hour), **more}


def update(event_id, **fields):
    return {"action": "update", "event_id": event_id, **fields}


def delete(event_id, **fields):
    return {"action": "delete", "event_id": event_id, **fields}


def statuses(answer):
    return [result["status"] for result in answer["results"]]


async def ids(claude):
    return [event["event_id"] for event in await events(claude)]


@pytest.fixture
def planner(assistant, work):
    return lambda grant="full+manage", **more: assistant(work.shared(grant), allow=["planning"], **more)


@pytest.fixture
def regrant(user, work):
    def regrant(claude, grant, hide=()):
        with transaction() as db:
            consent.set_grants(db, user.actor, claude.id, parse_grants([work.shared(grant)], ["planning"]))
            consent.set_hidden_words(db, user.actor, claude.id, hide)

    return regrant


@pytest.mark.parametrize(
    ("grant", "allow", "listed"),
    [("busy+create", ["planning.freeTime"], True), ("full", ["planning"], False), ("full+manage", [], False)],
)
async def test_the_tools_need_planning_and_a_calendar_to_write_in(assistant, work, grant, allow, listed):
    async with assistant(work.shared(grant), allow=allow).connected() as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
    assert ("change_events" in names, "undo_change" in names) == (listed, listed)


async def test_several_changes_to_one_series_are_made_and_undone_as_one(assistant, user, any_calendar):
    await fill(user, any_calendar)
    before = await held(user)
    dates = [event.event_id for event in before if event.recurring]
    [single] = [event.event_id for event in before if event.title == "Single"]
    claude = assistant(any_calendar.shared("full+manage"), allow=["planning"])
    changes = [
        update(single, title="Renamed"),
        update(single, start=at(2, 11).isoformat()),
        update(dates[0], scope="occurrence", title="First"),
        update(dates[1], scope="following", title="Later"),
        delete(dates[2], scope="occurrence"),
        update(dates[4], scope="occurrence", title="Last"),
        create("New", 6, 8),
    ]
    answer = await claude.call("change_events", changes=changes)
    assert statuses(answer) == ["updated"] * 4 + ["deleted", "updated", "created"]
    after = {(event.title, event.start) for event in await held(user)}
    assert len(after) == len(before)
    assert after >= {
        ("Renamed", at(2, 11)),
        ("First", at(1, 14)),
        ("Later", at(15, 14)),
        ("Last", at(36, 14)),
    }
    assert at(22, 14) not in {start for _, start in after}
    assert len(await read(undo.list_undoable, user.actor, limit=1)) == 7
    undone = await claude.call("undo_change", change_id=answer["change_id"])
    assert (undone["complete"], undone["undone"]) == (True, 7)
    assert contents(await held(user)) == contents(before)


async def test_nothing_is_written_unless_every_change_passes_its_check(planner, work):
    work.add("Weekly", at(1, 9), "RRULE:FREQ=DAILY;COUNT=3")
    claude = planner()
    first, second, third = await ids(claude)
    changes = [
        create("Fine", 2, 14, request_id="a"),
        create("Twin", 2, 16, request_id="a"),
        delete("999"),
        delete(first, scope="occurrence"),
        update(first, scope="occurrence", title="Gone"),
        update(second, scope="series", start=at(2, 11).isoformat()),
        delete(third, scope="occurrence"),
    ]
    lines = (await claude.error("change_events", changes=changes))["message"].splitlines()
    assert [line.partition(":")[0] for line in lines[1:]] == [f"changes[{n}]" for n in (1, 2, 4, 6)]
    assert "changes[3] deletes this event" in lines[3]
    error = await claude.error("change_events", changes=[changes[0], {"action": "create", "titel": "x"}])
    assert "changes[1]: Fix the arguments and call again: unknown argument titel" in error["message"]
    assert (await claude.error("change_events", changes=[changes[0]] * 101))["type"] == "validation_error"
    assert await titles(claude) == ["Weekly"] * 3


@pytest.mark.parametrize("dry_run", [True, False])
async def test_overlaps_are_those_after_the_whole_batch_and_cost_one_read(
    planner, work, monkeypatch, dry_run
):
    for title, hour in (("A", 9), ("B", 11), ("Goes", 13), ("Stays", 15)):
        work.add(title, at(1, hour))
    claude, reads, real = planner(), [], overlaps.read_own_time
    one, other, goes, _ = await ids(claude)
    monkeypatch.setattr(overlaps, "read_own_time", lambda *a, **k: reads.append(a) or real(*a, **k))
    changes = [
        update(one, **span(1, 11)),
        update(other, **span(1, 9)),
        create("Instead", 1, 13),
        delete(goes),
        create("Stays", 1, 15),
        create("X", 200, 9),
        create("Y", 200, 9),
    ]
    results = (await claude.call("change_events", changes=changes, dry_run=dry_run))["results"]
    found = [[(w["code"], w.get("title") or w["changes"]) for w in r.get("warnings", ())] for r in results]
    assert found[:4] == [[]] * 4
    assert found[4:] == [
        [("overlap", "Stays"), ("duplicate", "Stays")],
        [("overlap", [6])],
        [("overlap", [5])],
    ]
    assert len(reads) == 1
    assert ("Goes" in await titles(claude)) == dry_run


async def test_a_batch_warns_of_nothing_older_than_the_assistant_may_see(planner, work):
    work.add("Long ago", at(-2000, 9))
    answer = await planner().call("change_events", changes=[create("X", -2000, 9)], dry_run=True)
    assert "warnings" not in answer["results"][0]


async def test_a_failure_midway_says_what_was_written_and_a_repeat_adds_the_rest(
    assistant,
    calendar,  # noqa: F811
    outage,  # noqa: F811
):
    claude = assistant(calendar.shared("full+create"), allow=["planning"])
    changes = [create(f"E{n}", 1, 8 + n, request_id=f"r{n}") for n in range(4)]
    with outage(writes_made=2):
        answer = await claude.call("change_events", changes=changes)
    assert not answer["complete"]
    assert statuses(answer) == ["created", "unknown", "not_tried", "not_tried"]
    again = await claude.call("change_events", changes=changes)
    assert again["complete"]
    assert await titles(claude) == ["E0", "E1", "E2", "E3"]
    await claude.call("undo_change", change_id=answer["change_id"])
    assert await titles(claude) == ["E2", "E3"]


@both_databases
async def test_a_batch_is_one_request_in_which_changes_can_be_left_out(planner, work, user):
    work.add("A", at(1, 9))
    work.add("B", at(1, 11))
    claude = planner("full+manage+approve")
    one, other = await ids(claude)
    changes = [create("New", 1, 11, request_id="n"), update(one, title="A2"), delete(other)]
    assert (await claude.call("change_events", changes=changes, dry_run=True))["needs_approval"]
    approval_id = (await claude.call("change_events", changes=changes))["approval_id"]
    assert (await claude.call("change_events", changes=changes))["approval_id"] == approval_id
    assert await titles(claude) == ["A", "B"]
    items = await read(approval_list.list_approvals, user.actor)
    found = (await approval_list.overlaps_of(user.actor, items))[items[0].id]
    assert (len(found.without([])), len(found.without([items[2].id]))) == (0, 1)

    assert await decisions.approve(user.actor, approval_id, [items[2].id]) == ["It overlaps another event."]
    outcome = await claude.call("get_approval", approval_id=approval_id)
    assert (outcome["status"], statuses(outcome)) == ("partly_approved", ["approved", "approved", "rejected"])
    assert sorted(await titles(claude)) == ["A2", "B", "New"]
    assert len(await read(undo.list_undoable, user.actor, limit=1)) == 2

    asked = await claude.call("undo_change", change_id=outcome["change_id"])
    assert sorted(await titles(claude)) == ["A2", "B", "New"]
    await decisions.approve(user.actor, asked["approval_id"])
    assert await titles(claude) == ["A", "B"]


async def test_an_outdated_change_fails_alone_and_the_rest_waits_again(planner, work, user):
    work.add("A", at(1, 9))
    work.add("B", at(1, 11))
    claude = planner("full+manage+approve")
    one, other = await ids(claude)
    approval_id = (await claude.call("change_events", changes=[delete(one), delete(other)]))["approval_id"]
    await operations.update_event(user.actor, one, EventChange(title="Mine"))
    with pytest.raises(Conflict, match="1 change can no longer be made"):
        await decisions.approve(user.actor, approval_id)
    assert await titles(claude) == ["Mine", "B"]
    assert len(await read(notices.list_notices, user.actor)) == 1
    await decisions.approve(user.actor, approval_id)
    assert await read(notices.list_notices, user.actor) == []
    assert statuses(await claude.call("get_approval", approval_id=approval_id)) == ["failed", "approved"]


async def test_a_write_on_either_endpoint_is_undone_once_and_only_by_its_author(planner):
    claude, other = planner(), planner(path="/api/mcp")
    made = await claude.call("create_event", title="A", request_id="a", **span(1, 9))
    again = await claude.call("create_event", title="A", request_id="a", **span(1, 9))
    theirs = await other.call(
        "primecal_calendars_events_create", event={"title": "B", "startDate": str(day(2))}
    )
    assert (await other.error("undo_change", change_id=made["change_id"]))["type"] == "not_found"
    await other.call("undo_change", change_id=theirs["changeId"])
    await claude.call("undo_change", change_id=again["change_id"])
    assert await titles(claude) == []
    assert "undone already" in (await claude.error("undo_change", change_id=made["change_id"]))["message"]


async def test_undo_leaves_a_later_edit_alone_and_says_so(planner, user):
    claude = planner("full+create")
    made = await claude.call("change_events", changes=[create("A", 1, 9), create("B", 1, 11)])
    edited = made["results"][0]["event_id"]
    await operations.update_event(user.actor, edited, EventChange(title="Mine"))
    answer = await claude.call("undo_change", change_id=made["change_id"])
    assert (answer["complete"], [each["event_id"] for each in answer["not_undone"]]) == (False, [edited])
    assert (
        "changed again later" in (await claude.error("undo_change", change_id=made["change_id"]))["message"]
    )
    assert await titles(claude) == ["Mine"]


async def test_undo_says_when_it_is_turned_off(planner, user):
    await write(lambda db: identity.set_keeps_undo(db, user.actor, keeps_undo=False))
    claude = planner()
    made = await claude.call("create_event", title="A", **span(1, 9))
    assert "turned off" in (await claude.error("undo_change", change_id=made["change_id"]))["message"]


async def test_undo_says_that_a_reply_cannot_be_taken_back(assistant, google, connect_cloud):
    cloud = await connect_cloud(google)
    cloud.add("Invitation", at(1, 9), organizer="bo@example.org", guests=[cloud.login])
    claude = assistant(cloud.shared("full+manage"), allow=["planning"])
    sent = await claude.call("respond_to_event", event_id=(await ids(claude))[0], response="accept")
    assert "is mail" in (await claude.error("undo_change", change_id=sent["change_id"]))["message"]


@pytest.mark.parametrize(
    ("grant", "hide"),
    [("full+create+private", ()), ("full+manage", ()), ("full+manage+private", ("therapy",))],
)
async def test_undo_restores_nothing_that_the_assistant_may_no_longer_see_or_change(
    planner, work, user, regrant, grant, hide
):
    work.add("Therapy", at(1, 9), "CLASS:PRIVATE")
    claude = planner("full+manage+private")
    made = await claude.call("delete_event", event_id=(await ids(claude))[0])
    regrant(claude, grant, hide)
    error = await claude.error("undo_change", change_id=made["change_id"])
    assert error["type"] == "forbidden"
    assert "Therapy" not in error["message"]
    assert await held(user) == []


async def test_an_approval_makes_no_second_event_of_a_request_id(assistant, work, personal, user):
    claude = assistant(work.shared("full+create+people+approve"), personal.shared("full+create"))
    lunch = {"title": "Lunch", "request_id": "r", **span(1, 12)}
    asked = await claude.call("create_event", calendar_id=work.id, attendees=["bo@example.org"], **lunch)
    await claude.call("create_event", calendar_id=personal.id, **lunch)
    with pytest.raises(Conflict, match="another calendar"):
        await decisions.approve(user.actor, asked["approval_id"])
    assert await titles(claude) == ["Lunch"]


async def test_a_batch_edits_and_moves_an_event_and_is_undone(assistant, work, personal):
    work.add("A", at(1, 9))
    claude = assistant(work.shared("full+manage"), personal.shared("full+manage"), allow=["planning"])
    [before] = await events(claude)
    changes = [
        update(before["event_id"], blocks_time=False),
        update(before["event_id"], calendar_id=personal.id),
    ]
    assert "changes[0] moves" in (await claude.error("change_events", changes=changes[::-1]))["message"]
    answer = await claude.call("change_events", changes=changes)
    [moved] = await events(claude)
    assert (moved["calendar_id"], moved["blocks_time"]) == (personal.id, False)
    assert (await claude.call("undo_change", change_id=answer["change_id"]))["undone"] == 2
    assert await events(claude) == [before]


@pytest.mark.parametrize("way", ["occurrence", "following", "except_dates", "moved"])
async def test_a_date_that_the_batch_takes_out_of_a_series_overlaps_nothing(planner, work, way):
    work.add("Weekly", at(1, 9), "RRULE:FREQ=WEEKLY;COUNT=3")
    work.add("Kept", at(2, 14))
    work.add("Missed", at(9, 14))
    claude = planner()
    first, second, _ = [
        e["event_id"] for e in await events(claude, to=str(day(30))) if e["title"] == "Weekly"
    ]
    taken_out = {
        "except_dates": update(first, except_dates=[str(day(8))]),
        "moved": update(second, scope="occurrence", **span(8, 6)),
    }.get(way, delete(second, scope=way))
    answer = await claude.call(
        "change_events", changes=[taken_out, update(first, scope="series", **span(2, 14))]
    )
    assert [warning["title"] for warning in answer["results"][1]["warnings"]] == ["Kept"]


async def test_a_date_that_the_batch_leaves_out_is_free_and_cannot_be_changed(planner, work):
    work.add("Daily", at(1, 9), "RRULE:FREQ=DAILY;COUNT=3")
    claude = planner()
    first, second, _ = await ids(claude)
    gap = update(first, except_dates=[str(day(2))])
    error = await claude.error("change_events", changes=[gap, update(second, scope="occurrence", title="X")])
    assert "changes[0] leaves this date out" in error["message"]
    answer = await claude.call("change_events", changes=[gap, create("Instead", 2, 9)])
    assert "warnings" not in answer["results"][1]


async def test_a_change_to_an_event_that_the_batch_has_made_private_is_refused_beforehand(planner, work):
    work.add("A", at(1, 9))
    claude = planner()
    [event_id] = await ids(claude)
    changes = [update(event_id, private=True), update(event_id, title="B")]
    assert "Nothing was written" in (await claude.error("change_events", changes=changes))["message"]


async def test_a_dry_run_does_not_tell_which_words_hide_events(planner):
    claude = planner(hide=["therapy"])
    hidden, shown = [
        await claude.call("change_events", changes=[create(title, 1, 9, reminder_minutes=5)], dry_run=True)
        for title in ("Therapy", "Lunch")
    ]
    assert hidden == shown


async def test_a_free_event_that_comes_to_block_time_is_checked_for_overlaps(planner, work):
    work.add("Maybe", at(1, 9), "TRANSP:TRANSPARENT")
    work.add("Review", at(1, 9, 30))
    claude = planner()
    change = {"event_id": (await ids(claude))[0], "blocks_time": True}
    dry_run = await claude.call("change_events", changes=[update(**change)], dry_run=True)
    for answer in (dry_run["results"][0], await claude.call("update_event", **change)):
        assert [warning["title"] for warning in answer.get("warnings", ())] == ["Review"]
