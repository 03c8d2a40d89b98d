"""Tables as the database itself describes them, so that those of any release can be copied.

Encrypted values stay encrypted, and JSON stays text, which keeps its `null` apart from SQL's.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time

import sqlalchemy as sa
from sqlalchemy import Connection, MetaData, Table

from models.system.database import table_of
from models.tables.users import User
from models.values.errors import Conflict
from services.maintenance.archive import Heading, Values

_ROWS_AT_ONCE = 200
_PARSERS: dict[type, Callable[[str], object]] = {
    sa.DateTime: lambda text: datetime.fromisoformat(text).astimezone(UTC),
    sa.Date: date.fromisoformat,
    sa.Time: time.fromisoformat,
}


def stored_schema(connection: Connection) -> MetaData:
    schema = MetaData()
    schema.reflect(connection)
    return schema


def require_users(connection: Connection, deed: str) -> None:
    """Raise if the instance has no users.

    Wrong settings open a new, empty instance, and work on that must not look like success.
    """
    if connection.execute(sa.select(table_of(User).c.id).limit(1)).first() is None:
        raise Conflict(
            f"This instance has no users, so there is nothing to {deed}. "
            "Check KALENDS_DATA_DIR and KALENDS_DATABASE_URL."
        )


def data_tables(schema: MetaData) -> list[Table]:
    """The tables that hold data, each after those that it refers to."""
    return [table for table in schema.sorted_tables if table.name != "alembic_version"]


def dump(connection: Connection, table: Table) -> tuple[Heading, Iterable[Values]]:
    columns = [column for column in table.columns if column.computed is None]
    names = [column.name for column in columns]
    heading = Heading(table=table.name, columns=names, last_id=_last_id(connection, table))
    values = (sa.cast(column, sa.Text) if isinstance(column.type, sa.JSON) else column for column in columns)
    query = sa.select(*values).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    return heading, connection.execute(query)


def load(connection: Connection, table: Table, names: list[str], rows: list[Values]) -> None:
    types = {name: table.c[name].type for name in names}
    records = [dict(zip(names, row, strict=True)) for row in rows]
    for name, stored_type in types.items():
        for kind, parse in _PARSERS.items():
            if isinstance(stored_type, kind):
                for record in records:
                    record[name] = record[name] and parse(record[name])
    columns = (sa.column(name, None if isinstance(each, sa.JSON) else each) for name, each in types.items())
    connection.execute(sa.insert(sa.table(table.name, *columns)), records)


def continue_ids_after(connection: Connection, table: Table, last_id: int) -> None:
    if connection.dialect.name == "sqlite":
        values = {"name": table.name, "last": last_id}
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
    else:
        connection.execute(sa.select(sa.func.setval(_sequence_of(connection, table), last_id)))


def _last_id(connection: Connection, table: Table) -> int | None:
    if "id" not in table.primary_key.columns:
        return None
    if connection.dialect.name == "sqlite":
        query = sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        last = connection.scalar(query, {"name": table.name})
    else:
        last = connection.scalar(sa.select(sa.func.pg_sequence_last_value(_sequence_of(connection, table))))
    return int(last or 0)


def _sequence_of(connection: Connection, table: Table) -> sa.ColumnElement[str]:
    return sa.func.pg_get_serial_sequence(connection.dialect.identifier_preparer.format_table(table), "id")
