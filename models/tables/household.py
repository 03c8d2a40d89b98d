"""What a household keeps in stock."""

from datetime import date, datetime, timedelta
from typing import Literal

from sqlalchemy import Index
from sqlmodel import Field

from models.tables.base import table_args
from models.tables.spaces import InSpace
from models.values.clock import now

Need = Literal["used_up", "low_stock", "expiring"]
WARNING_DAYS = 2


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
    shelf_life_days: int | None = None
    stocked_on: date
    restocked: bool = False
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

    def restock(self, today: date) -> None:
        """Refill the item to above its low-stock threshold, and clear the old expiry date."""
        self.quantity = max(self.quantity, self.full_quantity)
        if self.quantity <= (threshold := self.low_stock_threshold or 0):
            self.quantity = threshold + 1
        self.expiry_date, self.stocked_on, self.restocked = None, today, True
