"""Writes whose replies never arrive, at a provider that then stays silent for a while."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
import time_machine

from models.system.database import transaction
from models.values.clock import now
from models.values.events import EventChange, EventRef, Scope
from services import identity
from services.accounts.pool import provider_for
from services.events.write.history import undo
from tests.every_table import all_rows
from tests.fixtures.instance import both_databases
from tests.services.events.test_ownership import NOTES, SPAN, WEEKLY, at, create, ids, ref_of, rename
from tests.services.events.test_undo import contents, held, undoable


@pytest.fixture(params=["radicale", "google", "microsoft"])
def outside(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def calendar(outside, dav_proxy, connect_dav, connect_cloud):
    if hasattr(outside, "intercept"):
        return await connect_cloud(outside)
    outside.calendar("Work")
    return (await connect_dav(outside, dav_proxy.url))["Work"]


@pytest.fixture
def outage(outside, dav_proxy):
    @contextmanager
    def outage(*, writes_made=1, confirmed=False):
        """The provider makes that many writes, and from the last of them on hangs up on every request."""
        left, is_silent = writes_made, False

        def answer(request, proceed):
            nonlocal left, is_silent
            if is_silent:
                return None
            if request.method not in ("PUT", "POST", "PATCH", "DELETE"):
                return proceed()
            reply = proceed() if left else None
            left -= 1
            is_silent = left <= 0
            return reply if confirmed or not is_silent else None

        dav_proxy.rule = lambda request, forward: answer(request, lambda: forward(request))
        if hasattr(outside, "intercept"):
            outside.intercept(answer, times=10_000)
        yield
        left, is_silent = 10_000, False

    return outage


@pytest.fixture
def claude(assistant, calendar):
    return assistant(calendar.shared("busy+create"))


WRITES = {
    "create": ("create_event", {"title": "New", "description": "One\nTwo", **SPAN}),
    "create a series": ("create_event", {"title": "New", **SPAN, **WEEKLY}),
    "rename": ("update_event", {"scope": "series", "title": "New", "append_description": "More"}),
    "move a series": ("update_event", {"scope": "series", "start": at(16, 12).isoformat()}),
    "move a date": ("update_event", {"scope": "occurrence", "start": at(16, 12).isoformat()}),
    "split": ("update_event", {"scope": "following", "title": "New"}),
    "delete a date": ("delete_event", {"scope": "occurrence"}),
    "delete": ("delete_event", {"scope": "series"}),
}


@pytest.mark.parametrize("write", WRITES)
async def test_a_write_that_lands_without_a_reply_can_be_undone(claude, user, outage, run_jobs, write):
    await create(claude, description="Agenda", **WEEKLY)
    before, (tool, arguments) = contents(await held(user)), WRITES[write]
    target = {} if tool == "create_event" else {"event_id": (await ids(user))[2]}
    with outage(writes_made=2 if write == "split" else 1):
        assert (await claude.error(tool, **target, **arguments))["type"] == "http_error"
        await run_jobs()
    with time_machine.travel(now() + timedelta(minutes=1)):
        await run_jobs()

    assert contents(await held(user)) != before
    for each in await ids(user):
        assert await rename(claude, each, "occurrence", "Still mine") == "done"
        if write.startswith("delete"):
            break
    *later, unconfirmed, _ = undoable(user)
    shown = unconfirmed.difference
    assert shown.after.get("Title") == (None if tool == "delete_event" else arguments.get("title", "Review"))
    assert ("12:00 – 13:00" in shown.after.get("When", "")) == write.startswith("move")
    assert await undo.undo_all(user.actor, [*later, unconfirmed]) == []
    assert contents(await held(user)) == before
    assert all_rows()["unconfirmed_write"] == []


@both_databases
async def test_a_confirmed_write_can_be_undone_although_the_reads_after_it_failed(
    claude, user, outage, run_jobs
):
    event_id = await create(claude)
    with outage(confirmed=True):
        assert await rename(claude, event_id) == "done"
    assert await rename(claude, event_id, title="Again") == "done"
    await run_jobs()
    assert len(undoable(user)) == 3
    assert await undo.undo_all(user.actor, undoable(user)) == []
    assert await held(user) == []


async def test_a_write_that_never_landed_leaves_nothing(claude, user, outage, run_jobs):
    event_id = await create(claude)
    with outage(writes_made=0):
        await claude.error("update_event", event_id=event_id, title="Lost")
        await claude.error("create_event", title="Review", **SPAN)
    await run_jobs()
    with time_machine.travel(now() + timedelta(minutes=11)):
        await run_jobs()
    assert (len(undoable(user)), all_rows()["unconfirmed_write"]) == (1, [])
    assert await rename(claude, event_id) == "done"


@pytest.mark.parametrize("writes_made", [0, 1])
async def test_a_repeated_request_is_one_change(claude, user, outage, run_jobs, writes_made):
    with outage(writes_made=writes_made):
        await claude.error("create_event", title="Review", request_id="once", **SPAN)
    event_id = await create(claude, request_id="once")
    await run_jobs()
    assert (await ids(user), len(undoable(user))) == ([event_id], 1)
    assert await rename(claude, event_id) == "done"


@pytest.mark.parametrize("writes_made", [0, 1])
@pytest.mark.parametrize(
    "change", [NOTES, EventChange(start=at(2, 11), end=at(2, 12))], ids=["notes", "time"]
)
async def test_the_users_edit_meanwhile_is_not_taken_for_the_assistants(
    claude, user, calendar, outage, run_jobs, writes_made, change
):
    event_id, reached = await create(claude), user.actor.calendars[calendar.id]
    with outage(writes_made=writes_made):
        await claude.error("update_event", event_id=event_id, title="Renamed")
    provider = await provider_for(reached)
    await provider.update(reached.ref, EventRef(ref_of(event_id)), change, Scope.SERIES, None)
    await run_jobs()
    assert [each.difference.kind for each in undoable(user)] == ["created"]
    assert await rename(claude, event_id) == "edited_by_user"


async def test_with_undo_off_no_text_waits_and_the_event_still_gets_its_creator(
    claude, user, outage, run_jobs
):
    with outage():
        await claude.error("create_event", title="Interview", **SPAN)
    with transaction() as db:
        identity.set_keeps_undo(db, user.actor, keeps_undo=False)
    assert "interview" not in str(all_rows()).lower()
    await run_jobs()
    assert await rename(claude, (await ids(user))[0]) == "done"
    assert all_rows()["undo_record"] == []
