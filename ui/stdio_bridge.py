"""Passes MCP messages between this process's standard streams and a Kalends server, in any revision."""

import os
from dataclasses import dataclass, field

import anyio
import httpx2
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server
from mcp.shared.inbound import (
    MCP_METHOD_HEADER,
    MCP_NAME_HEADER,
    MCP_PROTOCOL_VERSION_HEADER,
    NAME_BEARING_METHODS,
    encode_header_value,
)
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from models.system.tls import tls_context

CALL_SECONDS = 120

_REFUSALS = {
    401: "Kalends does not accept KALENDS_KEY: it is wrong, expired or revoked. Make a new one in Kalends.",
    404: "There is no MCP endpoint at KALENDS_URL. Copy the address from the Connect page of Kalends.",
    413: "The request is larger than the 1 MiB that Kalends accepts.",
    421: "Kalends does not answer to the host in KALENDS_URL. Copy the address from its Connect page.",
}


class _Refused(httpx2.RequestError):
    """The library turns this kind of error into the answer to the one request that met it."""


@dataclass
class _Conversation:
    url: str
    version: str | None = None
    """From the handshake. A later revision names itself in every message instead."""
    waiting: dict[types.RequestId, str] = field(default_factory=dict)
    answered: anyio.Event = field(default_factory=anyio.Event)

    def outgoing(self, message: types.JSONRPCMessage) -> SessionMessage:
        """Prepare a message for HTTP, which repeats in headers some of what the message says."""
        if not isinstance(message, types.JSONRPCRequest | types.JSONRPCNotification):
            return SessionMessage(message)
        params = message.params or {}
        if isinstance(message, types.JSONRPCRequest) and message.method != "subscriptions/listen":
            self.waiting[message.id] = message.method
        meta = params.get("_meta")
        version = meta.get(types.PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        headers = {
            MCP_PROTOCOL_VERSION_HEADER: version or self.version,
            MCP_METHOD_HEADER: message.method,
            MCP_NAME_HEADER: params.get(NAME_BEARING_METHODS.get(message.method, "")),
        }
        if message.method == "notifications/cancelled" and isinstance(params.get("requestId"), int | str):
            self.waiting.pop(params["requestId"], None)
        stamped = {
            name: encode_header_value(value) for name, value in headers.items() if isinstance(value, str)
        }
        return SessionMessage(message, ClientMessageMetadata(headers=stamped))

    def incoming(self, received: SessionMessage) -> SessionMessage:
        message = received.message
        if isinstance(message, types.JSONRPCResponse) and self.waiting.get(message.id) == "initialize":
            self.version = message.result.get("protocolVersion")
        cause = getattr(received.metadata, "cause", None)
        if isinstance(message, types.JSONRPCError) and cause:
            unreachable = (
                f"No answer came from {self.url} ({type(cause).__name__}). Check that Kalends runs there."
            )
            message.error.message = str(cause) if isinstance(cause, _Refused) else unreachable
        return SessionMessage(message)

    def settle(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError) and message.id is not None:
            self.waiting.pop(message.id, None)
            self.answered.set()

    async def finish(self) -> None:
        while self.waiting:
            self.answered = anyio.Event()
            await self.answered.wait()


async def bridge(url: str, key: str) -> None:
    """Runs until its input has ended and every request is answered. It outlasts a restart of the server."""
    conversation = _Conversation(url)
    # Without a named authority the library's default is better on a desktop: it asks the system's keychain.
    names_authority = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {key}"},
            timeout=CALL_SECONDS,
            verify=tls_context() if names_authority else True,
            trust_env=False,
            event_hooks={"response": [_explain_refusal]},
        ) as http,
        streamable_http_client(url, http_client=http, keep_open_on_network_error=True) as (
            from_server,
            to_server,
        ),
        stdio_server() as (from_client, to_client),
        to_client,
        anyio.create_task_group() as tasks,
    ):

        async def pass_answers() -> None:
            async for received in from_server:
                if isinstance(received, SessionMessage):
                    await to_client.send(conversation.incoming(received))
                    conversation.settle(received.message)

        tasks.start_soon(pass_answers)
        async for sent in from_client:
            if isinstance(sent, SessionMessage):
                await to_server.send(conversation.outgoing(sent.message))
        await conversation.finish()
        tasks.cancel_scope.cancel()


async def _explain_refusal(response: httpx2.Response) -> None:
    # A 404 in JSON-RPC is the answer to an unknown method.
    if response.status_code in _REFUSALS and b'"jsonrpc"' not in await response.aread():
        raise _Refused(_REFUSALS[response.status_code], request=response.request)
