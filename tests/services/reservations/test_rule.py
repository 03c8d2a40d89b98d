from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models.system.database import transaction
from models.values.errors import Conflict, Forbidden, Invalid
from models.values.events import Window
from services import reservations
from services.reservations import BookingRequest
from services.reservations.slots import days_window
from tests.fixtures.instance import both_databases
from tests.fixtures.reservations import BERLIN, Venue, at, attached_event

MINUTE = timedelta(minutes=1)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@settings(
    max_examples=20, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    zone=st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]),
    day=st.sampled_from([date(2030, 3, 25), date(2030, 3, 31), date(2030, 4, 7), date(2030, 10, 27)]),
    hours=st.sampled_from(["00:00-06:00", "22:00-04:00", "01:30-04:00, 12:00-16:00"]),
    slot=st.sampled_from([60, 90, 120]),
    buffers=st.tuples(*[st.sampled_from([0, 30])] * 2),
    notice=st.sampled_from([0, 180]),
    capacities=st.lists(st.integers(1, 3), min_size=1, max_size=2),
    wishes=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 1), st.integers(1, 3)), max_size=6),
)
def test_every_offered_slot_can_be_booked_and_no_other(
    user, time_machine, zone, day, hours, slot, buffers, notice, capacities, wishes
):
    time_machine.move_to(utc("2030-03-25T00:45"), tick=False)
    venue, actor = Venue(user, zone=zone), user.actor
    kind = venue.offer("Room", capacities, hours=hours, slot_minutes=slot, buffer_minutes=buffers[0])

    def attempt(db, start, end, quantity):
        try:
            return reservations.book(
                db, actor, venue.id, BookingRequest(type_id=kind, start=start, end=end, quantity=quantity)
            )
        except (Conflict, Invalid):
            return None

    slots = venue.slots(kind, day)
    with transaction() as db:
        runs = [(slots[first % len(slots) :][: more + 1], quantity) for first, more, quantity in wishes]
        made = list(
            filter(None, [attempt(db, run[0].start, run[-1].end, quantity) for run, quantity in runs])
        )
    # A new buffer shifts the slots, so that the reservations made so far lie across them.
    changed = {"slot_minutes": slot, "buffer_minutes": buffers[1], "notice_minutes": notice}
    venue.do(
        reservations.save_type,
        reservations.TypeSettings(name="Room", opening_hours=[hours] * 7, **changed),
        kind,
    )
    offered = {each.start: each.free for each in venue.slots(kind, day)}

    def taken(resource_id, moment):
        standing = [b for b in made if b.start <= moment < b.end.astimezone(UTC) + buffers[1] * MINUTE]
        return sum(share.quantity for each in standing for share in each.resources if share.id == resource_id)

    window = days_window(day, ZoneInfo(zone))
    with transaction() as db:
        for start in (
            window.start + n * 30 * MINUTE for n in range((window.end - window.start) // (30 * MINUTE))
        ):
            free, end = offered.pop(start, None), start + slot * MINUTE
            assert attempt(db, start, end, (free or 0) + 1) is None
            if free is None:
                continue
            moments = [start + n * MINUTE for n in range(0, slot + buffers[1], 15)]
            room = [
                max(0, capacity - max(taken(resource_id, moment) for moment in moments))
                for resource_id, capacity in zip(venue.resources[kind], capacities, strict=True)
            ]
            assert free == (sum(room) if start >= datetime.now(UTC) + notice * MINUTE else 0)
            if free:
                with db.begin_nested() as trial:
                    assert attempt(db, start, end, free).places == free
                    trial.rollback()
    assert offered == {}


@pytest.mark.parametrize(
    ("zone", "day", "hours", "slot", "first", "last", "count"),
    [
        ("Europe/Berlin", "2030-03-31", "00:00-24:00", 60, "2030-03-30T23:00", "2030-03-31T22:00", 23),
        ("Europe/Berlin", "2030-10-27", "00:00-24:00", 60, "2030-10-26T22:00", "2030-10-27T23:00", 25),
        ("Europe/Berlin", "2030-03-31", "09:00-17:00", 60, "2030-03-31T07:00", "2030-03-31T15:00", 8),
        ("Europe/Berlin", "2030-10-27", "09:00-17:00", 60, "2030-10-27T08:00", "2030-10-27T16:00", 8),
        ("Europe/Berlin", "2030-03-31", "02:30-05:00", 30, "2030-03-31T01:00", "2030-03-31T03:00", 4),
        ("Europe/Berlin", "2030-03-31", "00:00-02:30", 30, "2030-03-30T23:00", "2030-03-31T01:00", 4),
        ("Europe/Berlin", "2030-03-31", "00:00-24:00", 1440, "2030-03-30T23:00", "2030-03-31T22:00", 1),
        ("America/Santiago", "2030-09-08", "00:00-24:00", 60, "2030-09-08T04:00", "2030-09-09T03:00", 23),
    ],
)
def test_days_with_a_clock_change_have_their_real_slots(
    user, time_machine, zone, day, hours, slot, first, last, count
):
    time_machine.move_to(utc("2030-03-01"))
    venue = Venue(user, zone=zone)
    kind = venue.offer(hours=hours, slot_minutes=slot)
    slots = venue.slots(kind, date.fromisoformat(day))
    assert (slots[0].start, slots[-1].end, len(slots)) == (utc(first), utc(last), count)
    assert venue.book(kind, utc(first), utc(last)).quote.slots == count


def test_the_two_hours_that_share_a_name_are_booked_apart(venue, time_machine):
    time_machine.move_to(utc("2030-10-01"))
    kind = venue.offer(capacities=[1], hours="01:00-04:00")
    first = datetime(2030, 10, 27, 2, tzinfo=BERLIN)
    venue.book(kind, first, first.replace(fold=1))
    assert [slot.free for slot in venue.slots(kind, first.date())] == [1, 0, 1, 1]


@both_databases
def test_capacity_is_compared_with_the_peak_and_not_the_sum_of_overlaps(venue):
    studio = venue.offer("Studio", [3])
    venue.book(studio, at(9), quantity=2)
    venue.book(studio, at(10), quantity=2)
    assert venue.book(studio, at(9), at(11)).quote.slots == 2
    with pytest.raises(Conflict):
        venue.book(studio, at(8), at(10))


def test_closed_dates_notice_horizon_and_breaks_are_kept(venue):
    closed = at(9, days=4).date()
    limits = {"closed_dates": f"{closed}", "notice_minutes": 48 * 60, "horizon_days": 5}
    kind = venue.offer(hours="09:00-12:00, 13:00-15:00", **limits)
    assert venue.slots(kind, closed) == []
    assert [venue.free_at(kind, at(9, days=days)) for days in (-1, 1, 3, 5, 6)] == [0, 0, 2, 2, 0]
    for days, why in (
        (-1, "passed"),
        (1, "at least 2,880 minutes"),
        (4, "opening hours"),
        (6, "at most 5 days"),
    ):
        with pytest.raises(Invalid, match=why):
            venue.book(kind, at(9, days=days))
    with pytest.raises(Invalid, match="opening hours"):
        venue.book(kind, at(11, days=3), at(14, days=3))


def test_a_long_reservation_blocks_the_days_after_its_start(venue):
    kind = venue.offer(capacities=[1], hours="00:00-24:00")
    venue.book(kind, at(10, days=1), at(10, days=6))
    assert (venue.free_at(kind, at(9, days=6)), venue.free_at(kind, at(10, days=6))) == (0, 1)
    with pytest.raises(Invalid, match="at most 7 days"):
        venue.book(kind, at(10, days=10), at(10, days=20))


def test_a_party_goes_to_the_tightest_resource_that_holds_it(venue):
    tables = venue.offer("Table", [6, 2, 4])
    assert [share.name for share in venue.book(tables, at(9), quantity=3).resources] == ["Table C"]
    assert [share.quantity for share in venue.book(tables, at(9), quantity=8).resources] == [6, 2]


async def test_a_move_obeys_the_rule_ignores_itself_and_keeps_its_quote(venue, mails):
    lanes = venue.offer(price="10")
    mine = venue.book(lanes, at(9), at(11))
    venue.do(reservations.set_price, lanes, "99", "usd", payment_required=True)
    venue.book(lanes, at(12), resource_ids=venue.resources[lanes][:1])
    venue.do(reservations.move, mine.id, Window(at(10), at(12)))
    assert venue.all()[0].resources == mine.resources
    venue.do(reservations.move, mine.id, Window(at(11), at(13)))
    with pytest.raises(Conflict):
        venue.do(reservations.move, mine.id, Window(at(11), at(13)), venue.resources[lanes][:1])
    moved = venue.all()[0]
    assert (moved.start, moved.resources[0].name, moved.quote) == (
        at(11),
        "Pool lane B",
        (1000, 2, 2000, "eur"),
    )
    assert {attached_event(mail)["SEQUENCE"] for mail in await mails()} == {0, 1, 2}


def test_staff_move_a_reservation_within_the_notice_and_to_another_resource_while_it_runs(
    venue, time_machine
):
    lanes = venue.offer(notice_minutes=180)
    booked, running = venue.book(lanes, at(12)), Window(at(11), at(12))
    with pytest.raises(Invalid, match="whole 60-minute slots"):
        venue.do(reservations.move, booked.id, Window(at(12, 30), at(13, 30)))
    time_machine.move_to(at(10, 30).astimezone(UTC), tick=True)
    venue.do(reservations.move, booked.id, running)
    time_machine.shift(40 * MINUTE)
    venue.do(reservations.move, booked.id, running, venue.resources[lanes][1:])
    assert [(each.start, each.end, each.resources[0].name) for each in venue.all()] == [
        (*running, "Pool lane B")
    ]


def test_a_time_between_the_slots_is_a_conflict_if_taken_and_otherwise_names_the_nearest_slot(venue):
    room = venue.offer("Room", [1])
    venue.book(room, at(10))
    with pytest.raises(Conflict):
        venue.book(room, at(10, 30))
    with pytest.raises(Invalid) as refusal:
        venue.book(room, at(11, 15))
    assert f"from {at(11).isoformat()} to {at(12).isoformat()}" in refusal.value.message


def test_a_pending_reservation_blocks_until_staff_decide(venue, make_user):
    member, other = (venue.add(make_user(name), "member") for name in ("Mia", "Max"))
    kind = venue.offer(capacities=[1], needs_confirmation=True)
    asked = venue.book(kind, at(9), by=member)
    assert (asked.status, venue.free_at(kind, at(9))) == ("pending", 0)
    for step, person in ((reservations.confirm, member), (reservations.cancel, other)):
        with pytest.raises(Forbidden):
            venue.do(step, asked.id, by=person)
    venue.do(reservations.confirm, asked.id)
    assert venue.states() == [("confirmed", "not_required")]
    venue.do(reservations.cancel, asked.id, by=member)
    assert venue.free_at(kind, at(9)) == 1
    with pytest.raises(Conflict):
        venue.do(reservations.confirm, asked.id)


def test_places_that_are_booked_cannot_be_taken_away(venue):
    kind = venue.offer(capacities=[3])
    (resource,) = venue.resources[kind]
    booked = venue.book(kind, at(9), quantity=2)
    venue.do(reservations.save_resource, kind, "Smaller", 2, resource)
    for step, *arguments in (
        (reservations.save_resource, kind, "Too small", 1, resource),
        (reservations.archive_resource, resource),
        (reservations.archive_type, kind),
    ):
        with pytest.raises(Conflict):
            venue.do(step, *arguments)
    venue.do(reservations.cancel, booked.id)
    venue.do(reservations.archive_type, kind)
    assert venue.do(reservations.list_offers) == []
    assert venue.all()[0].resources[0].name == "Smaller"


def test_a_booking_that_names_nobody_else_is_the_member_s_own(venue, make_user):
    mia, room = venue.add(make_user("Mia"), "member"), venue.offer(capacities=[9])
    for typed, stored in (
        (("", "", "555"), ("Mia", mia.email, "555")),
        ((" ", mia.email.upper(), ""), ("Mia", mia.email, "")),
        (("Grace", "", "555"), ("Grace", "", "555")),
        (("", "grace@example.org", ""), ("", "grace@example.org", "")),
    ):
        assert venue.book(room, at(9), by=mia, customer=reservations.Customer(*typed)).customer == stored


async def test_a_customer_is_told_when_a_move_changes_the_length(venue, mails):
    booked = venue.book(venue.offer(), at(9), at(11))
    for until, is_told in ((14, False), (13, True)):
        venue.do(reservations.move, booked.id, Window(at(12), at(until)))
        assert ("length has changed" in (await mails())[-1].get_body().get_content()) == is_told


def test_reservations_are_still_found_by_a_service_or_resource_that_was_removed(venue):
    room = venue.offer(capacities=[1])
    booked, (resource,) = venue.book(room, at(9)), venue.resources[room]
    venue.do(reservations.cancel, booked.id)
    venue.do(reservations.archive_resource, resource)
    venue.do(reservations.archive_type, room)
    for wanted in (reservations.Filter(type_id=room), reservations.Filter(resource_id=resource)):
        assert [each.id for each in venue.do(reservations.list_reservations, wanted).reservations] == [
            booked.id
        ]
