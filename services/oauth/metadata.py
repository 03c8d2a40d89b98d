"""Discovery: the challenge, the two metadata documents, and the resources that they name."""

from collections.abc import Iterable

from authlib.oauth2 import OAuth2Error
from pydantic import AnyHttpUrl, ValidationError

from models.system.runtime import settings
from services.access import MCP_PATHS
from services.oauth.redirects import is_loopback

SCOPE = "kalends"
"""The only scope. What a token may do is chosen on the consent screen, and can change at any time."""
GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]


def server_metadata() -> dict[str, object]:
    issuer = settings().public_url
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/oauth/authorize",
        "token_endpoint": f"{issuer}/oauth/token",
        "registration_endpoint": f"{issuer}/oauth/register",
        "revocation_endpoint": f"{issuer}/oauth/revoke",
        "scopes_supported": [SCOPE],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": settings().client_documents,
    }


def resource_metadata(host: str, path: str) -> dict[str, object]:
    return {
        "resource": _origin_as_asked(host) + path,
        "resource_name": "Kalends",
        "authorization_servers": [settings().public_url],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    }


def challenge(host: str, path: str, *, had_token: bool) -> str:
    """The `WWW-Authenticate` header that starts discovery."""
    metadata = f"{_origin_as_asked(host)}/.well-known/oauth-protected-resource{path}"
    error = ', error="invalid_token"' if had_token else ""
    return f'Bearer resource_metadata="{metadata}", scope="{SCOPE}"{error}'


def audience_for(resources: Iterable[str]) -> str:
    """The endpoint that `resource` parameters name. None, or the bare origin, means the first one."""
    paths = [_own_path(resource) for resource in resources]
    if any(path not in ("", *MCP_PATHS) for path in paths):
        message = f"The resource is not on this server. Use {settings().public_url}{MCP_PATHS[0]}"
        raise OAuth2Error(message, error="invalid_target")
    return settings().public_url + next(filter(None, paths), MCP_PATHS[0])


def _origin_as_asked(host: str) -> str:
    """This server's origin, spelled as in the request.

    Clients refuse metadata for 127.0.0.1 if their user typed localhost, and the other way round.
    """
    public = settings().public_url
    asked = f"{public.partition(':')[0]}://{host}"
    return asked if _own_path(asked) == "" else public


def _own_path(address: str) -> str | None:
    """The address's path without a final slash, or None if the address is not on this server."""
    try:
        url, public = AnyHttpUrl(address), AnyHttpUrl(settings().public_url)
    except ValidationError:
        return None
    hosts = [(each.host or "").strip("[]") for each in (url, public)]
    same_host = hosts[0] == hosts[1] or all(map(is_loopback, hosts))
    if not same_host or (url.scheme, url.port) != (public.scheme, public.port):
        return None
    return None if url.username or url.fragment is not None else (url.path or "").rstrip("/")
