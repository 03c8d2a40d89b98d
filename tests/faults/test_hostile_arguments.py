"""For a longer search: `FUZZ_SEED=7 FUZZ_ROUNDS=60 pytest --timeout 0` on this file."""

import os
import random
import re
import reprlib
from collections import Counter, defaultdict
from contextlib import AsyncExitStack

import pytest

from mcp_tools.registry import all_tools
from tests.faults.hostile import hostile_arguments
from tests.faults.whole_product import assistants_for_every_tool, demo_with_key
from tests.fixtures.calendars import tomorrow_at
from tests.fixtures.instance import both_databases

SEED, ROUNDS = os.environ.get("FUZZ_SEED", "1"), int(os.environ.get("FUZZ_ROUNDS", 5))

_ANSWERED = re.compile(r'"(event_id|sync_id|approval_id|change_id|confirmation_token)":"?([^",}]+)')
_SHORT = reprlib.Repr()
_SHORT.maxdict, _SHORT.maxstring = 30, 60


def learn(known, tool, text):
    for name, value in _ANSWERED.findall(text):
        known[name].append(value)
    known["eventId"] = known["event_id"]
    if tool == "primecal_tasks_create":
        known["taskId"] += re.findall(r'^\{"id":(\d+)', text)


@both_databases
async def test_no_argument_makes_a_tool_or_a_later_job_fail_unexpectedly(
    request, server, backend, google, stripe, smtp, run_jobs, instance, caplog
):
    instance.settings.rate_limit = 0
    owner, key = await demo_with_key()
    # Only now, for the demo keeps out of a database that has users.
    cloud = await request.getfixturevalue("connect_cloud")(google, owner)
    cloud.add("Invitation", tomorrow_at(9), organizer="bo@example.org", guests=[cloud.login])
    dice, known = random.Random(f"{SEED} {backend}"), defaultdict(list)
    offers, outcomes, faults = defaultdict(list), Counter(), []

    async with AsyncExitStack() as stack:
        for assistant in assistants_for_every_tool(server.url, owner, key):
            client = await stack.enter_async_context(assistant.connected())
            for tool in (await client.list_tools()).tools:
                offers[tool.name].append((client, tool.input_schema))
        for name in list(offers) * ROUNDS:
            client, schema = dice.choice(offers[name])
            arguments = hostile_arguments(schema, dice, known)
            caplog.clear()
            result = await client.call_tool(name, arguments)
            outcome = result.structured_content["error"]["type"] if result.is_error else "ok"
            outcomes[outcome] += 1
            learn(known, name, result.content[0].text)
            # A failure within one calendar's read is logged, and the answer only calls it unreadable.
            if outcome == "internal_error" or "failed with" in caplog.text:
                faults.append(f"{name} {_SHORT.repr(arguments)}\n{caplog.text}")

    assert offers.keys() == all_tools().keys()
    assert not faults, "\n".join(faults)
    assert outcomes["ok"] > outcomes.total() / 5, "Too few calls got past validation to mean much"
    await run_jobs()


@pytest.mark.parametrize("text", ["[" * 5000, '["\\ud800"]'], ids=["nested", "half a character"])
async def test_a_list_sent_as_unusable_json_text_is_a_validation_error(assistant, work, text):
    span = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    claude = assistant(work.shared("full+create+people"))
    assert (await claude.error("create_event", title="A", attendees=text, **span))[
        "type"
    ] == "validation_error"
