"""Instructions for registering Kalends as an app with Google or Microsoft, and for withdrawing its access."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Registration:
    console_name: str
    console_url: str
    steps: tuple[str, ...]
    plain_http_hosts: tuple[str, ...]
    """The hosts that a redirect address may have without HTTPS."""
    consent_page: str
    """Where a user withdraws their consent."""
    check_secret: Callable[[str], None] = lambda _: None
    """Refuses what is often pasted in place of the client secret."""
