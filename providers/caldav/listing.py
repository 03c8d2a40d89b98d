"""The ways to list a calendar's objects: all of them, some, their etags, or those that changed."""

from asyncio import to_thread
from collections.abc import Awaitable
from dataclasses import dataclass, field

import httpx2

from models.values.errors import ProviderError, Reason
from providers.caldav import multistatus
from providers.caldav.multistatus import ETAG, Reply, normal_name, normal_path
from providers.caldav.session import Session, checked, failure
from providers.ical import Stored

MULTIGET_SIZE = 200
_MAX_SYNC_PAGES = 100
# With any other failure of a report, another way of listing may still work.
_UNAVAILABLE = (404, 410, 429, 502, 503, 504)
# Radicale answers 400 to a report with more than 10,000 events and changed dates.
_TOO_MUCH = (400, 413)


@dataclass
class Listing:
    """Objects by ref, which is the last part of the href that the server gave."""

    found: dict[str, Stored] = field(default_factory=dict)
    named: dict[str, str | None] = field(default_factory=dict)
    """The etags of the objects that came without their content."""
    gone: set[str] = field(default_factory=set)
    is_cut: bool = False
    token: str = ""

    @classmethod
    async def read(cls, calendar: str, reply: Reply) -> "Listing":
        listing = cls()
        await to_thread(listing.add, calendar, reply)
        return listing

    def add(self, calendar: str, reply: Reply) -> None:
        own_path, self.is_cut = normal_path(calendar).rstrip("/"), False
        own_name = own_path.rpartition("/")[2]
        for href, status, etag, text in checked(reply).members():
            ref = normal_name(href.rpartition("/")[2])
            if not ref or (ref == own_name and normal_path(href) == own_path):
                self.is_cut |= status == 507
                if status >= 400 and status != 507:
                    raise failure(httpx2.Response(status))
            elif status == 404:
                self.named.pop(ref, None)
                self.gone.add(ref)
            elif text:
                self.found[ref] = Stored(text, etag or None)
            else:
                self.named[ref] = etag or None
        self.token = (reply.sync_token or "").strip()


async def _optional_report(report: Awaitable[Reply]) -> Reply | None:
    """Wait for a report. Returns None if the server refuses it or its reply is too large."""
    try:
        reply = await report
    except ProviderError as error:
        if error.reason != Reason.TOO_LARGE:
            raise
        return None
    return None if reply.status >= 400 and reply.status not in _UNAVAILABLE else reply


async def everything(
    session: Session, calendar: str, kind: str, *, with_content: bool = True
) -> Reply | None:
    """Ask for all objects of one kind, such as VEVENT."""
    query = multistatus.all_objects(kind, with_content=with_content)
    return await _optional_report(session.query(calendar, query, depth=1))


async def changed_since(session: Session, calendar: str, token: str) -> Listing | None:
    """Ask what changed since a sync token (RFC 6578). Returns None if the server cannot say."""
    listing = Listing()
    for _ in range(_MAX_SYNC_PAGES):
        reply = await _optional_report(session.changes(calendar, token))
        if reply is None:
            return None
        await to_thread(listing.add, calendar, reply)
        if not listing.token or (listing.is_cut and listing.token == token):
            return None
        if not listing.is_cut:
            return listing
        token = listing.token
    return None


async def etags(session: Session, calendar: str) -> Listing:
    listing = await Listing.read(calendar, await session.properties(calendar, ETAG, depth=1))
    if listing.is_cut:
        message = "The server cut its list of the calendar's events short."
        raise ProviderError(message, reason=Reason.TOO_LARGE, retriable=False)
    return listing


async def fetch_many(session: Session, calendar: str, refs: list[str]) -> Listing:
    """Fetch up to `MULTIGET_SIZE` objects, in halves if they are too much for one reply."""
    query = multistatus.multiget(normal_path(calendar + ref) for ref in refs)
    try:
        reply = await session.query(calendar, query, depth=1)
        is_too_much = reply.status in _TOO_MUCH and len(refs) > 1
        listing = Listing(is_cut=True) if is_too_much else await Listing.read(calendar, reply)
    except ProviderError as error:
        if error.reason != Reason.TOO_LARGE:
            raise
        listing = Listing(is_cut=True)
    if listing.is_cut and len(refs) > 1:
        for half in (refs[::2], refs[1::2]):
            listing.found |= (await fetch_many(session, calendar, half)).found
    return listing
