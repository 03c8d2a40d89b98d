import asyncio
from dataclasses import replace

import pytest
from sqlmodel import delete, func, select

from models.system.database import transaction
from models.tables.builtin import BuiltinObject
from models.tables.users import User
from models.values.errors import Conflict, Invalid, NotFound
from models.values.events import EventChange, EventDraft, EventRef, Scope, Window
from providers.base import MAX_REPLY_BYTES
from providers.builtin import ImportResult
from tests.fixtures.instance import both_databases
from tests.providers.ical.samples import YEAR, at, berlin, calendar, event

NINE = berlin("DTSTART", "0301T0900")
DRAFT = EventDraft(title="Team", start=at("03-01 09:00"), end=at("03-01 10:00"))
KEY = "0" * 32


@pytest.fixture
def store(make_builtin_store):
    return make_builtin_store()


async def titles(store, window=YEAR):
    return sorted(found.title for found in (await store.read(window)).occurrences)


@both_databases
async def test_importing_again_updates_and_never_duplicates(store):
    def file(stamp, title):
        nameless = event(NINE, f"DTSTAMP:{stamp}", "SUMMARY:Twin", uid=None)
        return calendar(nameless, nameless, event(NINE, f"DTSTAMP:{stamp}", f"SUMMARY:{title}\0"))

    assert store.load(file("20270101T000000Z", "Old")) == ImportResult(3, 0, 0, [])
    assert store.load(file("20270102T000000Z", "New")) == ImportResult(0, 1, 2, [])
    assert await titles(store) == ["New", "Twin", "Twin"]


async def test_importing_an_older_file_keeps_later_edits(store):
    ref = (await store.provider.create(store.ref, DRAFT, KEY)).occurrence.ref
    exported = store.export()
    assert store.load(exported) == ImportResult(0, 0, 1, [])
    await store.provider.update(store.ref, EventRef(ref), EventChange(title="Crew"), Scope.SERIES, None)
    assert "newer here" in store.load(exported).problems[0]
    assert await titles(store) == ["Crew"]


async def test_an_import_says_what_it_left_out(store):
    result = store.load(calendar(event(NINE), event("DTSTART:x", uid="two"), "BEGIN:VTODO\nEND:VTODO"))
    assert (result.added, len(result.problems)) == (1, 2)
    assert (await store.read(YEAR)).problems == []


def test_a_file_past_the_limit_is_refused(store):
    with pytest.raises(Invalid, match="50 MiB"):
        store.load(calendar().encode().ljust(MAX_REPLY_BYTES + 1))


@both_databases
async def test_events_of_any_length_are_found_from_a_window_in_their_last_day(store):
    long = [
        event(f"DTSTART:{start}", "DTEND:20270602", "SUMMARY:Long", uid=start)
        for start in ("20270601", "20270501", "20260601", "20200101", "19000101")
    ]
    series = [
        event("DTSTART:19800601", "RRULE:FREQ=YEARLY", "SUMMARY:Endless", uid="a"),
        event("DTSTART:20270101", "RRULE:FREQ=MONTHLY;COUNT=6", "SUMMARY:Counted", uid="b"),
        event("DTSTART:20270101", "RDATE:20270601", "SUMMARY:Added", uid="c"),
        event("DTSTART:20280101", "RRULE:FREQ=DAILY;COUNT=2", uid="d"),
        event("RECURRENCE-ID:20280102", "DTSTART:20270601", "SUMMARY:Moved", uid="d"),
    ]
    store.load(calendar(*long, *series, event(NINE)))
    found = await titles(store, Window(at("06-01 12:00"), at("06-01 13:00")))
    assert found == ["Added", "Counted", "Endless", *["Long"] * 5, "Moved"]


@both_databases
async def test_of_edits_made_at_once_from_one_etag_exactly_one_succeeds(store):
    found = (await store.provider.create(store.ref, DRAFT, KEY)).occurrence
    edits = (
        store.provider.update(
            store.ref, EventRef(found.ref), EventChange(title=title), Scope.SERIES, found.etag
        )
        for title in "abcd"
    )
    results = await asyncio.gather(*edits, return_exceptions=True)
    [winner] = [result for result in results if not isinstance(result, Conflict)]
    assert await titles(store) == [winner.occurrence.title]


async def test_a_split_that_meets_a_concurrent_edit_leaves_no_second_series(store, monkeypatch):
    provider, put = store.provider, store.provider.put
    ref = (await provider.create(store.ref, replace(DRAFT, rule="FREQ=DAILY;COUNT=2"), KEY)).occurrence.ref

    async def put_after_another(calendar, target, text, previous):
        if previous:
            await put(calendar, target, previous.text.replace("Team", "Theirs"), previous)
        return await put(calendar, target, text, previous)

    monkeypatch.setattr(provider, "put", put_after_another)
    with pytest.raises(Conflict):
        await provider.update(
            store.ref, EventRef(ref, "20270302T080000Z"), EventChange(title="Ours"), Scope.FOLLOWING, None
        )
    assert await titles(store) == ["Theirs", "Theirs"]


async def test_a_provider_reaches_only_its_own_accounts_calendars(store, make_builtin_store):
    other = make_builtin_store("Private")
    assert [one.name for one in (await store.provider.list_calendars()).calendars] == ["Work"]
    with pytest.raises(NotFound):
        await store.provider.read(other.ref, YEAR)


async def test_nothing_is_mailed_and_a_reply_points_to_the_calendar_app(store):
    written = await store.provider.create(store.ref, replace(DRAFT, attendees=("bo@example.org",)), KEY)
    assert not written.guests_notified
    with pytest.raises(Invalid, match="calendar app"):
        await store.provider.respond(
            store.ref, EventRef(written.occurrence.ref), "accepted", Scope.SERIES, None
        )


@both_databases
def test_events_go_with_their_user(store):
    assert store.load(calendar(event(NINE))).added == 1
    with transaction() as db:
        db.exec(delete(User))
        assert db.exec(select(func.count(BuiltinObject.id))).one() == 0
