"""One calendar's events as Exchange keeps them: masters, and exceptions that override single fields."""

import calendar
import itertools
import secrets
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from tests.doubles.cloud import Reply

_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_INDEXES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}
_LISTED_IANA_ZONES = set(WINDOWS_TO_OLSON.values())
_NO_ANSWER = {"response": "none", "time": "0001-01-01T00:00:00Z"}
_PATTERN = {"month": 0, "dayOfMonth": 0, "firstDayOfWeek": "sunday", "index": "first"}
_JOIN_LINK = "https://teams.microsoft.example/l/meetup-join/"


def error(status, code, headers=None):
    return Reply(status, {"error": {"code": code, "message": code}}, headers or {})


def new_id():
    return f"AAkALg{secrets.token_urlsafe(18)}=="


def zone_of(name):
    if name not in WINDOWS_TO_OLSON and name not in _LISTED_IANA_ZONES:
        raise error(400, "TimeZoneNotSupportedException")
    return ZoneInfo(WINDOWS_TO_OLSON.get(name, name))


def instant(value):
    moment = datetime.fromisoformat(value["dateTime"])
    if moment.tzinfo:
        raise error(400, "ErrorInvalidRequest")
    return moment.replace(tzinfo=zone_of(value["timeZone"]))


def _days_in_period(pattern, first, step):
    kind = pattern["type"]
    if kind == "daily":
        return [first + timedelta(step)]
    if kind == "weekly":
        opening = first - timedelta((first.weekday() - _DAYS.index(pattern["firstDayOfWeek"])) % 7 - 7 * step)
        week = [opening + timedelta(offset) for offset in range(7)]
        return [day for day in week if _DAYS[day.weekday()] in pattern["daysOfWeek"]]
    months = first.month - 1 + step if kind.endswith("Monthly") else pattern["month"] - 1 + 12 * step
    year, month = first.year + months // 12, months % 12 + 1
    days = [date(year, month, day + 1) for day in range(calendar.monthrange(year, month)[1])]
    if kind.startswith("absolute"):
        return [days[min(pattern["dayOfMonth"], len(days)) - 1]]
    return [
        [day for day in days if _DAYS[day.weekday()] in pattern["daysOfWeek"]][_INDEXES[pattern["index"]]]
    ]


def _days(master):
    pattern, span = master["recurrence"]["pattern"], master["recurrence"]["range"]
    first = date.fromisoformat(span["startDate"])
    periods = (_days_in_period(pattern, first, step) for step in itertools.count(0, pattern["interval"]))
    days = (day for period in periods for day in period if day >= first)
    if span["type"] == "endDate":
        return itertools.takewhile(date.fromisoformat(span["endDate"]).__ge__, days)
    return itertools.islice(days, span["numberOfOccurrences"] if span["type"] == "numbered" else None)


def _is_due(master, day):
    return bool(master["recurrence"]) and day in itertools.takewhile(day.__ge__, _days(master))


def _checked(event):
    start, end = instant(event["start"]), instant(event["end"])
    at_midnights = start.time() == end.time() == time.min and start.tzinfo == end.tzinfo and start < end
    if end < start or (event["isAllDay"] and not at_midnights):
        raise error(400, "ErrorInvalidRequest")
    if recurrence := event["recurrence"]:
        span = {
            "endDate": "0001-01-01",
            "numberOfOccurrences": 0,
            "recurrenceTimeZone": event["start"]["timeZone"],
        }
        event["recurrence"] = {
            "pattern": _PATTERN | recurrence["pattern"],
            "range": span | recurrence["range"],
        }
        if recurrence["range"]["startDate"] != start.date().isoformat() or not recurrence["pattern"].get(
            "interval"
        ):
            raise error(400, "ErrorInvalidRequest")
        if not _is_due(event, start.date()):
            raise error(400, "ErrorRecurrenceHasNoOccurrence")
    return event


def _with_answers(guests):
    """The documentation does not promise that an entry sent without its answer keeps it."""
    return [{"status": _NO_ANSWER} | guest for guest in guests]


def _start_meeting(event):
    event["isOnlineMeeting"] &= event.get("onlineMeetingProvider") == "teamsForBusiness"
    if event["isOnlineMeeting"]:
        event["onlineMeeting"] = {"joinUrl": _JOIN_LINK + secrets.token_hex(4)}
        details = f'<div><a href="{event["onlineMeeting"]["joinUrl"]}">Join the meeting now</a></div>'
        markup = f"<html><body><div>{event['body']['content']}</div>{details}</body></html>"
        event["body"] = {"contentType": "html", "content": markup}


