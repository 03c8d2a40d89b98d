"""Authorised JSON requests to one service: limited, retried and paged."""

import asyncio
import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, timedelta
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import httpx2
import orjson

from models.values.errors import (
    Conflict,
    CredentialsRejected,
    Forbidden,
    Invalid,
    KalendsError,
    ProviderError,
    Reason,
)
from models.values.events import Window
from providers.base import MAX_REPLY_BYTES, READ_DEADLINE_SECONDS
from providers.guard import fetch, guarded_client, host_entry
from providers.rest.oauth import Tokens

Json = dict[str, Any]
Query = Mapping[str, str | int]

FIRST_BACKOFF_SECONDS = 0.25
MAX_ATTEMPTS = 5
MAX_PAGES = 1000


@dataclass(frozen=True, kw_only=True)
class ApiStyle:
    """How a service differs on the wire."""

    name: str
    parallel_requests: int
    items_key: str
    next_page: Callable[[str, Json], str | None]
    """From the first page's address and a page, the address of the page after it."""
    error_code: Callable[[Json], str]
    throttling_codes: frozenset[str] = frozenset()
    explanations: Mapping[str, Callable[[], KalendsError]]


class Reply(NamedTuple):
    status: int
    body: Json
    code: str
    """The service's name for the error, if it is one."""
    size: int

    @property
    def missing(self) -> bool:
        return self.status in (404, 410)


class _Request(NamedTuple):
    method: str
    address: str
    headers: Mapping[str, str]
    body: Json | None = None


class Listing(NamedTuple):
    items: list[Json]
    first: Reply
    looped: bool = False
    size: int = 0


def spans(window: Window, longest: timedelta) -> list[Window]:
    """Cut a window into the fewest that a service accepts. It counts in UTC, where no day has 25 hours."""
    start, end = (moment.astimezone(UTC) for moment in window)
    starts = [start + longest * number for number in range(max(1, math.ceil((end - start) / longest)))]
    return [Window(*bounds) for bounds in pairwise([*starts, end])]


def path(*segments: str) -> str:
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


@dataclass
class _NoReply(Exception):
    never_sent: bool


