"""Many small calls: their throughput, and how long they wait while something large is parsed."""

import asyncio
import selectors
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from bench.harness import HANDSHAKE, MODERN, Client, actor_of, add_key, served
from bench.speed import data
from bench.speed.data import QUARTER
from bench.speed.files import events_of_size
from bench.speed.lab import Lab, Row, Timing, ask, at_most, interleaved
from bench.speed.relay import relayed
from services.accounts.outside import connect_feed
from tests.support import free_port, wait_for_port

CLIENTS = 16
_SECONDS = 1.0
_CALL = {"name": "list_calendars", "arguments": {}}


@contextmanager
def _bare_server() -> Iterator[int]:
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "bench.speed.bare", str(port)]) as process:
        try:
            wait_for_port(port, seconds=60)
            yield port
        finally:
            process.kill()


def _calls_a_second(port: int, key: str, protocol: str) -> float:
    """From one thread, so that the clients take little of the machine from the server."""
    with selectors.DefaultSelector() as waiting:
        for client in (Client(port, key, protocol=protocol) for _ in range(CLIENTS)):
            client.begin("tools/call", _CALL)
            waiting.register(client, selectors.EVENT_READ, client)
        began, calls = time.perf_counter(), 0
        while waiting.get_map():
            for ready, _ in waiting.select():
                ready.data.answer_in(ready.data.reply())
                calls += 1
                if time.perf_counter() - began < _SECONDS:
                    ready.data.begin("tools/call", _CALL)
                else:
                    waiting.unregister(ready.data)
        return calls / (time.perf_counter() - began)


def throughput(lab: Lab) -> Iterator[Row]:
    key = lab.person().key
    with _bare_server() as bare_port, served() as server:
        for protocol in (HANDSHAKE, MODERN):
            ours, bare = interleaved(
                lab.rounds,
                *(partial(_calls_a_second, port, key, protocol) for port in (server.port, bare_port)),
            )
            yield Row(
                f"`list_calendars`, {CLIENTS} clients, protocol {protocol}",
                f"{ours:,.0f} calls/s",
                f"bare server {bare:,.0f}",
                f"{ours / bare:.2f}×",
            )


def while_parsing(lab: Lab) -> Iterator[Row]:
    """The large calendar is a feed of 20 MB, read for the first time by one new user after another."""
    events, keys = events_of_size(lab, 20), []
    wanted, small_key = data.expected([events], QUARTER), lab.person().key
    with relayed() as relay:
        for number in range(lab.rounds):
            user_id, address = lab.new_user(), relay.offer(f"/{number}.ics", data.as_file([]))
            asyncio.run(connect_feed(actor_of(user_id), address, "Large"))
            keys.append(add_key(user_id))
        content = data.as_file(events)
        for number in range(lab.rounds):
            relay.offer(f"/{number}.ics", content)
        with served() as server, ThreadPoolExecutor(1) as thread:
            small, busy = Client(server.port, small_key), []
            idle = small.median("list_calendars", runs=300)
            for key in keys:
                large = thread.submit(ask, Client(server.port, key), QUARTER, wanted)
                while not large.done():
                    busy.append(small.timed("list_calendars")[0])
                large.result()
    p99 = statistics.quantiles(busy, n=100, method="inclusive")[-1]
    yield at_most("`list_calendars` while 20 MB are parsed, p99", p99, Timing("idle median", idle))
