import random
from datetime import datetime, timedelta

import pytest
import time_machine
from sqlmodel import select

from models.system.database import reading, transaction
from models.tables.approvals import UndoRecord
from models.values.clock import now
from models.values.errors import Conflict, Forbidden, NotFound
from models.values.events import EventChange, EventDraft, Scope, Window
from services import identity
from services.access import access_actor
from services.accounts import outside
from services.audit import AuditFilter, browsing
from services.events.read.agenda import read_events
from services.events.write import operations
from services.events.write.history import undo
from tests.fixtures.automation import do
from tests.fixtures.calendars import at, day, days, tomorrow_at
from tests.fixtures.instance import both_databases


def undoable(person, **options):
    with reading() as db:
        return undo.list_undoable(db, person.actor, **options)


def stored_records():
    with reading() as db:
        return db.exec(select(UndoRecord)).all()


async def held(person):
    agenda = await read_events(person.actor, Window(at(-5, 0), at(80, 0)), live=True)
    assert agenda.complete
    return agenda.events


def contents(events):
    return sorted(
        (str(e.start), str(e.end), e.title, e.location, e.description, e.recurring, e.blocks_time)
        for e in events
    )


async def fill(person, calendar):
    """A single event, an all-day one, and a series with an excluded and a moved date."""
    for draft in (
        EventDraft(title="Single", start=at(2, 9), end=at(2, 10), location="Lab", description="Notes"),
        EventDraft(title="Fair", start=day(3), end=day(5)),
        EventDraft(title="Weekly", start=at(1, 14), end=at(1, 15), rule="FREQ=WEEKLY;COUNT=6"),
    ):
        await operations.create_event(person.actor, calendar.id, draft)
    dates = [event.event_id for event in await held(person) if event.recurring]
    await operations.delete_event(person.actor, dates[1], Scope.OCCURRENCE)
    await operations.update_event(
        person.actor, dates[4], EventChange(title="Special", start=at(29, 16)), Scope.OCCURRENCE
    )


def random_write(dice, events):
    if not events or dice.random() < 0.2:
        rule = dice.choice([None, "FREQ=WEEKLY;COUNT=3"])
        return "create_event", {
            "title": "New",
            "start": at(6, 8).isoformat(),
            "end": at(6, 9).isoformat(),
            "recurrence": rule,
        }
    event = dice.choice(events)
    target = {"event_id": event.event_id, "scope": dice.choice(list(Scope))}
    if dice.random() < 0.3:
        return "delete_event", target
    later = event.start + (timedelta(hours=1) if isinstance(event.start, datetime) else timedelta(days=1))
    changes = [
        {"title": "Renamed"},
        {"start": later.isoformat()},
        {"append_description": "More"},
        {"clear": ["location"]},
    ]
    return "update_event", target | dice.choice(changes)


@pytest.mark.parametrize("seed", range(4))
async def test_any_sequence_of_writes_undone_restores_the_calendar(assistant, user, any_calendar, seed):
    await fill(user, any_calendar)
    before, dice = contents(await held(user)), random.Random(seed)
    claude, done = assistant(any_calendar.shared("full+manage")), 0
    for _ in range(7):
        tool, arguments = random_write(dice, await held(user))
        result = await claude.result(tool, **arguments)
        assert not result.is_error or result.structured_content["error"]["type"] == "validation_error"
        done += not result.is_error
    assert contents(await held(user)) != before
    assert len(undoable(user)) == done
    assert await undo.undo_all(user.actor, undoable(user)) == []
    assert contents(await held(user)) == before
    assert stored_records() == []


async def test_undo_refuses_to_overwrite_a_later_edit_at_the_provider(assistant, user, radicale, connect_dav):
    remote = radicale.calendar("Work")
    name = remote.add("Review", tomorrow_at(9), uid="one")
    claude = assistant((await connect_dav(radicale))["Work"].shared("full+manage"))
    [event] = (await claude.call("get_availability", **days()))["events"]
    await claude.call("update_event", event_id=event["event_id"], title="Renamed")
    remote.add("Edited on the phone", tomorrow_at(9), uid="one", name=name)
    [change] = undoable(user)
    assert (change.difference.before["Title"], change.difference.after["Title"]) == ("Review", "Renamed")
    with pytest.raises(Conflict, match="changed again later"):
        await undo.undo(user.actor, change.id)
    assert remote.titles() == ["Edited on the phone"]
    with transaction() as db:
        outside.remove_account(db, user.actor, next(iter(user.actor.calendars.values())).account_id)
    assert stored_records() == []


@both_databases
async def test_only_the_user_undoes_and_only_for_seven_days(assistant, user, make_user, work, run_jobs):
    work.add("Review", tomorrow_at(9), "ORGANIZER:mailto:ada@example.org", "ATTENDEE:mailto:bo@example.org")
    claude = assistant(work.shared("full+manage"))
    await claude.call("delete_event", event_id=(await held(user))[0].event_id)
    [change] = undoable(user)
    assert any("answers" in limit for limit in change.limits)
    assert undoable(user, since=now()) == undoable(user, access_id=claude.id + 1) == []
    with reading() as db:
        as_assistant = access_actor(db, claude.id)
    with pytest.raises(Forbidden):
        await undo.undo(as_assistant, change.id)
    with pytest.raises(NotFound):
        await undo.undo(make_user("Bo").actor, change.id)
    with time_machine.travel(now() + timedelta(days=7, minutes=1)):
        assert undoable(user) == []
        await run_jobs()
    assert stored_records() == []


