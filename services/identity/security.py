"""Changes that ask for the password again, because an open browser alone must not be enough."""

import asyncio

from models.system.database import Db, lock, write
from models.tables.users import User
from models.values.errors import Invalid
from services.access import Actor
from services.audit import record_user_action
from services.identity import throttle, two_factor
from services.identity.passwords import PasswordHash, hash_password, password_matches
from services.identity.sessions import end_all_sign_ins
from services.identity.users import get_user


async def confirm_password(actor: Actor, password: str) -> None:
    limits = throttle.confirmation_limits(actor.user.id)

    def count_guess(db: Db) -> str:
        throttle.count_attempt(db, limits)
        return get_user(db, actor.user.email).password_hash

    if not await asyncio.to_thread(password_matches, await write(count_guess), password):
        await write(record_user_action, actor.user.id, "password.check", outcome="unauthorized")
        raise Invalid("That is not your current password.")
    await write(throttle.give_back_attempt, limits)


async def change_password(actor: Actor, current: str, new: str, *, sign_in_id: int) -> None:
    """Change the password, and end every sign-in but the given one."""
    await confirm_password(actor, current)
    await write(_store_password, actor.user.id, await asyncio.to_thread(hash_password, new), sign_in_id)


def _store_password(db: Db, user_id: int, password: PasswordHash, sign_in_id: int) -> None:
    if user := lock(db, User, user_id):
        user.password_hash = password.encoded
        end_all_sign_ins(db, user_id, but=sign_in_id)
        record_user_action(db, user_id, "password.changed")


async def turn_on_two_factor(
    actor: Actor, password: str, secret: str, code: str, *, sign_in_id: int
) -> list[str]:
    """Turn on two-factor sign-in and return the recovery codes. The user's other sign-ins end."""
    await confirm_password(actor, password)

    def turn_on(db: Db) -> list[str]:
        end_all_sign_ins(db, actor.user.id, but=sign_in_id)
        return two_factor.add_two_factor(db, actor.user.id, secret, code)

    return await write(turn_on)


async def turn_off_two_factor(actor: Actor, password: str) -> None:
    await confirm_password(actor, password)
    await write(two_factor.remove_two_factor, actor.user.id)


async def renew_recovery_codes(actor: Actor, password: str) -> list[str]:
    await confirm_password(actor, password)
    return await write(two_factor.replace_recovery_codes, actor.user.id)
