from datetime import date, time

import pytest

from models.values.errors import Invalid
from models.values.working_hours import Period
from services import identity
from tests.fixtures.groups import act
from tests.mcp_tools.test_free_time import clock_times, codes, free

WEEK = [Period("TU", time(9), time(12)), Period("TU", time(13), time(17)), Period("WE", time(8), time(11))]


@pytest.fixture
def planner(assistant, work, set_clock):
    return assistant(work.shared("busy"), allow=["planning", "tasks"], path="/api/mcp")


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({}, ["09:00-12:00", "13:00-17:00", "08:00-11:00"]),
        ({"earliest": "11:30"}, ["11:30-12:00", "13:00-17:00"]),
        ({"earliest": "14:00"}, ["14:00-17:00"]),
        ({"latest": "10:00"}, ["09:00-10:00", "08:00-10:00"]),
        ({"latest": "24:00"}, ["09:00-12:00", "13:00-00:00", "08:00-00:00"]),
        ({"earliest": "12:00", "latest": "13:00"}, ["12:00-13:00", "12:00-13:00"]),
    ],
)
async def test_hours_differ_by_weekday_and_have_a_break(user, planner, bounds, expected):
    act(user, identity.set_working_periods, WEEK)
    assert clock_times(await free(planner, "2027-03-22", "2027-03-26", **bounds)) == expected


async def test_a_week_in_new_york_offers_no_night(user, planner):
    [stay] = act(user, identity.add_stay, date(2027, 3, 22), date(2027, 3, 23), "America/New_York")
    found = await free(planner, "2027-03-23", "2027-03-24", time_zone="America/New_York")
    assert (clock_times(found), codes(found)) == (["09:00-17:00", "04:00-12:00"], ["other_zone"])
    assert clock_times(await free(planner, earliest="09:00", latest="10:00")) == ["14:00-15:00"]
    at_home = await free(planner, earliest="09:00", latest="10:00", time_zone="Europe/Berlin")
    assert clock_times(at_home) == ["09:00-10:00"]
    await planner.call("primecal_tasks_create", title="Report", durationMinutes=60, autoScheduled=True)
    assert clock_times(await free(planner, "2027-03-22")) == ["15:00-22:00"]
    act(user, identity.remove_stay, stay)
    assert clock_times(await free(planner)) == ["09:00-17:00"]


def test_impossible_breaks_and_trips_are_refused(user, set_clock):
    with pytest.raises(Invalid, match="A break must lie within"):
        act(
            user,
            identity.set_working_periods,
            [Period("MO", time(9), time(14)), Period("MO", time(13), time(17))],
        )
    act(user, identity.add_stay, date(2027, 4, 1), date(2027, 4, 5), "Asia/Tokyo")
    for first, last, cause in ((5, 9, "already set to Asia/Tokyo"), (9, 8, "before the first")):
        with pytest.raises(Invalid, match=cause):
            act(user, identity.add_stay, date(2027, 4, first), date(2027, 4, last), "UTC")


async def test_a_task_for_low_energy_goes_late_in_the_day_and_not_before_the_break(user, planner):
    act(user, identity.set_working_periods, WEEK)
    await planner.call(
        "primecal_tasks_create", title="Filing", durationMinutes=60, autoScheduled=True, context="low_energy"
    )
    assert clock_times(await free(planner)) == ["09:00-12:00", "13:00-14:00", "15:00-17:00"]
