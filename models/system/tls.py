"""The certificate authorities that outgoing connections trust."""

import logging
import os
import ssl
from functools import cache

import certifi

log = logging.getLogger(__name__)


@cache
def tls_context() -> ssl.SSLContext:
    """Trust the public authorities, the system's, and those in SSL_CERT_FILE and SSL_CERT_DIR.

    Loading them is slow, so all clients share one context.
    """
    # OpenSSL reads the two variables in place of the system's list, so certifi's is always added.
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    if file := os.environ.get("SSL_CERT_FILE"):
        # OpenSSL passes over a file that it cannot use in silence. Loading it again reveals that.
        try:
            context.load_verify_locations(file)
        except OSError:
            log.warning("SSL_CERT_FILE is ignored, because it is not a readable file of PEM certificates")
    return context
