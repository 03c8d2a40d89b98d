"""Connections to checked addresses only, and replies of bounded size."""

import asyncio
import socket
import zlib
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress

import httpcore2
import httpx2

from models.system.tls import tls_context
from models.values.errors import ProviderError, Reason
from providers.base import MAX_REPLY_BYTES
from providers.guard.addresses import PrivateAddress, entry_for, is_allowed, is_public, port_of

_SECONDS_BEFORE_NEXT_ADDRESS = 2.0
_KEEPALIVE_SECONDS = 90.0
_PIECE_BYTES = 2**18


async def _resolve(host: str, port: int) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        message = "The server's name was not found (DNS). Check the address for typing mistakes."
        raise ProviderError(message, reason=Reason.DNS) from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _public_addresses(host: str, port: int) -> list[str]:
    if public := [address for address in await _resolve(host, port) if is_public(address)]:
        return public
    raise PrivateAddress(entry_for(host, None if port in (80, 443) else port))


class _CheckedNetwork(httpcore2.AsyncNetworkBackend):
    """Connects to the very address it checked, so a name that resolves anew cannot slip past."""

    def __init__(self, private_hosts: frozenset[str]) -> None:
        self._private_hosts = private_hosts
        self._network = httpcore2.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,  # noqa: ASYNC109
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        lookup = _resolve if is_allowed(host, port, self._private_hosts) else _public_addresses
        *others, last = await lookup(host, port)
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await self._network.connect_tcp(address, port, _SECONDS_BEFORE_NEXT_ADDRESS)
        try:
            return await self._network.connect_tcp(last, port, timeout)
        except httpcore2.ConnectError:
            message = "The server refused the connection or is unreachable. Check that it runs, and the port."
            raise ProviderError(message, reason=Reason.REFUSED) from None


class _BoundedBody(httpx2.AsyncByteStream):
    """Unpacks piece by piece; httpx2 would inflate whatever arrived in one step."""

    def __init__(self, reply: httpcore2.Response, encoding: str, max_bytes: int) -> None:
        self._reply = reply
        self._is_packed = encoding.lower() in ("gzip", "x-gzip", "deflate")
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self._unpacked() if self._is_packed else self._reply.aiter_stream():
            size += len(piece)
            if size > self._max_bytes:
                raise _too_large(self._max_bytes)
            yield piece

    async def _unpacked(self) -> AsyncIterator[bytes]:
        unpacker = None
        async for data in self._reply.aiter_stream():
            while data:
                if unpacker is None or unpacker.eof:
                    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
                yield unpacker.decompress(data, _PIECE_BYTES)
                data = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
        if unpacker and not unpacker.eof:
            raise zlib.error("The packed reply ends early.")

    async def aclose(self) -> None:
        await self._reply.aclose()


def _too_large(max_bytes: int) -> ProviderError:
    limit = f"{max_bytes / 2**20:g} MiB" if max_bytes >= 2**20 else f"{max_bytes:,} bytes"
    message = f"The server's reply is too large: the limit is {limit}."
    return ProviderError(message, reason=Reason.TOO_LARGE, retriable=False)


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Sends through a connection pool of its own, because the stock transport takes no network backend.

    Network failures are raised as httpcore2's exceptions, which `fetch` puts into words.
    """

    def __init__(self, private_hosts: frozenset[str]) -> None:
        self._private_hosts = private_hosts
        self._connections = httpcore2.AsyncConnectionPool(
            ssl_context=tls_context(),
            max_connections=100,
            keepalive_expiry=_KEEPALIVE_SECONDS,
            network_backend=_CheckedNetwork(private_hosts),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host, port = request.url.raw_host.decode("ascii"), port_of(request.url)
        if request.url.scheme != "https" and not is_allowed(host, port, self._private_hosts):
            await _public_addresses(host, port)  # A private host gets the advice that helps it.
            message = "The address is not encrypted. Use one that begins with https://."
            raise ProviderError(message, reason=Reason.PLAIN_HTTP, retriable=False)
        url = request.url
        reply = await self._connections.handle_async_request(
            httpcore2.Request(
                request.method,
                httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path),
                headers=request.headers.raw,
                content=request.stream,
                extensions=request.extensions,
            )
        )
        headers = httpx2.Headers(reply.headers)
        max_bytes = request.extensions.get("max_bytes", MAX_REPLY_BYTES)
        if request.method != "HEAD" and int(headers.get("content-length", 0)) > max_bytes:
            await reply.aclose()
            raise _too_large(max_bytes)
        body = _BoundedBody(reply, headers.pop("content-encoding", ""), max_bytes)
        return httpx2.Response(reply.status, headers=headers, stream=body, extensions=reply.extensions)

    async def aclose(self) -> None:
        await self._connections.aclose()
