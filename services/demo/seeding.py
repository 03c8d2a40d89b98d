"""Making the demo's users, samples and key. A second start keeps them, and adds the present week."""

import secrets
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlmodel import select

from models.system.database import Db, write
from models.system.discovery import modules_in
from models.system.secrets import new_token
from models.tables.instance import instance_value, set_instance_value
from models.tables.users import User
from models.values.clock import now
from models.values.errors import Conflict, Unauthorized
from models.values.grants import Grants
from services import identity
from services.access import authenticate, consent, user_actor
from services.access.actions import FAMILIES
from services.access.grants import parse_grants
from services.demo import week
from services.demo.sample import Demo

EMAIL, PARTNER_EMAIL = "demo@example.org", "partner@example.org"
ZONE = "Europe/Berlin"
_STATE = "demo"


class DemoSignIn(NamedTuple):
    email: str
    password: str
    key: str


async def seed_demo() -> DemoSignIn:
    demo, state = await write(_users)
    if "key" in state:
        await week.seed(demo)
        demo.allow = state["allow"].split()
    else:
        for module in sorted(
            (each for each in modules_in(__package__) if hasattr(each, "ORDER")), key=lambda each: each.ORDER
        ):
            await module.seed(demo)
    return await write(_with_key, demo, state)


def _users(db: Db) -> tuple[Demo, dict[str, str]]:
    state = instance_value(db, _STATE)
    own = {EMAIL, PARTNER_EMAIL} if state else set()
    if set(db.exec(select(User.email))) - own:
        raise Conflict(
            "This data folder has real users, so the demo stays out of it. Unset KALENDS_DATA_DIR."
        )
    state = state or {"password": secrets.token_urlsafe(12)}
    set_instance_value(db, _STATE, state)
    if identity.find_user(db, EMAIL):
        user = identity.reset_password(db, EMAIL, state["password"])
    else:
        user = identity.create_user(
            db, EMAIL, state["password"], name="Demo user", timezone=ZONE, is_admin=True
        )
        state = {"password": state["password"]}
    partner = identity.find_user(db, PARTNER_EMAIL) or identity.create_user(
        db, PARTNER_EMAIL, new_token(), name="Demo partner", timezone=ZONE
    )
    return Demo(user.id, partner.id, now().astimezone(ZoneInfo(user.timezone)).date()), state


def _with_key(db: Db, demo: Demo, state: dict[str, str]) -> DemoSignIn:
    try:
        authenticate(db, state.get("key", ""))
    except Unauthorized:
        actor = user_actor(db, demo.user_id)
        unscoped = [family.key for family in FAMILIES.values() if family.scope is None]
        grants = Grants(
            calendars={calendar.id: calendar.grant for calendar in actor.calendars.values()},
            actions=parse_grants([], [*unscoped, *demo.allow]).actions,
        )
        access = consent.create_access(db, actor, "Demo assistant", grants)
        state = state | {"key": consent.issue_key(db, actor, access.id), "allow": " ".join(demo.allow)}
        set_instance_value(db, _STATE, state)
    return DemoSignIn(EMAIL, state["password"], state["key"])
