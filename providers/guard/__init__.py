"""The guard on outgoing requests to addresses that users, clients or other servers chose.

    async with guarded_client(private_hosts) as client:
        reply = await fetch(client, "GET", url)

`fetch` returns a reply of any status, read whole. Every failure is a `ProviderError` whose message holds no
part of the address. Its `reason` is `bad_address`, `private_address`, `plain_http`, `dns`, `refused`, `tls`
(the certificate), `no_tls`, `timeout`, `connection_lost`, `too_large`, `bad_reply` or `redirect`.
"""

import logging

from models.system.tls import tls_context
from providers.guard.addresses import PrivateAddress, host_entry, is_allowed, is_public, same_server, web_url
from providers.guard.fetching import fetch, guarded_client

__all__ = [
    "PrivateAddress",
    "fetch",
    "guarded_client",
    "host_entry",
    "is_allowed",
    "is_public",
    "same_server",
    "tls_context",
    "web_url",
]

# Below WARNING these log each request's address and headers, and a feed's address is its password.
for _library in ("httpx2", "httpcore2"):
    logging.getLogger(_library).setLevel(logging.WARNING)
