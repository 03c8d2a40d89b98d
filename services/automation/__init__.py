"""Automation rules: a trigger, conditions and actions, run from the job table."""

from services.automation.history.views import (
    RuleView,
    RunFilter,
    RunPage,
    RunView,
    get_rule,
    list_rules,
    list_runs,
)
from services.automation.rules.definition import Action, Condition, Definition, Trigger
from services.automation.rules.storage import (
    WEBHOOK_PATH,
    definition_of,
    delete_rule,
    renew_secrets,
    rule_names,
    save_rule,
    secrets_of,
    set_enabled,
)
from services.automation.triggers.by_hand import Triggered, trigger_rule
from services.automation.triggers.webhooks import MAX_WEBHOOK_BYTES, receive_webhook

__all__ = [
    "MAX_WEBHOOK_BYTES",
    "WEBHOOK_PATH",
    "Action",
    "Condition",
    "Definition",
    "RuleView",
    "RunFilter",
    "RunPage",
    "RunView",
    "Trigger",
    "Triggered",
    "definition_of",
    "delete_rule",
    "get_rule",
    "list_rules",
    "list_runs",
    "receive_webhook",
    "renew_secrets",
    "rule_names",
    "save_rule",
    "secrets_of",
    "set_enabled",
    "trigger_rule",
]
