"""What every writable provider promises about single events."""

from dataclasses import replace
from datetime import UTC, date, datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from models.values.errors import Conflict, NotFound
from models.values.events import EventChange, EventRef, Scope
from tests.providers.contract.calendar import HOUR, address, at, draft, moved_to


async def test_the_calendar_is_listed_as_writable_and_starts_empty(calendar):
    listed = await calendar.capabilities()
    assert (listed.writable, listed.never_blocks, bool(listed.name)) == (True, False, True)
    assert await calendar.read() == []


async def test_a_created_event_is_the_same_when_written_got_and_read(calendar):
    text = {"title": 'Lunch; Zoë, "A" & <b>', "location": "Café, C:\\new", "description": "1 < 2\nEND:VEVENT"}
    start = datetime(2027, 3, 10, 10, tzinfo=ZoneInfo("America/New_York"))
    created = await calendar.create(start=start, **text)
    for found in (created, await calendar.get(created), *await calendar.read()):
        assert {name: getattr(found, name) for name in text} == text
        assert (found.start, found.end) == (datetime(2027, 3, 10, 15, tzinfo=UTC), start + HOUR)
        assert address(found) == EventRef(created.ref)
        assert not any((found.free, found.private, found.invitation, found.tentative, found.rule))
    assert len(await calendar.read()) == 1


async def test_flags_are_stored_unless_the_answer_says_otherwise(calendar):
    wanted = draft(free=True, private=True, tags=("a,b", "c"), color="#ff0000", reminder_minutes=10)
    written = await calendar.provider.create(calendar.ref, wanted, uuid4().hex)
    (found,) = await calendar.read()
    assert (found.free, found.private, written.guests_notified) == (True, True, False)
    tags = ("a", "b", "c") if "commas in tags" in written.not_stored else ("a,b", "c")
    assert found.tags == (() if "tags" in written.not_stored else tags)
    assert bool(found.color) == ("color" not in written.not_stored)
    found = (await calendar.update(found, free=False, private=False)).occurrence
    assert (found.free, found.private) == (False, False)


async def test_an_online_meeting_has_a_link_unless_the_answer_says_otherwise(calendar):
    written = await calendar.provider.create(calendar.ref, draft(online_meeting=True), uuid4().hex)
    assert bool(written.occurrence.meeting_url) == ("online_meeting" not in written.not_stored)
    assert (await calendar.update(written.occurrence, title="New")).occurrence.meeting_url == (
        written.occurrence.meeting_url
    )


async def test_repeating_a_create_with_its_key_makes_one_event(calendar):
    key = uuid4().hex
    first, again = [await calendar.provider.create(calendar.ref, draft(), key) for _ in range(2)]
    assert first.occurrence.ref == again.occurrence.ref
    assert await calendar.agenda() == [(at(1), "Standup")]


async def test_repeating_a_create_keeps_an_edit_made_since(calendar):
    key = uuid4().hex
    created = await calendar.provider.create(calendar.ref, draft(), key)
    await calendar.update(created.occurrence, title="Edited")
    await calendar.provider.create(calendar.ref, draft(), key)
    assert [found.title for found in await calendar.read()] == ["Edited"]


async def test_an_update_changes_only_the_named_fields(calendar, subject):
    created = await calendar.create(
        location="Lab", description="Notes", private=True, color="#ff0000", attendees=subject.guests
    )
    before = await calendar.get(created)
    written = await calendar.update(created, title="Renamed")
    after = await calendar.get(created)
    assert written.occurrence.title == "Renamed"
    assert after == replace(before, title="Renamed", etag=after.etag)
    assert after.etag != before.etag


async def test_fields_can_be_appended_to_and_cleared(calendar):
    created = await calendar.create(location="Lab", description="Notes")
    found = (
        await calendar.update(created, append_description="More", clear=frozenset({"location"}))
    ).occurrence
    assert (found.location, found.description.split()) == ("", ["Notes", "More"])


async def test_a_stale_etag_changes_nothing(calendar):
    stale = await calendar.get(await calendar.create())
    await calendar.update(stale, title="Theirs")
    with pytest.raises(Conflict):
        await calendar.provider.update(
            calendar.ref, address(stale), EventChange(title="Ours"), Scope.SERIES, stale.etag
        )
    with pytest.raises(Conflict):
        await calendar.provider.delete(calendar.ref, address(stale), Scope.SERIES, stale.etag)
    assert await calendar.agenda() == [(at(1), "Theirs")]


async def test_a_deleted_event_is_not_found(calendar):
    gone = await calendar.get(await calendar.create())
    await calendar.create("Stays", at(2))
    assert (await calendar.delete(gone)).occurrence is None
    assert await calendar.agenda() == [(at(2), "Stays")]
    with pytest.raises(NotFound):
        await calendar.get(gone)
    with pytest.raises(NotFound):
        await calendar.provider.update(
            calendar.ref, address(gone), EventChange(title="x"), Scope.SERIES, None
        )
    with pytest.raises(NotFound):
        await calendar.provider.delete(calendar.ref, address(gone), Scope.SERIES, None)


async def test_an_all_day_event_keeps_its_dates_through_renames(calendar):
    created = await calendar.create("Trip", date(2027, 3, 3))
    for title in ("Journey", "Voyage"):
        await calendar.update(created, title=title)
    (found,) = await calendar.read()
    assert (found.start, found.end, found.title) == (date(2027, 3, 3), date(2027, 3, 4), "Voyage")


async def test_an_event_can_become_all_day_and_timed_again(calendar):
    created = await calendar.create()
    await calendar.update(created, start=date(2027, 3, 2), end=date(2027, 3, 4))
    assert [(x.start, x.end) for x in await calendar.read()] == [(date(2027, 3, 2), date(2027, 3, 4))]
    await calendar.update(created, **moved_to(at(5)))
    assert await calendar.agenda() == [(at(5), "Standup")]
