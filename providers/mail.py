"""Sending mail over SMTP."""

import logging
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote, urlsplit

import aiosmtplib

from models.system.runtime import settings
from models.system.tls import tls_context

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30
_BAD_MAILBOX = ("5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10")
"""The status codes (RFC 3463, RFC 7505) for a recipient that does not exist."""


def is_set_up() -> bool:
    return settings().smtp_url is not None


async def deliver(to: str, subject: str, body: str, calendar_file: str | None) -> None:
    """Send one mail, if a server is configured.

    `smtps://` uses TLS from the start. `smtp://` upgrades to TLS where offered, and requires it for a login.
    """
    smtp_url = settings().smtp_url
    if smtp_url is None:
        return
    server = urlsplit(smtp_url.get_secret_value())
    own_host = urlsplit(settings().public_url).hostname
    message = EmailMessage()
    message["From"] = settings().mail_from or f"Kalends <kalends@{own_host}>"
    message["To"] = to
    message["Subject"] = " ".join(subject.split())
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain=own_host)
    message.set_content(body)
    if calendar_file:
        message.add_attachment(calendar_file, subtype="calendar", filename="event.ics")
    implicit_tls = server.scheme == "smtps"
    try:
        await aiosmtplib.send(
            message,
            recipients=[to],
            hostname=server.hostname,
            port=server.port,
            username=server.username and unquote(server.username),
            password=server.password and unquote(server.password),
            use_tls=implicit_tls,
            start_tls=True if server.username and not implicit_tls else None,
            tls_context=tls_context(),
            timeout=TIMEOUT_SECONDS,
        )
    except aiosmtplib.SMTPRecipientsRefused as error:
        # Other refusals may pass or come from a wrong setting, so the job tries them again.
        if error.recipients[0].message.partition(" ")[0] not in _BAD_MAILBOX:
            raise
        log.warning("A mail was dropped, because the SMTP server says that its recipient does not exist")
