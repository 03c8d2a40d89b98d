"""Automation rules. An assistant can read and run them; only the user edits one."""

from datetime import datetime, timedelta

from pydantic import AliasChoices, Field

from mcp_tools.arguments import Arguments, CamelArguments, Id
from mcp_tools.registry import Call, resource, tool
from mcp_tools.results import Collection
from models.tables.base import MAX_ID
from models.values.actor import Actor
from models.values.events import instant
from services import automation
from services.automation import Action, Condition, RuleView, RunFilter, RunView, Trigger
from services.automation.history.views import AUDIT, LIST, MAX_PAGE, READ
from services.automation.rules.definition import EVENT_TRIGGERS, ActionKind
from services.automation.running.outcomes import Outcome, RunStatus
from services.automation.triggers.by_hand import TRIGGER
from services.events import Held, parse_moment

Json = dict[str, object]


def _given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value not in (None, "")}


def _trigger(trigger: Trigger) -> Json:
    shown: Json = {"type": trigger.kind}
    if trigger.kind == "relative":
        shown |= {"anchor": trigger.anchor, "minutes": trigger.minutes}
    if trigger.kind == "schedule":
        shown["schedule"] = str(trigger.recurrence)
    return shown if trigger.kind in EVENT_TRIGGERS else shown | {"daysAhead": trigger.days}


def _condition(condition: Condition) -> Json:
    return _given(condition.model_dump())


def _action(action: Action) -> Json:
    return _given({"type": action.kind, "value": action.text, "calendarId": action.calendar_id})


def _rule(actor: Actor, view: RuleView) -> Json:
    definition = view.definition
    shown: Json = {
        "id": view.id,
        "name": definition.name,
        "isEnabled": view.enabled,
        "canTrigger": view.enabled
        and definition.trigger.kind != "deleted"
        and actor.in_scope(TRIGGER, view.id),
        "calendarIds": definition.calendar_ids,
        "trigger": _trigger(definition.trigger),
        "actions": list(map(_action, definition.actions)),
        "createdAt": view.created_at,
    }
    if view.counters is None:
        return shown | {"detailsWithheld": True}
    return shown | {
        "conditionLogic": definition.match,
        "conditions": list(map(_condition, definition.conditions)),
        "executionCount": view.counters.execution_count,
        "lastExecutedAt": view.counters.last_executed_at,
    }


def _result(actor: Actor, view: RunView, kind: ActionKind, outcome: Outcome) -> Json:
    shown: Json = {
        "type": kind,
        "status": outcome.status,
        "reason": outcome.reason,
        "message": outcome.explanation,
    }
    if outcome.status == "pending" and view.run.access_id == actor.access_id:
        shown["approvalId"] = outcome.made_id
    if kind == "create_task" and actor.may("tasks.list"):
        shown["taskId"] = outcome.made_id
    return _given(shown)


def _run(actor: Actor, view: RunView) -> Json:
    run = view.run
    return {
        "id": run.id,
        "ruleId": run.rule_id,
        "status": run.status,
        "trigger": run.trigger,
        "executedAt": run.executed_at,
        "durationMs": run.duration_ms,
        "calendarId": run.calendar_id,
        "eventId": run.event_id,
        "conditions": [_condition(condition) | {"held": held} for condition, held in view.conditions],
        "actions": [_result(actor, view, *result) for result in view.actions],
    }


def _paging(page: int, limit: int, total: int) -> Json:
    return {"page": page, "limit": limit, "total": total, "hasMore": page * limit < total}


class ListRules(CamelArguments):
    page: int = Field(1, ge=1, le=MAX_ID)
    limit: int | None = Field(None, ge=1, le=200, description="By default, all rules.")


@tool("primecal_automation_rules_list", action=LIST)
async def list_rules(call: Call, args: ListRules) -> Collection:
    """List the user's automation rules. Conditions and counters come only where this access sees in full
    all that a rule watches (otherwise detailsWithheld)."""
    views = await automation.list_rules(call.actor)
    limit = args.limit or len(views)
    chosen = views[(args.page - 1) * limit : args.page * limit]
    return Collection(
        [_rule(call.actor, view) for view in chosen],
        _paging(args.page, limit, len(views)) if args.limit else {},
    )


class OneRule(CamelArguments):
    rule_id: Id = Field(validation_alias=AliasChoices("ruleId", "id"))


@tool("primecal_automation_rules_get", action=READ)
async def get_rule(call: Call, args: OneRule) -> Json:
    """One rule's trigger, conditions, actions and counters. Only the user can edit a rule, in Kalends."""
    return _rule(call.actor, await automation.get_rule(call.actor, args.rule_id))


class TriggerRule(OneRule):
    event_id: str | None = Field(None, description="Runs it on this event alone.")


@tool("primecal_automation_rules_trigger", action=TRIGGER, destructive=True)
async def trigger_rule(call: Call, args: TriggerRule) -> Json:
    """Run a rule now, with this access's own rights. Without eventId it runs on every event of the rule's
    daysAhead (else 28 days) that this access could edit itself, so read the rule first.
    Its conditions still apply."""
    done = await automation.trigger_rule(call.actor, args.rule_id, args.event_id)
    shown: Json = {"triggered": True, "ruleId": args.rule_id, "complete": not done.warnings}
    if done.statuses is not None:
        shown |= {"runs": dict(+done.statuses), "runIds": done.run_ids}
    if done.approval_ids:
        shown |= {"pending": True, "approvals": [Held(each).as_json() for each in done.approval_ids]}
    return shown | {"warnings": [warning.as_json() for warning in done.warnings]}


class ListRuns(CamelArguments):
    rule_id: Id | None = Field(
        None, validation_alias=AliasChoices("ruleId", "id"), description="By default, all rules."
    )
    status: RunStatus | None = None
    from_date: str | None = Field(None, description="An ISO 8601 time, or a day in the user's zone.")
    to_date: str | None = Field(None, description="Likewise, inclusive.")
    page: int = Field(1, ge=1, le=MAX_ID)
    limit: int = Field(20, ge=1, le=MAX_PAGE)


def _bound(actor: Actor, text: str | None, name: str) -> datetime | None:
    if text is None:
        return None
    moment, is_end = parse_moment(text, name), name == "toDate"
    if not isinstance(moment, datetime):
        return instant(moment + timedelta(days=is_end), actor.user.zone)
    return moment.replace(tzinfo=moment.tzinfo or actor.user.zone) + timedelta(microseconds=is_end)


@tool("primecal_automation_rules_audit_list", action=AUDIT)
async def list_runs(call: Call, args: ListRuns) -> Collection:
    """List a rule's runs, newest first: which conditions held and how each action ended. `skipped` means
    that nothing was done. The newest 1,000 of each rule are kept."""
    actor = call.actor
    wanted = RunFilter(
        status=args.status,
        since=_bound(actor, args.from_date, "fromDate"),
        until=_bound(actor, args.to_date, "toDate"),
        page=args.page,
        limit=args.limit,
    )
    runs, total = await automation.list_runs(actor, args.rule_id, wanted)
    return Collection([_run(actor, view) for view in runs], _paging(args.page, args.limit, total))


@resource("primecal.automation-summary", "primecal://automation-summary", action=LIST)
async def summary(call: Call, args: Arguments) -> Json:
    """The user's automation rules, and how often they have run."""
    views = await automation.list_rules(call.actor)
    return {
        "totalRules": len(views),
        "enabledRules": sum(view.enabled for view in views),
        "rules": [_rule(call.actor, view) for view in views],
    }
