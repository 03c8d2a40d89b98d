"""After random edits of a series, a service holds what a built-in calendar does, unless it refused."""

import random
from datetime import timedelta

import pytest

from models.values.errors import Invalid
from models.values.events import Scope
from tests.cloud_support import Remote, at

RULES = [
    "FREQ=WEEKLY;COUNT=6",
    "FREQ=WEEKLY;BYDAY=MO,TH;UNTIL=20270408T215959Z",
    "FREQ=DAILY;INTERVAL=3;COUNT=7",
]


def random_change(rng, found, step):
    shift = timedelta(days=rng.choice([0, 0, 1, -1, 7]), hours=rng.choice([-2, 0, 1]))
    length = timedelta(minutes=rng.choice([60, 60, 90]))
    start = found.start.astimezone(at(1).tzinfo) + shift
    changes = [
        {"title": f"Title {step}"},
        {"location": f"Room {step}"},
        {"start": start, "end": start + length},
    ]
    return rng.choice(changes) | rng.choice(changes)


async def state(calendar):
    return sorted(
        (x.start.timestamp(), x.end.timestamp(), x.title, x.location) for x in await calendar.read()
    )


async def paired(calendar):
    return sorted(
        await calendar.read(), key=lambda x: (x.start, x.end, x.title, x.location, x.recurrence_id or "")
    )


@pytest.mark.parametrize("seed", range(3))
async def test_a_service_agrees_with_a_built_in_calendar_and_can_undo_each_edit(
    remote, builtin_subject, seed
):
    rng, model = random.Random(seed), Remote(None, builtin_subject)
    remote.double.page_size, rule = None, rng.choice(RULES)
    for calendar in (remote, model):
        await calendar.create(rule=rule, start=at(15))
    for step in range(8):
        before, pairs = await state(remote), list(zip(await paired(remote), await paired(model), strict=True))
        if not pairs:
            break
        ours, theirs = rng.choice(pairs)
        scope = rng.choice([Scope.OCCURRENCE, Scope.OCCURRENCE, Scope.FOLLOWING, Scope.SERIES])
        change = None if scope is not Scope.SERIES and rng.random() < 0.25 else random_change(rng, ours, step)

        def edit(calendar, found, scope=scope, change=change):
            return calendar.update(found, scope, **change) if change else calendar.delete(found, scope)

        earlier = await remote.provider.snapshot(remote.ref, ours.ref)
        try:
            written = await edit(remote, ours)
        except Invalid:
            assert await state(remote) == before
            continue
        if rng.random() < 0.3:
            for ref, snapshot in ({(written.occurrence or ours).ref: None} | {ours.ref: earlier}).items():
                present = await remote.provider.snapshot(remote.ref, ref)
                await remote.provider.restore(remote.ref, ref, snapshot, present and present.revision)
            assert await state(remote) == before, (scope, change)
        else:
            await edit(model, theirs)
            assert await state(remote) == await state(model), (scope, change, ours.start)
