"""Saving and loading rules. Only the user edits one, in person."""

from dataclasses import dataclass
from datetime import datetime
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache
from sqlalchemy import ColumnElement
from sqlmodel import col, delete, func, select

from models.system.database import Db, add, lock
from models.system.runtime import runtime, settings
from models.system.secrets import hash_token, new_token
from models.tables.automation import AutomationRule, RuleCalendar
from models.tables.base import MAX_ID
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Invalid, NotFound
from services import jobs
from services.audit import record_user_action
from services.automation.rules.definition import CHANGE_TRIGGERS, Definition
from services.automation.rules.validation import checked
from services.automation.running.webhook_calls import new_signing_secret

MAX_RULES = 200
WEBHOOK_PATH = "/webhooks/automation"
CLOCK, SCAN = "automation.clock", "automation.scan"
CLOCK_TRIGGERS = ("relative", "schedule")


@dataclass(frozen=True)
class Rule:
    id: int
    user_id: int
    enabled: bool
    active_since: datetime
    definition: Definition

    @classmethod
    def of(cls, row: AutomationRule) -> "Rule":
        return cls(
            row.id, row.user_id, row.enabled, row.active_since, Definition.model_validate(row.definition)
        )


class Secrets(NamedTuple):
    webhook_url: str
    signing_secret: str


class _Parsed:
    """A cache of rules by id and revision, which saves decrypting them on every calendar write."""

    def __init__(self) -> None:
        self.rules: LRUCache[tuple[int, int], Rule] = LRUCache(10_000)
        self.lock = Lock()


def rules_where(db: Db, *wanted: ColumnElement[bool]) -> list[Rule]:
    query = select(AutomationRule.id, AutomationRule.revision).where(*wanted).order_by(col(AutomationRule.id))
    parsed, keys = runtime().shared(_Parsed), db.connection().execute(query).all()
    with parsed.lock:
        found = {rule_id: parsed.rules.get((rule_id, revision)) for rule_id, revision in keys}
    if missing := [rule_id for rule_id, rule in found.items() if rule is None]:
        for row in db.exec(select(AutomationRule).where(col(AutomationRule.id).in_(missing))):
            with parsed.lock:
                found[row.id] = parsed.rules[row.id, row.revision] = Rule.of(row)
    return list(filter(None, found.values()))


def watching(db: Db, calendar_id: int, *triggers: str) -> list[Rule]:
    """The enabled rules of all users that watch this calendar with one of these triggers."""
    watchers = select(RuleCalendar.rule_id).where(RuleCalendar.calendar_id == calendar_id)
    return rules_where(db, col(AutomationRule.id).in_(watchers), *enabled_with(*triggers))


def enabled_with(*triggers: str) -> tuple[ColumnElement[bool], ...]:
    return col(AutomationRule.enabled).is_(True), col(AutomationRule.trigger).in_(triggers)


def get_rule_row(db: Db, actor: Actor, action: str, rule_id: int) -> AutomationRule:
    """Load a rule that the actor may use for `action`. One outside their scope is reported as not found."""
    actor.require(action)
    row = db.get(AutomationRule, rule_id) if 0 < rule_id <= MAX_ID else None
    if row is None or row.user_id != actor.user.id or not actor.in_scope(action, rule_id):
        raise NotFound(
            "No such rule, or it lies outside what was granted.", advice="List the rules to get their ids."
        )
    return row


def rule_names(db: Db, actor: Actor) -> dict[int, str]:
    """The user's rule names by id, for choosing which rules an assistant may use."""
    actor.require_in_person()
    return {
        rule.id: rule.definition.name
        for rule in rules_where(db, col(AutomationRule.user_id) == actor.user.id)
    }


def definition_of(db: Db, actor: Actor, rule_id: int) -> Definition:
    return Rule.of(_own(db, actor, rule_id)).definition


def save_rule(db: Db, actor: Actor, rule_id: int | None, draft: Definition) -> int:
    actor.require_in_person()
    definition = checked(actor, draft)
    lock(db, User, actor.user.id)
    row = _new_row(db, actor) if rule_id is None else _own(db, actor, rule_id)
    row.trigger, row.definition = definition.trigger.kind, definition.model_dump(mode="json")
    add(db, row)
    db.exec(delete(RuleCalendar).where(col(RuleCalendar.rule_id) == row.id))
    db.add_all(RuleCalendar(calendar_id=each, rule_id=row.id) for each in definition.calendar_ids)
    _start_anew(db, actor, row)
    record_user_action(db, actor.user.id, "rule.saved", calendar_ids=definition.calendar_ids)
    return row.id


def set_enabled(db: Db, actor: Actor, rule_id: int, enabled: bool) -> None:
    lock(db, User, actor.user.id)
    row = _own(db, actor, rule_id)
    if row.enabled != enabled:
        row.enabled = enabled
        _start_anew(db, actor, row)
        record_user_action(db, actor.user.id, "rule.on" if enabled else "rule.off")


def delete_rule(db: Db, actor: Actor, rule_id: int) -> None:
    db.delete(_own(db, actor, rule_id))
    record_user_action(db, actor.user.id, "rule.deleted")


def secrets_of(db: Db, actor: Actor, rule_id: int) -> Secrets:
    row = _own(db, actor, rule_id)
    return Secrets(f"{settings().public_url}{WEBHOOK_PATH}/{row.webhook_token}", row.signing_secret)


def renew_secrets(db: Db, actor: Actor, rule_id: int) -> None:
    _own(db, actor, rule_id).sqlmodel_update(_new_secrets())
    record_user_action(db, actor.user.id, "rule.secrets_renewed")


def wake_clock(db: Db, user_id: int) -> None:
    jobs.enqueue(db, CLOCK, {"user_id": user_id}, key=f"{CLOCK}:{user_id}")


def wake_scan(db: Db, calendar_id: int, at: datetime | None = None) -> None:
    jobs.enqueue(db, SCAN, {"calendar_id": calendar_id}, at=at, key=f"{SCAN}:{calendar_id}")


def _own(db: Db, actor: Actor, rule_id: int) -> AutomationRule:
    actor.require_in_person()
    return get_rule_row(db, actor, "automation.rules.read", rule_id)


def _new_secrets() -> dict[str, Any]:
    token = new_token()
    return {
        "webhook_token": token,
        "webhook_token_hash": hash_token(token),
        "signing_secret": new_signing_secret(),
    }


def _new_row(db: Db, actor: Actor) -> AutomationRule:
    if db.exec(select(func.count()).where(AutomationRule.user_id == actor.user.id)).one() >= MAX_RULES:
        raise Invalid(f"You can have at most {MAX_RULES} rules. Delete one first.")
    return AutomationRule(user_id=actor.user.id, **_new_secrets())


def _start_anew(db: Db, actor: Actor, row: AutomationRule) -> None:
    row.revision, row.active_since = row.revision + 1, now()
    if row.trigger in CLOCK_TRIGGERS:
        wake_clock(db, row.user_id)
    if row.trigger in CHANGE_TRIGGERS:
        for calendar_id in Rule.of(row).definition.calendar_ids:
            if calendar_id in actor.calendars and not actor.calendars[calendar_id].is_builtin:
                wake_scan(db, calendar_id)
