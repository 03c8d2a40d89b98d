"""Who counts as one client, for limits by address."""

from ipaddress import IPv6Address, IPv6Network


def network_of(address: str) -> str:
    """One IPv6 subscriber has a whole /64."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
