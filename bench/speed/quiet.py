"""Calls after a pause, when all that Kalends holds has to be confirmed."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from bench.harness import Client, served
from bench.speed import data
from bench.speed.data import QUARTER, WEEK, Event, Seen, Span
from bench.speed.lab import Lab, Row, Timing, ask, at_most, faster, interleaved, verdict
from bench.speed.relay import Relay, relayed

QUIET_SECONDS = 61


class _Paused:
    """Users who have asked once. Each is asked one more time, so that no call follows another of its user."""

    def __init__(self, lab: Lab, port: int, span: Span, count: int, *addresses: str) -> None:
        self._lab, self._span = lab, span
        self._clients = [Client(port, lab.person(*addresses).key) for _ in range(count)]
        for client in self._clients:
            ask(client, span, lab.expected(span))
        self._quiet_until = time.monotonic() + QUIET_SECONDS

    def ask(self, added: Event | None = None) -> float:
        time.sleep(max(self._quiet_until - time.monotonic(), 0))
        more = Counter[Seen](added.within(self._span) if added else ())
        return ask(self._clients.pop(), self._span, self._lab.expected(self._span) + more)


@contextmanager
def _meanwhile(lab: Lab) -> Iterator[Event]:
    added = Event("meanwhile", "Added meanwhile", WEEK.start + timedelta(hours=33), timedelta(hours=1))
    name = lab.calendars[0].put(data.as_file([added]))
    try:
        yield added
    finally:
        lab.calendars[0].delete(name)


@contextmanager
def on_radicale(lab: Lab) -> Iterator[Iterator[Row]]:
    """Asks once now. The rows are measured when they are read, so other cases can fill the pause."""
    with served() as server:
        yield _radicale_rows(lab, _Paused(lab, server.port, WEEK, 2 * lab.rounds))


def _radicale_rows(lab: Lab, users: _Paused) -> Iterator[Row]:
    floor = partial(lab.floor, WEEK.start, WEEK.end)
    ours, raw = interleaved(lab.rounds, users.ask, floor)
    yield at_most("Radicale, 7 days after a quiet minute, nothing changed", ours, Timing("floor", raw), 1)
    with _meanwhile(lab) as added:
        ours, raw = interleaved(lab.rounds, partial(users.ask, added), floor)
    yield at_most("The same with one event added", ours, Timing("floor", raw), 1)


@contextmanager
def on_cyrus(radicale_lab: Lab) -> Iterator[Iterator[Row]]:
    """Like `on_radicale`."""
    with (
        radicale_lab.on_cyrus() as lab,
        relayed(lab.server.url, remembers=False) as relay,
        served() as server,
    ):
        watched = _Paused(lab, server.port, QUARTER, 2, relay.url + lab.login.home)
        users = _Paused(lab, server.port, QUARTER, 2 * lab.rounds)
        yield _cyrus_rows(lab, users, relay, watched)


def _cyrus_rows(lab: Lab, users: _Paused, relay: Relay, watched: _Paused) -> Iterator[Row]:
    floor = partial(lab.floor, QUARTER.start, QUARTER.end)
    ours, baseline, raw = interleaved(lab.rounds, users.ask, partial(lab.baseline, QUARTER), floor)
    case = "Cyrus, 92 days after a quiet minute, nothing changed"
    yield faster(case, ours, Timing("baseline", baseline), 60)
    yield at_most(case, ours, Timing("floor", raw))
    requests, _ = _traffic(relay, watched)
    yield Row("Its requests", str(requests), target="1", met=verdict(requests == 1))
    with _meanwhile(lab) as added:
        [ours] = interleaved(lab.rounds, partial(users.ask, added))
        requests, objects = _traffic(relay, watched, added)
    yield faster("The same with one event added", ours, Timing("baseline", baseline))
    yield Row("Objects fetched", f"{objects}, in {requests} requests", target="1", met=verdict(objects == 1))


def _traffic(relay: Relay, users: _Paused, added: Event | None = None) -> tuple[int, int]:
    """The numbers of requests and of objects that one call costs."""
    requests, objects = relay.requests.total(), relay.objects
    users.ask(added)
    return relay.requests.total() - requests, relay.objects - objects
