"""`kalends stdio`: a bridge for clients that can only start a program."""

import os

from models.values.errors import Invalid
from ui.cli.root import cli


@cli.command()
def stdio() -> None:
    """Bridge a stdio-only client to the server at KALENDS_URL, with the key in KALENDS_KEY."""
    import asyncio

    url, key = _endpoint(), os.environ.get("KALENDS_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise Invalid("Set KALENDS_KEY to a key (kal_…). You can make one on the Assistants page of Kalends.")
    from ui.stdio_bridge import bridge

    asyncio.run(bridge(url, key))


def _endpoint() -> str:
    from pydantic import AnyHttpUrl, ValidationError

    try:
        url = AnyHttpUrl(os.environ.get("KALENDS_URL", "").strip())
    except ValidationError:
        raise Invalid("Set KALENDS_URL to the server's address, such as http://127.0.0.1:8080/mcp.") from None
    return f"{url}mcp" if url.path == "/" else str(url)