async def test_turning_undo_off_erases_what_was_kept_and_keeps_no_more(assistant, user, work):
    claude, event = (
        assistant(work.shared("busy+create")),
        {"title": "X", "start": str(day(1)), "end": str(day(1))},
    )
    await claude.call("create_event", **event)
    assert len(stored_records()) == 1
    with transaction() as db:
        identity.set_keeps_undo(db, user.actor, keeps_undo=False)
    await claude.call("create_event", **event)
    assert stored_records() == []


async def test_what_a_rule_did_for_an_assistant_is_undone_and_a_move_is_one_change(
    assistant, user, work, personal, make_rule, run_jobs
):
    work.add("Review", tomorrow_at(9))
    before = contents(await held(user))
    make_rule("updated", [work], do("add_tag", "seen"), do("move", calendar_id=personal.id))
    claude = assistant(work.shared("full+manage"), personal.shared("full+create"))
    await claude.call("update_event", event_id=(await held(user))[0].event_id, title="Renamed")
    await run_jobs()
    changes = undoable(user)
    assert [change.difference.kind for change in changes] == ["moved", "updated", "updated"]
    assert await undo.undo_all(user.actor, changes) == []
    await run_jobs()
    assert contents(await held(user)) == before
    assert ("seen" in work.text(), "VEVENT" in personal.text()) == (False, False)


@pytest.fixture
def members_assistant(assistant, team, work):
    """Cleo's, in a calendar of Ada's that holds a review."""
    work.add("Review", tomorrow_at(9))
    team.attach(work, "write")
    return assistant(work.shared("full+manage"), owner=team.member)


def turn_undo(person, *, on):
    with transaction() as db:
        identity.set_keeps_undo(db, person.actor, keeps_undo=on)


@both_databases
async def test_an_owner_undoes_what_a_members_assistant_did_in_their_calendar_and_nothing_else(
    members_assistant, assistant, team, work, make_calendar
):
    ada, cleo, event = team.owner, team.member, {"start": str(day(3)), "end": str(day(3))}
    before = contents(await held(ada))
    await members_assistant.call("delete_event", event_id=(await held(ada))[0].event_id)
    at_home = assistant(make_calendar("Diary", cleo).shared("busy+create"), owner=cleo)
    await at_home.call("create_event", title="Therapy", **event)
    await assistant(work.shared("full+create+private")).call("create_event", title="Interview", **event)

    own, members = undoable(ada)
    assert (members.assistant, members.difference.title) == ("Claude (Cleo)", "Review")
    assert [each.difference.title for each in undoable(cleo)] == ["Therapy", "Review"]
    assert undoable(team.admin) == []
    with reading() as db:
        assert [each.name for each in undo.authors_of_changes(db, ada.actor)] == [
            "Claude (Cleo)",
            "Claude",
        ]
    for person, change in ((cleo, own), (ada, undoable(cleo)[0]), (team.admin, members)):
        with pytest.raises(NotFound):
            await undo.undo(person.actor, change.id)

    assert await undo.undo_all(ada.actor, [own, members]) == []
    assert contents(await held(ada)) == before
    with reading() as db:
        logs = [
            browsing.list_entries(db, each.actor, AuditFilter(tool="change.undone")) for each in (ada, cleo)
        ]
    assert [[entry.access_name for entry in log] for log in logs] == [["Claude (Cleo)", "Claude"], []]


@both_databases
@pytest.mark.parametrize("first", ["owner", "member"])
async def test_a_record_in_a_shared_calendar_stays_until_both_have_turned_undo_off(
    members_assistant, team, first
):
    one, other = (team.owner, team.member) if first == "owner" else (team.member, team.owner)
    event_id = (await held(one))[0].event_id
    await members_assistant.call("update_event", event_id=event_id, title="Renamed")
    with reading() as db:
        assert undo.loss_from_turning_off(db, one.actor) == undo.Loss(erased=0, kept_for_others=1)
    turn_undo(one, on=False)
    await members_assistant.call("update_event", event_id=event_id, title="Again")
    assert (len(undoable(one)), len(undoable(other))) == (0, 2)

    with reading() as db:
        assert undo.loss_from_turning_off(db, other.actor) == undo.Loss(erased=2, kept_for_others=0)
    turn_undo(other, on=False)
    await members_assistant.call("delete_event", event_id=event_id)
    assert stored_records() == []


async def test_a_record_of_the_first_release_is_still_undone(assistant, user, work):
    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("full+manage"))
    await claude.call("delete_event", event_id=(await held(user))[0].event_id)
    with transaction() as db:
        record = db.exec(select(UndoRecord)).one()
        names = ("handle_id", "earlier", "earlier_revision", "revision")
        record.steps = [{name: step[name] for name in names} for step in record.steps]
    assert await undo.undo_all(user.actor, undoable(user)) == []
    assert [each.title for each in await held(user)] == ["Review"]
