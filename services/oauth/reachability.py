"""Whether an assistant that runs on its maker's servers could get to the public address."""

import asyncio
import socket
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from models.system.runtime import settings
from providers.guard import is_public
from services.oauth.redirects import is_loopback

AddressKind = Literal["public", "loopback", "plain_http", "private"]

LOOKUP_SECONDS = 2
_PRIVATE_ENDINGS = (".local", ".localhost", ".lan", ".home", ".internal", ".home.arpa")


async def public_address_kind() -> AddressKind:
    """Classify the instance's URL by its scheme, host and DNS entry. A firewall cannot be detected."""
    url = urlsplit(settings().public_url)
    if is_loopback(url.hostname):
        return "loopback"
    if url.scheme != "https":
        return "plain_http"
    return "public" if await _seems_public(url.hostname or "") else "private"


async def _seems_public(host: str) -> bool:
    try:
        return is_public(str(ip_address(host)))
    except ValueError:
        if "." not in host or host.endswith(_PRIVATE_ENDINGS):
            return False
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        return error.errno != socket.EAI_NONAME
    except TimeoutError:
        return True
    return any(is_public(str(entry[4][0])) for entry in found)
