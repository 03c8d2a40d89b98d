"""The OAuth server's clients and authorizations. Access tokens are `Credential` rows."""

from datetime import datetime

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field

from models.tables.base import Row, owned_by, table_args


class OAuthClient(Row, table=True):
    """A program that registered itself, or the latest copy of its metadata document."""

    __tablename__ = "oauth_client"

    identifier: str = Field(unique=True)
    """The `client_id`: random, or the address of the document."""
    name: str
    redirect_uris: list[str] = Field(sa_type=JSON)
    secret_hash: str | None = None
    fresh_until: datetime | None = None
    """When a document has to be fetched again."""
    expires_at: datetime = Field(index=True)


class OAuthOrigin(Row, table=True):
    """The program that an access was created for.

    The client id cannot serve for this, because many clients register anew each time.
    """

    __tablename__ = "oauth_origin"
    __table_args__ = table_args(UniqueConstraint("access_id"))

    access_id: int = owned_by("access", index=False)
    client_name: str
    destination: str
    mark: str | None = None
    """The `ConsentRequest.mark` of the latest connection."""
    code_challenge: str | None = None
    """That of the request for which the access was made, until another request connects to it."""


class Authorization(Row, table=True):
    """One passage through the consent screen: its code, and the family of tokens that stems from it."""

    __tablename__ = "oauth_authorization"

    access_id: int = owned_by("access")
    client_id: int = owned_by("oauth_client")
    audience: str
    code_hash: str = Field(unique=True)
    code_challenge: str
    redirect_uri: str
    redeemed: bool = False
    expires_at: datetime = Field(index=True)
    """The end of the code, and then of the newest refresh token."""


class RefreshToken(Row, table=True):
    """A refresh token. A used one is kept until it would have expired, so that reuse is detected."""

    __tablename__ = "oauth_refresh_token"

    authorization_id: int = owned_by("oauth_authorization")
    token_hash: str = Field(unique=True)
    used_at: datetime | None = None
    """When it was first used, and so replaced."""
    expires_at: datetime = Field(index=True)


class ToolListing(Row, table=True):
    """The grants that an access had when its client last listed the tools."""

    __tablename__ = "tool_listing"
    __table_args__ = table_args(UniqueConstraint("access_id"))

    access_id: int = owned_by("access", index=False)
    digest: str
