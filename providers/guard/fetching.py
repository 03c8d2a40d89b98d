"""One request from start to end: redirects, credentials, the deadline, and failures in plain words."""

import asyncio
import ssl
import zlib
from collections.abc import Callable, Iterable, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpcore2
import httpx2

from models.values.errors import ProviderError, Reason
from providers.base import FETCH_SECONDS, MAX_REPLY_BYTES
from providers.guard.addresses import same_server, web_url
from providers.guard.transport import GuardedTransport

_READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT"})
_WRITE_SECONDS = 60
_SECRET_HEADERS = frozenset({"authorization", "cookie"})
_NETWORK_FAILURES = (httpcore2.TimeoutException, httpcore2.NetworkError, httpcore2.ProtocolError, OSError)


def guarded_client(private_hosts: Iterable[str] = ()) -> httpx2.AsyncClient:
    """Keep it to reuse its connections, and close it. It holds no cookies, so users may share one."""
    return httpx2.AsyncClient(
        transport=GuardedTransport(frozenset(private_hosts)),
        trust_env=False,
        timeout=httpx2.Timeout(FETCH_SECONDS, connect=10),
        headers={"User-Agent": "Kalends", "Accept-Encoding": "gzip"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


async def fetch(
    client: httpx2.AsyncClient,
    method: str,
    url: str | httpx2.URL,
    *,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    auth: httpx2.Auth | None = None,
    max_bytes: int = MAX_REPLY_BYTES,
    seconds: float | None = None,
    redirects: int = 5,
    trusts: Callable[[httpx2.URL, httpx2.URL], bool] = same_server,
) -> httpx2.Response:
    """The reply, whatever its status, within `seconds` in all. With `redirects=0` a redirect is returned.

    Credentials (`auth`, a login in `url`, an Authorization header) and writes go only to addresses that
    `trusts(url, other)` accepts. A redirect keeps the method and body, except that 303 leads to a GET.
    """
    first = web_url(url)
    if first.userinfo and auth is None:
        auth = httpx2.BasicAuth(first.username, first.password)
    target, headers = first, headers or {}
    seconds = seconds or (FETCH_SECONDS if method in _READING_METHODS else _WRITE_SECONDS)
    try:
        async with asyncio.timeout(seconds):
            for _ in range(redirects + 1):
                if not trusts(first, target):
                    if method not in _READING_METHODS:
                        raise _bad_redirect("The server redirects a change to another host.")
                    auth = None
                    headers = {k: v for k, v in headers.items() if k.lower() not in _SECRET_HEADERS}
                reply = await client.request(
                    method,
                    target.copy_with(userinfo=b""),
                    headers=headers,
                    content=content,
                    auth=auth,
                    extensions={"max_bytes": max_bytes},
                )
                if not (redirects and reply.next_request):
                    return reply
                target = web_url(reply.next_request.url)
                if reply.status_code == httpx2.codes.SEE_OTHER:
                    method, content = "GET", None
    except (*_NETWORK_FAILURES, httpx2.HTTPError, httpx2.InvalidURL, zlib.error) as error:
        # The library's own text may quote the address or the reply.
        raise _explained(error) from None
    raise _bad_redirect("The server keeps redirecting.")


def _bad_redirect(what: str) -> ProviderError:
    return ProviderError(f"{what} Check the address.", reason=Reason.REDIRECT, retriable=False)


def _explained(error: BaseException) -> ProviderError:
    if isinstance(error, TimeoutError | httpcore2.TimeoutException):
        return ProviderError("The server did not answer in time. Try again later.", reason=Reason.TIMEOUT)
    if isinstance(error, httpcore2.ConnectError | ssl.SSLError):
        # The transport has named all other failures to connect.
        return _tls_failure(error)
    if isinstance(error, zlib.error | httpx2.InvalidURL):
        return ProviderError("The server's reply is damaged. Try again later.", reason=Reason.BAD_REPLY)
    message = "The connection broke off, or the server does not speak HTTP. Try again later."
    return ProviderError(message, reason=Reason.CONNECTION_LOST)


def _tls_failure(error: BaseException | None) -> ProviderError:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error:
        message = (
            "The server's TLS certificate is not trusted: it has expired, is for another name or is "
            "self-signed. An admin can add a private authority with SSL_CERT_FILE."
        )
        return ProviderError(message, reason=Reason.TLS, retriable=False)
    message = "No TLS connection could be made. If the server speaks plain HTTP, use an http:// address."
    return ProviderError(message, reason=Reason.NO_TLS)
