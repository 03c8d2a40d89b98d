"""A stand-in for Microsoft Graph v1.0 and the Microsoft identity platform, after their documentation."""

import copy
import html
import re
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.doubles import contracts
from tests.doubles.cloud import CLIENT_ID, CLIENT_SECRET, CloudDouble, Mail, Reply
from tests.doubles.microsoft_calendar import GraphCalendar, error, instant, new_id, zone_of

_ANSWERS = {"accept": "accepted", "decline": "declined", "tentativelyAccept": "tentativelyAccepted"}
_PLAIN_ANSWERS = {"tentativelyAccepted": "tentative"}
_PERSONAL = {"showAs", "categories", "isReminderOn", "reminderMinutesBeforeStart"}
_ONLY_WHEN_SELECTED = ("originalStart", "cancelledOccurrences")
_READ_ONLY = {"id", "type", "seriesMasterId", "isCancelled", "isOrganizer", "originalStart", "onlineMeeting"}
_BARE = ("@odata.etag", "id", "type", "seriesMasterId", "start", "end")
_OPTIONS = {"$select", "$expand", "$top", "$skip", "startDateTime", "endDateTime"}
ALIAS_PREFIX = "alias-"
"""Each mailbox also has its address with this in front."""


def _as_html(text):
    lines = html.escape(text, quote=False).replace("\n", "<br>\r\n")
    head = (
        '<head><meta name="Generator" content="Microsoft Exchange Server"><!-- converted from text --></head>'
    )
    return f'<html>{head}<body><font size="2"><div class="PlainText">{lines}</div></font></body></html>'


def _as_text(markup):
    broken = re.sub(r"<br>(\r\n)?|<p>|</p>", "\r\n", re.sub(r"<head>.*</head>", "", markup))
    return html.unescape(re.sub(r"<[^>]*>", "", broken))


def _guests(event):
    return [guest["emailAddress"]["address"] for guest in event["attendees"]]


