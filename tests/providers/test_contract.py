"""What every provider promises. Berlin's clocks go forward on 28 March 2027."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from models.values.errors import Conflict, Invalid, NotFound
from models.values.events import EventChange, EventDraft, EventRef, Scope, Window, instant
from tests.fixtures.subjects import ZONE

HOUR = timedelta(hours=1)
WEEKLY = "FREQ=WEEKLY;COUNT=4"


def at(day, hour=9, month=3):
    return datetime(2027, month, day, hour, tzinfo=ZONE)


def draft(title="Standup", start=None, **fields):
    start = start or at(1)
    length = HOUR if isinstance(start, datetime) else timedelta(days=1)
    return EventDraft(**{"title": title, "start": start, "end": start + length, **fields})


def moved_to(start):
    return {"start": start, "end": start + HOUR}


def address(found):
    return EventRef(found.ref, found.recurrence_id)


class Calendar:
    """The subject's calendar, used as the services use it: read live, then write with the etag."""

    def __init__(self, subject):
        self.provider, self.ref = subject.provider, subject.calendar

    async def capabilities(self):
        return next(x for x in (await self.provider.list_calendars()).calendars if x.ref == self.ref)

    async def create(self, *arguments, **fields):
        return (await self.provider.create(self.ref, draft(*arguments, **fields), uuid4().hex)).occurrence

    async def series(self, **fields):
        await self.create(rule=WEEKLY, **fields)
        return await self.read()

    async def series_with_exceptions(self):
        """Mondays at nine, without the second, and with the third as "Review" at three."""
        first, second, third, _ = await self.series()
        await self.delete(second, Scope.OCCURRENCE)
        await self.update(third, Scope.OCCURRENCE, title="Review", **moved_to(at(15, 15)))
        return first

    async def read(self, start=None, end=None):
        window = Window(start or at(1, month=2), end or at(1, month=5))
        reading = await self.provider.read(self.ref, window)
        assert reading.problems == []
        return sorted(reading.occurrences, key=lambda found: instant(found.start, ZONE))

    async def agenda(self):
        return [(found.start, found.title) for found in await self.read()]

    async def get(self, found):
        return await self.provider.get(self.ref, address(found))

    async def update(self, found, scope=Scope.SERIES, **fields):
        etag = (await self.get(found)).etag
        return await self.provider.update(self.ref, address(found), EventChange(**fields), scope, etag)

    async def delete(self, found, scope=Scope.SERIES):
        return await self.provider.delete(self.ref, address(found), scope, (await self.get(found)).etag)

    async def respond(self, found, response, scope=Scope.SERIES):
        return await self.provider.respond(self.ref, address(found), response, scope, None)


@pytest.fixture
def calendar(subject):
    return Calendar(subject)


@contextmanager
def refused_if_it_cannot(subject, what):
    """Gives whether the step should have taken effect."""
    if what in subject.cannot:
        with pytest.raises(Invalid):
            yield False
    else:
        yield True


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
    assert found.tags == (() if "tags" in written.not_stored else ("a,b", "c"))
    assert bool(found.color) == ("color" not in written.not_stored)
    found = (await calendar.update(found, free=False, private=False)).occurrence
    assert (found.free, found.private) == (False, False)


async def test_an_online_meeting_has_a_link_unless_the_answer_says_otherwise(calendar):
    written = await calendar.provider.create(calendar.ref, draft(online_meeting=True), uuid4().hex)
    assert bool(written.occurrence.meeting_url) == ("online_meeting" not in written.not_stored)
    assert (await calendar.update(written.occurrence, title="New")).occurrence.meeting_url == (
        written.occurrence.meeting_url
    )


async def test_a_read_holds_all_that_overlap_the_window(calendar):
    await calendar.create("Long", at(1), end=at(20))
    await calendar.create("Into", at(10, 8), end=at(10, 10))
    await calendar.create("Day", date(2027, 3, 10))
    await calendar.create("Far", at(25))
    assert {found.title for found in await calendar.read(at(10, 9), at(10, 12))} == {"Long", "Into", "Day"}


async def test_repeating_a_create_with_its_key_makes_one_event(calendar):
    key = uuid4().hex
    first, again = [await calendar.provider.create(calendar.ref, draft(), key) for _ in range(2)]
    assert first.occurrence.ref == again.occurrence.ref
    assert await calendar.agenda() == [(at(1), "Standup")]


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


async def test_an_all_day_series_stays_on_its_weekday(calendar):
    found = await calendar.series(start=date(2027, 3, 22))
    assert [x.recurrence_id for x in found] == ["20270322", "20270329", "20270405", "20270412"]
    await calendar.delete(found[1], Scope.OCCURRENCE)
    assert [x.start for x in await calendar.read()] == [
        date(2027, 3, 22),
        date(2027, 4, 5),
        date(2027, 4, 12),
    ]


