"""Calling a webhook: one POST of JSON through the address guard, signed as Standard Webhooks describes."""

import base64
import hmac
import json
import re
import secrets
from urllib.parse import quote, urlsplit

from models.system.database import read
from models.values.clock import now
from models.values.errors import Invalid, ProviderError
from providers.guard import fetch, guarded_client, web_url
from services.accounts.private_hosts import private_hosts
from services.automation.rules.definition import Action
from services.automation.rules.placeholders import Values, status_of
from services.events.visibility.gate import VisibleEvent
from services.events.write.validation import shown_end

SENDER_HEADER = "kalends-rule"
"""Incoming webhooks refuse a request that has it, or rules could call each other without end."""

_SECRET_PREFIX = "whsec_"
_DEADLINE_SECONDS = 10
_MAX_REPLY_BYTES = 2**20
_MAX_HEADERS = 10
_HEADER = re.compile(r"([A-Za-z0-9_-]{1,100}) *: *([!-~][ -~]{0,2000})")
_OWN_HEADERS = ("host", "connection", "content-", "transfer-encoding", "webhook-", SENDER_HEADER)


def new_signing_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def checked(action: Action) -> Action:
    web_url(action.url)
    if "{" in urlsplit(action.url).netloc:
        raise Invalid("A placeholder can stand in the address's path or query, but not in its host.")
    headers = "\n".join(f"{name}: {value}" for name, value in _headers(action.headers).items())
    if action.text:
        try:
            json.dumps(json.loads(action.text), allow_nan=False)
        except (ValueError, RecursionError):
            raise Invalid(
                'The body must be JSON, with placeholders inside quotes, as in {"text": "{{event.title}}"}.'
            ) from None
    include_event = action.include_event and not action.text
    return Action(
        kind="webhook", url=action.url, headers=headers, text=action.text, include_event=include_event
    )


def _headers(typed: str) -> dict[str, str]:
    lines = [line.strip() for line in typed.splitlines() if line.strip()]
    if len(lines) > _MAX_HEADERS:
        raise Invalid(f"A webhook can have at most {_MAX_HEADERS} headers.")
    headers = {}
    for line in lines:
        if not (found := _HEADER.fullmatch(line)) or "{{" in line:
            raise Invalid("Write each header as Name: value, in ASCII and without placeholders.")
        if found[1].lower().startswith(_OWN_HEADERS):
            raise Invalid(f"Kalends sets the header {found[1]} itself. Leave it out.")
        headers[found[1]] = found[2]
    return headers


async def call(action: Action, values: Values, about: dict[str, object], secret: str) -> None:
    """Send the action's webhook. `about` holds the run's ids.

    It is never retried, because the receiver may have acted even if its reply was lost.
    """
    body, delivery, sent_at = (
        _body(action, values, about),
        f"msg_{secrets.token_hex(16)}",
        int(now().timestamp()),
    )
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    signature = hmac.digest(key, f"{delivery}.{sent_at}.".encode() + body, "sha256")
    headers = _headers(action.headers) | {
        "content-type": "application/json",
        "webhook-id": delivery,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        SENDER_HEADER: str(about["ruleId"]),
    }
    async with guarded_client(await read(private_hosts)) as client:
        reply = await fetch(
            client,
            "POST",
            values.fill(action.url, _for_address),
            headers=headers,
            content=body,
            max_bytes=_MAX_REPLY_BYTES,
            seconds=_DEADLINE_SECONDS,
            redirects=0,
        )
    if not reply.is_success:
        raise ProviderError("The webhook was not accepted.", outside_code=f"http_{reply.status_code}")


def _for_address(value: str) -> str:
    # A value of ".." would otherwise step out of the path that the user wrote.
    return quote(value, safe="").replace(".", "%2E")


def _body(action: Action, values: Values, about: dict[str, object]) -> bytes:
    if action.text:
        return values.fill(action.text, lambda value: json.dumps(value)[1:-1]).encode()
    content = {"event": _content(values.event)} if action.include_event and values.event else {}
    return json.dumps(about | content).encode()


def _content(event: VisibleEvent) -> dict[str, object]:
    return {
        "title": event.title,
        "start": event.start.isoformat(),
        "end": shown_end(event.end).isoformat(),
        "allDay": event.all_day,
        "status": status_of(event),
        "location": event.location,
        "description": event.description,
    }
