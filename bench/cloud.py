"""A 92-day read of 2,000 events from Google's and Microsoft's stand-ins: `python -m bench.cloud`.

Each stand-in answers from memory after the first read, so the times are Kalends' own. The yardstick sends the
same requests and parses their JSON, and does nothing else.
"""

import asyncio
import math
import statistics
from datetime import datetime, time, timedelta
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode, urlsplit
from zoneinfo import ZoneInfo

import orjson

from bench.harness import (
    Client,
    actor_of,
    add_key,
    add_user,
    outdate,
    print_table,
    scratch_instance,
    seconds_of,
    served,
)
from models.system.database import transaction
from services.accounts import outside
from tests.doubles.google import GoogleDouble
from tests.doubles.microsoft import MicrosoftDouble

LOGIN = "bench@cloud.example"
DAYS, RUNS = 92, 15
LARGEST_PAGE = {"google": 2500, "microsoft": 1000}
FIRST = datetime.combine(datetime.now(ZoneInfo("Europe/Berlin")).date(), time(8), ZoneInfo("Europe/Berlin"))
QUESTION = {"from": f"{FIRST:%Y-%m-%d}", "to": f"{FIRST + timedelta(DAYS - 1):%Y-%m-%d}", "limit": 5000}


def fill(double: Any, events: int) -> None:
    """A quarter are occurrences of series, and all have two guests."""
    double.reset()
    double.page_size, calendar = None, double.add_user(LOGIN)
    series = events // 40
    for number in range(events - 9 * series):
        start = FIRST + timedelta(days=number % (20 if number < series else DAYS), minutes=number % 600)
        rule = "FREQ=WEEKLY;COUNT=10" if number < series else None
        guests = ["ada@example.org", "bo@example.org"]
        double.put(calendar, f"Meeting {number}", start, start + timedelta(minutes=30), rule, guests=guests)
    replies: dict[str, object] = {}

    def remembered(request: Any, proceed: Any) -> object:
        key = request.path + urlencode(request.query)
        return replies.get(key) or replies.setdefault(key, proceed())

    double.intercept(remembered, times=10**6)


def connect(double: Any) -> tuple[str, list[int]]:
    user_id, secrets = add_user(), double.secrets_for(LOGIN)
    actor = actor_of(user_id)
    found = asyncio.run(outside.discover(actor, double.kind, secrets))
    with transaction() as db:
        outside.save_account(db, actor, double.kind, LOGIN, secrets, found)
    return add_key(user_id), list(actor_of(user_id).calendars)


def replay(connection: HTTPConnection, requests: list[Any]) -> None:
    for request in requests:
        connection.request("GET", f"{request.path}?{urlencode(request.query)}", headers=dict(request.headers))
        orjson.loads(connection.getresponse().read())


def measure(double: Any, events: int) -> list[object]:
    fill(double, events)
    with scratch_instance(**double.settings):
        key, calendar_ids = connect(double)
        with served(**double.settings) as server:
            client, direct = Client(server.port, key), HTTPConnection(urlsplit(double.url).netloc)
            fresh, raw = [], []
            for _ in range(RUNS):
                outdate(calendar_ids)
                double.requests.clear()
                seconds, answer = client.timed("get_availability", QUESTION)
                if (len(answer["events"]), answer["complete"]) != (events, True):
                    raise RuntimeError(f"{double.name} gave {len(answer['events'])} of {events} events")
                sent = [request for request in double.requests if request.path.endswith(("events", "View"))]
                fresh.append(seconds)
                raw.append(seconds_of(lambda: replay(direct, sent)))  # noqa: B023 - called at once
            cached = client.median("get_availability", QUESTION, RUNS)
    ours, theirs = statistics.median(fresh), statistics.median(raw)
    fewest = math.ceil(events / LARGEST_PAGE[double.kind])
    times = [f"{seconds * 1000:.1f}" for seconds in (theirs, ours)]
    return [double.name, events, len(sent), fewest, *times, f"{ours / theirs:.1f}×", f"{cached * 1000:.1f}"]


def main() -> None:
    doubles: list[Any] = [GoogleDouble(), MicrosoftDouble()]
    head = ["Service", "Events", "Requests", "Fewest", "Raw ms", "Kalends ms", "Ratio", "From cache ms"]
    print_table(head, (measure(double, events) for double in doubles for events in (40, 2000)))


if __name__ == "__main__":
    main()
