"""What the benchmarks share: a scratch instance, a real server on it, and timed calls through `/mcp`."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import psutil

from models.system.database import reading, transaction
from models.system.runtime import runtime, settings
from models.system.settings import Settings
from models.system.startup import open_instance
from models.values.actor import Actor
from services import identity
from services.access import consent, user_actor
from services.access.grants import parse_grants
from services.accounts.changes import raise_version
from tests.processes import environment_of, serving

MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
PASSWORD = "a password for benchmarks"


class Server(NamedTuple):
    port: int
    pid: int


@contextmanager
def scratch_instance(**overrides: Any) -> Iterator[None]:
    """Opens an empty instance in this process, to be filled through the services."""
    with tempfile.TemporaryDirectory() as folder:
        own = {"data_dir": Path(folder), "database_url": None, "private_hosts": "127.0.0.1"}
        instance = open_instance(Settings(**own | overrides))  # type: ignore[arg-type]
        yield
        instance.engine.dispose()


def add_user(email: str = "bench@example.org", zone: str = "Europe/Berlin") -> int:
    with transaction() as db:
        return identity.create_user(db, email, PASSWORD, timezone=zone).id


def actor_of(user_id: int) -> Actor:
    with reading() as db:
        return user_actor(db, user_id)


def outdate(calendar_ids: Iterable[int]) -> None:
    """Make the next read confirm these calendars at their source, as it does after a write."""
    with transaction() as db:
        raise_version(db, calendar_ids)


def add_key(
    user_id: int, grant: str = "full+manage", allow: Iterable[str] = (), hide: Iterable[str] = ()
) -> str:
    """A key with `grant` on each of the user's calendars, as far as they can pass it on."""
    actor = actor_of(user_id)
    texts = (
        f"{each.id}={grant if 'create' in each.grant.switches else grant.partition('+')[0]}"
        for each in actor.calendars.values()
    )
    with transaction() as db:
        access = consent.create_access(db, actor, "Benchmark", parse_grants(texts, allow))
        if hide:
            consent.set_hidden_words(db, actor, access.id, list(hide))
        return consent.issue_key(db, actor, access.id)


@contextmanager
def served(**overrides: object) -> Iterator[Server]:
    """A fresh `kalends serve` on the open instance, with authentication, rate counting and audit on."""
    env = environment_of(runtime(), **{"rate_limit": 10**6} | overrides)
    with serving(env, settings().data_dir / "server.log") as running:
        yield Server(running.port, running.process.pid)


class Client:
    """The least that speaks MCP, so that a timing is the server's and not a client library's."""

    def __init__(self, port: int, key: str, path: str = "/mcp", protocol: str = MODERN) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=120)
        self._path, self._protocol = path, protocol
        self._headers = {
            "Authorization": f"Bearer {key}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": protocol,
        }

    def begin(self, method: str, params: dict[str, Any]) -> None:
        """Send a request without waiting for its `reply`."""
        headers = (
            self._headers
            | {"Mcp-Method": method}
            | ({"Mcp-Name": params["name"]} if "name" in params else {})
        )
        if self._protocol == MODERN:
            prefix = "io.modelcontextprotocol/"
            params = params | {
                "_meta": {f"{prefix}protocolVersion": MODERN, f"{prefix}clientCapabilities": {}}
            }
        body = orjson.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        self._connection.request("POST", self._path, body, headers)

    def fileno(self) -> int:
        return int(self._connection.sock.fileno())

    def reply(self) -> bytes:
        return self._connection.getresponse().read()

    def send(self, method: str, params: dict[str, Any]) -> bytes:
        """The whole reply, unparsed."""
        try:
            self.begin(method, params)
            return self.reply()
        except ConnectionError:
            # The server closes a connection that was idle for a few seconds.
            self._connection.close()
            self.begin(method, params)
            return self.reply()

    def timed(self, tool: str, arguments: dict[str, Any] | None = None) -> tuple[float, Any]:
        """Seconds until the last byte, and the answer of a call that must succeed."""
        began = time.perf_counter()
        reply = self.send("tools/call", {"name": tool, "arguments": arguments or {}})
        return time.perf_counter() - began, self.answer_in(reply)

    @staticmethod
    def answer_in(reply: bytes) -> Any:
        result = orjson.loads(reply).get("result")
        if not result or result.get("isError"):
            raise RuntimeError(f"The call failed: {reply[:500]!r}")
        return orjson.loads(result["content"][0]["text"])

    def median(self, tool: str, arguments: dict[str, Any] | None = None, runs: int = 30) -> float:
        self.timed(tool, arguments)
        return statistics.median(self.timed(tool, arguments)[0] for _ in range(runs))


def resident_mib(server: Server) -> int:
    return psutil.Process(server.pid).memory_info().rss // 2**20


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def print_table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """As Markdown, ready for docs/performance.md."""
    columns = list(head)
    for row in chain([columns, ["---"] * len(columns)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
