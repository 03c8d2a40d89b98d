"""One calendar's events as Google keeps them: masters, and exceptions that are whole copies."""

import itertools
import re
import uuid
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from tests.doubles.cloud import Reply

_VALUES = {
    "status": ("confirmed", "tentative", "cancelled"),
    "transparency": ("opaque", "transparent"),
    "visibility": ("default", "public", "private", "confidential"),
    "colorId": tuple(map(str, range(1, 12))),
}
_DEFAULTS = {"transparency": "opaque", "visibility": "default"}
_etags = itertools.count(3_000_000_000_000_000)


def error(status, reason, headers=None):
    detail = {"domain": "global", "reason": reason, "message": reason}
    return Reply(status, {"error": {"errors": [detail], "code": status, "message": reason}}, headers or {})


def instant(time):
    """Dates begin at midnight in the calendar's zone, which is UTC here."""
    moment = datetime.fromisoformat(time.get("date") or time["dateTime"])
    zone = ZoneInfo(time.get("timeZone", "UTC"))
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _merged(stored, patch):
    result = dict(stored)
    for name, value in patch.items():
        result[name] = _merged(stored.get(name, {}), value) if isinstance(value, dict) else value
        if result[name] in (None, "", [], _DEFAULTS.get(name)):
            del result[name]
    return result


def _like(model, moment):
    if "date" in model:
        return {"date": moment.date().isoformat()}
    return {**model, "dateTime": moment.isoformat()}


def _starts(master):
    start, lines = instant(master["start"]), master["recurrence"]
    if "date" in master["start"]:
        naive = rrulestr("\n".join(lines), dtstart=start.replace(tzinfo=None), forceset=True)
        return (moment.replace(tzinfo=UTC) for moment in naive)
    return iter(rrulestr("\n".join(lines), dtstart=start, forceset=True, tzids=ZoneInfo))


def _check(event):
    start, end = event.get("start", {}), event.get("end", {})
    if any(("date" in time) == ("dateTime" in time) for time in (start, end)) or ("date" in start) != (
        "date" in end
    ):
        raise error(400, "invalid")
    if instant(end) < instant(start):
        raise error(400, "timeRangeEmpty")
    if any(event.get(name, allowed[0]) not in allowed for name, allowed in _VALUES.items()):
        raise error(400, "invalid")
    reminders = event["reminders"]
    if reminders.get("useDefault") and reminders.get("overrides"):
        raise error(400, "cannotUseDefaultRemindersAndSpecifyOverride")
    if "recurrence" in event:
        if "recurringEventId" in event or ("dateTime" in start and "timeZone" not in start):
            raise error(400, "invalid")
        try:
            next(_starts(event), None)
        except (ValueError, TypeError):
            raise error(400, "invalid") from None


class GoogleCalendar:
    def __init__(self, calendar_id):
        self.id, self.events = calendar_id, {}
        self.keeps_exceptions = False
        """Whether exceptions outlive a change of their series' start; the documentation does not say."""

    def insert(self, body, organizer=None):
        event_id = body.get("id", uuid.uuid4().hex)
        if not re.fullmatch("[a-v0-9]{5,1024}", event_id) or body.get("eventType") == "fromGmail":
            raise error(400, "invalid")
        if event_id in self.events:
            raise error(409, "duplicate")
        base = {
            "kind": "calendar#event",
            "id": event_id,
            "iCalUID": f"{event_id}@google.com",
            "status": "confirmed",
            "eventType": "default",
            "organizer": {"email": organizer or self.id},
            "reminders": {"useDefault": True},
        }
        return self._store(_merged(base, body))

    def find(self, event_id):
        if event_id in self.events:
            return self.events[event_id]
        master_id, _, stamp = event_id.rpartition("_")
        if "recurrence" in self.events.get(master_id, {}):
            day = datetime.fromisoformat(stamp[:8]).replace(tzinfo=UTC)
            for event in self.expanded(day - timedelta(1), day + timedelta(2), only=master_id):
                if event["id"] == event_id:
                    return event
        raise error(404, "notFound")

    def patch(self, event_id, body):
        before = self.find(event_id)
        event = _merged(before, body)
        if "recurringEventId" in event and event.get("visibility") != before.get("visibility"):
            if event.get("visibility") in ("private", "confidential"):
                self.patch(event["recurringEventId"], {"visibility": event["visibility"]})
            else:
                event = _merged(event, {"visibility": before.get("visibility")})
        self._store(event)
        if "recurrence" in before:
            self._pass_on(before, event, body)
        return event

    def expanded(self, start, end, only=None):
        found = []
        for event in self.events.values():
            if only not in (None, event["id"], event.get("recurringEventId")):
                continue
            if "recurrence" not in event:
                found.append(event)
                continue
            length = instant(event["end"]) - instant(event["start"])
            for moment in itertools.takewhile(lambda moment: moment < end, _starts(event)):
                if (
                    moment + length > start
                    and (made := self._instance(event, moment, length))["id"] not in self.events
                ):
                    found.append(made)
        return [event for event in found if instant(event["end"]) > start and instant(event["start"]) < end]

    def _instance(self, master, start, length):
        stamp = f"{start:%Y%m%d}" if "date" in master["start"] else f"{start.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        return {name: value for name, value in master.items() if name != "recurrence"} | {
            "id": f"{master['id']}_{stamp}",
            "recurringEventId": master["id"],
            "originalStartTime": _like(master["start"], start),
            "start": _like(master["start"], start),
            "end": _like(master["end"], start + length),
        }

    def _store(self, event):
        _check(event)
        if "createRequest" in event.get("conferenceData", {}):
            event["conferenceData"]["createRequest"]["status"] = {"statusCode": "success"}
            link = f"https://meet.google.example/{event['id'][:10]}"
            event["conferenceData"].setdefault("entryPoints", [{"entryPointType": "video", "uri": link}])
        event.pop("hangoutLink", None)
        if "conferenceData" in event:
            event["hangoutLink"] = event["conferenceData"]["entryPoints"][0]["uri"]
        event["updated"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
        event.setdefault("created", event["updated"])
        event["etag"] = f'"{next(_etags)}"'
        if "attendees" in event:
            # An entry sent without its answer loses it.
            event["attendees"] = [{"responseStatus": "needsAction", **guest} for guest in event["attendees"]]
        self.events[event["id"]] = event
        return event

    def _pass_on(self, before, master, body):
        """A master's new details overwrite those of its exceptions; a new start discards them."""
        details = {
            name: body[name] for name in ("summary", "location", "description", "visibility") if name in body
        }
        for exception in [e for e in self.events.values() if e.get("recurringEventId") == master["id"]]:
            original = instant(exception["originalStartTime"])
            moved = master["start"] != before["start"]
            due = "recurrence" in master and original in itertools.takewhile(original.__ge__, _starts(master))
            if master["status"] == "cancelled":
                self._store(exception | {"status": "cancelled"})
            elif "recurrence" not in master or (not self.keeps_exceptions and (moved or not due)):
                del self.events[exception["id"]]
            elif details:
                self._store(_merged(exception, details))
