import gzip
import logging
import ssl
import tracemalloc

import httpx2
import pytest
import trustme

from models.values.errors import Invalid, ProviderError
from providers.guard import fetch, guarded_client, host_entry, is_allowed, is_public, same_server, tls_context
from tests.fixtures.loopback import Answer
from tests.support import free_port


async def get(url, allowed=("127.0.0.1",), method="GET", **options):
    async with guarded_client(allowed) as client:
        return await fetch(client, method, url, **options)


async def failure(url, *arguments, **options):
    with pytest.raises(ProviderError) as caught:
        await get(url, *arguments, **options)
    assert "secret" not in caught.value.message
    return caught.value


def recording(seen, answer=None):
    return lambda request: seen.append(request) or answer or Answer()


@pytest.mark.parametrize(
    "address",
    "10.0.0.1 172.16.0.1 192.168.1.1 127.0.0.1 0.0.0.0 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 "  # noqa: SIM905
    "192.0.0.100 198.18.0.1 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 "
    "64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 ::ffff:0:10.0.0.1 ::ffff:224.0.0.1".split(),
)
def test_addresses_off_the_internet_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["11.0.0.1", "2a00::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"])
def test_addresses_on_the_internet_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("typed", "entry"),
    [
        (" NAS.local. ", "nas.local"),
        ("nas.local:5232/", "nas.local:5232"),
        ("http://me:pw@NAS.local:5232/dav/?a=b", "nas.local:5232"),
        ("0:0::1", "[::1]"),
        ("[::1]:80", "[::1]:80"),
        ("büro.example", "xn--bro-hoa.example"),
    ],
)
def test_a_private_host_may_be_typed_in_any_usual_way(typed, entry):
    assert host_entry(typed) == entry


@pytest.mark.parametrize("typed", ["", "http://", "nas:port", "two hosts", "*.local", "[::1"])
def test_what_is_no_host_is_refused_and_allows_nothing(typed):
    with pytest.raises(Invalid):
        host_entry(typed)
    assert not is_allowed("nas", 80, [typed])


def test_an_entry_with_a_port_allows_only_that_port():
    assert is_allowed("nas", 81, ["nas:81"])
    assert is_allowed("nas", 82, ["nas"])
    assert not is_allowed("nas", 82, ["nas:81", "other", "nas.example"])


def test_credentials_may_step_up_to_https_but_never_down():
    plain, secure = httpx2.URL("http://a.example/"), httpx2.URL("https://a.example/x")
    assert same_server(plain, secure)
    assert not same_server(secure, plain)
    assert not same_server(secure, httpx2.URL("https://a.example:8443/"))


@pytest.mark.parametrize(
    "origin", ["http://127.0.0.1", "https://127.0.0.1", "https://localhost", "https://127.1"]
)
async def test_a_private_server_is_not_contacted_unless_allowed(serve, origin):
    seen = []
    port = httpx2.URL(serve(recording(seen))).port
    error = await failure(f"{origin}:{port}/secret", ())
    assert (error.reason, error.host, seen) == ("private_address", f"{origin.split('//')[1]}:{port}", [])
    assert "admin" in error.message


async def test_each_redirect_is_checked(serve):
    seen = []
    inner = serve(recording(seen))
    outer = serve(lambda _: Answer(302, headers={"Location": inner}))
    assert (await failure(outer, [outer])).reason == "private_address"
    assert seen == []


async def test_plain_http_is_refused_for_a_public_host(serve, monkeypatch):
    monkeypatch.setattr("providers.guard.transport.is_public", lambda _: True)
    assert (await failure(serve(recording([])), ())).reason == "plain_http"


