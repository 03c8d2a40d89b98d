"""Planning the steps that make a target calendar match its source. Nothing here reads or writes."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from services.syncs.content import Content


class Wanted(NamedTuple):
    content: Content
    checksum: str
    trail: str | None = None

    @classmethod
    def of(cls, content: Content, trail: str | None = None) -> "Wanted":
        return cls(content, content.checksum(), trail)


class Known(NamedTuple):
    """A copy as the database records it: the values of a `SyncCopy` row."""

    origin: str
    key: str
    ref: str | None = None
    sent: str | None = None
    stored: str | None = None
    trail: str | None = None


class Found(NamedTuple):
    """A known copy as its provider holds it now."""

    ref: str
    content: Content
    checksum: str
    reshaped: bool = False
    """It was cancelled, made to repeat or given guests, which no update takes back everywhere."""


class Do(Enum):
    CREATE = auto()
    RETRY = auto()
    """Repeat, under its key, a creation whose outcome is unknown."""
    UPDATE = auto()
    DELETE = auto()
    DISCARD = auto()
    """Delete it, for the next pass to create it anew."""
    ADOPT = auto()
    """The provider already holds the right thing; only the record is behind."""
    RECALL = auto()
    """Delete a copy that may or may not have been created, and that only its key can find."""


class Step(NamedTuple):
    action: Do
    origin: str
    copy: Known | None
    wanted: Wanted | None = None


def plan(
    wanted: Mapping[str, Wanted],
    known: Iterable[Known],
    found: Mapping[str, Found],
    *,
    keep: Collection[str],
) -> list[Step]:
    """Work out the steps for one direction of a sync, removals first.

    Copies are matched by `origin`, the id of their original. No step touches an event that is not a known
    copy. The copies of the origins in `keep` stay even if they are not wanted.
    """
    copies = {copy.origin: copy for copy in known}
    removals = (
        _removal(copy, found.get(origin))
        for origin, copy in copies.items()
        if origin not in wanted and origin not in keep
    )
    writes = (_write(origin, want, copies.get(origin), found.get(origin)) for origin, want in wanted.items())
    return [step for step in (*removals, *writes) if step]


def _removal(copy: Known, found: Found | None) -> Step:
    if ref := found.ref if found else copy.ref:
        return Step(Do.DELETE, copy.origin, copy._replace(ref=ref))
    return Step(Do.RECALL, copy.origin, copy)


def _write(origin: str, wanted: Wanted, copy: Known | None, found: Found | None) -> Step | None:
    if copy is None or found is None:
        return Step(Do.RETRY if copy and copy.ref is None else Do.CREATE, origin, copy, wanted)
    located = copy._replace(ref=found.ref)
    if found.reshaped:
        return Step(Do.DISCARD, origin, located)
    if (copy.ref, copy.sent, copy.stored) == (found.ref, wanted.checksum, found.checksum):
        return None
    return Step(Do.ADOPT if found.checksum == wanted.checksum else Do.UPDATE, origin, located, wanted)
