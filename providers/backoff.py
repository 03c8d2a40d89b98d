"""Trying a rejected password seldom. Nextcloud blocks an address after ten failed logins in half an hour."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from models.values.errors import CredentialsRejected

FIRST_PAUSE_SECONDS = 300
LONGEST_PAUSE_SECONDS = 4 * 3600
TRUST_SECONDS = 30
"""For this long after a login was accepted, requests go out side by side."""
TRIAL_SECONDS = 3
"""How long requests wait for the one that tries the login. A slow calendar must not hold up the others."""


class LoginBackoff:
    """One login's record. Reconnecting builds a new provider, and so starts afresh."""

    def __init__(self) -> None:
        self._accepted_at = self._paused_until = -math.inf
        self._pause = 0
        self._rejection = ""
        self._trial: asyncio.Event | None = None

    @asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """Surround a request that raises `CredentialsRejected` if the server refuses the login.

        After a quiet time one request goes first. After a rejection none is sent until the pause is over.
        """
        if self._trial:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._trial.wait(), TRIAL_SECONDS)
        if time.time() < self._paused_until or (self._trial and self._pause):
            raise CredentialsRejected(self._rejection)
        trial = None
        if self._trial is None and time.time() - self._accepted_at > TRUST_SECONDS:
            trial = self._trial = asyncio.Event()
        try:
            yield
        except CredentialsRejected as error:
            self._note_rejection(error)
            raise
        else:
            self._accepted_at, self._paused_until, self._pause = time.time(), -math.inf, 0
        finally:
            if trial:
                self._trial = None
                trial.set()

    def _note_rejection(self, error: CredentialsRejected) -> None:
        # Requests that were under way together count as one try.
        if time.time() >= self._paused_until:
            self._pause = min(2 * self._pause or FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
            self._paused_until = time.time() + self._pause
        self._accepted_at, self._rejection = -math.inf, error.message
