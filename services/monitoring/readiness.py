"""Whether a load balancer should send this process requests."""

import asyncio

from cryptography.fernet import InvalidToken
from sqlalchemy.exc import SQLAlchemyError

from models.system.database import read
from models.system.runtime import runtime
from models.system.secret_key import CHECKSUM_KEY
from models.tables.instance import instance_value

PATIENCE_SECONDS = 3


async def obstacle() -> str | None:
    """Why this process cannot serve calls, or None if it can.

    Redis and the providers do not count: without them Kalends still answers, and says what is missing.
    """
    if runtime().stopping:
        return "stopping"
    try:
        await asyncio.wait_for(read(instance_value, CHECKSUM_KEY), PATIENCE_SECONDS)
    except (SQLAlchemyError, TimeoutError):
        return "database unreachable"
    except InvalidToken:
        return "secret key changed"
    return None
