"""What every writable provider promises to undo and to recovery after a crash."""

from uuid import uuid4

import pytest

from models.values.errors import Conflict
from models.values.events import EventChange, Scope, Window
from tests.providers.contract.calendar import WEEKLY, address, at, draft, moved_to


async def test_restoring_undoes_an_update_unless_the_event_changed_again(calendar):
    provider, created = calendar.provider, await calendar.create()
    earlier = await provider.snapshot(calendar.ref, created.ref)
    assert (await provider.snapshot(calendar.ref, created.ref)).revision == earlier.revision
    await calendar.update(created, title="Changed", location="Lab", **moved_to(at(2)))
    with pytest.raises(Conflict):
        await provider.restore(calendar.ref, created.ref, earlier, earlier.revision)
    present = await provider.snapshot(calendar.ref, created.ref)
    ref = await provider.restore(calendar.ref, created.ref, earlier, present.revision)
    assert [(x.ref, x.start, x.title, x.location) for x in await calendar.read()] == [
        (ref, at(1), "Standup", "")
    ]


async def test_restoring_undoes_a_creation(calendar):
    provider, created = calendar.provider, await calendar.create()
    present = await provider.snapshot(calendar.ref, created.ref)
    await provider.restore(calendar.ref, created.ref, None, present.revision)
    assert await calendar.read() == []
    assert await provider.snapshot(calendar.ref, created.ref) is None


async def test_restoring_brings_back_a_deleted_series_with_its_exceptions(calendar):
    provider, first = calendar.provider, await calendar.series_with_exceptions()
    agenda, earlier = await calendar.agenda(), await provider.snapshot(calendar.ref, first.ref)
    await calendar.delete(first)
    ref = await provider.restore(calendar.ref, first.ref, earlier, None)
    assert await calendar.agenda() == agenda
    assert {x.ref for x in await calendar.read()} == {ref}


async def test_restoring_brings_back_a_deleted_occurrence(calendar):
    provider, (first, second, *_) = calendar.provider, await calendar.series()
    earlier = await provider.snapshot(calendar.ref, first.ref)
    await calendar.delete(second, Scope.OCCURRENCE)
    present = await provider.snapshot(calendar.ref, first.ref)
    assert present.revision != earlier.revision
    await provider.restore(calendar.ref, first.ref, earlier, present.revision)
    assert await calendar.agenda() == [(at(day), "Standup") for day in (1, 8, 15, 22)]


async def test_what_a_write_made_is_found_by_its_key(calendar):
    provider, ref, window = calendar.provider, calendar.ref, Window(at(1, 0), at(30, 0))
    single, series, second_half = (uuid4().hex for _ in range(3))
    made = [
        await provider.create(ref, draft("Single", at(2)), single),
        await provider.create(ref, draft(rule=WEEKLY), series),
    ]
    assert await provider.find_created(ref, second_half, window) is None
    third = address((await calendar.read())[3])
    change = EventChange(title="Later")
    made.append(await provider.update(ref, third, change, Scope.FOLLOWING, None, second_half))
    found = [await provider.find_created(ref, key, window) for key in (single, series, second_half)]
    assert found == [each.occurrence.ref for each in made]


async def test_every_edit_changes_the_content_and_taking_it_back_restores_it(calendar):
    first, second, third, _ = await calendar.series()

    async def snapshot():
        return await calendar.provider.snapshot(calendar.ref, first.ref)

    original = await snapshot()
    for found, scope, fields in (
        (first, Scope.SERIES, {"description": "Notes"}),
        (first, Scope.SERIES, {"reminder_minutes": 42}),
        (first, Scope.SERIES, {"rule": "FREQ=WEEKLY;COUNT=5"}),
        (second, Scope.OCCURRENCE, {"location": "Lab"}),
        (third, Scope.OCCURRENCE, moved_to(at(15, 15))),
    ):
        await calendar.update(found, scope, **fields)
        edited = await snapshot()
        assert edited.content != original.content, fields
        await calendar.provider.restore(calendar.ref, first.ref, original, edited.revision)
        assert (await snapshot()).content == original.content, fields
    await calendar.delete(second, Scope.OCCURRENCE)
    assert (await snapshot()).content != original.content