async def test_a_series_keeps_its_wall_time_when_the_clocks_change(calendar):
    found = await calendar.series(start=at(22).astimezone(UTC))
    assert [x.start for x in found] == [at(22), at(29), at(5, month=4), at(12, month=4)]
    assert [x.recurrence_id for x in found[:2]] == ["20270322T080000Z", "20270329T070000Z"]
    assert len({x.ref for x in found}) == 1


async def test_a_series_follows_the_zone_it_was_given(calendar):
    zone = ZoneInfo("America/New_York")
    found = await calendar.series(start=datetime(2027, 3, 8, 9, tzinfo=zone), time_zone=zone.key)
    assert [x.start.astimezone(zone).hour for x in found] == [9] * 4


async def test_get_gives_an_occurrence_with_its_rule_or_else_the_first(calendar):
    first, second, *_ = await calendar.series()
    got = await calendar.get(second)
    assert (got.start, got.recurrence_id) == (at(8), second.recurrence_id)
    assert {"FREQ=WEEKLY", "COUNT=4"} <= set(got.rule.split(";"))
    assert (await calendar.provider.get(calendar.ref, EventRef(first.ref))).start == at(1)
    with pytest.raises(NotFound):
        await calendar.provider.get(calendar.ref, EventRef(first.ref, "20270302T080000Z"))


async def test_one_occurrence_is_changed_or_deleted_alone(calendar):
    await calendar.series_with_exceptions()
    assert await calendar.agenda() == [(at(1), "Standup"), (at(15, 15), "Review"), (at(22), "Standup")]
    review = (await calendar.read())[1]
    assert review.recurrence_id == "20270315T080000Z"
    with pytest.raises(NotFound):
        await calendar.provider.get(calendar.ref, EventRef(review.ref, "20270308T080000Z"))
    await calendar.delete(review, Scope.OCCURRENCE)
    assert await calendar.agenda() == [(at(1), "Standup"), (at(22), "Standup")]


async def test_an_occurrence_moved_far_away_is_read_at_its_new_time(calendar):
    *_, last = await calendar.series()
    await calendar.update(last, Scope.OCCURRENCE, **moved_to(at(20, month=4)))
    assert [x.start for x in await calendar.read(at(19, month=4), at(21, month=4))] == [at(20, month=4)]
    assert await calendar.read(at(22, 0), at(23, 0)) == []


async def test_an_occurrence_can_move_past_the_next(calendar, subject):
    first, *_ = await calendar.series()
    with refused_if_it_cannot(subject, "move_past_neighbour") as done:
        await calendar.update(first, Scope.OCCURRENCE, **moved_to(at(10)))
    assert [x.start for x in await calendar.read()] == [
        at(day) for day in sorted([10 if done else 1, 8, 15, 22])
    ]


@pytest.mark.parametrize(
    ("position", "scope", "left"),
    [(2, Scope.FOLLOWING, [1, 8]), (0, Scope.FOLLOWING, []), (2, Scope.SERIES, [])],
)
async def test_deleting_takes_its_scope(calendar, position, scope, left):
    await calendar.delete((await calendar.series())[position], scope)
    assert await calendar.agenda() == [(at(day), "Standup") for day in left]


async def test_changing_the_following_leaves_the_earlier_and_the_count(calendar):
    third = (await calendar.series(location="Lab"))[2]
    written = await calendar.update(third, Scope.FOLLOWING, title="Later", **moved_to(at(15, 11)))
    earlier, later = [(at(1), "Standup"), (at(8), "Standup")], [(at(15, 11), "Later"), (at(22, 11), "Later")]
    assert await calendar.agenda() == earlier + later
    found = await calendar.get(written.occurrence)
    assert (found.start, found.location) == (at(15, 11), "Lab")


async def test_changing_the_following_keeps_their_exceptions(calendar, subject):
    _, second, third, fourth = await calendar.series()
    await calendar.delete(third, Scope.OCCURRENCE)
    await calendar.update(fourth, Scope.OCCURRENCE, title="Review")
    with refused_if_it_cannot(subject, "split_series_with_exceptions") as done:
        await calendar.update(second, Scope.FOLLOWING, title="Later")
    title = "Later" if done else "Standup"
    assert await calendar.agenda() == [(at(1), "Standup"), (at(8), title), (at(22), "Review")]


async def test_a_series_moves_by_as_much_as_the_addressed_occurrence(calendar):
    third = (await calendar.series())[2]
    written = await calendar.update(third, **moved_to(at(16, 11)))
    assert [x.start for x in await calendar.read()] == [at(day, 11) for day in (2, 9, 16, 23)]
    assert written.occurrence.recurrence_id == "20270316T100000Z"
    assert (await calendar.get(written.occurrence)).start == at(16, 11)


