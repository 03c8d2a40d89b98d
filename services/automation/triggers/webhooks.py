"""Webhooks that arrive at a rule's secret address."""

from collections.abc import Mapping
from datetime import datetime
from urllib.parse import parse_qsl
from uuid import uuid4

import orjson
from sqlalchemy import ColumnElement
from sqlmodel import col

from models.system.database import Db, read, write
from models.system.secrets import hash_token
from models.tables.automation import AutomationRule
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Conflict, Invalid, NotFound, ProviderError, RateLimited
from services import jobs
from services.access import within_limit
from services.automation.rules.placeholders import Data
from services.automation.rules.storage import Rule, enabled_with, rules_where
from services.automation.running.engine import run_rules
from services.automation.running.subjects import Invocation, event_named_in
from services.automation.running.webhook_calls import SENDER_HEADER
from services.automation.triggers.clock import sweep
from services.automation.triggers.writes import active_user

RECEIVED = "automation.webhook"
MAX_WEBHOOK_BYTES = 64 * 1024
CALLS_A_MINUTE = 60


async def receive_webhook(token: str, body: bytes, headers: Mapping[str, str]) -> None:
    """Accept a webhook and queue its rule. Header names must be in lower case.

    The data is stored encrypted until the rule has run.
    """
    found = await read(_listening, col(AutomationRule.webhook_token_hash) == hash_token(token))
    if found is None:
        raise NotFound("No rule listens at this address. It may be turned off, or have a new address.")
    owner, rule = found
    if SENDER_HEADER in headers:
        raise Conflict("A rule cannot set off a rule, because they could call each other without end.")
    if not await within_limit(f"rule:{rule.id}", calls=CALLS_A_MINUTE):
        raise RateLimited(f"A rule takes {CALLS_A_MINUTE} webhooks a minute. Try again in a moment.")
    data = parse_data(body, headers.get("content-type", ""))
    if (named := await event_named_in(data, owner, rule.definition)) and not named.subjects:
        raise Invalid("eventId names no event in the calendars that this rule watches.")
    delivery = headers.get("idempotency-key") or headers.get("webhook-id") or uuid4().hex
    received = {"rule_id": rule.id, "data": data, "delivery": delivery, "at": now().isoformat()}
    await write(jobs.enqueue, RECEIVED, received)


async def on_webhook(received: jobs.Payload) -> None:
    found = await read(_listening, col(AutomationRule.id) == received["rule_id"])
    if found is None:
        return
    (owner, rule), data = found, received["data"]
    invocation = Invocation(trigger="webhook", key=(received["delivery"],), owner=owner, data=data)
    if named := await event_named_in(data, owner, rule.definition):
        for subject in named.subjects:
            await run_rules(invocation, subject, [rule])
    elif not await sweep(invocation, rule, datetime.fromisoformat(received["at"])):
        raise ProviderError("A calendar could not be read; the job is tried again.")


def _listening(db: Db, which: ColumnElement[bool]) -> tuple[Actor, Rule] | None:
    rules = rules_where(db, which, *enabled_with("webhook"))
    owner = active_user(db, rules[0].user_id) if rules else None
    return (owner, rules[0]) if owner else None


def parse_data(body: bytes, content_type: str = "") -> Data:
    # `curl -d '{...}'` labels JSON as a form.
    is_form = "x-www-form-urlencoded" in content_type.lower() and not body.lstrip().startswith((b"{", b"["))
    try:
        data = dict(parse_qsl(body.decode())) if is_form else orjson.loads(body.strip() or b"{}")
        # This refuses a nesting that is too deep to be stored.
        orjson.dumps(data)
    except (ValueError, orjson.JSONEncodeError):
        data = None
    if not isinstance(data, dict):
        raise Invalid("Send a JSON object of at most 250 levels or a form, in UTF-8, or nothing.")
    return data
