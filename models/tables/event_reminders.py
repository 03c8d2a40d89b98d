"""Which reminders of built-in events have been raised."""

from datetime import datetime

from sqlalchemy import UniqueConstraint

from models.tables.base import Row, owned_by, table_args


class RaisedReminder(Row, table=True):
    """It outlasts its notice, which the user can dismiss."""

    __tablename__ = "raised_reminder"
    __table_args__ = table_args(UniqueConstraint("user_id", "mark"))

    user_id: int = owned_by("user_account", index=False)
    mark: str
    """A digest that stands for one reminder of one date."""
    keep_until: datetime
