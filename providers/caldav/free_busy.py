"""Other users' busy time, from a request to the scheduling outbox (RFC 6638, section 5)."""

from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote
from uuid import uuid4

from icalendar import vPeriod
from lxml import etree

from models.values.clock import now
from models.values.errors import ProviderError
from models.values.events import Window
from providers.caldav.discovery import Outbox
from providers.caldav.multistatus import CALDAV, parse_xml
from providers.caldav.session import Session, failure
from providers.free_busy import BusyByAddress
from providers.ical.lines import Line, fold, unfold


async def ask_outbox(
    session: Session, outbox: Outbox, addresses: Sequence[str], window: Window
) -> BusyByAddress:
    headers = {"Content-Type": "text/calendar; charset=utf-8"}
    reply = await session.send("POST", outbox.url, _request(outbox.sender, addresses, window), headers)
    if reply.status_code != 200:
        raise failure(reply)
    return await to_thread(_answers, reply.content)


def _request(sender: str, addresses: Sequence[str], window: Window) -> bytes:
    stamp, start, end = (f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}" for moment in (now(), *window))
    attendees = "".join(f"ATTENDEE:mailto:{address}\n" for address in addresses)
    return fold(
        "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//Kalends//EN\nMETHOD:REQUEST\nBEGIN:VFREEBUSY\n"
        f"UID:{uuid4().hex}\nDTSTAMP:{stamp}\nDTSTART:{start}\nDTEND:{end}\n"
        f"ORGANIZER:mailto:{sender}\n{attendees}END:VFREEBUSY\nEND:VCALENDAR\n"
    ).encode()


def _answers(body: bytes) -> BusyByAddress:
    try:
        root = parse_xml(body)
    except etree.XMLSyntaxError:
        raise ProviderError("The server's free/busy answer could not be read.") from None
    found: BusyByAddress = {}
    for response in root.iterfind(f"{CALDAV}response"):
        recipient = response.findtext(f"{CALDAV}recipient/{{DAV:}}href") or ""
        status = response.findtext(f"{CALDAV}request-status") or ""
        data = response.findtext(f"{CALDAV}calendar-data") or ""
        if status.strip().startswith("2.") and "BEGIN:VFREEBUSY" in data.upper():
            # One unreadable period leaves the person's time unknown.
            with suppress(ValueError):
                found[unquote(recipient).strip().lower().removeprefix("mailto:")] = _busy_periods(data)
    return found


def _busy_periods(text: str) -> list[Window]:
    lines = (Line.read(line) for line in unfold(text).split("\n") if line.upper().startswith("FREEBUSY"))
    return [
        _period(period.strip())
        for line in lines
        if line.parameters.get("FBTYPE", "").upper() != "FREE"
        for period in line.value.split(",")
    ]


def _period(text: str) -> Window:
    start, end = vPeriod.from_ical(text)  # type: ignore[no-untyped-call]
    end = start + end if isinstance(end, timedelta) else end
    if not all(isinstance(moment, datetime) and moment.tzinfo for moment in (start, end)):
        raise ValueError("A busy period must be in UTC.")
    return Window(start, end)
