"""Plain-text mail, sent from the job table where SMTP is set up."""

from models.system.database import Db
from providers.mail import is_set_up
from services import jobs

SEND_MAIL = "mail.send"

__all__ = ["SEND_MAIL", "is_set_up", "send_mail"]


def send_mail(db: Db, to: str, subject: str, body: str, *, calendar_file: str | None = None) -> None:
    if is_set_up():
        jobs.enqueue(
            db, SEND_MAIL, {"to": to, "subject": subject, "body": body, "calendar_file": calendar_file}
        )
