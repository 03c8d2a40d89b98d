"""Signed-in requests to one account's servers."""

import re
from asyncio import Task, create_task, to_thread
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar, cast

import httpx2
from caldav.async_davclient import AsyncDAVClient
from caldav.response import PropfindResult

from models.values.errors import CredentialsRejected, ProviderError, Reason
from providers.backoff import LoginBackoff
from providers.base import Connection
from providers.caldav.multistatus import Reply, propfind
from providers.guard import fetch, guarded_client, same_server
from providers.guard.login import Login

T = TypeVar("T")

ICLOUD_HOST = re.compile(r"(p\d+-)?caldav\.icloud\.com(\.cn)?")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_READS = ("GET", "OPTIONS", "PROPFIND", "REPORT")

_on_multistatus: ContextVar[Callable[[], None] | None] = ContextVar("on_multistatus", default=None)


def is_icloud(url: httpx2.URL) -> bool:
    return url.scheme == "https" and bool(ICLOUD_HOST.fullmatch(url.host))


def shares_login(first: httpx2.URL, other: httpx2.URL) -> bool:
    return same_server(first, other) or (is_icloud(first) and is_icloud(other))


def _login_rejected(password: str) -> CredentialsRejected:
    stray = " The password begins or ends with a space." if password != password.strip() else ""
    return CredentialsRejected(
        f"The server rejected the user name or password.{stray} Many services, such as iCloud, Fastmail and "
        "any account with two-factor sign-in, need an app password instead of your usual one."
    )


def failure(reply: httpx2.Response) -> ProviderError:
    status = reply.status_code
    if status in (404, 410):
        message = "The calendar no longer exists at the provider, or has moved."
    elif status == 403:
        message = "The server denies this account access to the calendar (HTTP 403)."
    elif status == 507:
        message = "The account is over a size limit at the provider (HTTP 507)."
    elif status == 429:
        return ProviderError("The server is limiting requests (HTTP 429). Try again in a minute.")
    elif status >= 500:
        return ProviderError(f"The server has a problem (HTTP {status}). Try again later.")
    else:
        message = f"The server did not answer as a CalDAV server does (HTTP {status})."
    return ProviderError(message, retriable=False)


class MovedAway(ProviderError):
    def __init__(self, url: httpx2.URL) -> None:
        message = (
            "The server redirects to another host, which is not sent the password. Connect to that host."
        )
        super().__init__(message, reason=Reason.REDIRECT, retriable=False)
        self.url = url


@contextmanager
def when_multistatus_begins(callback: Callable[[], None]) -> Iterator[None]:
    """Call back when a request in this block has the headers of a multistatus reply, before its body."""
    token = _on_multistatus.set(callback)
    try:
        yield
    finally:
        _on_multistatus.reset(token)


async def _note_headers(reply: httpx2.Response) -> None:
    if reply.status_code == 207 and (callback := _on_multistatus.get()):
        callback()


class Session(AsyncDAVClient):
    """The `caldav` library's client, with every request sent through the guard and its size limit."""

    def __init__(self, connection: Connection) -> None:
        # The library gets neither address nor login, and its lookup in DNS would go around the guard.
        super().__init__(enable_rfc6764=False)
        self._client = guarded_client(connection.private_hosts)
        self._client.event_hooks["response"].append(_note_headers)
        self._login = Login(connection.secrets["username"].strip(), connection.secrets["password"])
        self._backoff = LoginBackoff(connection.login_record)
        self.rejection = partial(_login_rejected, connection.secrets["password"])
        self._background: set[Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> Task[T]:
        """Run work that may outlast its caller. Closing the session cancels it."""
        task = create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def request(
        self,
        url: str,
        method: str = "GET",
        body: str = "",
        headers: Mapping[str, str] | None = None,
        rate_limit_time_slept: float = 0,
    ) -> Reply:
        return Reply(await self.send(method, url, body.encode() or None, headers or {}))

    async def send(
        self, method: str, url: str | httpx2.URL, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> httpx2.Response:
        """Send a request and return its reply unparsed. A read is repeated once if the connection drops."""
        async with self._backoff.attempt():
            try:
                return await self._send_once(method, url, body, headers)
            except ProviderError as error:
                if error.reason != Reason.CONNECTION_LOST or method not in _READS:
                    raise
            return await self._send_once(method, url, body, headers)

    async def _send_once(
        self, method: str, url: str | httpx2.URL, body: bytes | None, headers: Mapping[str, str]
    ) -> httpx2.Response:
        if httpx2.URL(url).host in _THIS_MACHINE:
            # Compressing takes a sixth of Radicale's time for a listing, and saves nothing without a network.
            headers = {"Accept-Encoding": "identity", **headers}
        reply = await fetch(
            self._client,
            method,
            url,
            content=body,
            headers=headers,
            auth=self._login,
            trusts=shares_login,
        )
        # Another host gets no credentials, so its reply is not this account's data.
        if not shares_login(httpx2.URL(url), reply.url):
            raise MovedAway(reply.url)
        if reply.status_code == 401:
            raise self.rejection()
        return reply

    async def properties(self, url: str | httpx2.URL, *tags: str, depth: int = 0) -> Reply:
        return cast(Reply, await self.propfind(str(url), propfind(*tags), depth))

    async def changes(self, url: str, token: str) -> Reply:
        return cast(Reply, await self.sync_collection(url, token, ["getetag"]))

    async def query(self, url: str, body: str, depth: int) -> Reply:
        return cast(Reply, await self.report(url, body, depth))

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await self._client.aclose()
        await super().close()


def checked(reply: Reply) -> Reply:
    """Load a successful reply, and raise the failure of any other."""
    if reply.status not in (200, 207):
        raise failure(reply.http)
    return reply.load()


async def listed(reply: Reply) -> list[PropfindResult]:
    return await to_thread(lambda: checked(reply).resources())


async def described(reply: Reply) -> PropfindResult:
    """The one resource of a reply at depth 0."""
    for resource in await listed(reply):
        return resource
    raise failure(reply.http)
