"""What guards every response: no foreign Host, no framing, nothing from other hosts."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from models.system.runtime import settings

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
# A load balancer or orchestrator asks for these by address.
_PROBES = frozenset({"/healthz", "/readyz", "/metrics"})
_HEADERS = {
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    # NiceGUI needs inline scripts and eval. Plain pages set a stricter policy of their own.
    "content-security-policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval'; img-src 'self' data: blob:; "
        "font-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
}
_WRONG_HOST = (
    "Kalends does not answer to this host name. To use it, set KALENDS_PUBLIC_URL to this address.\n"
)


class Protection:
    """ASGI middleware. The Host check keeps a web page from reaching Kalends through DNS rebinding."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message.setdefault("headers", [])
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._answerer(scope)(scope, receive, send_with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        if (
            scope["type"] == "lifespan"
            or scope["path"] in _PROBES
            or _is_ours(Headers(scope=scope).get("host", ""))
        ):
            return self.app
        return PlainTextResponse(_WRONG_HOST, 421) if scope["type"] == "http" else WebSocketClose()


def _is_ours(host: str) -> bool:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return False
    if parts.netloc != host or "@" in host:
        return False
    return parts.hostname in LOOPBACK_NAMES or parts.hostname == urlsplit(settings().public_url).hostname