@pytest.mark.parametrize("way", ["auth", "header", "address"])
async def test_credentials_follow_a_redirect_only_on_their_own_server(serve, way):
    home, abroad = [], []
    foreign = serve(recording(abroad))

    def moved(request):
        home.append(request)
        return Answer(301, headers={"Location": "/b" if request.path == "/" else foreign})

    url = serve(moved)
    options = {"auth": {"auth": httpx2.BasicAuth("a", "b")}, "header": {"headers": {"Authorization": "x"}}}
    url = url.replace("//", "//a:b@") if way == "address" else url
    await get(url, method="PROPFIND", content=b"<q/>", **options.get(way, {}))
    assert ["Authorization" in request.headers for request in home + abroad] == [True, True, False]
    assert (abroad[0].method, abroad[0].body) == ("PROPFIND", b"<q/>")


async def test_a_write_never_follows_a_redirect_to_another_server(serve):
    seen = []
    url = serve(recording([], Answer(307, headers={"Location": serve(recording(seen))})))
    assert (await failure(url, method="POST", content=b"secret")).reason == "redirect"
    assert (await get(url, method="POST", redirects=0)).status_code == 307
    assert seen == []


async def test_proxies_in_the_environment_and_cookies_are_ignored(serve, monkeypatch):
    proxied, seen = [], []
    monkeypatch.setenv("HTTP_PROXY", serve(recording(proxied)))
    monkeypatch.setenv("NO_PROXY", "")
    url = serve(recording(seen, Answer(headers={"Set-Cookie": "a=b"})))
    async with guarded_client([url]) as client:
        await fetch(client, "GET", url)
        await fetch(client, "GET", url)
    assert proxied == []
    assert "Cookie" not in seen[1].headers
    assert seen[0].client_port == seen[1].client_port


async def test_a_packed_reply_is_unpacked_whole(serve):
    body = gzip.compress(b"a" * 2**20) + gzip.compress(b"b")
    reply = await get(serve(lambda _: Answer(200, body, {"Content-Encoding": "gzip"})))
    assert reply.content == b"a" * 2**20 + b"b"


async def test_a_bomb_is_stopped_without_being_inflated(serve):
    bomb = gzip.compress(bytes(2**25))
    url = serve(lambda _: Answer(200, bomb, {"Content-Encoding": "gzip"}))
    tls_context()
    tracemalloc.start()
    error = await failure(url, max_bytes=2**20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (error.reason, "1 MiB" in error.message) == ("too_large", True)
    assert peak < 2**23


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (None, "connection_lost"),
        (Answer(headers={"Content-Length": 2**40}), "too_large"),
        (Answer(200, gzip.compress(b"text" * 99)[:-9], {"Content-Encoding": "gzip"}), "bad_reply"),
        (Answer(302, headers={"Location": "/secret"}), "redirect"),
        (Answer(302, headers={"Location": "file:///secret"}), "bad_address"),
    ],
)
async def test_a_bad_reply_names_its_cause(serve, answer, reason):
    assert (await failure(serve(lambda _: answer) + "/secret")).reason == reason


async def test_a_failure_to_connect_names_its_cause(serve):
    stalled = serve(lambda _: serve.stall())
    assert (await failure(stalled, seconds=0.1)).reason == "timeout"
    assert (await failure(f"http://127.0.0.1:{free_port()}/secret")).reason == "refused"
    # A label of this length fails before any name server is asked.
    assert (await failure(f"https://{'a' * 64}.invalid/secret")).reason == "dns"
    for address in ("secret", "ftp://127.0.0.1/secret", "http://127.0.0.1:99999/", "http://[/"):
        assert (await failure(address)).reason == "bad_address"


async def test_a_certificate_must_be_trusted_and_match_the_name(serve):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    by_number = serve(recording([]), tls=context)
    by_name = by_number.replace("127.0.0.1", "localhost")
    assert "certificate" in (await failure(by_name, [by_name])).message
    authority.configure_trust(tls_context())
    assert (await get(by_name, [by_name])).status_code == 200
    assert (await failure(by_number)).reason == "tls"


async def test_no_address_reaches_the_log(serve, caplog):
    caplog.set_level(logging.DEBUG)
    await get(serve(recording([], Answer(headers={"X-Note": "secret"}))) + "/secret")
    assert "secret" not in caplog.text
