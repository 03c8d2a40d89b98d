import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters
from mcp.server.subscriptions import ToolsListChanged

from models.system.database import write
from services.access import consent
from services.access.grants import parse_grants
from tests.processes import COMMAND, ROOT, environment
from tests.support import free_port


async def piped(env, *messages):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(*COMMAND, "stdio", cwd=ROOT, env=env, **pipes)
    out, err = await process.communicate("".join(f"{json.dumps(each)}\n" for each in messages).encode())
    return process.returncode, [json.loads(line) for line in out.splitlines()], err.decode()


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_a_stdio_client_works_through_the_bridge(assistant, server, user, work, tmp_path, mode):
    claude = assistant(work.shared("busy"))
    env = environment(url=server.url, key=f" {claude.key}\n", data_dir=tmp_path / "unused")
    async with Client(
        StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "stdio"], cwd=ROOT, env=env), mode=mode
    ) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == await claude.tools()
        assert (await client.call_tool("list_calendars")).structured_content["calendars"][0]["name"] == "Work"
        assert (await client.call_tool("créer")).structured_content["error"]["type"] == "forbidden"
        if mode != "legacy":
            async with asyncio.timeout(60), client.listen(tools_list_changed=True) as changes:
                await write(
                    consent.set_grants, user.actor, claude.id, parse_grants([work.shared("busy+create")], [])
                )
                assert await anext(changes) == ToolsListChanged()
    assert not (tmp_path / "unused").exists()


async def test_the_bridge_sends_its_key_through_no_proxy(assistant, server, serve):
    proxied = []
    env = environment(url=server.url, key=assistant().key)
    env |= {"http_proxy": serve(proxied.append), "no_proxy": "", "NO_PROXY": ""}
    _, [answer], _ = await piped(env, {"jsonrpc": "2.0", "id": 7, "method": "ping"})
    assert (proxied, "result" in answer) == ([], True)


async def test_a_wrong_key_or_address_is_named_in_the_answer(server):
    request = {"jsonrpc": "2.0", "id": 7, "method": "tools/list"}
    for url, cause in [
        (server.url, "does not accept KALENDS_KEY"),
        (f"http://127.0.0.1:{free_port()}", "No answer"),
    ]:
        status, [answer], _ = await piped(environment(url=url, key="kal_wrong"), request)
        assert (status, answer["id"]) == (0, 7)
        assert cause in answer["error"]["message"]


async def test_without_a_key_the_bridge_does_not_start():
    status, answers, complaint = await piped(environment(url="http://127.0.0.1:1"))
    assert (status, answers) == (1, [])
    assert "Set KALENDS_KEY" in complaint
