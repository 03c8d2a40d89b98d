"""The iCalendar objects in a calendar. A ref is the last part of the href that the server gave."""

from contextlib import suppress

import httpx2
from lxml import etree

from models.values.errors import Conflict, Forbidden, Invalid, KalendsError, NotFound, ProviderError, Reason
from providers.caldav.listing import fetch_many
from providers.caldav.multistatus import Reply
from providers.caldav.session import Session, failure
from providers.ical import Stored

_WEB_PAGE = (b"<!doctype html", b"<html")
_NEVER_SENT = (
    Reason.PRIVATE_ADDRESS,
    Reason.PLAIN_HTTP,
    Reason.DNS,
    Reason.REFUSED,
    Reason.TLS,
    Reason.NO_TLS,
    Reason.REDIRECT,
    Reason.RECONNECT,
)


async def load(session: Session, calendar: str, ref: str) -> Stored | None:
    # Proxies that compress a reply also alter its etag, which the server then no longer knows.
    reply = await session.send("GET", calendar + ref, headers={"Accept-Encoding": "identity"})
    if reply.status_code in (404, 410):
        return None
    if reply.status_code != 200 or _is_web_page(reply, "GET"):
        raise failure(reply)
    if etag := reply.headers.get("etag"):
        return Stored(reply.text, etag)
    return (await fetch_many(session, calendar, [ref])).found.get(ref) or Stored(reply.text, None)


def _condition(previous: Stored | None) -> dict[str, str]:
    if previous is None:
        return {"If-None-Match": "*"}
    # A weak etag never matches; it is a proxy's mark on the server's strong one.
    return {"If-Match": previous.etag.removeprefix("W/")} if previous.etag else {}


async def put(session: Session, calendar: str, ref: str, text: str, previous: Stored | None) -> Stored:
    if previous is None:
        await _require_absent(session, calendar, ref)
    headers = {"Content-Type": "text/calendar; charset=utf-8", **_condition(previous)}
    try:
        reply = await _write(session, "PUT", calendar + ref, text.encode(), headers)
    except _OutcomeUnknown:
        # An object with that name can only have been created by this request.
        with suppress(ProviderError):
            if previous is None and (created := await load(session, calendar, ref)):
                return created
        raise
    # Servers rewrite what they store. If that cannot be read, the write has still happened.
    with suppress(ProviderError):
        if stored := await load(session, calendar, ref):
            return stored
    return Stored(text, reply.headers.get("etag"))


async def _require_absent(session: Session, calendar: str, ref: str) -> None:
    """SOGo ignores `If-None-Match`, so a repeated create would overwrite what was edited since."""
    reply = await session.send("GET", calendar + ref)
    if reply.status_code == 200 and not _is_web_page(reply, "GET"):
        raise Conflict("The calendar already holds this event.")
    if reply.is_server_error or reply.status_code == 429:
        raise failure(reply)


async def remove(session: Session, calendar: str, ref: str, previous: Stored) -> None:
    try:
        await _write(session, "DELETE", calendar + ref, None, _condition(previous))
    except _OutcomeUnknown:
        with suppress(ProviderError):
            if await load(session, calendar, ref) is None:
                return
        raise


class _OutcomeUnknown(ProviderError):
    def __init__(self) -> None:
        super().__init__(
            "The server did not confirm the change, so it may or may not have been made. Check the calendar "
            "before trying again.",
            reason=Reason.OUTCOME_UNKNOWN,
            retriable=False,
        )


async def _write(
    session: Session, method: str, url: str, body: bytes | None, headers: dict[str, str]
) -> httpx2.Response:
    try:
        reply = await session.send(method, url, body, headers)
    except ProviderError as error:
        if error.reason in _NEVER_SENT:
            raise
        raise _OutcomeUnknown from None
    # A sign-in page or a redirect's target also answers 200.
    if reply.status_code in (201, 204) or (reply.status_code == 200 and not _is_web_page(reply, method)):
        return reply
    raise _refusal(reply, method)


def _is_web_page(reply: httpx2.Response, method: str) -> bool:
    return reply.request.method != method or reply.content[:99].lstrip().lower().startswith(_WEB_PAGE)


def _refusal(reply: httpx2.Response, method: str) -> KalendsError:
    status, rule = reply.status_code, _broken_rule(reply)
    if status == 200 or (status >= 500 and status not in (503, 507)):
        return _OutcomeUnknown()
    if rule == "no-uid-conflict":
        return Conflict("The account already holds another event with the same UID.")
    if status == 412 and not rule:
        return Conflict(
            "The event was changed at the provider meanwhile.", advice="Read it again.", retriable=True
        )
    if status == 404 and method == "DELETE":
        return NotFound("The event no longer exists.")
    if rule == "need-privileges" or (status == 403 and not rule):
        return Forbidden("The provider does not allow this account that change. Try the calendar app.")
    if status in (207, 400, 403, 409, 412, 413, 415, 422):
        cause = rule or f"HTTP {status}"
        return Invalid(f"The provider refused to store the change ({cause}). Try the calendar app.")
    return failure(reply)


def _broken_rule(reply: httpx2.Response) -> str | None:
    """The name of the WebDAV or CalDAV precondition that the reply cites."""
    root = Reply(reply).load().tree
    for error in () if root is None else root.iter("{DAV:}error"):
        for rule in error.iterchildren("{DAV:}*", "{urn:ietf:params:xml:ns:caldav}*"):
            return etree.QName(rule).localname[:60]
    return None
