"""Failures that a person or an assistant is told about. A message is a sentence that says what to do next."""

from typing import ClassVar

_STATUS_CODES = {
    "validation_error": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "rate_limited": 429,
    "http_error": 502,
    "internal_error": 500,
}


class KalendsError(Exception):
    """Its message is safe to show to the actor, but may quote their input: never log it."""

    type: ClassVar[str] = "internal_error"

    def __init__(self, message: str, *, reason: str | None = None, retriable: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason
        self.retriable = retriable

    @property
    def status_code(self) -> int:
        return _STATUS_CODES[self.type]

    def as_json(self) -> dict[str, object]:
        described = {
            "type": self.type,
            "message": self.message,
            "statusCode": self.status_code,
            "retriable": self.retriable,
        }
        return {"error": described | ({"reason": self.reason} if self.reason else {})}


class Invalid(KalendsError):
    type = "validation_error"


class Unauthorized(KalendsError):
    type = "unauthorized"


class Forbidden(KalendsError):
    type = "forbidden"


class NotFound(KalendsError):
    type = "not_found"


class Conflict(KalendsError):
    type = "conflict"


class RateLimited(KalendsError):
    type = "rate_limited"

    def __init__(self, message: str) -> None:
        super().__init__(message, retriable=True)


class ProviderError(KalendsError):
    """An outside server failed. The message names the cause, but no address, login or event content."""

    type = "http_error"

    def __init__(self, message: str, *, reason: str | None = None, retriable: bool = True) -> None:
        super().__init__(message, reason=reason, retriable=retriable)


class CredentialsRejected(ProviderError):
    """The provider no longer accepts the account's password or grant; only reconnecting helps."""

    def __init__(self, message: str) -> None:
        super().__init__(message, reason="reconnect", retriable=False)


class Unavailable(KalendsError):
    """Kalends' own database is away or busy. `mid_write` says that a change may have been stored."""

    def __init__(self, *, mid_write: bool = False) -> None:
        advice = "check whether the change was stored before you repeat it" if mid_write else "try again"
        message = f"Kalends cannot reach its database just now. Wait a few seconds, then {advice}."
        super().__init__(message, reason="database_unavailable", retriable=True)

    @property
    def status_code(self) -> int:
        return 503
