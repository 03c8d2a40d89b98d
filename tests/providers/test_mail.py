"""Mail against a real SMTP server that wants TLS and a login, refuses, or hangs."""

import asyncio
import ssl
from datetime import timedelta

import pytest
import time_machine
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from pydantic import SecretStr

from app import build_worker
from models.system.database import write
from models.values.clock import now
from providers import mail
from services.mail import send_mail
from tests.fixtures.smtp import Outbox
from tests.support import free_port

LOGIN = "ada%40example.org:p%2Fss%3Aword"
pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")


class Mailbox(Outbox):
    """Answers recipients with `refusal`, if set, and never answers the command `hangs_at`."""

    def __init__(self):
        super().__init__()
        self.logins, self.refusal, self.hangs_at = [], None, None

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(given)
        return AuthResult(success=tuple(given) == (b"ada@example.org", b"p/ss:word"), handled=False)

    async def _reach(self, command):
        if command == self.hangs_at:
            await asyncio.Event().wait()

    async def handle_RCPT(self, server, session, envelope, address, options):
        await self._reach("RCPT")
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        await self._reach("DATA")
        return await super().handle_DATA(server, session, envelope)

    async def handle_QUIT(self, server, session, envelope):
        await self._reach("QUIT")
        return "221 Bye"


@pytest.fixture
def mail_server(instance, private_authority):
    started = []

    def start(scheme="smtp", tls=private_authority, login=LOGIN):
        mailbox = Mailbox()
        security = {"ssl_context": tls} if scheme == "smtps" else {"tls_context": tls}
        controller = Controller(
            mailbox,
            hostname="127.0.0.1",
            port=free_port(),
            server_hostname="localhost",
            ready_timeout=60,
            authenticator=mailbox.authenticate,
            auth_required=True,
            auth_require_tls=scheme == "smtp" and tls is not None,
            **security,
        )
        controller.start()
        started.append(controller)
        instance.settings.smtp_url = SecretStr(f"{scheme}://{login}@127.0.0.1:{controller.port}")
        return mailbox

    yield start
    for controller in started:
        controller.stop()


async def failures_of_sending():
    await write(send_mail, "bo@example.org", "Your booking", "Grüße")
    return [type(error).__name__ for error in await build_worker().run_due()]


async def retry(run_jobs):
    with time_machine.travel(now() + timedelta(hours=2)):
        await run_jobs()


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_mail_arrives_over_tls_with_a_login(mail_server, scheme):
    mailbox = mail_server(scheme)
    assert await failures_of_sending() == []
    assert [each.get_content().strip() for each in mailbox.to("bo@example.org")] == ["Grüße"]


async def test_the_password_is_not_sent_to_a_server_without_tls(mail_server):
    mailbox = mail_server(tls=None)
    assert await failures_of_sending() == ["SMTPException"]
    assert mailbox.logins == []


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_the_password_is_not_sent_to_an_untrusted_server(mail_server, scheme):
    untrusted = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(untrusted)
    mailbox = mail_server(scheme, untrusted)
    assert len(await failures_of_sending()) == 1
    assert mailbox.logins == []


async def test_a_mail_waits_until_a_wrong_password_is_corrected(mail_server, run_jobs, caplog):
    mail_server(login="ada:mistyped")
    assert await failures_of_sending() == ["SMTPAuthenticationError"]
    logged = " ".join(each.getMessage() for each in caplog.records if each.name.startswith("services"))
    assert "SMTPAuthenticationError" in logged
    assert "mistyped" not in logged
    mailbox = mail_server()
    await retry(run_jobs)
    assert len(mailbox.messages) == 1


@pytest.mark.parametrize(
    ("refusal", "sent_later"),
    [("451 4.7.1 Greylisted", 1), ("550 5.7.1 Relaying denied", 1), ("550 5.1.1 No such user", 0)],
)
async def test_a_refused_mail_is_tried_again_unless_its_recipient_does_not_exist(
    mail_server, run_jobs, refusal, sent_later
):
    mailbox = mail_server()
    mailbox.refusal = refusal
    await failures_of_sending()
    assert mailbox.messages == []
    mailbox.refusal = None
    await retry(run_jobs)
    assert len(mailbox.messages) == sent_later


async def test_a_mail_waits_for_a_server_that_is_down(mail_server, instance, run_jobs):
    instance.settings.smtp_url = SecretStr(f"smtp://127.0.0.1:{free_port()}")
    assert await failures_of_sending() == ["SMTPConnectError"]
    mailbox = mail_server()
    await retry(run_jobs)
    assert len(mailbox.messages) == 1


@pytest.mark.parametrize("command", ["RCPT", "DATA", "QUIT"])
async def test_a_hanging_server_is_given_up_and_the_mail_arrives_once(
    mail_server, run_jobs, monkeypatch, command
):
    mailbox = mail_server()
    mailbox.hangs_at = command
    with monkeypatch.context() as patch:
        patch.setattr(mail, "TIMEOUT_SECONDS", 1)
        await failures_of_sending()
    mailbox.hangs_at = None
    await retry(run_jobs)
    assert len(mailbox.messages) == 1


async def test_a_server_that_never_greets_is_given_up(instance, serve, monkeypatch):
    monkeypatch.setattr(mail, "TIMEOUT_SECONDS", 0.2)
    # An HTTP server waits for its client to speak first.
    instance.settings.smtp_url = SecretStr(serve(lambda _: None).replace("http", "smtp"))
    assert await failures_of_sending() == ["SMTPConnectTimeoutError"]
