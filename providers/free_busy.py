"""Asking a provider when other people are busy."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from models.values.events import Window

BusyByAddress = dict[str, list[Window]]
"""Someone whom the provider does not know, or will not answer for, is left out."""


@runtime_checkable
class FreeBusy(Protocol):
    """What a provider with a free/busy service adds to `Provider`."""

    async def free_busy(self, addresses: Sequence[str], window: Window) -> BusyByAddress:
        """Find when these people are busy. The addresses are valid and in lower case."""
