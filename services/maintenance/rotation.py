"""Replacing the secret key."""

from typing import Any

from cryptography.fernet import InvalidToken, MultiFernet
from sqlalchemy import Column, Connection, Text, bindparam, select, tuple_, type_coerce, update
from sqlmodel import SQLModel

from models.system.discovery import modules_in
from models.system.runtime import runtime, settings
from models.system.schema import overhaul
from models.system.secret_key import NEXT_KEY_FILE, adopt_next_key, key_for, key_proof, store_key
from models.system.secrets import Encrypted, cipher_for, new_token
from models.system.settings import MIN_KEY_LENGTH
from models.system.startup import database_errors
from models.values.errors import Invalid
from services.maintenance.stored_tables import require_users

_ROWS_AT_ONCE = 200


def rotate_key(new_key: str | None = None) -> int:
    """Encrypt all secrets under a new key, and return how many there were.

    If it is interrupted, either the old key or the new one opens them all.
    """
    in_environment, folder = settings().secret_key is not None, settings().data_dir
    if new_key is None and in_environment:
        raise Invalid(
            "The key comes from KALENDS_SECRET_KEY, which Kalends cannot change. "
            "Choose the new key yourself, and pass it with --key-stdin."
        )
    key = new_token() if new_key is None else new_key.strip()
    if len(key) < MIN_KEY_LENGTH:
        raise Invalid(f"A secret key needs at least {MIN_KEY_LENGTH} characters.")
    with database_errors("The rotation failed"), overhaul(runtime().engine, alone=True) as connection:
        require_users(connection, "protect")
        old_key = key_for(settings(), key_proof(connection))
        if key == old_key:
            raise Invalid("That is the present key.")
        changed = encrypt_anew(connection, old_key, key)
        if not in_environment:
            (folder / NEXT_KEY_FILE).unlink(missing_ok=True)
            store_key(folder / NEXT_KEY_FILE, key)
    if not in_environment:
        adopt_next_key(folder)
    runtime().cipher = cipher_for(key)
    return changed


def encrypted_columns() -> list[Column[Any]]:
    modules_in("models.tables")
    columns = (column for table in SQLModel.metadata.sorted_tables for column in table.columns)
    return [column for column in columns if isinstance(column.type, Encrypted)]


def encrypt_anew(connection: Connection, old_key: str, new_key: str) -> int:
    ciphers, changed = MultiFernet([cipher_for(new_key), cipher_for(old_key)]), 0
    for column in encrypted_columns():
        try:
            changed += _encrypt_column(connection, column, ciphers)
        except InvalidToken:
            raise Invalid(f"A value in {column} is damaged. Nothing was changed.") from None
    return changed


def _encrypt_column(connection: Connection, column: Column[Any], ciphers: MultiFernet) -> int:
    keys = {f"key_{each.name}": each for each in column.table.primary_key}
    first = select(type_coerce(column, Text), *keys.values()).where(column.is_not(None))
    query = first = first.order_by(*keys.values()).limit(_ROWS_AT_ONCE)
    store = update(column.table).where(*(each == bindparam(name) for name, each in keys.items()))
    store = store.values({column: bindparam("sealed", type_=Text)})
    changed = 0
    while rows := connection.execute(query).all():
        sealed = [
            dict(zip(keys, key, strict=True), sealed=ciphers.rotate(value).decode()) for value, *key in rows
        ]
        connection.execute(store, sealed)
        changed += len(rows)
        query = first.where(tuple_(*keys.values()) > tuple(rows[-1][1:]))
    return changed
