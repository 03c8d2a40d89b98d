"""Accesses, their grants and their credentials."""

from datetime import datetime

from sqlalchemy import JSON, Text
from sqlmodel import Field

from models.system.secrets import Encrypted
from models.tables.base import Row, owned_by
from models.values.clock import now
from models.values.grants import Grants


class Access(Row, table=True):
    user_id: int = owned_by("user_account")
    name: str
    grants_json: str = Field(default="{}", sa_type=Text)
    families_widened_at: dict[str, float] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """Family key → when it last gained an action after the first consent, in epoch seconds."""
    hidden_words: list[str] | None = Field(default=None, sa_type=Encrypted)
    paused: bool = False
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    created_at: datetime = Field(default_factory=now)

    @property
    def grants(self) -> Grants:
        return Grants.model_validate_json(self.grants_json)


class Credential(Row, table=True):
    """A key, or an OAuth access token."""

    access_id: int = owned_by("access")
    token_hash: str = Field(unique=True)
    hint: str | None = None
    """A key's last four characters, to tell it from others. Tokens have none."""
    audience: str | None = None
    """The endpoint that a token was issued for."""
    family: str | None = Field(default=None, index=True)
    """Shared by the tokens that stem from one authorization."""
    expires_at: datetime | None = None
    created_at: datetime = Field(default_factory=now)


class EndedCredential(Row, table=True):
    """A key or token that no longer works, remembered so that the audit log can show its further use."""

    __tablename__ = "ended_credential"

    access_id: int = owned_by("access")
    token_hash: str = Field(unique=True)
    reason: str
    """`revoked`, `removed` or `expired`."""
    forget_at: datetime | None = Field(default=None, index=True)
    """Set for tokens, of which a client leaves one behind every hour. Keys are few, and stay."""
