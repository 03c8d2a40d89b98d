"""What all tables share."""

from typing import Any

from sqlmodel import Field, SQLModel

SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}

MAX_ID = 2**31 - 1


def table_args(*constraints: object) -> tuple[Any, ...]:
    """Table arguments that stop SQLite from reusing ids, which grants and audit rows may still name."""
    return (*constraints, {"sqlite_autoincrement": True})


class Row(SQLModel):
    """A table with an integer id, which is set once the row is flushed."""

    __table_args__ = table_args()

    id: int = Field(default=None, primary_key=True)


def owned_by(table: str, *, index: bool = True) -> Any:
    """A foreign key that deletes this row when its target is deleted."""
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", index=index)


def refers_to(table: str) -> Any:
    """An optional foreign key that is set to null when its target is deleted."""
    return Field(default=None, foreign_key=f"{table}.id", ondelete="SET NULL", index=True)
