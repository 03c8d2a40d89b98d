"""The handles of events that have left a feed."""

from datetime import timedelta
from unittest.mock import AsyncMock

import pytest
import time_machine
from sqlmodel import select

from models.system.database import reading
from models.tables.calendars import EventHandle
from models.values.clock import now
from models.values.errors import ProviderError
from models.values.events import Window
from services import syncs
from services.events import get_event, read_events
from tests.fixtures.automation import do
from tests.fixtures.calendars import at
from tests.fixtures.instance import both_databases
from tests.fixtures.syncs import lesson


@pytest.fixture
async def hours_later(run_jobs):
    with time_machine.travel(now(), tick=True) as clock:

        async def wait(hours):
            clock.shift(timedelta(hours=hours))
            await run_jobs()

        yield wait


def handle_ids(calendar):
    with reading() as db:
        return set(db.exec(select(EventHandle.id).where(EventHandle.calendar_id == calendar.id)))


async def listed(user, source):
    return [
        event.key
        for event in (await read_events(user.actor, Window(at(0, 0), at(400, 0)), [source.id])).events
    ]


@both_databases
async def test_handles_of_renewed_uids_go_and_those_of_living_events_stay(school, user, hours_later):
    source, serve = school
    await serve(lesson(3, uid="moved"), lesson(4, uid="flickers"))
    moved, flickers = await listed(user, source)
    for _ in range(3):
        await serve(lesson(1), lesson(2), lesson(900, uid="moved"))
        await listed(user, source)
    await serve(lesson(900, uid="moved"))
    await hours_later(2)
    assert len(handle_ids(source)) == 8
    await serve(lesson(4, uid="flickers"), lesson(900, uid="moved"))
    await hours_later(7)
    assert handle_ids(source) == {int(moved), int(flickers)}
    await serve()
    await hours_later(7)
    await hours_later(7)
    await serve(lesson(4, uid="flickers"), lesson(900, uid="moved"))
    assert [(await get_event(user.actor, each)).title for each in (moved, flickers)] == [
        "Lesson 900",
        "Lesson 4",
    ]


async def test_a_handle_stays_while_a_copy_names_it(school, work, user, start_sync, hours_later):
    source, serve = school
    await serve(lesson(1))
    sync = await start_sync(source, work, "busy")
    await sync.do(syncs.set_paused, paused=True)
    [named] = handle_ids(source)
    await serve(lesson(1))
    await hours_later(2)
    await hours_later(7)
    assert named in handle_ids(source)
    await sync.do(syncs.set_paused, paused=False)
    await hours_later(2)
    await hours_later(7)
    assert named not in handle_ids(source)


async def test_a_rule_still_hears_of_a_deletion_that_its_scan_had_missed(
    school, user, make_rule, hours_later, monkeypatch
):
    source, serve = school
    await serve(lesson(1, uid="a"), lesson(2, uid="b"))
    rule = make_rule("deleted", [source], do("notify", "Gone"))
    await hours_later(1)
    await serve(lesson(1, uid="a"), lesson(3))
    await listed(user, source)
    await serve(lesson(1, uid="a"))
    with monkeypatch.context() as patch:
        patch.setattr(source.provider, "read", AsyncMock(side_effect=ProviderError("Down.")))
        await hours_later(2)
        await hours_later(7)
    await hours_later(1)
    await hours_later(1)
    assert (await rule.statuses(), len(handle_ids(source))) == (["success"], 2)


async def test_deleting_handles_outdates_the_windows_of_other_processes(school, user, hours_later):
    source, serve = school
    await serve(lesson(3))
    await listed(user, source)
    await serve(lesson(4))
    await hours_later(2)
    version = user.actor.calendar(source.id).version
    await hours_later(7)
    assert user.actor.calendar(source.id).version > version
