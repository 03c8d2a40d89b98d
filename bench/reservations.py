"""Reservation tools at 1,000 and at 100,000 reservations: `python -m bench.reservations`.

Every day is equally busy at both sizes; the larger one reaches further into the past and the future.
"""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import count, islice
from zoneinfo import ZoneInfo

from sqlalchemy import insert

from bench.harness import Client, actor_of, add_key, add_user, print_table, scratch_instance, served
from models.system.database import Db, table_of, transaction
from models.tables.reservations import PaymentStatus, Reservation, ReservedResource
from models.values.clock import now
from services import organisations, reservations

SIZES = (1_000, 100_000)
ZONE = ZoneInfo("Europe/Berlin")
LANES, BOOKED_LANES, HOURS = 8, 6, range(6, 22)
ROUNDS = 60

Calls = dict[str, tuple[str, list[dict[str, object]]]]


def _starts(middle: date) -> Iterator[datetime]:
    for distance in count():
        for day in sorted({middle - timedelta(distance), middle + timedelta(distance)}):
            yield from (datetime.combine(day, time(hour), ZONE) for hour in HOURS)


def _fill(db: Db, organisation_id: int, type_id: int, lanes: list[int], day: date, size: int) -> None:
    places = list(islice(((start, lane) for start in _starts(day) for lane in lanes[:BOOKED_LANES]), size))
    common = Reservation(
        organisation_id=organisation_id,
        resource_type_id=type_id,
        starts_at=now(),
        ends_at=now(),
        currency="eur",
        payment_status=PaymentStatus.PAID,
    ).model_dump()
    rows = [
        common | {"id": number, "starts_at": start, "ends_at": start + timedelta(hours=1)}
        for number, (start, _) in enumerate(places, 1)
    ]
    shares = [
        {"reservation_id": number, "resource_id": lane, "places": 1}
        for number, (_, lane) in enumerate(places, 1)
    ]
    db.connection().execute(insert(table_of(Reservation)), rows)
    db.connection().execute(insert(table_of(ReservedResource)), shares)


def _calls(type_id: int, day: date) -> Calls:
    free = [
        {"resourceTypeId": type_id, "startTime": start, "endTime": start + timedelta(hours=1)}
        for start in islice(_starts(day), ROUNDS)
    ]
    return {
        "A day's availability": (
            "reservations_availability_list",
            [{"date": day, "resourceTypeId": type_id}] * ROUNDS,
        ),
        "A day's 96 reservations": ("reservations_list", [{"startFrom": day, "endTo": day}] * ROUNDS),
        "Pending reservations": ("reservations_list", [{"status": "pending"}] * ROUNDS),
        "The latest payments": ("organisations_payments_debug_get", [{}] * ROUNDS),
        "Booking a slot": ("reservations_create", free),
    }


@contextmanager
def _pool_of(size: int, day: date) -> Iterator[tuple[Client, int]]:
    with scratch_instance():
        actor = actor_of(add_user())
        with transaction() as db:
            pool = organisations.create_organisation(db, actor, "Pool", ZONE.key, "eur").id
            settings = reservations.TypeSettings(name="Lane", opening_hours=["06:00-22:00"] * 7)
            type_id = reservations.save_type(db, actor, pool, settings).id
            lanes = [
                reservations.save_resource(db, actor, pool, type_id, f"Lane {n}").id for n in range(LANES)
            ]
            _fill(db, pool, type_id, lanes, day, size)
        key = add_key(actor.user.id, allow=["reservations", f"billing={pool}"])
        with served() as server:
            yield Client(server.port, key), type_id


def _rows(small: Client, large: Client, calls: Calls) -> Iterator[list[str]]:
    for name, (tool, arguments) in calls.items():
        # The two servers take turns, so that whatever else the machine does slows both alike.
        turns = [
            [client.timed(f"primecal_{tool}", each)[0] for client in (small, large)] for each in arguments
        ]
        few, many = map(statistics.median, zip(*turns, strict=True))
        yield [name, f"{few * 1000:.1f} ms", f"{many * 1000:.1f} ms", f"{many / few:.2f}×"]


def main() -> None:
    day = now().date() + timedelta(days=30)
    with _pool_of(SIZES[0], day) as (small, type_id), _pool_of(SIZES[1], day) as (large, _):
        head = ["Call", *(f"{size:,} reservations" for size in SIZES), "Ratio"]
        print_table(head, _rows(small, large, _calls(type_id, day)))


if __name__ == "__main__":
    main()
