"""Values that belong to the whole instance, such as what an admin entered on a page."""

from typing import Any

from sqlmodel import Field, SQLModel

from models.system.database import Db
from models.system.secrets import Encrypted


class InstanceValue(SQLModel, table=True):
    __tablename__ = "instance_value"

    name: str = Field(primary_key=True)
    value: Any = Field(sa_type=Encrypted)


def instance_value(db: Db, name: str) -> Any:
    row = db.get(InstanceValue, name)
    return row.value if row else None


def set_instance_value(db: Db, name: str, value: object) -> None:
    db.merge(InstanceValue(name=name, value=value))
