"""A read-only calendar at an ICS or webcal address."""

import asyncio
import re
from dataclasses import dataclass, replace
from hashlib import blake2b, sha256
from typing import NoReturn
from urllib.parse import unquote

import httpx2
from cachetools import LRUCache

from models.system.runtime import runtime
from models.system.secrets import checksum
from models.values.errors import Forbidden, Invalid, ProviderError, Reason
from models.values.events import EventChange, EventDraft, EventRef, Response, Scope, Window
from models.values.occurrence import Occurrence
from providers.base import Connection, Discovery, Preview, Reading, RemoteCalendar, Snapshot, Written
from providers.guard import fetch, guarded_client
from providers.ical import Owner, Parsed, expand, find, parse, split_file
from providers.ical.expansion import DateFilter, gone
from providers.ical.files import NotACalendar, TooLarge, fingerprint, rough_days
from providers.ical.zones import without_zones

CALENDAR_REF = "feed"
_KEPT_BYTES = 128 * 2**20
_BYTES_PER_ITEM = 600
_NEVER_BLOCKS = re.compile(
    r"holidays|#holiday@|birthdays|feiertage|ferien|geburtstage"
    r"|fériés|anniversaires|festivos|cumpleaños|feestdagen",
    re.IGNORECASE,
)
_TIMED_START = re.compile(r"\nDTSTART[;:].*[0-9]T[0-9]", re.IGNORECASE)


@dataclass(slots=True)
class _Item:
    """An object that is parsed when a window first comes near it."""

    uid: str
    text: str
    first: str
    last: str
    parsed: Parsed | None = None


@dataclass(frozen=True)
class _Content:
    items: dict[str, _Item]
    """By fingerprint."""
    name: str
    size: int
    digest: bytes
    validators: dict[str, str]


def _recent_feeds() -> LRUCache[object, _Content]:
    return LRUCache(_KEPT_BYTES, getsizeof=lambda content: content.size)


def _read_content(reply: httpx2.Response, earlier: _Content | None, connection: Connection) -> _Content:
    names = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
    given = {asking: reply.headers.get(answering, "") for asking, answering in names.items()}
    validators = {name: value for name, value in given.items() if value and value.isascii()}
    digest = sha256(reply.content).digest()
    if earlier and earlier.digest == digest:
        return replace(earlier, validators=validators)
    try:
        file = split_file(reply.content, connection.zone, connection.secrets.get("name", ""))
    except NotACalendar:
        raise ProviderError(
            "The feed's address gives a web page or other data, not a calendar. "
            "Check that it is the calendar's ICS or webcal address.",
            reason=Reason.NOT_A_CALENDAR,
        ) from None
    except TooLarge as error:
        raise ProviderError(error.message, reason=Reason.TOO_LARGE, retriable=False) from None
    except Invalid:
        raise ProviderError("The feed arrived cut off. Try again later.", reason=Reason.CUT_OFF) from None
    known, items = earlier.items if earlier else {}, {}
    for uid, text in file.objects:
        key = fingerprint(text)
        items[key] = known.get(key) or _Item(uid, text, *rough_days(text))
    # Each text is held once as it is, and once parsed. The largest feeds push out all others, but are kept.
    size = min(sum(2 * len(item.text) + _BYTES_PER_ITEM for item in items.values()), _KEPT_BYTES)
    return _Content(items, file.name, size, digest, validators)


def _failure(status: int) -> ProviderError:
    if status in (401, 403, 404, 410):
        return ProviderError(
            f"The feed's server answered with HTTP {status}: the address is wrong or no longer shared. "
            "Copy it again from the calendar's sharing settings.",
            retriable=False,
        )
    return ProviderError(f"The feed's server answered with HTTP {status}. Try again later.")


def _read_only() -> NoReturn:
    raise Forbidden("This calendar is a subscription and cannot be changed.", reason=Reason.READ_ONLY)


