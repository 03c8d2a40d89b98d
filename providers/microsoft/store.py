"""Requests to Microsoft Graph."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from models.system.runtime import settings
from models.values.errors import Forbidden, Invalid, ProviderError
from models.values.events import Response, Window
from providers.base import Connection, Discovery, RemoteCalendar
from providers.free_busy import BusyByAddress
from providers.microsoft.events import ALL_FIELDS, COPY_MARKER, READ_FIELDS, MicrosoftFormat, with_answers
from providers.microsoft.oauth import microsoft_oauth
from providers.rest.api import Api, ApiStyle, Json, Listing, Query, path, spans
from providers.rest.dialect import Store, StoredEvent
from providers.rest.oauth import Tokens

MAX_PER_PAGE = 1000
LONGEST_SPAN = timedelta(days=1825)
"""Graph refuses a longer calendar view."""
_PREFER = 'outlook.timezone="UTC", IdType="ImmutableId"'
_AS_TEXT = {"Prefer": f'{_PREFER}, outlook.body-content-type="text"'}
"""For reading. Edits work on the stored HTML, so that its formatting survives."""
_MARKER = f"singleValueExtendedProperties($filter=id eq '{COPY_MARKER}')"
_EVERYTHING: Query = {"$select": ALL_FIELDS, "$expand": _MARKER}
_ACTIONS = {"accepted": "accept", "declined": "decline", "tentative": "tentativelyAccept"}

STYLE = ApiStyle(
    name="Microsoft",
    parallel_requests=4,
    items_key="value",
    next_page=lambda _start, page: page.get("@odata.nextLink"),
    error_code=lambda error: str(error.get("code", "")),
    explanations={
        "ErrorOccurrenceCrossingBoundary": lambda: Invalid(
            "Microsoft does not let an occurrence move onto or past the day of its neighbour in the series. "
            "Choose a day between them, or delete this occurrence and create a single event."
        ),
        "MailboxNotEnabledForRESTAPI": lambda: ProviderError(
            "This Microsoft account has no mailbox in Exchange Online or Outlook.com, so it has no calendar "
            "that Kalends can reach.",
            retriable=False,
        ),
    },
)


class MicrosoftStore(Store):
    revives = False
    # Graph takes less than 62 days.
    free_busy_span = timedelta(days=60)

    def __init__(self, connection: Connection, form: MicrosoftFormat) -> None:
        tokens = Tokens(microsoft_oauth(), connection)
        self.api = Api(STYLE, settings().microsoft_api_url, tokens, {"Prefer": _PREFER})
        self._form = form

    async def discover(self) -> Discovery:
        entries = await self._calendars()
        wanted = {"$select": "mail,userPrincipalName,proxyAddresses"}
        profile = self.api.accepted(await self.api.send("GET", "/me", wanted))
        names = [profile.get("mail"), profile.get("userPrincipalName"), *map(_owner, entries[:1])]
        proxies = (each.lower().partition(":") for each in profile.get("proxyAddresses") or ())
        return Discovery(
            list(map(_calendar, entries)),
            frozenset(name.lower() for name in names if name),
            frozenset(address for kind, _, address in proxies if kind == "smtp"),
        )

    async def free_busy(self, addresses: Sequence[str], window: Window) -> BusyByAddress:
        start, end = (
            {"dateTime": f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}", "timeZone": "UTC"}
            for moment in window
        )
        body = {"schedules": list(addresses), "startTime": start, "endTime": end}
        reply = await self.api.send("POST", "/me/calendar/getSchedule", body=body, repeatable=True)
        return {
            schedule["scheduleId"].lower(): [
                Window(_in_utc(item["start"]), _in_utc(item["end"]))
                for item in schedule["scheduleItems"]
                if item.get("status") not in ("free", "workingElsewhere")
            ]
            for schedule in self.api.accepted(reply).get("value", ())
            if not schedule.get("error") and schedule.get("scheduleItems") is not None
        }

    async def view(self, calendar: str, window: Window) -> Listing:
        events: dict[object, Json] = {}
        size, looped = 0, False
        for span in spans(window, LONGEST_SPAN):
            listing = await self._view(calendar, span)
            size, looped = size + listing.size, looped or listing.looped
            self.api.check_size(size)
            # An event that crosses from one span into the next is in both.
            events.update((event.get("id") or id(event), event) for event in listing.items)
        return Listing(await self._with_details(calendar, list(events.values())), listing.first, looped, size)

    async def _view(self, calendar: str, window: Window) -> Listing:
        query = {**_within(window), "$select": READ_FIELDS, "$expand": _MARKER}
        listing = await self.api.pages(path("me", "calendars", calendar, "calendarView"), query, _AS_TEXT)
        if listing.first.code == "ErrorAccessDenied":
            raise ProviderError(
                "Microsoft does not let Kalends read this calendar. If it is someone else's, it may no "
                "longer be shared, or only with Outlook itself; its owner can share it again.",
                retriable=False,
            )
        self.api.accepted(listing.first)
        return listing

    async def fetch(self, calendar: str, event_id: str) -> Json | None:
        reply = await self.api.send("GET", _events(calendar, event_id), _EVERYTHING)
        if reply.missing or reply.code == "ErrorInvalidIdMalformed":
            return None
        return self.api.accepted(reply)

    async def instances(self, calendar: str, master: Json, window: Window) -> list[Json]:
        query = {**_within(window), **_EVERYTHING}
        found = await self.api.everything(_events(calendar, master["id"], "instances"), query)
        return await self._with_details(calendar, found, {master["id"]: master})

    async def load_stored(self, calendar: str, master: Json) -> StoredEvent:
        query = {
            "$select": f"{ALL_FIELDS},cancelledOccurrences,exceptionOccurrences",
            "$expand": "exceptionOccurrences",
        }
        series = self.api.accepted(await self.api.send("GET", _events(calendar, master["id"]), query))
        if "exceptionOccurrences@odata.nextLink" in series:
            raise Invalid(
                "This series has more changed occurrences than Microsoft lists. Edit it in Outlook."
            )
        exceptions, cancelled = (
            series.get("exceptionOccurrences") or (),
            series.get("cancelledOccurrences") or (),
        )
        return StoredEvent(
            master,
            {self._form.recurrence_id(event, master) or "": event for event in exceptions},
            {self._form.cancelled_id(occurrence_id, master): {} for occurrence_id in cancelled},
        )

    async def insert(self, calendar: str, fields: Json, key: str) -> Json | None:
        body = {name: value for name, value in fields.items() if value is not None} | {"transactionId": key}
        if body.get("isOnlineMeeting"):
            body |= await self._meeting_provider(calendar)
        sent_at = datetime.now(UTC)
        reply = await self.api.send("POST", _events(calendar), body=body, repeatable=True)
        if reply.code == "ErrorDuplicateTransactionId" and (
            earlier := reply.body["error"].get("@event.existingEventId")
        ):
            return await self.fetch(calendar, earlier)
        created = self.api.accepted(reply)
        try:
            found = await self.fetch(calendar, created["id"])
        except ProviderError:
            return created
        # The reply may repeat an event since deleted; a new one that is not yet readable is no such case.
        is_new = datetime.fromisoformat(created["createdDateTime"]) > sent_at
        return found or (created if is_new else None)

    async def find_inserted(self, calendar: str, key: str, window: Window) -> str | None:
        # Graph cannot filter by the key, and only a series' master is sure to carry it.
        query = {**_within(window), "$select": "id,seriesMasterId,transactionId"}
        events = await self.api.everything(path("me", "calendars", calendar, "calendarView"), query)
        keys = {each["id"]: each.get("transactionId") for each in events if not each.get("seriesMasterId")}
        for master_id in {each["seriesMasterId"] for each in events if each.get("seriesMasterId")}:
            reply = await self.api.send("GET", _events(calendar, master_id), {"$select": "id,transactionId"})
            keys[master_id] = None if reply.missing else self.api.accepted(reply).get("transactionId")
        return next((event_id for event_id, its_key in keys.items() if its_key == key), None)

    async def patch(self, calendar: str, event: Json, fields: Json) -> Json:
        if fields.get("isOnlineMeeting"):
            fields = fields | await self._meeting_provider(calendar)
        if "attendees" in fields:
            fields = fields | {"attendees": with_answers(fields["attendees"], event)}
        reply = await self.api.send(
            "PATCH", _events(calendar, event["id"]), body=fields, etag=event["@odata.etag"]
        )
        written = self.api.accepted(reply)
        # A write's reply leaves out the marker and the original start, but will do if need be.
        with suppress(ProviderError):
            written = await self.fetch(calendar, written["id"]) or written
        return event | written

    async def remove(self, calendar: str, event: Json) -> None:
        resource = _events(calendar, event["id"])
        reply = await self.api.send("DELETE", resource, etag=event["@odata.etag"], repeatable=True)
        if not reply.missing:
            self.api.accepted(reply)

    async def revive(self, calendar: str, event_id: str, fields: Json) -> Json | None:
        return None

    async def answer(self, calendar: str, event: Json, response: Response, comment: str | None) -> None:
        if event.get("isCancelled"):
            raise Invalid("The organiser has cancelled this meeting, so there is nothing to answer.")
        if event.get("responseRequested") is False:
            raise Invalid("The organiser asked for no replies, so none would reach them. Answer in Outlook.")
        owners = {entry["id"]: _owner(entry) for entry in await self._calendars()}
        if owners.get(calendar) != next(iter(owners.values()), None):
            raise Forbidden("This invitation is in someone else's calendar, and only they can answer it.")
        body = {"sendResponse": True, **({"comment": comment} if comment else {})}
        self.api.accepted(
            await self.api.send("POST", _events(calendar, event["id"], _ACTIONS[response]), body=body)
        )

    async def _meeting_provider(self, calendar: str) -> Json:
        query = {"$select": "defaultOnlineMeetingProvider"}
        entry = self.api.accepted(await self.api.send("GET", path("me", "calendars", calendar), query))
        provider = entry.get("defaultOnlineMeetingProvider")
        return {} if provider in (None, "unknown") else {"onlineMeetingProvider": provider}

    async def _calendars(self) -> list[Json]:
        """List the user's calendars, the default one first."""
        query: Query = {"$top": MAX_PER_PAGE, "$select": "id,name,hexColor,canEdit,isDefaultCalendar,owner"}
        entries = await self.api.everything("/me/calendars", query)
        return sorted(entries, key=lambda entry: not entry.get("isDefaultCalendar"))

    async def _with_details(
        self, calendar: str, events: list[Json], masters: dict[str, Json] | None = None
    ) -> list[Json]:
        """Fill in bare occurrences from their series' masters, and leave the masters themselves out."""
        masters = (masters or {}) | {
            event["id"]: event for event in events if event.get("type") == "seriesMaster"
        }
        bare = {event["seriesMasterId"] for event in events if _is_bare(event)}
        wanted = sorted(bare - masters.keys())
        fetched = await asyncio.gather(*(self.fetch(calendar, master_id) for master_id in wanted))
        # Without its master nobody knows whether it is private.
        masters |= {
            key: master or {"sensitivity": "private"} for key, master in zip(wanted, fetched, strict=True)
        }
        return [
            masters[event["seriesMasterId"]] | {"recurrence": None} | event if _is_bare(event) else event
            for event in events
            if event.get("type") != "seriesMaster"
        ]


def _is_bare(event: Json) -> bool:
    """Whether Graph sent this occurrence with only its times.

    An event shared as free/busy also has no subject, but it does have `showAs`.
    """
    return "subject" not in event and "showAs" not in event and bool(event.get("seriesMasterId"))


def _events(calendar: str, *rest: str) -> str:
    return path("me", "calendars", calendar, "events", *rest)


def _within(window: Window) -> dict[str, str | int]:
    start, end = (f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for moment in window)
    return {"startDateTime": start, "endDateTime": end, "$top": MAX_PER_PAGE}


def _in_utc(moment: Json) -> datetime:
    """Read a time that came in UTC, as the `Prefer` header asks."""
    return datetime.fromisoformat(moment["dateTime"]).replace(tzinfo=UTC)


def _owner(entry: Json) -> str:
    return str((entry.get("owner") or {}).get("address") or "").lower()


def _calendar(entry: Json) -> RemoteCalendar:
    name, writable = entry.get("name") or "Calendar", bool(entry.get("canEdit"))
    return RemoteCalendar(
        ref=entry["id"],
        name=name,
        color=entry.get("hexColor") or None,
        writable=writable,
        delivers_mail=writable,
    )
