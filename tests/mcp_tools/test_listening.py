import asyncio
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
import time_machine
from mcp import MCPError
from mcp.server.subscriptions import ToolsListChanged

from mcp_tools import listening
from models.system.database import read, write
from models.values.clock import now
from services.access import consent
from services.access.grants import parse_grants
from services.notices import list_notices


@pytest.fixture(autouse=True)
def _quick_polling(monkeypatch):
    monkeypatch.setattr(listening, "POLL_SECONDS", 0.02)


@pytest.fixture
def notices(run_jobs, user):
    async def settled():
        await run_jobs()
        with time_machine.travel(now() + timedelta(seconds=11)):
            await run_jobs()
        return [notice.text for notice in await read(list_notices, user.actor)]

    return settled


@pytest.fixture
def regrant(user):
    return lambda claude, *calendars: write(
        consent.set_grants, user.actor, claude.id, parse_grants(calendars, [])
    )


async def test_a_listener_hears_of_its_own_changes_until_it_is_revoked(
    assistant, user, work, regrant, notices
):
    claude, other = assistant(), assistant()
    async with (
        asyncio.timeout(60),
        claude.connected() as client,
        other.connected() as bystander,
        client.listen(tools_list_changed=True) as changes,
        bystander.listen(tools_list_changed=True) as unrelated,
    ):
        await client.list_tools()
        await regrant(claude, work.shared("busy+create"))
        assert await anext(changes) == ToolsListChanged()
        assert await notices() == []
        assert "create_event" in await claude.tools()
        await write(consent.revoke_access, user.actor, other.id)
        assert [event async for event in unrelated] == []


async def test_a_stream_does_not_hold_up_a_server_that_stops(assistant, instance):
    async with (
        asyncio.timeout(60),
        assistant().connected() as client,
        client.listen(tools_list_changed=True) as changes,
    ):
        instance.stopping = True
        assert [event async for event in changes] == []


async def test_an_access_has_a_limited_number_of_streams(assistant, monkeypatch):
    monkeypatch.setattr(listening, "MAX_STREAMS_PER_ACCESS", 1)
    async with assistant().connected() as client, AsyncExitStack() as streams:
        await streams.enter_async_context(client.listen(tools_list_changed=True))
        with pytest.raises(MCPError, match="open streams"):
            await streams.enter_async_context(client.listen(tools_list_changed=True))


async def test_an_old_tool_list_is_refused_and_the_user_is_told_until_it_is_reloaded(
    assistant, work, regrant, notices
):
    claude = assistant(work.shared("busy+create"))
    claude.mode = "legacy"
    assert "create_event" in await claude.tools()
    await regrant(claude, work.shared("busy"))
    refusal = await claude.error("create_event", title="Lunch", start="2030-01-01", end="2030-01-01")
    assert refusal["type"] == "forbidden"
    assert "reload" in refusal["message"]
    [notice] = await notices()
    assert "The tools of Claude have changed" in notice
    await claude.tools()
    assert await notices() == []


async def test_nobody_is_told_to_reload_a_list_that_is_right_or_was_never_fetched(
    assistant, user, work, regrant, notices
):
    listed, new = assistant(work.shared("busy")), assistant()
    await listed.tools()
    await regrant(listed, work.shared("full"))
    await regrant(new, work.shared("full+create"))
    assert await notices() == []
    await write(consent.set_paused, user.actor, listed.id, paused=True)
    assert await notices() == []