async def test_a_moved_series_takes_its_exceptions_along(calendar, subject):
    first = await calendar.series_with_exceptions()
    with refused_if_it_cannot(subject, "move_series_with_exceptions") as done:
        await calendar.update(first, **moved_to(at(1, 11)))
    hour = 11 if done else 9
    expected = [(at(1, hour), "Standup"), (at(15, 15), "Review"), (at(22, hour), "Standup")]
    assert await calendar.agenda() == expected


async def test_renaming_a_series_keeps_its_exceptions(calendar):
    await calendar.update(await calendar.series_with_exceptions(), title="Sync")
    assert await calendar.agenda() == [(at(1), "Sync"), (at(15, 15), "Review"), (at(22), "Sync")]


async def test_a_rule_can_be_given_and_changed(calendar):
    await calendar.update(await calendar.create(), rule=WEEKLY)
    await calendar.update((await calendar.read())[0], rule="FREQ=DAILY;COUNT=2")
    assert [x.start for x in await calendar.read()] == [at(1), at(2)]


async def test_a_copy_marker_is_read_back_on_every_occurrence_and_survives_edits(calendar):
    first, second, *_ = await calendar.series(copy_marker="sync:1;a,b")
    await calendar.update(second, Scope.OCCURRENCE, title="Other")
    await calendar.update(first, location="Lab")
    assert [x.copy_marker for x in await calendar.read()] == ["sync:1;a,b"] * 4


async def test_guests_are_kept_and_notified_where_the_calendar_delivers_mail(calendar, subject):
    mails, (ada, bo) = (await calendar.capabilities()).delivers_mail, subject.guests
    created = await calendar.provider.create(calendar.ref, draft(attendees=(ada,)), uuid4().hex)
    assert (created.occurrence.organizer.email, created.occurrence.invitation) == (subject.owner, False)
    added = await calendar.update(created.occurrence, add_attendees=(bo, ada.upper()))
    assert sorted(x.email for x in added.occurrence.attendees if x.email != subject.owner) == [ada, bo]
    removed = await calendar.update(created.occurrence, remove_attendees=(ada,))
    assert {x.email for x in removed.occurrence.attendees} - {subject.owner} == {bo}
    deleted = await calendar.delete(created.occurrence)
    assert [x.guests_notified for x in (created, added, removed, deleted)] == [mails] * 4


async def test_a_split_keeps_the_guests(calendar, subject):
    third = (await calendar.series(attendees=subject.guests))[2]
    with refused_if_it_cannot(subject, "split_series_with_guests") as done:
        await calendar.update(third, Scope.FOLLOWING, title="Later")
    found = await calendar.read()
    assert [x.title for x in found] == ["Standup"] * 2 + ["Later" if done else "Standup"] * 2
    assert all({guest.email for guest in x.attendees} >= set(subject.guests) for x in found)


@pytest.mark.parametrize("rule", [None, WEEKLY])
async def test_an_answer_reaches_the_organiser_or_changes_nothing(calendar, subject, rule):
    await subject.invite(draft(rule=rule))
    found, *_ = before = await calendar.read()
    assert (found.invitation, found.organizer.email) == (True, subject.guests[0])
    assert found.my_response == "needs_action"
    if not (await calendar.capabilities()).delivers_mail:
        with pytest.raises(Invalid, match="calendar app"):
            await calendar.respond(found, "accepted")
        assert await calendar.read() == before
        return
    for response in ("tentative", "accepted"):
        written = await calendar.respond(found, response)
        assert (written.occurrence.my_response, written.guests_notified) == (response, True)
        assert await subject.heard() == response
    after = await calendar.read()
    assert [x.my_response for x in after] == ["accepted"] * len(before)
    assert {x.email: x.response for x in after[0].attendees}[subject.guests[1]] == "needs_action"


async def test_one_occurrence_can_be_answered_alone(calendar, subject):
    if not (await calendar.capabilities()).delivers_mail:
        pytest.skip("The calendar delivers no mail.")
    await subject.invite(draft(rule=WEEKLY))
    with refused_if_it_cannot(subject, "answer_occurrence") as done:
        await calendar.respond((await calendar.read())[1], "tentative", Scope.OCCURRENCE)
    answers = [x.my_response for x in await calendar.read()]
    assert answers == [
        "needs_action",
        "tentative" if done else "needs_action",
        "needs_action",
        "needs_action",
    ]


async def test_an_own_event_cannot_be_answered(calendar):
    created = await calendar.create()
    with pytest.raises(Invalid):
        await calendar.respond(created, "accepted")
    assert (await calendar.get(created)).attendees == ()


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
