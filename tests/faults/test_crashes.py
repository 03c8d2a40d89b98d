"""The server killed, and the database restarted, in the middle of work."""

import asyncio
import itertools
import signal
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import httpx
import pytest
from mcp import MCPError
from sqlmodel import select

from app import build_worker
from models.system.database import reading, transaction
from models.tables.audit import AuditEntry
from models.tables.jobs import Job
from services import jobs
from services.mail import send_mail
from tests.fixtures.browser import sign_in_cookie
from tests.fixtures.calendars import days, tomorrow_at
from tests.fixtures.instance import both_databases
from tests.fixtures.tasks import titles

SPAN = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
WRITES = {"create_event": SPAN, "primecal_tasks_create": {}}

on_postgresql = pytest.mark.parametrize("backend", ["postgresql"])


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def stored_titles(claude):
    events = (await claude.call("get_availability", limit=5000, **days()))["events"]
    tasks = await claude.call("primecal_tasks_list", limit=100)
    return {"create_event": titles(events), "primecal_tasks_create": titles(tasks)}


def audited(*outcomes):
    with reading() as db:
        return Counter(db.exec(select(AuditEntry.tool).where(AuditEntry.outcome.in_(outcomes))))


@asynccontextmanager
async def stopped(postgres):
    await asyncio.to_thread(postgres.stop)
    try:
        yield
    finally:
        await asyncio.to_thread(postgres.start)


@both_databases
async def test_a_killed_server_loses_no_acknowledged_write_or_its_audit_row(instance, assistant, work, spawn):
    claude = assistant(work.shared("title+create"), allow=["tasks"])
    # With no connection left open, the next one has to recover SQLite's log.
    instance.engine.dispose()
    doomed, numbers = spawn(), itertools.count()
    writer, acknowledged = replace(claude, url=f"{doomed.url}/mcp"), {tool: set() for tool in WRITES}

    async def keep_writing(tool):
        with suppress(ExceptionGroup, MCPError):
            async with writer.connected() as client:
                for title in map(str, numbers):
                    if not (await client.call_tool(tool, {"title": title} | WRITES[tool])).is_error:
                        acknowledged[tool].add(title)
                    if min(map(len, acknowledged.values())) >= 10:
                        doomed.process.kill()

    await asyncio.gather(*map(keep_writing, list(WRITES) * 4))

    assert doomed.process.wait(10) == -signal.SIGKILL
    finished, begun, stored = audited("ok"), audited("ok", "started"), await stored_titles(claude)
    for tool in WRITES:
        assert acknowledged[tool] <= set(stored[tool])
        assert len(acknowledged[tool]) <= finished[tool] <= len(stored[tool]) <= begun[tool]
        await claude.call(tool, title="Afterwards", **WRITES[tool])


@on_postgresql
async def test_without_its_database_every_door_says_to_try_again_and_then_recovers(
    backend, postgres, server, user, assistant, work, smtp
):
    claude = assistant(work.shared("title+create"))
    browser = httpx.AsyncClient(base_url=server.url, cookies=sign_in_cookie(user))
    async with browser, build_worker().in_background():
        async with stopped(postgres):
            refusal = await claude.error("create_event", title="Lost", **SPAN)
            async with claude.connected() as client:
                with pytest.raises(MCPError) as listing:
                    await client.list_tools()
            pages = [await browser.get(path) for path in ("/", "/login", "/feeds/any.ics")]

        assert (refusal["statusCode"], refusal["retriable"]) == (503, True)
        assert listing.value.data == {"error": refusal}
        for page in pages:
            assert (page.status_code, page.headers["Retry-After"]) == (503, "5")
            assert refusal["message"] in page.text
        await claude.call("create_event", title="Kept", **SPAN)
        assert titles((await claude.call("get_availability", **days()))["events"]) == ["Kept"]
        with transaction() as db:
            send_mail(db, user.email, "Back", "Jobs run again.")
        await until(lambda: smtp.messages)


@on_postgresql
async def test_writes_that_a_restart_cuts_off_are_retriable_and_the_others_are_kept(
    backend, postgres, assistant, work
):
    claude, numbers = assistant(work.shared("title+create"), allow=["tasks"]), itertools.count()
    acknowledged, refusals = {tool: set() for tool in WRITES}, []

    # After its first answer a client would list the tools, and raise if that fell into the restart.
    all_listed = asyncio.Barrier(len(WRITES) * 4)

    async def write_until_refused(tool):
        async with claude.connected() as client:
            await client.list_tools()
            await all_listed.wait()
            for title in map(str, numbers):
                result = await client.call_tool(tool, {"title": title} | WRITES[tool])
                if result.is_error:
                    refusals.append(result.structured_content["error"])
                    break
                acknowledged[tool].add(title)

    writing = asyncio.gather(*map(write_until_refused, list(WRITES) * 4))
    await until(lambda: all(acknowledged.values()))
    async with stopped(postgres):
        await writing

    assert {(each.get("reason"), each["retriable"]) for each in refusals} == {("database_unavailable", True)}
    stored, rows = await stored_titles(claude), audited("ok", "started", "internal_error")
    for tool in WRITES:
        assert acknowledged[tool] <= set(stored[tool])
        assert len(stored[tool]) <= rows[tool]


@on_postgresql
async def test_a_job_that_ends_while_the_database_is_away_is_settled_and_not_repeated(
    backend, postgres, instance
):
    runs, may_end = [], asyncio.Event()

    async def handler(payload):
        runs.append(payload)
        await may_end.wait()

    def is_settled():
        with reading() as db:
            return not db.exec(select(Job)).all()

    with transaction() as db:
        jobs.enqueue(db, "slow")
    async with jobs.Worker([jobs.JobType("slow", handler)]).in_background():
        await until(lambda: runs)
        async with stopped(postgres):
            may_end.set()
            await asyncio.sleep(0.2)
        await until(is_settled)
    assert len(runs) == 1
