"""Reading from and writing to Radicale: first calls and follow-ups."""

import statistics
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

import orjson

from bench.harness import HANDSHAKE, Client, actor_of, add_key, outdate, resident_mib, seconds_of, served
from bench.speed import data
from bench.speed.data import QUARTER, WEEK, Event, Span
from bench.speed.lab import Lab, Person, Row, Timing, ask, at_most, faster, interleaved, verdict
from bench.speed.peer import peer_seconds
from bench.speed.relay import relayed
from bench.speed.search import all_years

_FOLLOW_UPS = 20
_MOST_MATCHES = 50
_QUERY = "dentist 1"


def _read_anew(client: Client, person: Person, lab: Lab) -> None:
    """After a first read, this waits for the requests that finish loading, which would slow a yardstick."""
    outdate(actor_of(person.id).calendars)
    ask(client, WEEK, lab.expected(WEEK))


def _first_call(lab: Lab, span: Span) -> float:
    """Of a new user too, so that no event has its id yet."""
    person = lab.person()
    with served() as server:
        client = Client(server.port, person.key)
        seconds = ask(client, span, lab.expected(span))
        _read_anew(client, person, lab)
    return seconds


def first_calls(lab: Lab) -> Iterator[Row]:
    for span, over_floor, over_baseline in ((QUARTER, None, 3), (WEEK, 1.5, None)):
        ours, floor, baseline = interleaved(
            lab.rounds,
            partial(_first_call, lab, span),
            partial(lab.floor, span.start, span.end),
            partial(lab.baseline, span),
        )
        case = f"First call of a fresh process, {span.days} days ({lab.expected(span).total():,} events)"
        yield faster(case, ours, Timing("baseline", baseline), over_baseline)
        yield at_most(case, ours, Timing("floor", floor), over_floor)
        if lab.peer:
            yield faster(case, ours, Timing("cal-scheduler-mcp", peer_seconds(lab, span)))


def _search(client: Client, lab: Lab) -> float:
    seconds, answer = client.timed("search_events", {"query": _QUERY} | _without_limit(QUARTER))
    matches = data.expected(([x for x in events if x.mentions(_QUERY)] for events in lab.events), QUARTER)
    shown = Counter(data.Seen(each["title"], each["start"], each["end"]) for each in answer["events"])
    if not answer["truncated"]:
        data.check_answer(answer, matches)
    elif shown.total() != _MOST_MATCHES or not shown < matches:
        raise SystemExit(
            f"A cut search gave {shown.total()} events, of which {list(shown - matches)} are wrong."
        )
    return seconds


def _without_limit(span: Span) -> dict[str, object]:
    return {name: span.question[name] for name in ("from", "to")}


def follow_ups(lab: Lab) -> Iterator[Row]:
    person, inner = lab.person(), Span(7, data.FIRST_DAY + timedelta(30))
    with served() as server:
        client, older = Client(server.port, person.key), Client(server.port, person.key, protocol=HANDSHAKE)

        def after(first: Span, question: partial[float]) -> float:
            ask(client, first, lab.expected(first))
            return statistics.median(question() for _ in range(_FOLLOW_UPS))

        def repeated(first: Span, span: Span, who: Client = client) -> partial[float]:
            return partial(after, first, partial(ask, who, span, lab.expected(span)))

        ask(client, WEEK, lab.expected(WEEK))
        _read_anew(client, person, lab)
        same_week, week, same, same_older, narrower, search, quarter = interleaved(
            lab.rounds,
            repeated(WEEK, WEEK),
            partial(lab.baseline, WEEK),
            repeated(QUARTER, QUARTER),
            repeated(QUARTER, QUARTER, older),
            repeated(QUARTER, inner),
            partial(after, QUARTER, partial(_search, client, lab)),
            partial(lab.baseline, QUARTER),
        )
        yield faster("Follow-up, the same 7 days", same_week, Timing("baseline", week), 400)
        yield faster("Follow-up, 7 days out of the 92", narrower, Timing("baseline", week), 400)
        yield faster("Follow-up, the same 92 days", same, Timing("baseline", quarter), 200)
        yield faster(f"The same on protocol {HANDSHAKE}", same_older, Timing("baseline", quarter), 200)
        yield faster("Follow-up, `search_events` in the 92 days", search, Timing("baseline", quarter), 150)
        memory = resident_mib(server)
        yield Row("Memory after the 92 days", f"{memory} MiB", target="< 280", met=verdict(memory < 280))
        for level, most in (("title", 150), ("full", 250)):
            _, answer = Client(server.port, add_key(person.id, level)).timed(
                "get_availability", QUARTER.question
            )
            data.check_answer(answer, lab.expected(QUARTER))
            size = len(orjson.dumps(answer)) / len(answer["events"])
            case = f"Answer size at `{level}`"
            yield Row(case, f"{size:.0f} bytes an event", target=f"≤ {most}", met=verdict(size <= most))
    yield at_most("A search over all years, once loaded", all_years(lab), Timing("92-day follow-up", same), 3)


def _extra(uid: str, start: datetime) -> Event:
    return Event(uid, "Added meanwhile", start, timedelta(hours=1))


def identical_calls(lab: Lab) -> Iterator[Row]:
    with relayed(lab.server.url) as relay:
        key = lab.person(relay.url).key
        with served() as server, ThreadPoolExecutor(20) as threads:
            wanted = lab.expected(WEEK)
            list(threads.map(lambda _: ask(Client(server.port, key), WEEK, wanted), range(20)))
    fetches = [relay.requests["REPORT", calendar.path] for calendar in lab.calendars]
    yield Row(
        "20 identical first calls at once",
        f"{sum(fetches)} fetches for {len(fetches)} calendars",
        target="one each",
        met=verdict(set(fetches) == {1}),
    )


def creating(lab: Lab) -> Iterator[Row]:
    """At the time of an existing event, which the live check must name."""
    key, calendar = lab.person().key, lab.calendars[0]
    taken = min(seen for seen in lab.expected(QUARTER) if "T" in seen.start)
    event = _extra("raw", datetime.fromisoformat(taken.start).astimezone(data.HOME))
    end = event.start + event.length

    def raw() -> float:
        seconds = seconds_of(lambda: calendar.put(data.as_file([event]), "raw.ics")) + lab.floor(
            event.start, end
        )
        calendar.delete("raw.ics")
        return seconds

    with served() as server:
        client = Client(server.port, key)
        calendar_id = client.timed("list_calendars")[1]["calendars"][0]["calendar_id"]
        draft = {
            "title": event.title,
            "start": taken.start,
            "end": end.isoformat(),
            "calendar_id": calendar_id,
        }

        def create() -> float:
            seconds, answer = client.timed("create_event", draft)
            client.timed("delete_event", {"event_id": answer["event_id"]})
            if taken.title not in [warning.get("title") for warning in answer["warnings"]]:
                raise SystemExit(f"The live check missed {taken}: {answer['warnings']}")
            return seconds

        ours, floor = interleaved(lab.rounds, create, raw)
    yield at_most("`create_event` with its live check", ours, Timing("floor + PUT", floor), 1.3)
