"""Filling an unused database from a backup, in one transaction."""

from pathlib import Path

from sqlalchemy import Connection, select

from models.system.runtime import Runtime, activate
from models.system.schema import check_references, migrate, overhaul, revision_of
from models.system.secret_key import KEY_FILE, fits, present_key, store_key
from models.system.secrets import cipher_for
from models.system.settings import Settings
from models.system.startup import database_errors, engine_for
from models.values.errors import Conflict, Invalid
from services.maintenance import archive
from services.maintenance.archive import Header, Heading
from services.maintenance.backup import Summary
from services.maintenance.rotation import encrypt_anew
from services.maintenance.stored_tables import continue_ids_after, data_tables, load, stored_schema

# A server that was started once and never had a user has rows in these.
_HOUSEKEEPING = {"attempt_count", "instance_value", "job", "oauth_client", "user_invitation"}
# Assistants may remember event ids from after the backup, which must not come to mean other events.
_SKIPPED_IDS = {"event_handle": 1_000_000}


def restore(path: Path, settings: Settings) -> Summary:
    """Restore a backup.

    An instance that already has a secret key keeps it; one without takes the backup's.
    """
    header = archive.read_header(path)
    archive.check_whole(path)
    own_key = present_key(settings)
    backup_key = _key_of(header, own_key)
    engine = engine_for(settings)
    activate(Runtime(settings, engine, cipher_for(backup_key)))
    with database_errors("Nothing was restored"), overhaul(engine, alone=True) as connection:
        _clear_unused(connection)
        # The rows go into the tables of their own release, and are then migrated like any database.
        migrate(connection, header.revision)
        rows = _load_rows(connection, path)
        check_references(connection)
        migrate(connection)
        if own_key is None:
            store_key(settings.data_dir / KEY_FILE, backup_key)
        elif own_key != backup_key:
            encrypt_anew(connection, backup_key, own_key)
    return Summary(header, rows)


def _key_of(header: Header, own_key: str | None) -> str:
    key = header.secret_key or own_key
    if key is None or not fits(key, header.key_proof):
        raise Invalid(
            "This backup does not hold its secret key. "
            "Set KALENDS_SECRET_KEY to the key that was set when it was made."
        )
    return key


def _clear_unused(connection: Connection) -> None:
    schema = stored_schema(connection)
    is_foreign = bool(schema.tables) and (
        revision_of(connection) is None or "user_account" not in schema.tables
    )
    holds_data = any(
        connection.execute(select(1).select_from(table).limit(1)).first()
        for table in data_tables(schema)
        if table.name not in _HOUSEKEEPING
    )
    if is_foreign or holds_data:
        raise Conflict(
            "This database already holds data, which a restore never overwrites. "
            "Point KALENDS_DATA_DIR at a new folder, or KALENDS_DATABASE_URL at an empty database."
        )
    schema.drop_all(connection, checkfirst=False)


def _load_rows(connection: Connection, path: Path) -> int:
    tables, loaded = stored_schema(connection).tables, 0
    try:
        for part in archive.read_batches(path):
            if isinstance(part, Heading):
                heading, table = part, tables[part.table]
                if last_id := (heading.last_id or 0) + _SKIPPED_IDS.get(table.name, 0):
                    continue_ids_after(connection, table, last_id)
                continue
            with database_errors(f"Nothing was restored, because of a row of the table {table.name}"):
                load(connection, table, heading.columns, part)
            loaded += len(part)
    except (KeyError, ValueError):
        raise archive.damaged(path) from None
    return loaded
