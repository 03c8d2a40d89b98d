"""All outgoing connections trust the same authorities, and none goes through a proxy."""

import ssl

import certifi
import pytest
import trustme

from models.values.errors import ProviderError
from providers import stripe as stripe_api
from providers.guard import fetch, guarded_client, tls_context
from tests.fixtures.loopback import Answer


def authorities(context):
    return set(context.get_ca_certs(binary_form=True))


async def test_a_private_authority_is_added_to_the_public_ones(private_authority, serve):
    public = authorities(ssl.create_default_context(cafile=certifi.where()))
    assert authorities(tls_context.__wrapped__()) > public
    url = serve(lambda _: Answer(), private_authority)
    async with guarded_client([url]) as client:
        assert (await fetch(client, "GET", url)).status_code == 200


@pytest.mark.parametrize("content", [None, "no certificate"])
def test_an_unusable_file_of_authorities_is_logged_and_breaks_nothing_else(
    content, tmp_path, monkeypatch, caplog
):
    file = tmp_path / "authority.pem"
    if content:
        file.write_text(content)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    assert authorities(tls_context.__wrapped__()) >= authorities(
        ssl.create_default_context(cafile=certifi.where())
    )
    assert "SSL_CERT_FILE" in caplog.text


async def test_stripe_is_reached_without_a_proxy_and_with_the_private_authority(
    stripe, private_authority, instance, serve, monkeypatch
):
    proxied = []
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, serve(lambda asked: proxied.append(asked) or Answer(502)))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "")
    instance.settings.stripe_api_url = serve(stripe, private_authority)
    assert await stripe_api.create_account(1, "Salon") in stripe.accounts
    assert proxied == []


async def test_stripe_gets_no_key_without_a_trusted_certificate(stripe, instance, serve):
    context, seen = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    instance.settings.stripe_api_url = serve(seen.append, context)
    with pytest.raises(ProviderError, match="cannot be reached"):
        await stripe_api.create_account(1, "Salon")
    assert seen == []