class Api:
    def __init__(self, style: ApiStyle, base_url: str, tokens: Tokens, headers: Mapping[str, str]) -> None:
        self._style, self._base, self._tokens = style, base_url.rstrip("/"), tokens
        # The operator chose this address, so it may be a private one.
        self._http = guarded_client([host_entry(base_url)])
        # Google compresses only for agents that name gzip.
        self._http.headers.update({"User-Agent": "Kalends (gzip)", **headers})
        self._slots = asyncio.Semaphore(style.parallel_requests)
        self._quiet_until = 0.0

    async def close(self) -> None:
        await self._http.aclose()

    async def send(
        self,
        method: str,
        resource: str,
        query: Query | None = None,
        body: Json | None = None,
        *,
        etag: str | None = None,
        repeatable: bool = False,
    ) -> Reply:
        """A write is sent again after an unknown outcome only if it is `repeatable`."""
        headers = {"If-Match": etag} if etag else {}
        request = _Request(method, self._address(resource, query), headers, body)
        return await self._exchange(request, repeatable or method == "GET")

    async def pages(self, resource: str, query: Query, headers: Mapping[str, str] | None = None) -> Listing:
        """Every item once. A refusal of the first page is left to the caller."""
        start = self._address(resource, query)
        first = reply = await self._exchange(_Request("GET", start, headers or {}), repeatable=True)
        if first.status != 200:
            return Listing([], first)
        items: dict[object, Json] = {}
        visited, size = {start}, 0
        while True:
            page, known = self.accepted(reply).get(self._style.items_key, []), len(items)
            items.update((item.get("id") or id(item), item) for item in page)
            size += reply.size
            self.check_size(size)
            address = self._style.next_page(start, reply.body)
            if address is None:
                return Listing(list(items.values()), first, size=size)
            if address in visited or (page and len(items) == known) or len(visited) >= MAX_PAGES:
                return Listing(list(items.values()), first, looped=True, size=size)
            if not address.startswith(f"{self._base}/"):
                raise self._failure("pointed to another server for the next page, which was not asked.")
            visited.add(address)
            reply = await self._exchange(_Request("GET", address, headers or {}), repeatable=True)

    def check_size(self, size: int) -> None:
        """Limit the bytes of all the replies that make up one listing."""
        if size > MAX_REPLY_BYTES:
            raise self._failure(f"sent more than {MAX_REPLY_BYTES >> 20} MiB. Ask for a shorter span.")

    async def everything(self, resource: str, query: Query) -> list[Json]:
        listing = await self.pages(resource, query)
        self.accepted(listing.first)
        if listing.looped:
            raise ProviderError(f"{self._style.name} kept repeating a page. Try again shortly.")
        return listing.items

    def accepted(self, reply: Reply) -> Json:
        """The body of a successful reply. Error texts may quote an event, so only codes are passed on."""
        if 200 <= reply.status < 300:
            return reply.body
        name, detail = self._style.name, f"HTTP {reply.status} {reply.code}".strip()
        if reply.code in self._style.explanations:
            raise self._style.explanations[reply.code]()
        if reply.status in (409, 412):
            raise changed_meanwhile()
        if reply.status == 400:
            raise Invalid(f"{name} refused this request ({detail}). Check the values and try again.")
        if reply.status == 403:
            raise Forbidden(f"{name} does not let this account do that ({detail}).")
        if reply.missing:
            raise self._failure("no longer has this calendar or event, or no longer shares it.")
        raise ProviderError(f"{name} gave an unexpected answer ({detail}). Try again shortly.")

    def _address(self, resource: str, query: Query | None) -> str:
        return self._base + resource + (f"?{urlencode(query, safe='$', quote_via=quote)}" if query else "")

    def _failure(self, what: str) -> ProviderError:
        return ProviderError(f"{self._style.name} {what}", retriable=False)

    async def _exchange(self, request: _Request, repeatable: bool) -> Reply:
        deadline = time.monotonic() + READ_DEADLINE_SECONDS
        trouble = "is limiting requests"
        for attempt in range(MAX_ATTEMPTS):
            if self._quiet_until > deadline:
                break
            await asyncio.sleep(max(0.0, self._quiet_until - time.monotonic()))
            backoff = FIRST_BACKOFF_SECONDS * 2**attempt * random.uniform(1, 1.5)
            try:
                reply, asked_wait = await self._authorised(request)
            except _NoReply as failure:
                trouble = "could not be reached" if failure.never_sent else "did not answer"
                may_have_run = not failure.never_sent
            else:
                throttled = reply.status == 429 or reply.code in self._style.throttling_codes
                if not throttled and reply.status < 500:
                    return reply
                trouble = "is limiting requests" if throttled else f"failed (HTTP {reply.status})"
                may_have_run, backoff = not throttled, asked_wait or backoff
            if may_have_run and not repeatable:
                message = f"{self._style.name} {trouble}, so the change may or may not have been made."
                raise ProviderError(f"{message} Look first.", reason=Reason.OUTCOME_UNKNOWN, retriable=False)
            # Rejected requests count against the quota too, so the account's other requests wait as well.
            self._quiet_until = max(self._quiet_until, time.monotonic() + backoff)
        wait = max(1, round(self._quiet_until - time.monotonic()))
        raise ProviderError(f"{self._style.name} {trouble}. Try again in {wait} s.")

    async def _authorised(self, request: _Request) -> tuple[Reply, float]:
        token = None
        for _ in range(2):
            try:
                token = await self._tokens.current(rejected=token)
            except ProviderError as error:
                raise (_NoReply(never_sent=True) if error.retriable else error) from None
            response = await self._fetch(request, token)
            if response.status_code != 401:
                return self._reply(response.status_code, response.content), _retry_after(response)
        raise CredentialsRejected(
            f"{self._style.name} rejects this account's sign-in; it may have no calendar, or be blocked. "
            "Reconnect the account on the Calendars page of Kalends."
        )

    async def _fetch(self, request: _Request, token: str) -> httpx2.Response:
        headers, content = {**request.headers, "Authorization": f"Bearer {token}"}, None
        if request.body is not None:
            headers["Content-Type"], content = "application/json", orjson.dumps(request.body)
        try:
            async with self._slots:
                return await fetch(
                    self._http, request.method, request.address, headers=headers, content=content, redirects=0
                )
        except ProviderError as error:
            if error.retriable:
                raise _NoReply(never_sent=error.reason in (Reason.DNS, Reason.REFUSED)) from None
            raise

    def _reply(self, status: int, content: bytes) -> Reply:
        try:
            body = orjson.loads(content)
        except orjson.JSONDecodeError:
            body = None
        if not isinstance(body, dict):
            if status in (200, 201):
                raise ProviderError(f"{self._style.name} sent something other than calendar data.")
            body = {}
        error = body.get("error")
        code = self._style.error_code(error)[:60] if isinstance(error, dict) else ""
        return Reply(status, body, code, len(content))


def changed_meanwhile() -> Conflict:
    return Conflict("The event was changed by someone else meanwhile.", advice="Read it again, then retry.")


def _retry_after(response: httpx2.Response) -> float:
    try:
        return min(float(response.headers.get("Retry-After", 0)), 3600)
    except ValueError:
        return 0
