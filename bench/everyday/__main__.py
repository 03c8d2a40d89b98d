"""Calls and bytes for each everyday request: `python -m bench.everyday`."""

import asyncio
import statistics
from typing import Any

import time_machine
from mcp.types import TextContent

from bench.everyday.calendars import TODAY, seed
from bench.everyday.replay import Request, Served, recorded_requests, replay
from bench.harness import actor_of, print_table, scratch_instance
from mcp_tools.dispatch import call_tool
from models.system.database import read
from services.access.actors import authenticate


async def _serve(request: Request) -> Served:
    with scratch_instance():
        user_id, key = await seed()

        async def call(tool: str, arguments: dict[str, Any]) -> str:
            result = await call_tool(await read(authenticate, key), "/mcp", tool, arguments)
            return "".join(part.text for part in result.content if isinstance(part, TextContent))

        return await replay(request, call, actor_of(user_id))


def main() -> None:
    requests = recorded_requests()
    with time_machine.travel(TODAY):
        served = [asyncio.run(_serve(request)) for request in requests]
    rows = (
        [request.asked, len(request.calls), each.answer_bytes, "no" if each.missing else "yes"]
        for request, each in zip(requests, served, strict=True)
    )
    print_table(["Request", "Calls", "Bytes", "Right"], rows)
    sizes = [each.answer_bytes for each in served]
    print(f"\n{sum(len(each.calls) <= 2 for each in requests)} of {len(requests)} in at most two calls")
    print(f"Bytes a request: median {statistics.median(sizes):.0f}, most {max(sizes)}")


if __name__ == "__main__":
    main()
