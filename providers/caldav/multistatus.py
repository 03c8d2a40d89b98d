"""WebDAV's XML: the requests that Kalends sends, and the replies it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC
from urllib.parse import quote, unquote_to_bytes, urlsplit
from xml.sax.saxutils import escape

from lxml import etree

from models.values.errors import ProviderError, Reason
from models.values.events import Window

NAMESPACES = {
    "D": "DAV:",
    "C": "urn:ietf:params:xml:ns:caldav",
    "A": "http://apple.com/ns/ical/",
    "R": "http://radicale.org/ns/",
}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
_CALENDAR_DATA = f"{{{NAMESPACES['C']}}}calendar-data"
_OBJECT = "<D:prop><D:getetag/><C:calendar-data/></D:prop>"
# XML forbids these, but servers pass them on from an event's text, and one would cost the whole calendar.
_CONTROLS = bytes(set(range(32)) - set(b"\t\r\n"))


def _document(root: str, inner: str) -> bytes:
    return f'<?xml version="1.0" encoding="utf-8"?><{root} {_DECLARED}>{inner}</{root}>'.encode()


def propfind(*names: str) -> bytes:
    return _document("D:propfind", f"<D:prop>{''.join(f'<{name}/>' for name in names)}</D:prop>")


def event_query(window: Window | None) -> bytes:
    span = ""
    if window:
        start, end = (f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}" for moment in window)
        span = f'<C:time-range start="{start}" end="{end}"/>'
    events = (
        f'<C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">{span}</C:comp-filter></C:comp-filter>'
    )
    return _document("C:calendar-query", f"{_OBJECT}<C:filter>{events}</C:filter>")


def multiget(paths: list[str]) -> bytes:
    return _document("C:calendar-multiget", _OBJECT + "".join(f"<D:href>{escape(x)}</D:href>" for x in paths))


def user_search(address: str) -> bytes:
    """Build a search for principals by address (RFC 3744, section 9.4). It also matches substrings."""
    wanted = "<D:prop><C:calendar-user-address-set/></D:prop>"
    search = f"<D:property-search>{wanted}<D:match>{escape(address)}</D:match></D:property-search>"
    return _document("D:principal-property-search", f"{search}{wanted}<D:apply-to-principal-collection-set/>")


def normal_path(href: str) -> str:
    """One spelling for all the ways in which servers escape the same path."""
    return "/".join(quote(unquote_to_bytes(part), safe="") for part in urlsplit(href).path.split("/"))


@dataclass(frozen=True)
class Resource:
    href: str
    status: int
    _found: list[etree._Element]

    def all(self, path: str) -> list[etree._Element]:
        """The elements at a path such as `D:resourcetype/C:calendar`, among the properties that it has."""
        return [element for found in self._found for element in found.iterfind(path, NAMESPACES)]

    def has(self, path: str) -> bool:
        return bool(self.all(path))

    def texts(self, path: str) -> list[str]:
        return [text for element in self.all(path) if (text := (element.text or "").strip())]

    def text(self, path: str) -> str:
        return next(iter(self.texts(path)), "")


def xml_of(body: bytes) -> etree._Element | None:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    try:
        return etree.fromstring(body.translate(None, _CONTROLS).lstrip(), parser)
    except etree.XMLSyntaxError:
        return None


def _status(element: etree._Element) -> int:
    codes = [word for word in (element.findtext("{DAV:}status") or "").split() if word.isdecimal()]
    return int(codes[0]) if codes else 200


def resources(body: bytes, needless: Callable[[str], bool] | None = None) -> list[Resource]:
    """Parse a multistatus reply, skipping the resources whose calendar data is `needless`."""
    root = xml_of(body)
    if root is None or root.tag != "{DAV:}multistatus":
        message = (
            "The server's reply is not CalDAV. It may be down for maintenance, or behind a sign-in page."
        )
        raise ProviderError(message, reason=Reason.BAD_REPLY)
    return [
        Resource(
            (response.findtext("{DAV:}href") or "").strip(),
            _status(response),
            [
                found
                for group in response.iterchildren("{DAV:}propstat")
                if _status(group) == 200
                for found in group.iterchildren("{DAV:}prop")
            ],
        )
        for response in root.iterchildren("{DAV:}response")
        if not (needless and any(needless(data.text or "") for data in response.iter(_CALENDAR_DATA)))
    ]
