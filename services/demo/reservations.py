"""A pool with a free service, a paid one and a class, and a few reservations on the coming days."""

from datetime import timedelta

from models.system.database import Db, write
from models.tables.organisations import OrganisationMember, Role
from models.values.actor import Actor
from services import organisations, reservations
from services.demo.sample import Demo
from services.reservations import BookingRequest, Customer, TypeSettings

ORDER = 60

_LANE = TypeSettings(
    name="Pool lane",
    description="A 25 m lane to yourself.",
    opening_hours=["06:00-22:00"] * 7,
    horizon_days=1095,
)
_MASSAGE = TypeSettings(name="Sports massage", opening_hours=["09:00-18:00"] * 7)
_CLASS = TypeSettings(
    name="Aqua fitness",
    description="A class in the shallow pool.",
    slot_minutes=45,
    buffer_minutes=15,
    opening_hours=["17:00-20:00"] * 7,
    needs_confirmation=True,
)


async def seed(demo: Demo) -> None:
    organisation_id = await write(_pool, await demo.actor(), await demo.partner(), demo)
    demo.allow += [f"reservations={organisation_id}", f"billing={organisation_id}"]


def _pool(db: Db, actor: Actor, partner: Actor, demo: Demo) -> int:
    pool = organisations.create_organisation(db, actor, "Riverside Pool", actor.user.zone.key, "eur").id
    organisations.set_public_booking(db, actor, pool, True)
    db.add(OrganisationMember(organisation_id=pool, user_id=demo.partner_id, role=Role.MEMBER))

    def offer(settings: TypeSettings, capacities: dict[str, int]) -> int:
        type_id = reservations.save_type(db, actor, pool, settings).id
        for name, capacity in capacities.items():
            reservations.save_resource(db, actor, pool, type_id, name, capacity)
        return type_id

    def book(by: Actor, type_id: int, days: int, position: int, name: str, quantity: int = 1) -> None:
        slot = reservations.availability(db, by, pool, demo.today + timedelta(days), type_id).slots[position]
        booking = BookingRequest(
            type_id=type_id, start=slot.start, end=slot.end, quantity=quantity, customer=Customer(name)
        )
        reservations.book(db, by, pool, booking)

    offer(_LANE, {"Pool lane A": 1, "Pool lane B": 1})
    massage, fitness = offer(_MASSAGE, {"Treatment room": 1}), offer(_CLASS, {"Shallow pool": 12})
    reservations.set_price(db, actor, pool, massage, "45", "eur", payment_required=True)
    book(actor, massage, 1, 0, "Sample customer")
    book(actor, massage, 2, 7, "Sample customer")
    book(actor, fitness, 1, 1, "Sample club", 6)
    book(partner, fitness, 1, 1, partner.user.name, 2)
    return pool
