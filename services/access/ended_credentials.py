"""Ending keys and tokens, and logging the calls that still come with one."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, select

from models.system.database import Db, query_inline, write
from models.system.secrets import hash_token
from models.tables.access import Access, Credential, EndedCredential
from models.values.clock import now
from services.access.limits import within_limit
from services.audit import record_refused_credential

TOKENS_REMEMBERED = timedelta(days=90)
LOGGED_PER_HOUR = 10
"""For each access and reason. Whoever holds a dead key must not be able to fill the log."""


def end_credentials(
    db: Db, reason: Literal["revoked", "removed", "expired"], *which: ColumnElement[bool]
) -> None:
    kept = col(Credential.access_id), col(Credential.token_hash), col(Credential.family)
    db.add_all(
        EndedCredential(
            access_id=access_id,
            token_hash=token_hash,
            reason=reason,
            forget_at=now() + TOKENS_REMEMBERED if family else None,
        )
        for access_id, token_hash, family in db.exec(delete(Credential).where(*which).returning(*kept)).all()
    )


def forget_old_tokens(db: Db) -> None:
    db.exec(delete(EndedCredential).where(col(EndedCredential.forget_at) <= now()))


async def log_refusal(token: str) -> None:
    """Log a refused call for the owner of its key or token. One that Kalends never issued has no owner."""
    if found := await query_inline(_access_and_reason, hash_token(token)):
        access_id, reason = found
        if await within_limit(f"refused:{access_id}:{reason}", calls=LOGGED_PER_HOUR, seconds=3600):
            await write(record_refused_credential, access_id, f"credential.{reason}")


def _access_and_reason(db: Db, token_hash: str) -> tuple[int, str] | None:
    stored = select(Access.id, Access.expires_at, Credential.expires_at).join(Credential)
    for access_id, *ends in db.exec(stored.where(Credential.token_hash == token_hash)).all():
        # What has not expired was refused because its user is disabled, or the instance has moved.
        return access_id, "expired" if any(end and end <= now() for end in ends) else "refused"
    ended = select(EndedCredential.access_id, EndedCredential.reason)
    return db.exec(ended.where(EndedCredential.token_hash == token_hash)).first()
