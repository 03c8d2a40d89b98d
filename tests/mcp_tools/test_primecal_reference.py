"""PrimeCal's published protocol test and examples, against the demo."""

import json
import re

import httpx2
import pytest

from models.system.database import reading
from services import groups, identity
from services.access import user_actor
from services.demo.seeding import seed_demo
from tests.fixtures.people import Assistant
from tests.support import shared_data


@pytest.fixture
async def demo(server):
    signed_in = await seed_demo()
    return signed_in, Assistant(f"{server.url}/api/mcp", signed_in.key, mode="legacy")


@pytest.fixture
def reference():
    [file] = shared_data("seeds").glob("001_*")
    return file.read_text(encoding="utf-8")


async def test_the_quick_protocol_test_passes(demo):
    signed_in, claude = demo
    async with claude.connected() as client:
        assert "primecal_profile_get" in [tool.name for tool in (await client.list_tools()).tools]
        assert "primecal://current-context" in [
            each.uri for each in (await client.list_resources()).resources
        ]
        profile = (await client.call_tool("primecal_profile_get")).structured_content
        [context] = (await client.read_resource("primecal://current-context")).contents
    assert profile["email"] == signed_in.email
    assert context.mime_type == "application/json"
    assert json.loads(context.text)["profile"] == profile
    assert json.loads(context.text)["events"]
    calendars = await claude.call("primecal_calendars_list")
    assert {"Work", "Personal", "Side projects"} <= {each["name"] for each in calendars}
    [family] = await claude.call("primecal_calendar_userGroups_list")
    assert [member["role"] for member in family["members"]] == ["owner", "member"]
    rule = (await claude.call("primecal_automation_rules_list"))[-1]
    assert (await claude.call("primecal_automation_rules_trigger", ruleId=rule["id"]))["runs"]["success"]


async def test_the_published_names_exist_and_the_group_examples_run_as_written(reference, demo):
    signed_in, claude = demo
    names = set(re.findall(r"^primecal_(?:calendars?|profile|context)_\w+$", reference, re.MULTILINE))
    assert len(names) == 16
    assert names <= set(await claude.tools())
    [family] = await claude.call("primecal_calendar_userGroups_list")
    work = (await claude.call("primecal_calendars_list"))[0]
    examples = [
        text.replace('"groupId": 9', f'"groupId": {family["id"]}').replace("[5]", f"[{work['id']}]")
        for text in re.findall(r"^\{$.*?^\}$", reference, re.MULTILINE | re.DOTALL)
        if re.search("userGroups|user-groups", text)
    ]
    headers = {
        "Authorization": f"Agent {signed_in.key}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    async with httpx2.AsyncClient(headers=headers, timeout=60) as http:
        results = [(await http.post(claude.url, content=text)).json()["result"] for text in examples]

    listed, invited, attached, overview = results
    assert json.loads(listed["content"][0]["text"]) == [family]
    assert invited["structuredContent"]["received"]
    assert attached["structuredContent"]["attached"]
    [after] = json.loads(overview["contents"][0]["text"])
    assert (after["calendars"][0]["name"], after["calendars"][0]["permission"]) == ("Work", "write")
    with reading() as db:
        owner = user_actor(db, identity.get_user(db, signed_in.email).id)
        [invitation] = groups.list_invitations(db, owner, family["id"])
    assert (invitation.email, invitation.is_waiting) == ("teammate@example.com", False)
