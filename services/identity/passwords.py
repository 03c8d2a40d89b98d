"""Argon2 hashes. Each takes tens of milliseconds, so callers make them outside a write transaction."""

import unicodedata
from dataclasses import dataclass
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from models.system.secrets import new_token
from models.values.errors import Invalid

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1024

# OWASP's Argon2id profile, which keeps a burst of sign-ins within a small server's memory.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


@dataclass(frozen=True)
class PasswordHash:
    encoded: str


def hash_password(password: str) -> PasswordHash:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise Invalid(f"The password is too short. Use at least {MIN_PASSWORD_LENGTH} characters.")
    if len(password) > MAX_PASSWORD_LENGTH:
        raise Invalid(f"The password is too long. Use at most {MAX_PASSWORD_LENGTH} characters.")
    return PasswordHash(_hasher.hash(_as_bytes(password)))


def password_matches(encoded: str | None, password: str) -> bool:
    """Check a password against its hash.

    It takes as long without a hash as with one, so that timing does not reveal who has an account.
    """
    if len(password) > MAX_PASSWORD_LENGTH:
        return False
    try:
        return _hasher.verify(encoded or _decoy(), _as_bytes(password))
    except (VerificationError, InvalidHashError):
        return False


@cache
def _decoy() -> str:
    return _hasher.hash(new_token())


def _as_bytes(password: str) -> bytes:
    # Keyboards differ in whether "é" is one code point or two.
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
