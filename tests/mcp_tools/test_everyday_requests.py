"""The calls that a model chose for everyday requests still answer and store the right things."""

import pytest
import time_machine

from bench.everyday.calendars import TODAY, seed
from bench.everyday.replay import recorded_requests, replay
from bench.harness import actor_of
from tests.fixtures.people import Assistant


@pytest.mark.parametrize("asked", recorded_requests(), ids=lambda each: each.asked[:50])
async def test_an_everyday_request_is_served_rightly(asked, server):
    with time_machine.travel(TODAY):
        user_id, key = await seed()
        async with Assistant(f"{server.url}/mcp", key).connected() as client:

            async def call(tool, arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            assert (await replay(asked, call, actor_of(user_id))).missing == []
