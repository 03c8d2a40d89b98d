"""What every writable provider promises about series."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from models.values.errors import NotFound
from models.values.events import EventRef, Scope
from tests.providers.contract.calendar import WEEKLY, at, moved_to, refused_if_it_cannot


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
