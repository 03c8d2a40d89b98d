"""The connection to Stripe. The library's own clients obey HTTPS_PROXY and trust only its authorities."""

from collections.abc import Mapping
from typing import Any

import httpx2
import stripe

from models.system.tls import tls_context

TIMEOUT_SECONDS = 15


class DirectClient(stripe.HTTPClient):
    name = "httpx"

    def __init__(self) -> None:
        super().__init__()
        self._http = httpx2.Client(verify=tls_context(), trust_env=False, timeout=TIMEOUT_SECONDS)

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        *,
        _usage: list[str] | None = None,
    ) -> tuple[str, int, Mapping[str, str]]:
        try:
            reply = self._http.request(method, url, headers=headers, content=post_data or None)
        except httpx2.HTTPError as error:
            cause = type(error).__name__
            raise stripe.APIConnectionError(cause, should_retry=True) from error  # type: ignore[no-untyped-call]
        return reply.text, reply.status_code, reply.headers

    def close(self) -> None:
        self._http.close()
