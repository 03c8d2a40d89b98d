"""The events of built-in calendars."""

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlmodel import Field

from models.tables.base import Row, owned_by, table_args


class BuiltinObject(Row, table=True):
    """A single event, or a series with its exceptions, as iCalendar text."""

    __tablename__ = "builtin_object"
    __table_args__ = table_args(
        UniqueConstraint("calendar_id", "ref"),
        Index("ix_builtin_object_span", "calendar_id", "reach", "first_day", "last_day"),
    )

    calendar_id: int = owned_by("calendar", index=False)
    ref: str
    etag: str
    sequence: int = Field(sa_type=BigInteger)
    first_day: int
    """This and `last_day` are ordinals of days between which all its occurrences lie."""
    last_day: int
    length_class: int = Field(sa_column_kwargs={"name": "reach"})
    """Its length in days, rounded up to one of a few values. It bounds how far back a query has to look."""
    text: str
