"""Trails, by which an installation recognises an event that it published and that has come back as a copy.

Every event of a published feed has a trail: a row of stamps, the latest first. An installation's stamp is
its keyed checksum of the stamp that follows. A sync stores the trail with the copy, and the next feed puts
its own stamp in front and drops the last. An original starts with random-looking stamps, so that a feed does
not tell its copies from its originals.
"""

import re
from itertools import pairwise

from models.system.secrets import checksum

LENGTH = 7
"""The stamps in a trail. A loop may span one installation fewer and still be noticed."""
_DIGITS = 12
_STAMP = re.compile(f"[0-9a-f]{{{_DIGITS}}}")


def stamped(trail: str | None, event_key: str) -> str:
    """The trail with which to publish an event. An original has none so far."""
    stamps = _stamps(trail) or [checksum("padding", event_key, place)[:_DIGITS] for place in range(LENGTH)]
    return "".join((_own_stamp(stamps[0]), *stamps[:-1]))


def was_relayed(trail: str | None) -> bool:
    """Whether the event is a copy of one that this installation published."""
    return any(stamp == _own_stamp(following) for stamp, following in pairwise(_stamps(trail)[1:]))


def well_formed(trail: str | None) -> str | None:
    """The trail, or None if it is anything else, which must not be stored."""
    return trail if _stamps(trail) else None


def _own_stamp(following: str) -> str:
    return checksum("trail", following)[:_DIGITS]


def _stamps(trail: str | None) -> list[str]:
    stamps = _STAMP.findall(trail) if trail and len(trail) == LENGTH * _DIGITS else []
    return stamps if len(stamps) == LENGTH else []
