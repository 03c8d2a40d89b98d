"""`python -m bench.everything`"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import uvicorn

from app import build_app
from bench.everything.commands import every_command
from bench.everything.data import Size
from bench.everything.meter import Meter, cpu_seconds, recorded_statements
from bench.everything.pages import every_page
from bench.everything.report import Report
from bench.everything.stage import Stage, staged
from bench.everything.tools import every_tool
from services.events.startup import warm_up
from tests.dav_servers import running_radicale
from tests.support import free_port

SIZES = Size().times(0.1), Size().times(10)
ROUNDS = {"tools": 7, "pages": 3, "commands": 1}


@asynccontextmanager
async def _serving(port: int) -> AsyncIterator[None]:
    """In this process, where its statements can be counted. It answers from whichever instance is active."""
    config = uvicorn.Config(build_app(run_jobs=False), port=port, log_config=None, access_log=False)
    server = uvicorn.Server(config)
    running = asyncio.create_task(server.serve())
    while not server.started and not running.done():  # noqa: ASYNC110 - uvicorn has no event for it
        await asyncio.sleep(0.01)
    await warm_up()
    try:
        yield
    finally:
        server.should_exit = True
        await running


async def measure(seed: int, parts: list[str], *, cpu: bool) -> Report:
    async with AsyncExitStack() as stack:
        statements, port = stack.enter_context(recorded_statements()), free_port()
        meters = [Meter(statements, cpu_seconds if cpu else time.perf_counter) for _ in SIZES]
        stages = [
            await stack.enter_async_context(staged(size, seed, port, meter))
            for size, meter in zip(SIZES, meters, strict=True)
        ]
        await stack.enter_async_context(_serving(port))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        dav_user = stack.enter_context(running_radicale(folder)).new_user()
        dav_user.calendar()
        recipes: dict[str, Callable[[Stage], None]] = {
            "tools": every_tool,
            "pages": every_page,
            "commands": partial(every_command, dav_user=dav_user),
        }
        for part in parts:
            # The sizes take turns, so that other load on the machine weighs on both alike.
            for stage in stages * ROUNDS[part]:
                await stage.play(recipes[part])
    return Report(*meters)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.everything")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a new one by default")
    parser.add_argument("--all", action="store_true", help="print all rows, not only the worst")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, for a busy machine")
    parser.add_argument("--skip", action="append", choices=["pages", "commands"], default=[])
    options, began = parser.parse_args(), time.perf_counter()
    parts = [part for part in ROUNDS if part not in options.skip]
    report = asyncio.run(measure(options.seed, parts, cpu=options.cpu))
    clock = "CPU time" if options.cpu else "time on the clock"
    print(f"Seed {options.seed}, {clock}; the run took {time.perf_counter() - began:.0f} s.")
    report.print(None if options.all else 6)


if __name__ == "__main__":
    main()
