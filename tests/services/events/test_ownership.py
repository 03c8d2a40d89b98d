"""An event that anyone but its creator has edited is the user's."""

import re

import pytest
from sqlmodel import select

from models.system.database import reading, transaction
from models.system.secrets import checksum
from models.tables.calendars import EventHandle
from models.values.events import EventChange, EventRef, Scope, Window
from services.accounts.pool import provider_for
from services.events.handles import split_event_id
from services.events.read.agenda import read_events
from services.events.write import operations
from services.events.write.approval import decisions
from services.events.write.history import undo
from tests.every_table import all_rows
from tests.fixtures.automation import do
from tests.fixtures.calendars import at

SPAN = {"start": at(2, 9).isoformat(), "end": at(2, 10).isoformat()}
WEEKLY = {"recurrence": "FREQ=WEEKLY;COUNT=4"}
NOTES = EventChange(description="Ask about the raise")


async def create(claude, **more):
    return (await claude.call("create_event", title="Review", **SPAN, **more))["event_id"]


async def ids(user):
    return [each.event_id for each in (await read_events(user.actor, Window(at(0, 0), at(60, 0)))).events]


async def rename(claude, event_id, scope="series", title="Renamed"):
    """`done`, `waits`, or the reason of the refusal."""
    result = await claude.result("update_event", event_id=event_id, scope=scope, title=title)
    answer = result.structured_content
    if result.is_error:
        return answer["error"].get("reason", answer["error"]["message"])
    return "waits" if answer.get("pending") else "done"


def ref_of(event_id):
    with reading() as db:
        return db.get_one(EventHandle, split_event_id(event_id)[0]).ref


@pytest.fixture(params=["in Kalends", "at the provider"])
def edit(request, user, any_calendar):
    async def edit(event_id, change, scope=Scope.SERIES):
        if request.param == "in Kalends":
            return await operations.update_event(user.actor, event_id, change, scope)
        calendar = user.actor.calendars[any_calendar.id]
        target = EventRef(ref_of(event_id), split_event_id(event_id)[1])
        return await (await provider_for(calendar)).update(calendar.ref, target, change, scope, None)

    return edit


async def undo_latest(user):
    with reading() as db:
        latest = undo.list_undoable(db, user.actor)[0]
    await undo.undo(user.actor, latest.id)


def forget_checksums():
    """Leave the handles as release 0.1.0 did: no checksum, and marks only for lines of text."""
    lines = ("title:review", "location:lab", "description:agenda", "description:first")
    with transaction() as db:
        for handle in db.exec(select(EventHandle)):
            marks = {checksum("own text", handle.created_by, line)[:16] for line in lines}
            handle.content_checksum, handle.authored_lines = None, sorted(marks & set(handle.authored_lines))


async def test_with_approve_changes_wait_once_the_user_has_added_notes(assistant, user, any_calendar, edit):
    claude = assistant(any_calendar.shared("busy+create+approve"))
    event_id = await create(claude)
    assert await rename(claude, event_id) == "done"
    await edit(event_id, NOTES)

    cleared = await claude.call("update_event", event_id=event_id, clear=["description"])
    assert (await claude.call("delete_event", event_id=event_id))["pending"]
    await decisions.approve(user.actor, cleared["approval_id"])
    assert await rename(claude, event_id) == "waits"


@pytest.mark.parametrize(
    "change",
    [NOTES, EventChange(start=at(2, 11), end=at(2, 12)), EventChange(reminder_minutes=42)],
    ids=["notes", "time", "reminder"],
)
async def test_with_only_create_an_edited_event_is_refused(assistant, user, any_calendar, edit, change):
    claude = assistant(any_calendar.shared("busy+create"))
    event_id = await create(claude, request_id="once")
    await edit(event_id, change)

    assert await create(claude, request_id="once") == event_id
    assert await rename(claude, event_id) == "edited_by_user"
    assert (await claude.error("delete_event", event_id=event_id))["reason"] == "edited_by_user"
    assert await ids(user) == [event_id]


async def test_an_edit_to_one_date_makes_that_half_of_a_split_series_the_users(
    assistant, user, any_calendar, edit
):
    claude = assistant(any_calendar.shared("busy+create"))
    await create(claude, **WEEKLY)
    assert await rename(claude, (await ids(user))[3], "occurrence", "Last") == "done"
    assert await rename(claude, (await ids(user))[2], "following", "Later") == "done"
    first, second, third, _ = await ids(user)
    assert await rename(claude, first) == "done"

    await edit(second, NOTES, Scope.OCCURRENCE)
    assert [await rename(claude, each) for each in (first, third)] == ["edited_by_user", "done"]


async def test_a_series_that_the_user_splits_is_theirs_in_both_halves(assistant, user, any_calendar, edit):
    claude = assistant(any_calendar.shared("busy+create"))
    await create(claude, **WEEKLY)
    await edit((await ids(user))[2], EventChange(reminder_minutes=5), Scope.FOLLOWING)
    first, _, third, _ = await ids(user)
    assert await rename(claude, first) == "edited_by_user"
    assert re.match("edited_by_user|No such event", await rename(claude, third))


async def test_an_approved_split_leaves_both_halves_the_users(assistant, user, any_calendar, edit):
    claude = assistant(any_calendar.shared("busy+create+approve"))
    await edit(await create(claude, **WEEKLY), NOTES)
    asked = await claude.call("update_event", event_id=(await ids(user))[2], scope="following", title="Later")
    await decisions.approve(user.actor, asked["approval_id"])
    assert [await rename(claude, each) for each in await ids(user)] == ["waits"] * 4