class GraphCalendar:
    def __init__(self, owner):
        self.owner, self.events = owner, {}
        self.overrides, self.cancelled = {}, {}
        """By master and original day."""
        self._occurrences, self._ids = {}, {}

    def insert(self, body, organizer=None):
        event = {
            "id": new_id(),
            "createdDateTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}0Z",
            "subject": "",
            "body": {"contentType": "html", "content": ""},
            "location": {"displayName": ""},
            "isAllDay": False,
            "isCancelled": False,
            "isOrganizer": organizer is None,
            "organizer": {"emailAddress": {"name": "", "address": organizer or self.owner}},
            "responseStatus": _NO_ANSWER | {"response": "notResponded" if organizer else "organizer"},
            "responseRequested": True,
            "showAs": "tentative" if organizer else "busy",
            "sensitivity": "normal",
            "importance": "normal",
            "categories": [],
            "isReminderOn": True,
            "reminderMinutesBeforeStart": 15,
            "hasAttachments": False,
            "isOnlineMeeting": False,
            "onlineMeeting": None,
            "seriesMasterId": None,
            "recurrence": None,
            **body,
            "attendees": _with_answers(body.get("attendees", ())),
        }
        _start_meeting(event)
        self._store(event)
        self.overrides[event["id"]], self.cancelled[event["id"]] = {}, set()
        return event

    def find(self, event_id):
        if event_id in self.events:
            return self.events[event_id]
        master_id, day = self._occurrences.get(event_id, (None, None))
        master = self.events.get(master_id)
        if master and day not in self.cancelled[master_id] and _is_due(master, day):
            return self._instance(master, day)
        raise error(404, "ErrorItemNotFound")

    def patch(self, event_id, body):
        before = self.find(event_id)
        if "attendees" in body:
            body = body | {"attendees": _with_answers(body["attendees"])}
        if (
            before["onlineMeeting"]
            and before["onlineMeeting"]["joinUrl"] not in (before | body)["body"]["content"]
        ):
            body = body | {"isOnlineMeeting": False, "onlineMeeting": None}
        if body.get("isOnlineMeeting") and not before["onlineMeeting"]:
            _start_meeting(event := before | body)
            body = body | {name: event[name] for name in ("isOnlineMeeting", "onlineMeeting", "body")}
        if before["seriesMasterId"]:
            self._check_exception(event_id, _checked(before | body), body)
        return self._write(event_id, body)

    def record_answer(self, event_id, email, response):
        answer = {"response": response, "time": "2027-01-01T00:00:00Z"}
        guests = self.find(event_id)["attendees"]
        fields = {
            "attendees": [
                g | {"status": answer} if g["emailAddress"]["address"] == email else g for g in guests
            ]
        }
        if email == self.owner:
            fields |= {"responseStatus": answer, "showAs": "busy" if response == "accepted" else "tentative"}
        self._write(event_id, fields)
        for overridden in self.overrides.get(event_id, {}).values():
            for name in fields:
                overridden.pop(name, None)

    def delete(self, event_id):
        if master_id := self.find(event_id)["seriesMasterId"]:
            _, day = self._occurrences[event_id]
            self.cancelled[master_id].add(day)
            self.overrides[master_id].pop(day, None)
            self._store(self.events[master_id])
        else:
            del self.events[event_id]

    def exceptions_of(self, master_id):
        return [self._instance(self.events[master_id], day) for day in sorted(self.overrides[master_id])]

    def expanded(self, start, end, only=None):
        found = []
        for event in [self.events[only]] if only else self.events.values():
            if not event["recurrence"]:
                found.append(event)
                continue
            earliest = (start - (instant(event["end"]) - instant(event["start"]))).date() - timedelta(1)
            days = {
                d
                for d in itertools.takewhile((end.date() + timedelta(1)).__ge__, _days(event))
                if d >= earliest
            }
            days = (days | self.overrides[event["id"]].keys()) - self.cancelled[event["id"]]
            found += [self._instance(event, day) for day in sorted(days)]
        return [event for event in found if instant(event["end"]) > start and instant(event["start"]) < end]

    def _instance(self, master, day):
        if (master["id"], day) not in self._ids:
            self._ids[master["id"], day] = occurrence_id = new_id()
            self._occurrences[occurrence_id] = (master["id"], day)
        shift = day - instant(master["start"]).date()
        times = {
            edge: master[edge] | {"dateTime": f"{instant(master[edge]) + shift:%Y-%m-%dT%H:%M:%S}"}
            for edge in ("start", "end")
        }
        own = self.overrides[master["id"]].get(day)
        return (
            master
            | times
            | (own or {})
            | {
                "id": self._ids[master["id"], day],
                "type": "occurrence" if own is None else "exception",
                "seriesMasterId": master["id"],
                "recurrence": None,
                "originalStart": f"{instant(times['start']).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
            }
        )

    def _check_exception(self, event_id, event, body):
        master_id, day = self._occurrences[event_id]
        master, new_day = self.events[master_id], instant(event["start"]).date()
        if event["recurrence"] or event["sensitivity"] != master["sensitivity"]:
            raise error(400, "ErrorInvalidPropertySet")
        for other in itertools.takewhile((max(day, new_day) + timedelta(40)).__ge__, _days(master)):
            if "start" in body and other != day and other not in self.cancelled[master_id]:
                other_day = instant(self._instance(master, other)["start"]).date()
                if other_day == new_day or (other < day) != (other_day < new_day):
                    raise error(400, "ErrorOccurrenceCrossingBoundary")

    def _write(self, event_id, fields):
        if event_id in self._occurrences:
            master_id, day = self._occurrences[event_id]
            self.overrides[master_id].setdefault(day, {}).update(fields)
            self._store(self.events[master_id])
            return self.find(event_id)
        before = self.events[event_id]
        event = self._store(before | fields)
        # New times or a new pattern discard every exception and cancellation.
        schedules = [(e["start"], e["end"], (e["recurrence"] or {}).get("pattern")) for e in (before, event)]
        kept = {
            d
            for d in self.overrides[event_id].keys() | self.cancelled[event_id]
            if schedules[0] == schedules[1] and _is_due(event, d)
        }
        self.overrides[event_id] = {day: own for day, own in self.overrides[event_id].items() if day in kept}
        self.cancelled[event_id] &= kept
        return event

    def _store(self, event):
        _checked(event)
        event["type"] = "seriesMaster" if event["recurrence"] else "singleInstance"
        event["lastModifiedDateTime"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}0Z"
        event["@odata.etag"] = f'W/"{secrets.token_urlsafe(12)}"'
        self.events[event["id"]] = event
        return event
