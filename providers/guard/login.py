"""Signing in with a user name and a password."""

from collections.abc import Generator

import httpx2

from models.values.errors import ProviderError


class Login(httpx2.Auth):
    """Basic from the first request, which saves a round trip; Digest once the server asks for it."""

    def __init__(self, username: str, password: str) -> None:
        self._method: httpx2.Auth = httpx2.BasicAuth(username, password)
        self._digest = httpx2.DigestAuth(username, password)

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        if self._method is not self._digest:
            reply = yield next(self._method.auth_flow(request))
            challenges = reply.headers.get_list("www-authenticate")
            if reply.status_code != 401 or not any(x.lower().startswith("digest ") for x in challenges):
                return
            self._method = self._digest
            del request.headers["Authorization"]
        try:
            yield from self._digest.auth_flow(request)
        except (KeyError, ValueError, NotImplementedError):
            message = "The server asks for a kind of Digest sign-in that Kalends does not support."
            raise ProviderError(message, retriable=False) from None