async def test_undo_gives_an_event_back_to_whom_it_belonged(assistant, user, any_calendar):
    claude, other = (
        assistant(any_calendar.shared("busy+create")),
        assistant(any_calendar.shared("full+manage")),
    )
    event_id = await create(claude)
    await rename(claude, event_id)
    await undo_latest(user)
    await claude.call("delete_event", event_id=event_id)
    await undo_latest(user)
    assert await rename(other, event_id, title="Mine") == "done"
    assert await rename(claude, event_id) == "edited_by_user"
    await undo_latest(user)
    assert await rename(claude, event_id) == "done"


async def test_undo_does_not_give_an_edited_event_to_its_creator(assistant, user, any_calendar, edit):
    claude = assistant(any_calendar.shared("busy+create+approve"))
    event_id = await create(claude)
    await edit(event_id, NOTES)
    asked = await claude.call("delete_event", event_id=event_id)
    await decisions.approve(user.actor, asked["approval_id"])
    await undo_latest(user)
    assert await rename(claude, event_id) == "waits"


async def test_a_move_by_a_rule_keeps_whose_the_event_is(
    assistant, user, work, personal, make_rule, run_jobs
):
    claude = assistant(work.shared("full+manage"), personal.shared("full+create"))
    for _ in range(2):
        await create(claude, calendar_id=work.id)
    await operations.update_event(user.actor, (await ids(user))[1], NOTES)
    await run_jobs()
    make_rule("updated", [work], do("move", calendar_id=personal.id))
    for each in await ids(user):
        await rename(claude, each)
    await run_jobs()
    assert sorted([await rename(claude, each) for each in await ids(user)]) == ["done", "edited_by_user"]


async def test_a_guests_answer_is_no_edit(assistant, user, cloud, cloud_calendar):
    claude = assistant(cloud_calendar.shared("full+create+people"))
    event_id = await create(claude, attendees=["bo@example.org"], **WEEKLY)
    provider = await provider_for(user.actor.calendars[cloud_calendar.id])
    master = cloud.stored(cloud_calendar.ref, ref_of(event_id))
    [date] = await provider._store.instances(cloud_calendar.ref, master, Window(at(9, 0), at(10, 0)))
    cloud.guest_answers(cloud_calendar.ref, master["id"], "bo@example.org", "accepted")
    cloud.guest_answers(cloud_calendar.ref, date["id"], "bo@example.org", "declined")
    assert await rename(claude, event_id) == "done"


async def test_a_servers_rewriting_and_a_guests_answer_for_one_date_are_no_edit(
    assistant, radicale, connect_dav
):
    remote = radicale.calendar("Work")
    claude = assistant((await connect_dav(radicale))["Work"].shared("full+create+people"))
    event_id = await create(claude, attendees=["bo@example.org"], reminder_minutes=60, **WEEKLY)
    text = remote.text(ref_of(event_id)).replace("\r\n ", "")
    master = re.search("BEGIN:VEVENT.*END:VEVENT\r\n", text, re.DOTALL)[0]
    second = master.replace(f"{at(2, 9):%Y%m%d}T", f"{at(9, 9):%Y%m%d}T").replace("NEEDS-ACTION", "DECLINED")
    second = re.sub("RRULE:.*\r\n", f"RECURRENCE-ID;TZID=Europe/Berlin:{at(9, 9):%Y%m%dT%H%M%S}\r\n", second)
    organizer = re.search("ORGANIZER.*(mailto:.*)\r", text)[1]
    added = f"X-SERVER:1\r\nPRIORITY:0\r\nATTENDEE:{organizer}\r\nSUMMARY:"
    rewritten = text.replace(master, master.replace("NEEDS-ACTION", "ACCEPTED") + second)
    rewritten = rewritten.replace("SUMMARY:", added).replace("WEEKLY;COUNT=4", "WEEKLY;INTERVAL=1;COUNT=4")
    remote.put(re.sub("TRIGGER.*", "TRIGGER;RELATED=START:-PT3600S\r", rewritten), ref_of(event_id))
    assert await rename(claude, event_id) == "done"

    attached = remote.text(ref_of(event_id)).replace(
        "SUMMARY:", "ATTACH:https://example.org/a\r\nSUMMARY:", 1
    )
    remote.put(attached, ref_of(event_id))
    assert await rename(claude, event_id, title="Again") == "edited_by_user"


async def test_without_a_checksum_only_an_event_with_the_creators_own_texts_stays_its_own(
    assistant, user, any_calendar, edit
):
    claude = assistant(any_calendar.shared("busy+create"))
    untouched = await create(claude, description="Agenda\n\nFirst", location="Lab", **WEEKLY)
    with_notes = await create(claude, **WEEKLY)
    await edit(
        next(each for each in reversed(await ids(user)) if ref_of(each) == ref_of(with_notes)),
        NOTES,
        Scope.OCCURRENCE,
    )
    forget_checksums()

    assert [await rename(claude, each) for each in (untouched, with_notes)] == ["done", "edited_by_user"]
    await edit(untouched, EventChange(reminder_minutes=42))
    assert await rename(claude, untouched) == "edited_by_user"


async def test_without_a_checksum_the_user_is_asked_where_they_can_be(assistant, work):
    claude = assistant(work.shared("busy+create+approve"))
    event_id = await create(claude)
    forget_checksums()
    assert await rename(claude, event_id) == "waits"


async def test_a_handle_holds_a_checksum_and_none_of_the_events_text(assistant, cloud_calendar):
    await create(assistant(cloud_calendar.shared("busy+create")), description="Ask about the raise")
    with reading() as db:
        assert re.fullmatch("[0-9a-f]{32}", db.exec(select(EventHandle.content_checksum)).one())
    assert {name for name, rows in all_rows().items() if "raise" in str(rows)} == {"undo_record"}
