"""What a household keeps in stock."""

from datetime import date, datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import JSON, Index
from sqlmodel import Field

from models.tables.base import table_args
from models.tables.spaces import InSpace
from models.values.clock import now

Need = Literal["used_up", "low_stock", "expiring"]
WARNING_DAYS = 2


class Restock(BaseModel):
    """What completing a task added to an item, and what it replaced."""

    task_id: int | None
    added: float
    expiry_date: date | None
    stocked_on: date
    restocked: bool


class HouseholdItem(InSpace, table=True):
    __tablename__ = "household_item"
    __table_args__ = table_args(Index(None, "space", "id"))

    name: str
    category: str = ""
    quantity: float
    full_quantity: float
    """What a restock brings it back to."""
    low_stock_threshold: float | None = None
    expiry_date: date | None = None
    next_expiry_date: date | None = None
    """A date that was entered while the item was on the list, and so is that of the new stock."""
    shelf_life_days: int | None = None
    stocked_on: date
    restocked: bool = False
    last_restock: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """A `Restock`, until it is taken back."""
    created_at: datetime = Field(default_factory=now)

    @property
    def texts(self) -> dict[str, str]:
        return {"name": self.name, "category": self.category}

    @property
    def good_until(self) -> date | None:
        keeps = self.stocked_on + timedelta(days=self.shelf_life_days) if self.shelf_life_days else None
        return min(filter(None, (self.expiry_date, keeps)), default=None)

    def need(self, today: date) -> Need | None:
        """The reason why the item has to be bought, or None if it does not."""
        if self.quantity <= 0:
            return "used_up"
        if self.low_stock_threshold is not None and self.quantity <= self.low_stock_threshold:
            return "low_stock"
        # Bread that keeps for two days would otherwise be back on the list within the hour.
        just_bought = self.restocked and self.stocked_on >= today and self.expiry_date is None
        if self.good_until and (self.good_until - today).days <= WARNING_DAYS and not just_bought:
            return "expiring"
        return None

    def restock(self, today: date, task_id: int | None = None) -> None:
        """Refill the item to above its low-stock threshold, and drop the old stock's expiry date."""
        quantity = max(self.quantity, self.full_quantity)
        if quantity <= (threshold := self.low_stock_threshold or 0):
            quantity = threshold + 1
        self.last_restock = Restock(
            task_id=task_id,
            added=quantity - self.quantity,
            expiry_date=self.expiry_date,
            stocked_on=self.stocked_on,
            restocked=self.restocked,
        ).model_dump(mode="json")
        self.quantity, self.stocked_on, self.restocked = quantity, today, True
        self.expiry_date, self.next_expiry_date = self.next_expiry_date, None

    def take_back_restock(self, task_id: int) -> None:
        """Undo the latest restock, if this task made it. What was used or entered since then stays."""
        restock = Restock.model_validate(self.last_restock) if self.last_restock else None
        if restock is None or restock.task_id != task_id:
            return
        self.quantity = max(0, round(self.quantity - restock.added, 6))
        self.next_expiry_date, self.expiry_date = self.expiry_date, self.expiry_date or restock.expiry_date
        self.stocked_on, self.restocked, self.last_restock = restock.stocked_on, restock.restocked, None

    def note_recount(self) -> None:
        """Keep a counted quantity from being lowered if the latest restock is taken back."""
        self.last_restock = self.last_restock and self.last_restock | {"added": 0}
