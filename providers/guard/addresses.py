"""Which addresses may be contacted. Nothing here touches the network."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import httpx2

from models.values.errors import Invalid, ProviderError, Reason

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not on the internet, although some Python releases call them global.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")]


class PrivateAddress(ProviderError):
    def __init__(self, host: str) -> None:
        super().__init__(
            "The server is on a private network, which Kalends does not contact unasked. An admin can allow "
            "its host on the connect page or in KALENDS_PRIVATE_HOSTS.",
            reason=Reason.PRIVATE_ADDRESS,
            retriable=False,
        )
        self.host = host
        """The entry of `private_hosts` that would allow it; after a redirect, not the host first asked."""


def is_public(address: str) -> bool:
    """Whether an IP address is one machine on the internet. One that wraps an IPv4 address counts as that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if wrapped:
            ip = wrapped
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in _SPECIAL)


def _plain_host(host: str) -> str:
    try:
        return str(ip_address(host))
    except ValueError:
        return httpx2.URL(scheme="https", host=host.rstrip(".")).raw_host.decode("ascii")


def entry_for(host: str, port: int | None) -> str:
    name = _plain_host(host)
    return (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")


def host_entry(typed: str) -> str:
    """The one spelling, `host` or `host:port`, of a host, a host and port, or a pasted address."""
    text = typed.strip()
    try:
        if "/" not in text and "[" not in text and text.count(":") > 1:
            return entry_for(str(IPv6Address(text)), None)
        parts = urlsplit(text if "://" in text else f"//{text}")
        if parts.hostname and not set(parts.hostname) & set(" *,"):
            return entry_for(parts.hostname, parts.port)
    except (ValueError, httpx2.InvalidURL):
        pass
    raise Invalid("That is not a host. Give one name or IP address, such as nas.local or 192.168.1.5:5232.")


def is_allowed(host: str, port: int, private_hosts: Iterable[str]) -> bool:
    """An entry without a port allows every port. One that names no host allows nothing."""
    wanted = {entry_for(host, None), entry_for(host, port)}
    for typed in private_hosts:
        try:
            if host_entry(typed) in wanted:
                return True
        except Invalid:
            continue
    return False


def web_url(address: str | httpx2.URL, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        url = base.join(address) if base else httpx2.URL(address)
        if url.scheme in ("http", "https") and url.host and "%" not in url.host and 0 < port_of(url) < 2**16:
            return url
    except (httpx2.InvalidURL, ValueError):
        pass
    message = "That is not a web address. It should look like https://example.org/path."
    raise ProviderError(message, reason=Reason.BAD_ADDRESS, retriable=False)


def port_of(url: httpx2.URL) -> int:
    if url.port is not None:
        return url.port
    return 443 if url.scheme == "https" else 80


def same_server(first: httpx2.URL, other: httpx2.URL) -> bool:
    """Whether credentials meant for `first` may go to `other`: the same origin, or its step up to HTTPS."""
    steps = (first.scheme, port_of(first)), (other.scheme, port_of(other))
    return first.host == other.host and (steps[0] == steps[1] or steps == (("http", 80), ("https", 443)))
