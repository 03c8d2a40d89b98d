"""WebDAV's XML: the requests that Kalends makes of the `caldav` library's elements, and its replies."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

import httpx2
from caldav.elements import cdav, dav
from caldav.elements.base import BaseElement
from caldav.response import DAVResponse, PropfindResult
from lxml import etree

from models.values.errors import ProviderError, Reason

# XML forbids these, but servers pass them on from an event's text, and one would cost the whole calendar.
_CONTROLS = bytes(set(range(32)) - set(b"\t\r\n"))
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]*")
_STATUS = re.compile(r"\b[0-9]{3}\b")
_HREFS = etree.XPath("D:response/D:href[contains(., '%') or contains(., ':')]", namespaces={"D": "DAV:"})
_REFUSED = etree.XPath("D:response/D:propstat[D:status[not(contains(., ' 200'))]]", namespaces={"D": "DAV:"})

# The library logs the parts of a reply that it did not expect, which may hold a user's text.
logging.getLogger("caldav").setLevel(logging.CRITICAL)

CALDAV = "{urn:ietf:params:xml:ns:caldav}"
ADDRESSES = f"{CALDAV}calendar-user-address-set"
CTAG = "{http://calendarserver.org/ns/}getctag"
SYNC_TOKEN = "{DAV:}sync-token"
ETAG = "{DAV:}getetag"
MODIFIED = "{DAV:}getlastmodified"
_DATA = f"{CALDAV}calendar-data"


def _element(tag: str) -> BaseElement:
    """An element by its name, since the library has classes for only some."""
    element: BaseElement = type("Element", (BaseElement,), {"tag": tag})()
    return element


def _properties(*tags: str) -> BaseElement:
    return dav.Prop() + map(_element, tags)


def _document(root: BaseElement) -> str:
    return etree.tostring(root.xmlelement(), encoding="utf-8", xml_declaration=True).decode()


def propfind(*tags: str) -> str:
    return _document(dav.Propfind() + _properties(*tags))


def all_objects(kind: str, *, with_content: bool) -> str:
    of_kind = cdav.Filter() + (cdav.CompFilter("VCALENDAR") + cdav.CompFilter(kind))
    wanted = _properties(ETAG) + ([cdav.CalendarData()] if with_content else [])
    return _document(cdav.CalendarQuery() + wanted + of_kind)


def multiget(paths: Iterable[str]) -> str:
    hrefs = (dav.Href(value=path) for path in paths)
    return _document(cdav.CalendarMultiGet() + (_properties(ETAG) + cdav.CalendarData()) + hrefs)


def user_search(address: str) -> str:
    """Build a search for principals by address (RFC 3744, section 9.4). It also matches substrings."""
    wanted = _properties(ADDRESSES)
    search = dav.PropertySearch() + wanted + dav.Match(value=address)
    everywhere = _element("{DAV:}apply-to-principal-collection-set")
    return _document(dav.PrincipalPropertySearch() + search + wanted + everywhere)


def normal_path(href: str) -> str:
    """One spelling for all the ways in which servers escape the same path."""
    return "/".join(map(normal_name, urlsplit(href).path.split("/")))


def normal_name(segment: str) -> str:
    return segment if _PLAIN_NAME.fullmatch(segment) else quote(unquote_to_bytes(segment), safe="")


def parse_xml(body: bytes) -> etree._Element:
    # A comment or processing instruction would cut off the text around it.
    parser = etree.XMLParser(
        remove_blank_text=True, remove_comments=True, remove_pis=True, huge_tree=True, resolve_entities=False
    )
    return etree.XML(body.translate(None, _CONTROLS).lstrip(), parser)


class Member(NamedTuple):
    """One entry in the listing of a calendar. What the server left out is empty."""

    href: str
    status: int
    etag: str
    text: str


class Reply(DAVResponse):
    """A reply in which one refused object or property costs only itself.

    Its body is parsed only by `load`, which belongs in a thread, so the next request need not wait for it.
    """

    def __init__(self, http: httpx2.Response) -> None:
        self.http, self.status = http, http.status_code

    def load(self) -> "Reply":
        with suppress(etree.XMLSyntaxError):
            self.tree = parse_xml(self.http.content)
            for group in _REFUSED(self.tree):
                group.getparent().remove(group)
        return self

    def members(self) -> Iterator[Member]:
        """Read a listing. The library's `parse_calendar_query` takes three times as long."""
        for response in self.multistatus().iterchildren(dav.Response.tag):
            # Several objects may share one status (RFC 4918, section 14.24).
            hrefs, status = [], 200
            for each in response:
                if each.tag == dav.Href.tag and (href := (each.text or "").strip()):
                    hrefs.append(href)
                elif each.tag == dav.Status.tag and (code := _STATUS.search(each.text or "")):
                    status = int(code[0])
            if not hrefs:
                raise ProviderError("The server listed an entry without an address.", reason=Reason.BAD_REPLY)
            found = {each.tag: each.text or "" for each in response.iter(ETAG, _DATA)}
            for href in hrefs:
                yield Member(href, status, found.get(ETAG, "").strip(), found.get(_DATA, "").strip())

    def resources(self) -> list[PropfindResult]:
        # The library unescapes an href and drops its host. Escaped once more, it comes out as it was written.
        for href in _HREFS(self.multistatus()):
            href.text = href.text.replace("%", "%25").replace(":", "%3A")
        return self.parse_propfind()

    def validate_status(self, status: str) -> None:
        """Accept any status, which the results then carry."""

    def multistatus(self) -> etree._Element:
        if self.tree is None or self.tree.tag != dav.MultiStatus.tag:
            raise ProviderError(
                "The server's reply is not CalDAV. It may be down for maintenance, or behind a sign-in page.",
                reason=Reason.BAD_REPLY,
            )
        return self.tree


def values(resource: PropfindResult, tag: str) -> list[str]:
    """A property's texts, hrefs or element names. The library gives none, one or a list."""
    found: Any = resource.properties.get(tag)
    listed = found if isinstance(found, list) else [found]
    return [text for each in listed if isinstance(each, str) and (text := each.strip())]


def value(resource: PropfindResult, tag: str) -> str:
    return next(iter(values(resource, tag)), "")
