"""Which rows are a user's, according to the foreign keys. A new table needs no entry here."""

from sqlalchemy import ColumnElement, Table, and_, select

from models.system.database import table_of
from models.tables.users import User


def belongs_to(table: Table, user_id: int) -> ColumnElement[bool] | None:
    """A SQL condition for the user's rows in this table, or None if the table has no per-user rows.

    A row that joins one user's rule to another's calendar belongs to neither.
    """
    users = table_of(User)
    if table is users:
        return users.c.id == user_id
    owners = [key for key in table.foreign_keys if key.ondelete == "CASCADE"]
    if direct := [key.parent == user_id for key in owners if key.column.table is users]:
        return and_(*direct)
    inherited = [
        key.parent.in_(select(key.column).where(theirs))
        for key in owners
        if (theirs := belongs_to(key.column.table, user_id)) is not None
    ]
    return and_(*inherited) if inherited else None