class MicrosoftDouble(CloudDouble):
    kind, name = "microsoft", "Microsoft"
    api_prefix = "/v1.0/"
    bad_token_code = "InvalidAuthenticationToken"
    rotates_refresh_tokens = True
    parallel_limit = 4
    all_scopes = ("offline_access", "User.Read", "Calendars.ReadWrite")
    error = staticmethod(error)

    @property
    def settings(self):
        return {
            "microsoft_client_id": CLIENT_ID,
            "microsoft_client_secret": CLIENT_SECRET,
            "microsoft_login_url": self.url,
            "microsoft_api_url": f"{self.url}/v1.0",
        }

    def reset(self):
        super().reset()
        self.calendars, self.lists, self._transactions = {}, {}, {}
        self.bare_occurrences = False
        """Lists occurrences with only their ids and times, beside their masters, as delta queries do."""

    def add_user(self, email):
        """Returns the id of their default calendar."""
        self.users.append(email)
        self.lists[email] = {}
        return self.add_calendar(email, "Calendar", isDefaultCalendar=True)

    def add_calendar(self, user, name, owner=None, **entry):
        calendar_id = new_id()
        self.calendars[calendar_id] = GraphCalendar(owner or user)
        self.lists[user][calendar_id] = {
            "id": calendar_id,
            "name": name,
            "hexColor": "",
            "canEdit": True,
            "isDefaultCalendar": False,
            "defaultOnlineMeetingProvider": "teamsForBusiness",
            "owner": {"name": "", "address": owner or user},
            **entry,
        }
        return calendar_id

    def put(self, calendar, title, start, end, rule=None, organizer=None, guests=(), **fields):
        """Add an event behind Kalends' back, and return its id. `rule` is daily or weekly."""
        event = {
            "subject": title,
            "start": self.time(start),
            "end": self.time(end),
            "isAllDay": not isinstance(start, datetime),
            "attendees": [{"emailAddress": {"address": guest}, "type": "required"} for guest in guests],
        }
        if rule:
            parts = dict(part.split("=") for part in rule.split(";"))
            pattern = {"type": parts["FREQ"].lower(), "interval": 1, "daysOfWeek": [f"{start:%A}".lower()]}
            end = {"type": "numbered", "numberOfOccurrences": int(parts["COUNT"])} if "COUNT" in parts else {}
            event["recurrence"] = {
                "pattern": pattern,
                "range": {"type": "noEnd", "startDate": f"{start:%Y-%m-%d}"} | end,
            }
        return self.calendars[calendar].insert(event | fields, organizer)["id"]

    @staticmethod
    def time(moment):
        return {"dateTime": f"{moment:%Y-%m-%dT%H:%M:%S}", "timeZone": str(getattr(moment, "tzinfo", "UTC"))}

    def stored(self, calendar, event_id):
        return copy.deepcopy(self.calendars[calendar].find(event_id))

    def edit(self, calendar, event_id, **fields):
        self.calendars[calendar].patch(event_id, fields)

    def guest_answers(self, calendar, event_id, email, response):
        self.calendars[calendar].record_answer(event_id, email, response)

    def is_offline(self, asked):
        return "offline_access" in asked["scope"].split()

    def token(self, request):
        if "offline_access" not in request.form.get("scope", "").split():
            return Reply(400, {"error": "invalid_request"})
        return super().token(request)

    def sign_in(self, request):
        pages = {"/common/oauth2/v2.0/authorize": self.consent, "/common/oauth2/v2.0/token": self.token}
        return pages[request.path](request) if request.path in pages else Reply(404, "Not found")

    def route(self, request):
        segments = request.segments[1:]
        if request.query.keys() - _OPTIONS:
            raise error(400, "BadRequest")
        if ("User.Read" if segments == ["me"] else "Calendars.ReadWrite") not in request.scopes:
            raise error(403, "ErrorAccessDenied")
        match request.method, segments:
            case "GET", ["me"]:
                proxies = [f"SMTP:{request.user}", f"smtp:{ALIAS_PREFIX}{request.user}", "X500:/o=Exchange"]
                profile = {"mail": request.user, "userPrincipalName": request.user, "proxyAddresses": proxies}
                return Reply(200, {name: profile[name] for name in request.query["$select"].split(",")})
            case "POST", ["me", "calendar", "getSchedule"]:
                start, end = instant(request.json["startTime"]), instant(request.json["endTime"])
                if (end - start).days >= 62:
                    raise error(400, "ErrorTimeIntervalTooBig")
                return Reply(
                    200, {"value": [self._schedule(each, start, end) for each in request.json["schedules"]]}
                )
            case "GET", ["me", "calendars"]:
                page = self._page(request, list(self.lists[request.user].values()))
                return Reply(
                    200, page | {"value": [self._selected(request, c, "calendar") for c in page["value"]]}
                )
            case "GET", ["me", "calendars", calendar_id] if calendar_id in self.lists[request.user]:
                return Reply(200, self._selected(request, self.lists[request.user][calendar_id], "calendar"))
            case _, ["me", "calendars", calendar_id, *rest] if calendar_id in self.lists[request.user]:
                if request.method != "GET" and not self.lists[request.user][calendar_id]["canEdit"]:
                    raise error(403, "ErrorAccessDenied")
                # Ordinary ids change when an item moves, so Kalends must never be given one.
                if 'IdType="ImmutableId"' not in request.headers.get("Prefer", ""):
                    raise error(400, "ErrorInvalidIdMalformed")
                return self._in_calendar(request, self.calendars[calendar_id], rest)
        raise error(404, "ErrorItemNotFound")

    def _schedule(self, address, start, end):
        mailbox = address.removeprefix(ALIAS_PREFIX)
        if mailbox not in self.users:
            return {"scheduleId": address, "error": {"responseCode": "ErrorMailRecipientNotFound"}}

        def in_utc(value):
            return {
                "dateTime": f"{instant(value).astimezone(UTC):%Y-%m-%dT%H:%M:%S}.0000000",
                "timeZone": "UTC",
            }

        items = [
            {
                "status": event.get("showAs", "busy"),
                "start": in_utc(event["start"]),
                "end": in_utc(event["end"]),
            }
            for event in self.calendars[next(iter(self.lists[mailbox]))].expanded(start, end)
        ]
        return {"scheduleId": address, "scheduleItems": items}

    def _in_calendar(self, request, calendar, rest):
        match request.method, rest:
            case "GET", ["calendarView"]:
                return self._listing(request, calendar, None)
            case "GET", ["events", event_id, "instances"]:
                return self._listing(request, calendar, calendar.find(event_id)["id"])
            case "GET", ["events", event_id]:
                return Reply(200, self._shown(request, calendar, calendar.find(event_id)))
            case "POST", ["events"]:
                return Reply(201, self._shown(request, calendar, self._create(request, calendar)))
            case "PATCH", ["events", event_id]:
                return Reply(200, self._shown(request, calendar, self._update(request, calendar, event_id)))
            case "DELETE", ["events", event_id]:
                event = self._matching(request, calendar, event_id)
                calendar.delete(event_id)
                self._notify(event, "cancellation", _guests(event))
                return Reply(204)
            case "POST", ["events", event_id, action] if action in _ANSWERS:
                return self._answer(request, calendar, event_id, action)
        raise error(400, "BadRequest")

    def _page(self, request, items):
        asked, offset = int(request.query.get("$top", 10)), int(request.query.get("$skip", 0))
        if not 1 <= asked <= 1000:
            raise error(400, "ErrorInvalidParameter")
        end = offset + min(asked, self.page_size or asked)
        link = f"{self.url}{request.path}?{urlencode(request.query | {'$skip': end})}"
        return {"value": items[offset:end], **({"@odata.nextLink": link} if end < len(items) else {})}

    def _listing(self, request, calendar, master_id):
        try:
            start, end = (
                datetime.fromisoformat(request.query[name]) for name in ("startDateTime", "endDateTime")
            )
        except (KeyError, ValueError):
            raise error(400, "ErrorInvalidParameter") from None
        if (end - start).days > 1825:
            raise error(400, "ErrorInvalidRequest")
        events = calendar.expanded(
            *(bound.replace(tzinfo=bound.tzinfo or UTC) for bound in (start, end)), master_id
        )
        if self.bare_occurrences and not master_id:
            events += [calendar.find(key) for key in {event["seriesMasterId"] for event in events} - {None}]
        page = self._page(request, events)
        shown = [self._shown(request, calendar, event) for event in page["value"]]
        if self.bare_occurrences:
            shown = [{name: e[name] for name in _BARE} if e["type"] == "occurrence" else e for e in shown]
        return Reply(200, page | {"value": shown})

    def _selected(self, request, item, kind):
        if "$select" not in request.query:
            return {name: value for name, value in item.items() if name not in _ONLY_WHEN_SELECTED}
        names = request.query["$select"].split(",")
        if contracts.graph_unknown(names, kind):
            raise error(400, "RequestBroker--ParseUri")
        return {name: item[name] for name in ("@odata.etag", "id", *names) if name in item}

    def _shown(self, request, calendar, event):
        prefer, expand = request.headers.get("Prefer", ""), request.query.get("$expand", "")
        zone_name = (re.search('outlook.timezone="(.*?)"', prefer) or [None, "UTC"])[1]
        shown = {name: value for name, value in event.items() if name != "singleValueExtendedProperties"}
        for edge in ("start", "end"):
            moment = instant(event[edge])
            # All-day events show midnight in whatever zone is asked for, and name that as their own.
            moment = moment if event["isAllDay"] else moment.astimezone(zone_of(zone_name))
            shown[edge] = {"dateTime": f"{moment:%Y-%m-%dT%H:%M:%S}.0000000", "timeZone": zone_name}
            shown[f"original{edge.title()}TimeZone"] = (
                zone_name if event["isAllDay"] else event[edge].get("label", event[edge]["timeZone"])
            )
        wanted, body = "text" if 'outlook.body-content-type="text"' in prefer else "html", event["body"]
        if body["contentType"] != wanted:
            shown["body"] = {
                "contentType": wanted,
                "content": (_as_text if wanted == "text" else _as_html)(body["content"]),
            }
        if event["type"] == "seriesMaster":
            shown["cancelledOccurrences"] = [
                f"OID.{event['id']}.{day}" for day in calendar.cancelled[event["id"]]
            ]
        shown = copy.deepcopy(self._selected(request, shown, "event"))
        if named := re.fullmatch(
            r"singleValueExtendedProperties\(\$filter=id eq '(String \{[\w-]{36}\} Name \w+)'\)", expand
        ):
            if found := [p for p in event.get("singleValueExtendedProperties", ()) if p["id"] == named[1]]:
                shown["singleValueExtendedProperties"] = found
        elif expand == "exceptionOccurrences" and event["type"] == "seriesMaster":
            shown[expand] = [self._shown(request, calendar, e) for e in calendar.exceptions_of(event["id"])]
            for exception in shown[expand]:
                del exception["@odata.etag"]
        elif expand not in ("", "exceptionOccurrences"):
            raise error(400, "BadRequest")
        return shown

    def _body(self, request, kind="event"):
        if contracts.graph_faults(request.json, kind) or request.json.keys() & _READ_ONLY:
            raise error(400, "UnableToDeserializePostBody")
        return request.json

    def _create(self, request, calendar):
        body = self._body(request)
        key = (calendar, body.get("transactionId"))
        sent, event = self._transactions.get(key, (None, None))
        if event and sent != body:
            refusal = error(400, "ErrorDuplicateTransactionId")
            refusal.body["error"]["@event.existingEventId"] = event["id"]
            raise refusal
        if event is None:
            event = calendar.insert(request.json)
            self._notify(event, "invitation", _guests(event))
            if "transactionId" in body:
                self._transactions[key] = (body, event)
        return event

    def _update(self, request, calendar, event_id):
        before, body = self._matching(request, calendar, event_id), self._body(request)
        if "transactionId" in body:
            raise error(400, "ErrorInvalidPropertySet")
        # A guest's edit succeeds, but only in their own copy.
        event = calendar.patch(event_id, body)
        if body.keys() - _PERSONAL:
            self._notify(event, "update", dict.fromkeys(_guests(before) + _guests(event)))
        return event

    def _answer(self, request, calendar, event_id, action):
        event, body = calendar.find(event_id), self._body(request, f"{action}Request")
        if event["isOrganizer"]:
            raise error(400, "ErrorInvalidRequest")
        response = _ANSWERS[action]
        if body.get("sendResponse", True):
            organizer = event["organizer"]["emailAddress"]["address"]
            self.mail.append(
                Mail("reply", organizer, _PLAIN_ANSWERS.get(response, response), body.get("comment"))
            )
        if action == "decline":
            calendar.delete(event_id)
        else:
            calendar.record_answer(event_id, calendar.owner, response)
        return Reply(202)

    def _matching(self, request, calendar, event_id):
        event = calendar.find(event_id)
        if request.headers.get("If-Match", event["@odata.etag"]) != event["@odata.etag"]:
            raise error(412, "ErrorIrresolvableConflict")
        return event

    def _notify(self, event, kind, addresses):
        if event["isOrganizer"]:
            self.mail += [Mail(kind, address) for address in addresses]
