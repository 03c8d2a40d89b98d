"""Secrets at rest: encrypted columns, hashed tokens and keyed checksums."""

import base64
import hashlib
import hmac
import json
import secrets
from typing import Any

from cryptography.fernet import Fernet
from sqlalchemy import Dialect, Text, TypeDecorator

from models.system.runtime import runtime


def cipher_for(secret_key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret_key.encode(), b"encryption", "sha256")))


class Encrypted(TypeDecorator[Any]):
    """A column holding any JSON value under the secret key. Assign a new value to change it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else runtime().cipher.encrypt(json.dumps(value).encode()).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(runtime().cipher.decrypt(value))


def new_token(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hash_token(token: str) -> str:
    """Hash a token for storing. Tokens are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def checksum(*parts: object) -> str:
    """32 hex digits that reveal nothing of `parts` and survive a rotation of the secret key."""
    return hmac.digest(runtime().checksum_key, json.dumps(parts, default=str).encode(), "sha256")[:16].hex()
