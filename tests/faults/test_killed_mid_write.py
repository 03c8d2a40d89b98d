"""The server killed after a provider made a write, and before Kalends recorded it."""

import asyncio
import signal
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
import time_machine
from mcp import MCPError
from sqlmodel import select

from models.system.database import reading
from models.tables.jobs import Job
from models.values.clock import now
from services.events import get_editable_event, undo
from services.events.write.history.unconfirmed import CHECK_WRITE
from tests.every_table import all_rows
from tests.services.events.test_ownership import SPAN, create, ids, rename
from tests.services.events.test_undo import contents, held, undoable


@pytest.fixture
async def claude(assistant, radicale, dav_proxy, connect_dav):
    radicale.calendar("Work")
    return assistant((await connect_dav(radicale, dav_proxy.url))["Work"].shared("busy+create"))


@pytest.mark.parametrize("tool", ["create_event", "update_event"])
async def test_a_write_that_a_kill_cuts_off_stays_the_assistants_and_can_be_undone(
    claude, user, dav_proxy, spawn, run_jobs, tool
):
    event_id = await create(claude)
    before, doomed = contents(await held(user)), spawn()

    def kill_after_the_write(request, forward):
        answer = forward(request)
        if request.method == "PUT" and doomed.process.poll() is None:
            doomed.process.kill()
        return answer

    dav_proxy.rule = kill_after_the_write
    arguments = SPAN if tool == "create_event" else {"event_id": event_id}
    with suppress(ExceptionGroup, MCPError):
        await replace(claude, url=f"{doomed.url}/mcp").call(tool, title="New", **arguments)
    assert doomed.process.wait(10) == -signal.SIGKILL

    # For all that another process knows, the write is still under way.
    await run_jobs()
    assert len(undoable(user)) == 1
    with time_machine.travel(now() + timedelta(minutes=16)):
        await run_jobs()
        assert undoable(user)[0].difference.after["Title"] == "New"
        for each in await ids(user):
            assert await rename(claude, each, title="Still mine") == "done"
        assert await undo.undo_all(user.actor, undoable(user)[:-1]) == []
        assert contents(await held(user)) == before
    assert all_rows()["unconfirmed_write"] == []


async def test_a_recorded_write_leaves_neither_a_note_nor_a_check(claude):
    assert await rename(claude, await create(claude)) == "done"
    with reading() as db:
        assert db.exec(select(Job).where(Job.kind == CHECK_WRITE)).all() == []
    assert all_rows()["unconfirmed_write"] == []


async def test_a_write_that_another_process_checks_meanwhile_is_recorded_once(claude, user, dav_proxy, spawn):
    event_id, other = await create(claude), replace(claude, url=f"{spawn().url}/mcp")
    written, resume = threading.Event(), threading.Event()

    def delay_the_reply(request, forward):
        answer = forward(request)
        if request.method == "PUT":
            written.set()
            resume.wait(30)
        return answer

    dav_proxy.rule = delay_the_reply
    renaming = asyncio.create_task(rename(other, event_id, title="New"))
    assert await asyncio.to_thread(written.wait, 30)
    await get_editable_event(user.actor, event_id)
    assert len(undoable(user)) == 2
    resume.set()
    assert await renaming == "done"
    assert len(undoable(user)) == 2
    assert await rename(claude, event_id, title="Still mine") == "done"
