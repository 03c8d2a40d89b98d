"""Trails, by which an installation recognises an event that it published and that has come back as a copy.

Every event of a published feed has a trail: the stamps of the last installations that published it, the
latest first, padded to a fixed length. A sync stores it with the copy, and the next feed adds its own stamp.

Subscribers must not learn which events are copies, nor of what. So a trail is a point on Curve25519 followed
by its stamps, each that point multiplied by an installation's secret. A feed multiplies all of them by a
number of its own, after which they look random, yet every installation can still check for its stamp.
"""

import hmac
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Self

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from models.system.secrets import checksum

LENGTH = 6
"""The stamps in a trail, and so the most installations that a loop may span and still be noticed."""
_POINT_BYTES = 32


class Stamp:
    """One installation's stamp."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._key = self._number("stamp")
        self._padding = [
            self._number(f"padding {place}").public_key().public_bytes_raw() for place in range(LENGTH + 1)
        ]

    @classmethod
    def own(cls) -> Self:
        return cls(checksum("trail").encode())

    def added_to(self, trail: str | None, uid: str) -> str:
        """The trail with which to publish an event under this UID. An original has none so far."""
        factor = self._number(f"factor {uid}")
        try:
            base, *stamps = (_times(factor, point) for point in _points(trail)[:-1])
        except ValueError:
            base, *stamps = (_times(factor, point) for point in self._padding[:-1])
        stamp = _times(self._key, base)
        if stamp in stamps:
            # The same stamp twice would mark the event as a copy for anyone.
            stamp = _times(self._number(f"filler {uid}"), base)
        return b64encode(b"".join((base, stamp, *stamps))).decode()

    def was_relayed(self, trail: str | None) -> bool:
        """Whether the event is a copy of one that this installation published."""
        with suppress(ValueError):
            base, _latest, *earlier = _points(trail)
            return _times(self._key, base) in earlier
        return False

    def _number(self, purpose: str) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(hmac.digest(self._secret, purpose.encode(), "sha256"))


def well_formed(trail: str | None) -> str | None:
    """The trail, or None if it is anything else, which must not be stored."""
    with suppress(ValueError):
        return trail if trail and _points(trail) else None
    return None


def _points(trail: str | None) -> list[bytes]:
    data = b64decode(trail or "", validate=True)
    if len(data) != (LENGTH + 1) * _POINT_BYTES:
        raise ValueError("Not a trail.")
    return [data[first : first + _POINT_BYTES] for first in range(0, len(data), _POINT_BYTES)]


def _times(number: X25519PrivateKey, point: bytes) -> bytes:
    return number.exchange(X25519PublicKey.from_public_bytes(point))
