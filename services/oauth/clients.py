"""Clients: reading what they say of themselves, and registering them (RFC 7591)."""

import hmac
import unicodedata
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import ClientMixin
from authlib.oauth2.rfc7591 import InvalidClientMetadataError, InvalidRedirectURIError
from pydantic import BaseModel, Field, ValidationError
from sqlmodel import select

from models.system.database import Db, add, write
from models.system.secrets import hash_token, new_token
from models.tables.oauth import OAuthClient
from models.values.clock import now
from models.values.networks import network_of
from services.oauth.metadata import AUTH_METHODS, GRANT_TYPES, SCOPE
from services.oauth.redirects import is_registered, redirect_problem
from services.oauth.replies import Reply, admit, require_https

UNUSED_LIFETIME = timedelta(days=7)
USED_LIFETIME = timedelta(days=365)
MAX_NAME_LENGTH = 60


class ClientMetadata(BaseModel):
    """A registration or a metadata document. Fields that Kalends has no use for are ignored."""

    client_id: str | None = None
    client_name: str | None = None
    client_secret: str | None = None
    redirect_uris: list[str] = Field(default=[], max_length=20)
    grant_types: list[str] | None = None
    response_types: list[str] | None = None
    token_endpoint_auth_method: str | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None

    @classmethod
    def parse(cls, text: bytes) -> Self:
        try:
            metadata = cls.model_validate_json(text)
        except ValidationError as error:
            field = next(iter(error.errors()[0]["loc"]), None)
            message = f"The value of {field} is malformed." if field else "The metadata is not a JSON object."
            refusal = InvalidRedirectURIError if field == "redirect_uris" else InvalidClientMetadataError
            raise refusal(message) from None
        metadata._check()
        return metadata

    def _check(self) -> None:
        # Clients list whatever they can do, so only the lack of the code flow is a reason to refuse.
        if "authorization_code" not in (self.grant_types or GRANT_TYPES) or "code" not in (
            self.response_types or ["code"]
        ):
            raise InvalidClientMetadataError("Only the authorization code flow is supported.")
        if not self.redirect_uris:
            raise InvalidRedirectURIError("At least one redirect URI is needed.")
        for number, uri in enumerate(self.redirect_uris, 1):
            if problem := redirect_problem(uri):
                raise InvalidRedirectURIError(f"Redirect URI {number} {problem}.")

    @property
    def shown_name(self) -> str:
        """The client's name, without invisible characters that could reorder or hide the text around it."""
        visible = (c for c in self.client_name or "" if c.isspace() or unicodedata.category(c)[0] != "C")
        return " ".join("".join(visible).split())[:MAX_NAME_LENGTH] or "Unnamed app"


@dataclass
class Client(ClientMixin):
    """A stored client, as Authlib asks about it."""

    row: OAuthClient

    def get_client_id(self) -> str:
        return self.row.identifier

    def get_default_redirect_uri(self) -> str | None:
        return self.row.redirect_uris[0] if len(self.row.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        return SCOPE

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return is_registered(redirect_uri, self.row.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(self.row.secret_hash or "", hash_token(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.row.secret_hash is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


def find_client(db: Db, identifier: str) -> OAuthClient | None:
    wanted = select(OAuthClient).where(OAuthClient.identifier == identifier, OAuthClient.expires_at > now())
    return db.exec(wanted).first()


async def register_client(body: bytes, caller: str) -> Reply:
    """Register a client (RFC 7591). `caller` is the address that the request came from."""
    try:
        require_https()
        metadata = ClientMetadata.parse(body)
        method = metadata.token_endpoint_auth_method or "client_secret_basic"
        if method not in AUTH_METHODS:
            raise InvalidClientMetadataError(
                f"Use a token_endpoint_auth_method of {', '.join(AUTH_METHODS)}."
            )
        await admit(f"register:{network_of(caller)}", calls=60, minutes=10)
        await admit("register", calls=600, minutes=60)
    except OAuth2Error as error:
        return Reply.of(error)
    return Reply(201, await write(_register, metadata, method), {"Cache-Control": "no-store"})


def _register(db: Db, metadata: ClientMetadata, method: str) -> dict[str, object]:
    secret = None if method == "none" else new_token()
    client = OAuthClient(
        identifier=new_token(),
        name=metadata.shown_name,
        redirect_uris=metadata.redirect_uris,
        secret_hash=secret and hash_token(secret),
        expires_at=now() + UNUSED_LIFETIME,
    )
    add(db, client)
    return {
        "client_id": client.identifier,
        "client_id_issued_at": int(now().timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": SCOPE,
    }
