"""A server in front of Radicale that plays a hosted one: far away, and with cores of its own."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Relay(ThreadingHTTPServer):
    """If it remembers replies, a request costs only `delay` from the second time on."""

    request_queue_size = 128

    def __init__(self, upstream: httpx.Client | None, delay: float, remembers: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream, self.delay, self.remembers = upstream, delay, remembers
        self.replies: dict[tuple[str, str, bytes], httpx.Response] = {}
        # Parallel queries slow Radicale down.
        self.turn = threading.Lock()
        self.requests: Counter[tuple[str, str]] = Counter()
        self.objects = 0

    def offer(self, path: str, content: bytes) -> str:
        """Serve a file of its own, and give its address."""
        self.replies["GET", path, b""] = httpx.Response(200, content=content)
        return self.url + path


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: Relay

    def answer(self) -> None:
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests[self.command, self.path] += 1
        key = self.command, self.path, body
        if relay.upstream and not (relay.remembers and key in relay.replies):
            headers = {
                name: self.headers[name]
                for name in ("Authorization", "Depth", "Content-Type")
                if name in self.headers
            }
            disguised = body.replace(b"http://radicale.org/ns/", b"urn:example:unknown")
            with relay.turn:
                relay.replies[key] = relay.upstream.request(
                    self.command, self.path, content=disguised, headers=headers
                )
        reply = relay.replies[key]
        relay.objects += reply.content.count(b"BEGIN:VCALENDAR")
        time.sleep(relay.delay)
        self.send_response(reply.status_code)
        self.send_header("Content-Length", str(len(reply.content)))
        for name in {"Content-Type", "Location", "DAV"}.intersection(map(str.title, reply.headers)):
            self.send_header(name, reply.headers[name])
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_OPTIONS = do_PROPFIND = do_REPORT = answer

    def log_message(self, format: str, *args: object) -> None:
        """Requests are counted instead."""


@contextmanager
def relayed(url: str | None = None, delay: float = 0, *, remembers: bool = True) -> Iterator[Relay]:
    with (
        httpx.Client(base_url=url or "", trust_env=False, timeout=60) as upstream,
        Relay(upstream if url else None, delay, remembers) as relay,
    ):
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
