"""The running instance: its settings, its database and what it keeps in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from cryptography.fernet import Fernet
from sqlalchemy import Engine

from models.system.settings import Settings

T = TypeVar("T")


@dataclass
class Runtime:
    settings: Settings
    engine: Engine
    cipher: Fernet
    checksum_key: bytes = b""
    stopping: bool = False
    """Set when a shutdown begins, so that open streams end instead of holding it up."""
    _shared: dict[Callable[[], Any], Any] = field(default_factory=dict)

    def shared(self, make: Callable[[], T]) -> T:
        """The instance's one cache, pool or limiter of this kind, made on first use."""
        if make not in self._shared:
            self._shared.setdefault(make, make())
        return cast(T, self._shared[make])


_current: Runtime | None = None


def activate(instance: Runtime) -> None:
    global _current
    _current = instance


def runtime() -> Runtime:
    if _current is None:
        raise RuntimeError("No instance is open: call models.startup.open_instance first.")
    return _current


def settings() -> Settings:
    return runtime().settings
