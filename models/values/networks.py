"""Who counts as one client, for limits by address."""

from ipaddress import IPv6Address, IPv6Network


def network_of(address: str) -> str:
    """The key under which an address is rate-limited. For IPv6 it is the /64, which one subscriber owns."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
