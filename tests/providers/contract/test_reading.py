"""What every provider promises about reading, the read-only feed and Tasks providers included."""

from datetime import date
from uuid import uuid4

import pytest

from models.values.errors import Forbidden, NotFound
from models.values.events import EventChange, EventRef, Scope, Window
from providers.tasks import TasksProvider
from tests.fixtures.subjects import READ_ONLY_SUBJECTS, SUBJECTS
from tests.providers.contract.calendar import address, at, draft

every_provider = pytest.mark.parametrize("subject", SUBJECTS + READ_ONLY_SUBJECTS, indirect=True)
read_only_providers = pytest.mark.parametrize("subject", READ_ONLY_SUBJECTS, indirect=True)


@pytest.fixture
def put(subject):
    async def put(*arguments, **fields):
        wanted = draft(*arguments, **fields)
        if subject.put:
            subject.put(wanted)
        else:
            await subject.provider.create(subject.calendar, wanted, uuid4().hex)

    return put


@every_provider
async def test_a_read_holds_all_that_overlap_the_window(calendar, subject, put):
    # A task's slot lasts a day at most.
    start, end = (at(9, 22), at(10, 14)) if isinstance(subject.provider, TasksProvider) else (at(1), at(20))
    await put("Long", start, end=end)
    await put("Into", at(10, 8), end=at(10, 10))
    await put("Day", date(2027, 3, 10))
    await put("Far", at(25))
    assert {found.title for found in await calendar.read(at(10, 9), at(10, 12))} == {"Long", "Into", "Day"}


@every_provider
async def test_an_event_is_the_same_when_read_and_got(calendar, put):
    text = {"title": 'Lunch; Zoë, "A" & <b>', "location": "Café, C:\\new", "description": "1 < 2\nEND:VEVENT"}
    await put(start=at(10), **text)
    (listed,) = await calendar.read()
    for found in (listed, await calendar.get(listed)):
        assert {name: getattr(found, name) for name in text} == text
        assert (found.start, found.end, found.free) == (at(10), at(10, 10), False)
        assert address(found) == EventRef(listed.ref)


@every_provider
async def test_an_event_keeps_its_ref_and_dates_when_others_arrive(calendar, put):
    await put("Trip", date(2027, 3, 3))
    (before,) = await calendar.read()
    await put("Earlier", at(1))
    earlier, after = await calendar.read()
    assert (after.ref, after.start, after.end) == (before.ref, date(2027, 3, 3), date(2027, 3, 4))
    assert earlier.ref != after.ref


@read_only_providers
async def test_a_read_only_calendar_is_listed_as_such_and_starts_empty(calendar):
    listed = await calendar.capabilities()
    assert (listed.writable, listed.delivers_mail, bool(listed.name)) == (False, False, True)
    assert await calendar.read() == []
    with pytest.raises(NotFound):
        await calendar.provider.get(calendar.ref, EventRef("12345"))


@read_only_providers
async def test_a_read_only_calendar_refuses_every_write(calendar, put):
    await put()
    (found,) = await calendar.read()
    provider, target, window = calendar.provider, address(found), Window(at(1), at(2))
    change = (target, EventChange(title="Changed"), Scope.SERIES, None)
    for write, arguments in (
        (provider.create, (draft(), uuid4().hex)),
        (provider.update, change),
        (provider.delete, (target, Scope.SERIES, None)),
        (provider.respond, (target, "accepted", Scope.SERIES, None)),
        (provider.restore, (found.ref, None, None)),
        (provider.preview_create, (draft(), window)),
        (provider.preview_update, (*change, window)),
    ):
        with pytest.raises(Forbidden):
            await write(calendar.ref, *arguments)
    assert await calendar.read() == [found]
