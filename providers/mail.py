"""Sending mail over SMTP."""

from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote, urlsplit

import aiosmtplib

from models.system.runtime import settings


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
    await aiosmtplib.send(
        message,
        recipients=[to],
        hostname=server.hostname,
        port=server.port,
        username=server.username and unquote(server.username),
        password=server.password and unquote(server.password),
        use_tls=implicit_tls,
        start_tls=True if server.username and not implicit_tls else None,
        timeout=30,
    )
