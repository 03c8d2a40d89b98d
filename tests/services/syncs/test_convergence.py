"""A state machine edits both sides of a two-way sync while reads, writes and the process itself fail."""

import asyncio
from collections import Counter
from datetime import timedelta

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from models.system.database import read, write
from models.values.errors import ProviderError
from models.values.grants import Level
from providers.base import Reading
from services import syncs
from services.syncs import applying, running
from tests.fixtures.calendars import at

sides, picks = st.integers(0, 1), st.integers(0, 5)
titles = st.sampled_from(["Dentist", "Lunch", "Ünï, x;y"])
# The last two lie outside the sync's window.
days = st.sampled_from([1, 2, 3, 250, -150])
FAULTS = ("read_fails", "read_is_partial", "write_fails", "reply_is_lost", "crash_before", "crash_after")


class Crash(BaseException):
    """The process dies: nothing catches it, and nothing more is recorded."""


class Faults:
    """Strikes the call with the chosen number, among those that a run makes of the kind concerned."""

    def __init__(self):
        self.kind, self.countdown, self.writes, self.struck = None, 0, 0, Counter()

    def strikes(self, *kinds):
        if self.kind not in kinds:
            return None
        self.countdown -= 1
        if self.countdown != -1:
            return None
        self.struck[self.kind] += 1
        return self.kind

    def on_read(self, method):
        async def faulty(*arguments):
            fault, reading = self.strikes("read_fails", "read_is_partial"), await method(*arguments)
            if fault == "read_fails":
                raise ProviderError("Down.")
            return Reading(reading.occurrences[:1], ["Some are missing."]) if fault else reading

        return faulty

    def on_write(self, method):
        async def faulty(*arguments):
            fault = self.strikes("write_fails", "reply_is_lost", "crash_before", "crash_after")
            if fault not in ("write_fails", "crash_before"):
                self.writes += 1
                written = await method(*arguments)
            if fault:
                raise Crash if fault.startswith("crash") else ProviderError("Down.")
            return written

        return faulty


def machine_for(wait, make_end, user, faults):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.ends = [wait(make_end("builtin")) for _ in range(2)]
            self.originals, self.level = [{}, {}], Level.TITLE
            route = syncs.Route(self.ends[0].id, self.ends[1].id, True)
            self.id = wait(write(syncs.create_sync, user.actor, route, syncs.Options(level=self.level))).id

        def pick(self, refs, number):
            return refs[number % len(refs)] if refs else None

        def copy_refs(self, side):
            return [copy.ref for copy in wait(self.ends[side].copies())]

        def times(self, day):
            return {"start": at(day, 9), "end": at(day, 9) + timedelta(hours=1)}

        @initialize(first=st.lists(st.tuples(sides, titles), min_size=2, max_size=4))
        def fill(self, first):
            for day, (side, title) in enumerate(first, 1):
                self.add(side, title, day)

        @rule(side=sides, title=titles, day=days)
        def add(self, side, title, day):
            self.originals[side][wait(self.ends[side].add(title, at(day, 9)))] = title, day

        @rule(side=sides, number=picks, title=titles, day=days, remove=st.booleans())
        def change_an_original(self, side, number, title, day, remove):
            if (ref := self.pick(list(self.originals[side]), number)) and remove:
                wait(self.ends[side].remove(ref))
                del self.originals[side][ref]
            elif ref:
                wait(self.ends[side].edit(ref, title=title, **self.times(day)))
                self.originals[side][ref] = title, day

        @rule(side=sides, number=picks, day=days, remove=st.booleans())
        def tamper_with_a_copy(self, side, number, day, remove):
            if ref := self.pick(self.copy_refs(side), number):
                end = self.ends[side]
                wait(end.remove(ref) if remove else end.edit(ref, title="Tampered", **self.times(day)))

        @rule(level=st.sampled_from(Level))
        def change_the_level(self, level):
            self.level = level
            wait(write(syncs.change_options, user.actor, self.id, syncs.Options(level=level)))

        @rule(kind=st.sampled_from(FAULTS), countdown=st.integers(0, 3))
        def run_with_a_fault(self, kind, countdown):
            faults.kind, faults.countdown = kind, countdown
            self.run()
            faults.kind = None

        @rule(kind=st.sampled_from(FAULTS[2:]), side=sides, title=titles)
        def fail_while_copying_a_new_event(self, kind, side, title):
            self.add(side, title, 2)
            self.run_with_a_fault(kind, 0)

        def run(self):
            async def until_it_dies():
                try:
                    await running.run_sync(self.id)
                except Crash:
                    return

            wait(until_it_dies())

        @invariant()
        def originals_are_untouched_and_no_copy_is_there_twice(self):
            for end, expected in zip(self.ends, self.originals, strict=True):
                events = wait(end.events())
                own = {event.ref: (event.title, event.start) for event in events if not event.copy_marker}
                assert own == {ref: (title, at(day, 9)) for ref, (title, day) in expected.items()}
                markers = [event.copy_marker for event in events if event.copy_marker]
                assert len(markers) == len(set(markers))

        def teardown(self):
            faults.kind = None
            self.run()
            for side in range(2):
                copies = Counter((copy.title, copy.start) for copy in wait(self.ends[1 - side].copies()))
                assert copies == Counter(
                    (title if self.level > Level.BUSY else "Busy", at(day, 9))
                    for title, day in self.originals[side].values()
                    if 0 < day < 100
                )
            faults.writes = 0
            # Each direction reads its target and then its source.
            self.run_with_a_fault("read_is_partial", 1)
            self.run()
            assert faults.writes == 0
            assert wait(read(syncs.get_sync, user.actor, self.id)).health.state == "ok"
            wait(write(syncs.delete_sync, user.actor, self.id))
            self.run()
            assert self.copy_refs(0) == self.copy_refs(1) == []
            self.originals_are_untouched_and_no_copy_is_there_twice()

    return Machine


async def test_a_sync_always_converges_with_originals_untouched_and_no_duplicates(
    make_end, user, monkeypatch
):
    loop, faults = asyncio.get_running_loop(), Faults()
    provider = (await make_end("builtin")).provider
    monkeypatch.setattr(provider, "read", faults.on_read(provider.read))
    for name in ("create", "update", "delete"):
        monkeypatch.setattr(provider, name, faults.on_write(getattr(provider, name)))
    monkeypatch.setattr(applying, "BATCH", 2)

    machine = machine_for(
        lambda work: asyncio.run_coroutine_threadsafe(work, loop).result(), make_end, user, faults
    )
    quick = settings(
        max_examples=20,
        stateful_step_count=14,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    await asyncio.to_thread(run_state_machine_as_test, seed(9)(machine), settings=quick)
    assert set(faults.struck) == set(FAULTS)
