"""Connections to checked addresses only, and replies of bounded size."""

import asyncio
import socket
import ssl
import zlib
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from functools import cache

import httpcore
import httpx

from models.values.errors import ProviderError, Reason
from providers.base import MAX_REPLY_BYTES
from providers.guard.addresses import PrivateAddress, entry_for, is_allowed, is_public, port_of

_SECONDS_BEFORE_NEXT_ADDRESS = 2.0
_KEEPALIVE_SECONDS = 90.0
_PIECE_BYTES = 2**18


@cache
def tls_context() -> ssl.SSLContext:
    """Loading the authorities is slow, so all clients share them. SSL_CERT_FILE names others."""
    return httpx.create_ssl_context()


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


class _CheckedNetwork(httpcore.AsyncNetworkBackend):
    """Connects to the very address it checked, so a name that resolves anew cannot slip past."""

    def __init__(self, private_hosts: frozenset[str]) -> None:
        self._private_hosts = private_hosts
        self._network = httpcore.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,  # noqa: ASYNC109
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        lookup = _resolve if is_allowed(host, port, self._private_hosts) else _public_addresses
        *others, last = await lookup(host, port)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await self._network.connect_tcp(address, port, _SECONDS_BEFORE_NEXT_ADDRESS)
        try:
            return await self._network.connect_tcp(last, port, timeout)
        except httpcore.ConnectError:
            message = "The server refused the connection or is unreachable. Check that it runs, and the port."
            raise ProviderError(message, reason=Reason.REFUSED) from None


class _BoundedBody(httpx.AsyncByteStream):
    """Unpacks piece by piece; httpx would inflate whatever arrived in one step."""

    def __init__(self, reply: httpx.Response, max_bytes: int) -> None:
        self._reply = reply
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        packed = self._reply.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
        size = 0
        async for piece in self._unpacked() if packed else self._reply.aiter_raw():
            size += len(piece)
            if size > self._max_bytes:
                raise _too_large(self._max_bytes)
            yield piece

    async def _unpacked(self) -> AsyncIterator[bytes]:
        unpacker = None
        async for data in self._reply.aiter_raw():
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


class GuardedTransport(httpx.AsyncHTTPTransport):
    def __init__(self, private_hosts: frozenset[str]) -> None:
        super().__init__(verify=tls_context())
        self._private_hosts = private_hosts
        # httpx has no argument for the network backend.
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=tls_context(),
            max_connections=100,
            keepalive_expiry=_KEEPALIVE_SECONDS,
            network_backend=_CheckedNetwork(private_hosts),
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        host, port = request.url.raw_host.decode("ascii"), port_of(request.url)
        if request.url.scheme != "https" and not is_allowed(host, port, self._private_hosts):
            await _public_addresses(host, port)  # A private host gets the advice that helps it.
            message = "The address is not encrypted. Use one that begins with https://."
            raise ProviderError(message, reason=Reason.PLAIN_HTTP, retriable=False)
        reply = await super().handle_async_request(request)
        max_bytes = request.extensions.get("max_bytes", MAX_REPLY_BYTES)
        if request.method != "HEAD" and int(reply.headers.get("content-length", 0)) > max_bytes:
            await reply.aclose()
            raise _too_large(max_bytes)
        headers = [pair for pair in reply.headers.raw if pair[0].lower() != b"content-encoding"]
        body = _BoundedBody(reply, max_bytes)
        return httpx.Response(reply.status_code, headers=headers, stream=body, extensions=reply.extensions)
