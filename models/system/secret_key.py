"""Finding the secret key, and checking that it matches the database."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from cryptography.fernet import InvalidToken
from sqlalchemy import Connection, inspect, text

from models.system.secrets import cipher_for, new_token
from models.system.settings import Settings
from models.values.errors import Invalid

KEY_FILE = "secret.key"
NEXT_KEY_FILE = "secret.key.next"
"""Holds the new key from before a rotation commits until it takes the place of the old one."""

CHECKSUM_KEY = "checksum_key"


def present_key(settings: Settings) -> str | None:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    return _key_in(settings.data_dir / KEY_FILE)


def key_proof(connection: Connection) -> str | None:
    """A value that only the database's own key decrypts; None if it has no key yet."""
    if not inspect(connection).has_table("instance_value"):
        return None
    stored = text("SELECT value FROM instance_value WHERE name = :name")
    proof: str | None = connection.scalar(stored, {"name": CHECKSUM_KEY})
    return proof


def fits(key: str | None, proof: str) -> bool:
    try:
        return bool(key and cipher_for(key).decrypt(proof))
    except InvalidToken:
        return False


def key_for(settings: Settings, proof: str | None) -> str:
    """Return the database's secret key.

    Generates one for a new database, and completes a rotation that was interrupted.
    """
    key = present_key(settings)
    if proof is None:
        if key is None:
            store_key(settings.data_dir / KEY_FILE, key := new_token())
        return key or _refuse()
    if key and fits(key, proof):
        return key
    next_key = None if settings.secret_key else _key_in(settings.data_dir / NEXT_KEY_FILE)
    if next_key and fits(next_key, proof):
        adopt_next_key(settings.data_dir)
        return next_key
    return _refuse()


def store_key(path: Path, key: str) -> None:
    """Write a key file atomically, readable only by its owner. An existing file is never replaced."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, encoding="utf-8") as draft:
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
    sync_folder(path.parent)


def adopt_next_key(folder: Path) -> None:
    # A process that starts just after a rotation may have done it already.
    with suppress(FileNotFoundError):
        (folder / NEXT_KEY_FILE).replace(folder / KEY_FILE)


def sync_folder(folder: Path) -> None:
    """Flush a folder to disk, so that a file just created in it survives a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _key_in(path: Path) -> str | None:
    return path.read_text(encoding="utf-8").strip() if path.exists() else None


def _refuse() -> NoReturn:
    raise Invalid(
        "The secret key is not the one that this database was set up with. "
        f"Set KALENDS_SECRET_KEY to that key, or put its {KEY_FILE} into the data folder."
    )
