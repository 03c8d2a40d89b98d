"""Rows for every table, made from the metadata, so that tests of the whole database cover new tables too."""

import zlib
from datetime import UTC, date, datetime, time

import sqlalchemy as sa
from sqlmodel import SQLModel

from models.system.database import reading, transaction
from models.system.discovery import modules_in
from models.system.secrets import Encrypted

_BY_TYPE = {
    sa.Boolean: True,
    sa.BigInteger: -(2**62) - 1,
    sa.Integer: 1,
    sa.Float: 0.1 + 0.2,
    sa.DateTime: datetime(2020, 2, 29, 23, 59, 59, 123456, UTC),
    sa.Date: date(2020, 2, 29),
    sa.Time: time(6, 30),
}
# Where a service reads a row, it has to make sense.
_MEANINGFUL = {
    "user_account": {"timezone": "Europe/Berlin", "work_days": "MO", "disabled": False},
    "access": {"grants_json": "{}", "hidden_words": None},
    "account": {"kind": "builtin", "addresses": []},
    "organisation": {"timezone": "UTC", "is_personal": False},
    "organisation_member": {"role": "admin"},
    "group_member": {"role": "owner"},
    "group_calendar": {"permission": "read", "level": "full"},
    "calendar_sync": {"options": {}, "removing": False, "access_id": None, "source_id": 0, "target_id": 0},
    "sync_copy": {"ref": None},
}


def tables():
    modules_in("models.tables")
    return SQLModel.metadata.sorted_tables


def fill_every_table(name, *, user_id=None, skip=()):
    """One row in each, referring only to one another, with `name` in every text. Returns them by table."""
    made = {}
    with transaction() as db:
        connection = db.connection()
        for table in tables():
            if table.name == "user_account" and user_id:
                made[table.name] = connection.execute(table.select().where(table.c.id == user_id)).one()
            elif table.name not in skip:
                given = (each for each in table.c if each.computed is None and each.name != "id")
                values = {each.name: _value(each, name, made) for each in given}
                if table.name == "reservation":
                    values["customer_email"] = made["user_account"].email
                insert = table.insert().values(values | _MEANINGFUL.get(table.name, {}))
                made[table.name] = connection.execute(insert.returning(*table.c)).one()
    return made


def _value(column, name, made):
    for key in column.foreign_keys:
        return getattr(made.get(key.column.table.name), key.column.name, None)
    if isinstance(column.type, Encrypted):
        return {"of": f"{name} sealed {column}"}
    if isinstance(column.type, sa.JSON):
        return [name, None, {"ü": 1.5}]
    stored = column.type.impl if isinstance(column.type, sa.TypeDecorator) else column.type
    if isinstance(stored, sa.Integer) and (column.unique or column.primary_key):
        return zlib.crc32(name.encode()) // 2
    text = f"{name} {column} \"ü\\N\"\t'🗓'\n"
    return next((value for kind, value in _BY_TYPE.items() if isinstance(stored, kind)), text)


def all_rows():
    """Decrypted, by table, in the order of their keys."""
    with reading() as db:
        return {
            table.name: sorted(
                (row._asdict() for row in db.connection().execute(table.select())),
                key=lambda row, table=table: [row[key.name] for key in table.primary_key],
            )
            for table in tables()
        }
