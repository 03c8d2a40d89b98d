"""Time-based codes (RFC 6238) and the recovery codes that stand in for them."""

import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

import pyotp
import segno
from pyotp.utils import strings_equal
from sqlmodel import col, delete, func, select, update

from models.system.database import Db, lock
from models.system.runtime import settings
from models.system.secrets import checksum
from models.tables.users import Authenticator, RecoveryCode, User
from models.values.clock import now
from models.values.errors import Conflict, Invalid
from services.access import Actor
from services.audit import record_user_action

_RECOVERY_CODES = 10
# No characters that look alike on paper; sixteen of them hold 79 bits.
_RECOVERY_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


@dataclass(frozen=True)
class Enrolment:
    """What an authenticator app needs. Nothing is stored until a code proves that the app has it."""

    secret: str
    qr_code: str
    """An image, as a data URI."""


def new_enrolment(email: str) -> Enrolment:
    secret = pyotp.random_base32()
    account = f"{email} on {urlsplit(settings().public_url).hostname}"
    uri = pyotp.TOTP(secret).provisioning_uri(account, issuer_name="Kalends")
    return Enrolment(secret, segno.make(uri).svg_data_uri(scale=4, light="#fff"))


def has_two_factor(db: Db, user_id: int) -> bool:
    return db.exec(select(Authenticator.user_id).where(Authenticator.user_id == user_id)).first() is not None


def recovery_codes_left(db: Db, actor: Actor) -> int | None:
    """The number of unused recovery codes, or None while two-factor sign-in is off."""
    if not has_two_factor(db, actor.user.id):
        return None
    return db.exec(select(func.count()).where(RecoveryCode.user_id == actor.user.id)).one()


def add_two_factor(db: Db, user_id: int, secret: str, code: str) -> list[str]:
    lock(db, User, user_id)
    if has_two_factor(db, user_id):
        raise Conflict("Two-factor sign-in is already on.")
    step = _step_of(secret, code)
    if step is None:
        raise Invalid("That code is wrong. Enter the six digits that the app shows now.")
    db.add(Authenticator(user_id=user_id, secret=secret, last_step=step))
    record_user_action(db, user_id, "two_factor.on")
    return _issue_recovery_codes(db, user_id)


def remove_two_factor(db: Db, user_id: int) -> None:
    db.exec(delete(RecoveryCode).where(col(RecoveryCode.user_id) == user_id))
    if db.exec(delete(Authenticator).where(col(Authenticator.user_id) == user_id)).rowcount:
        record_user_action(db, user_id, "two_factor.off")


def replace_recovery_codes(db: Db, user_id: int) -> list[str]:
    lock(db, User, user_id)
    if not has_two_factor(db, user_id):
        raise Conflict("Turn on two-factor sign-in first.")
    record_user_action(db, user_id, "recovery_codes.replaced")
    return _issue_recovery_codes(db, user_id)


def use_code(db: Db, user_id: int, code: str) -> bool:
    """Spends a code from the app or a recovery code; false if it is neither, or is spent already."""
    authenticator = db.get(Authenticator, user_id)
    if authenticator is None:
        return False
    if (step := _step_of(authenticator.secret, code)) is not None:
        unspent = (col(Authenticator.user_id) == user_id, col(Authenticator.last_step) < step)
        return db.exec(update(Authenticator).where(*unspent).values(last_step=step)).rowcount == 1
    matching = (col(RecoveryCode.user_id) == user_id, col(RecoveryCode.code_hash) == _recovery_hash(code))
    if not db.exec(delete(RecoveryCode).where(*matching)).rowcount:
        return False
    record_user_action(db, user_id, "recovery_code.used")
    return True


def _step_of(secret: str, code: str) -> int | None:
    """The time step for which the code is valid, if any. The clock may be one step off."""
    totp = pyotp.TOTP(secret)
    current = totp.timecode(now())
    steps = (current + 1, current, current - 1)
    return next((step for step in steps if strings_equal(totp.generate_otp(step), _bare(code))), None)


def _issue_recovery_codes(db: Db, user_id: int) -> list[str]:
    db.exec(delete(RecoveryCode).where(col(RecoveryCode.user_id) == user_id))
    codes = [_new_recovery_code() for _ in range(_RECOVERY_CODES)]
    db.add_all(RecoveryCode(user_id=user_id, code_hash=_recovery_hash(code)) for code in codes)
    return codes


def _new_recovery_code() -> str:
    return "-".join("".join(secrets.choice(_RECOVERY_ALPHABET) for _ in range(4)) for _ in range(4))


def _recovery_hash(code: str) -> str:
    return checksum("recovery", _bare(code))


def _bare(code: str) -> str:
    return "".join(filter(str.isalnum, code[:100].lower()))