class FeedProvider:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._owner = Owner(connection.zone, connection.addresses)
        self._url = re.sub(r"(?i)^webcals?://", "https://", connection.secrets["url"].strip())
        self._client = guarded_client(connection.private_hosts)
        self._turn = asyncio.Lock()
        self._key = object()
        self._ref_key = checksum("feed").encode()

    async def _content(self) -> _Content:
        """Fetch the feed, reusing the previous content if the server says that it is unchanged."""
        recent = runtime().shared(_recent_feeds)
        async with self._turn:
            earlier = recent.get(self._key)
            headers = {"Accept": "text/calendar, */*;q=0.5", **(earlier.validators if earlier else {})}
            reply = await fetch(self._client, "GET", self._url, headers=headers)
            if reply.status_code == httpx2.codes.NOT_MODIFIED and earlier and earlier.validators:
                return earlier
            if reply.status_code != httpx2.codes.OK:
                raise _failure(reply.status_code)
            content = recent[self._key] = await asyncio.to_thread(
                _read_content, reply, earlier, self._connection
            )
            return content

    def _ref(self, item: _Item) -> str:
        # `checksum` drops and retakes the GIL, which starves other threads when done for each event.
        return blake2b(item.uid.encode(), key=self._ref_key, digest_size=16).hexdigest()

    def _parsed(self, item: _Item) -> Parsed:
        if item.parsed is None:
            item.parsed = parse(item.text, self._ref(item), None, self._owner)
        return item.parsed

    async def list_calendars(self) -> Discovery:
        content = await self._content()
        name = self._connection.secrets.get("name") or content.name or "Subscription"

        def never_blocks() -> bool:
            return bool(_NEVER_BLOCKS.search(f"{name} {content.name} {unquote(self._url)}")) and not any(
                _TIMED_START.search(without_zones(item.text)[0]) for item in content.items.values()
            )

        return Discovery(
            [RemoteCalendar(ref=CALENDAR_REF, name=name, never_blocks=await asyncio.to_thread(never_blocks))]
        )

    async def read(self, calendar: str, window: Window) -> Reading:
        content, date_filter = await self._content(), DateFilter(window)
        near = (
            self._parsed(item)
            for item in content.items.values()
            if date_filter.touches(item.first, item.last)
        )
        return await asyncio.to_thread(expand, near, window)

    async def get(self, calendar: str, target: EventRef) -> Occurrence:
        content = await self._content()

        def search() -> Occurrence:
            # An event that is asked for has nearly always been listed, and so parsed.
            for item in sorted(content.items.values(), key=lambda item: item.parsed is None):
                if self._ref(item) == target.ref:
                    return find(self._parsed(item), target.recurrence_id)
            raise gone()

        return await asyncio.to_thread(search)

    async def parts(self, calendar: str, ref: str, etag: str | None = None) -> list[Occurrence]:
        _read_only()

    async def preview_create(self, calendar: str, draft: EventDraft, window: Window) -> Preview:
        _read_only()

    async def preview_update(
        self,
        calendar: str,
        target: EventRef,
        change: EventChange,
        scope: Scope,
        etag: str | None,
        window: Window,
    ) -> Preview:
        _read_only()

    async def create(self, calendar: str, draft: EventDraft, key: str) -> Written:
        _read_only()

    async def update(
        self,
        calendar: str,
        target: EventRef,
        change: EventChange,
        scope: Scope,
        etag: str | None,
        key: str | None = None,
    ) -> Written:
        _read_only()

    async def delete(self, calendar: str, target: EventRef, scope: Scope, etag: str | None) -> Written:
        _read_only()

    async def respond(
        self, calendar: str, target: EventRef, response: Response, scope: Scope, comment: str | None
    ) -> Written:
        _read_only()

    async def find_created(self, calendar: str, key: str, window: Window) -> str | None:
        _read_only()

    async def snapshot(self, calendar: str, ref: str, etag: str | None = None) -> Snapshot | None:
        _read_only()

    async def restore(self, calendar: str, ref: str, earlier: Snapshot | None, revision: str | None) -> str:
        _read_only()

    async def close(self) -> None:
        runtime().shared(_recent_feeds).pop(self._key, None)
        await self._client.aclose()
