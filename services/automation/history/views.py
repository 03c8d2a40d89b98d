"""Rules and their runs as an actor may see them.

Runs, counters and conditions reveal facts about events. An assistant therefore gets them only if it sees
every watched calendar in full, and never for an event that is hidden from it now or was when the rule ran.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, String, and_, bindparam, func, or_, true
from sqlmodel import col, select

from models.system.database import Db, read
from models.tables.automation import AutomationRule, RuleRun
from models.values.actor import Actor
from models.values.clock import now
from models.values.errors import Forbidden, Invalid
from models.values.events import Window
from models.values.grants import Level, Switch
from services.access import user_actor
from services.automation.history.recording import RUNNING, condition_mark, hiding_mark
from services.automation.rules.definition import Action, ActionKind, Condition, Definition
from services.automation.rules.placeholders import mentions
from services.automation.rules.storage import Rule, get_rule_row, rules_where
from services.automation.rules.wording import COMPARISONS, FIELDS, Names, comparison
from services.automation.running.outcomes import Outcome, RunStatus
from services.events.read.agenda import read_events
from services.events.read.windows import earliest_readable

LIST, READ, AUDIT = "automation.rules.list", "automation.rules.read", "automation.rules.audit"
MAX_PAGE = 100
_CHECKED_DAYS = timedelta(days=92)


class Counters(NamedTuple):
    execution_count: int = 0
    last_executed_at: datetime | None = None


@dataclass(frozen=True)
class RuleView:
    id: int
    enabled: bool
    created_at: datetime
    definition: Definition
    """For an assistant, without secrets, unshared calendars, or texts that it may not see."""
    counters: Counters | None
    """None where runs and conditions are withheld."""


@dataclass(frozen=True)
class RunView:
    run: RuleRun

    @property
    def conditions(self) -> list[tuple[Condition, bool]]:
        """The conditions at the time of the run, without their values, each with whether it held."""
        return [
            (Condition(field=field, operator=operator, negated=negated), held)
            for field, operator, negated, held, *_ in self.run.conditions
        ]

    def comparisons(self, definition: Definition, names: Names) -> list[tuple[str, bool]]:
        """The run's conditions in words, with the values that the rule's `definition` still has."""
        present = {condition_mark(each): each for each in definition.conditions}
        worded = []
        for (condition, held), stored in zip(self.conditions, self.run.conditions, strict=True):
            if same := next((present[mark] for mark in stored[4:] if mark in present), None):
                text = comparison(
                    condition.model_copy(update={"value": same.value, "path": same.path}), names
                )
            else:
                text = f"{FIELDS[condition.field]} {COMPARISONS[condition.operator][condition.negated]}"
                text += "" if condition.operator == "empty" else " …"
            worded.append((text[0].upper() + text[1:], held))
        return worded

    @property
    def actions(self) -> list[tuple[ActionKind, Outcome]]:
        return [(kind, Outcome(*outcome)) for kind, *outcome in self.run.actions]


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    status: RunStatus | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive."""
    page: int = 1
    limit: int = 20


class RunPage(NamedTuple):
    runs: list[RunView]
    total: int


def sees_runs(actor: Actor, rule: Rule) -> bool:
    return not actor.is_assistant or set(rule.definition.calendar_ids) <= set(_in_full(actor))


async def list_rules(actor: Actor) -> list[RuleView]:
    actor.require(LIST)
    own = (
        select(AutomationRule).where(AutomationRule.user_id == actor.user.id).order_by(col(AutomationRule.id))
    )
    rows = await read(lambda db: db.exec(own).all())
    return await _views(actor, [row for row in rows if actor.in_scope(LIST, row.id)])


async def get_rule(actor: Actor, rule_id: int) -> RuleView:
    return (await _views(actor, [await read(get_rule_row, actor, READ, rule_id)]))[0]


async def list_runs(actor: Actor, rule_id: int | None, wanted: RunFilter) -> RunPage:
    """List a rule's runs, newest first. Without `rule_id`, list those of every rule the actor may audit."""
    if wanted.since and wanted.until and wanted.until <= wanted.since:
        raise Invalid("The end of the period must be after its start.")
    rules = await read(_audited, actor, rule_id)
    chosen = [col(RuleRun.rule_id).in_([rule.id for rule in rules]), await _visible_runs(actor, rules)]
    chosen += [col(RuleRun.status) == wanted.status] if wanted.status else []
    chosen += [col(RuleRun.executed_at) >= wanted.since] if wanted.since else []
    chosen += [col(RuleRun.executed_at) < wanted.until] if wanted.until else []
    return await read(_page, chosen, wanted)


def _audited(db: Db, actor: Actor, rule_id: int | None) -> list[Rule]:
    actor.require(AUDIT)
    if rule_id is None:
        own = rules_where(db, col(AutomationRule.user_id) == actor.user.id)
        return [rule for rule in own if actor.in_scope(AUDIT, rule.id) and sees_runs(actor, rule)]
    rule = Rule.of(get_rule_row(db, actor, AUDIT, rule_id))
    if not sees_runs(actor, rule):
        raise Forbidden("A rule's runs show only to an access that sees in full all that the rule watches.")
    return [rule]


def _page(db: Db, chosen: list[ColumnElement[bool]], wanted: RunFilter) -> RunPage:
    total = db.exec(select(func.count()).where(*chosen)).one()
    newest = select(RuleRun).where(*chosen).order_by(col(RuleRun.id).desc())
    runs = db.exec(newest.offset(min(total, (wanted.page - 1) * wanted.limit)).limit(wanted.limit))
    return RunPage(list(map(RunView, runs)), total)


def _in_full(actor: Actor) -> list[int]:
    return [calendar.id for calendar in actor.calendars.values() if calendar.level is Level.FULL]


async def _visible_runs(actor: Actor, rules: Iterable[Rule]) -> ColumnElement[bool]:
    ended = col(RuleRun.status) != RUNNING
    if not actor.is_assistant:
        # A calendar's owner may have come to share less of it since the run.
        limited = actor.calendars.keys() - set(_in_full(actor))
        return ended & or_(col(RuleRun.calendar_id).is_(None), col(RuleRun.calendar_id).not_in(limited))
    with_private = [each.id for each in actor.calendars.values() if each.allows(Switch.PRIVATE)]
    mark = hiding_mark(actor.access_id, actor.hidden_words)
    # As literals, because there may be more of them than a statement takes parameters.
    hidden = bindparam(
        "hidden", await _hidden_now(actor, rules), expanding=True, literal_execute=True, type_=String
    )
    on_open_event = and_(
        col(RuleRun.calendar_id).in_(_in_full(actor)),
        ~col(RuleRun.withheld),
        col(RuleRun.executed_at) >= earliest_readable(actor),
        ~col(RuleRun.private) | col(RuleRun.calendar_id).in_(with_private),
        col(RuleRun.clear_of).contains(mark) if actor.hidden_words else true(),
        col(RuleRun.event_id).not_in(hidden),
    )
    return ended & or_(col(RuleRun.calendar_id).is_(None), on_open_event)


async def _hidden_now(actor: Actor, rules: Iterable[Rule]) -> list[str]:
    """Find the events around today that are hidden from the actor.

    An event may have become hidden after a rule ran on it, and that run must then be hidden too.
    """
    watched = {each for rule in rules for each in rule.definition.calendar_ids}
    may_hide = [
        each for each in watched if actor.hidden_words or not actor.calendars[each].allows(Switch.PRIVATE)
    ]
    if not may_hide:
        return []
    agenda = await read_events(actor, Window(now() - _CHECKED_DAYS, now() + _CHECKED_DAYS), may_hide)
    return [event.key for event in agenda.events if event.level < Level.FULL]


async def _views(actor: Actor, rows: Sequence[AutomationRule]) -> list[RuleView]:
    rules = list(map(Rule.of, rows))
    counters = {row.id: Counters(row.execution_count, row.last_executed_at) for row in rows}
    definitions = [rule.definition for rule in rules]
    if actor.is_assistant:
        seen = [rule for rule in rules if sees_runs(actor, rule)]
        counters = await read(_counted, [rule.id for rule in seen], await _visible_runs(actor, seen))
        owner = await read(user_actor, actor.user.id)
        definitions = [_shown(actor, owner, rule) for rule in rules]
    return [
        RuleView(row.id, row.enabled, row.created_at, definition, counters.get(row.id))
        for row, definition in zip(rows, definitions, strict=True)
    ]


def _counted(db: Db, rule_ids: list[int], visible: ColumnElement[bool]) -> dict[int, Counters]:
    """Count each rule's visible runs. The rule's own counter would include runs on hidden events."""
    executed = select(RuleRun.rule_id, func.count(), func.max(RuleRun.executed_at)).where(
        col(RuleRun.rule_id).in_(rule_ids), RuleRun.status != "skipped", visible
    )
    found = {
        rule_id: Counters(count, last)
        for rule_id, count, last in db.exec(executed.group_by(col(RuleRun.rule_id)))
    }
    return dict.fromkeys(rule_ids, Counters()) | found


def _shown(actor: Actor, owner: Actor, rule: Rule) -> Definition:
    """The rule's definition without the parts that the actor may not see.

    People name rules after calendars, so the names of unshared calendars are treated as hiding words.
    """
    definition, sees_details = rule.definition, sees_runs(actor, rule)
    used = {*definition.calendar_ids, *(each.calendar_id for each in definition.actions)}
    unshared = [each.name for each in owner.calendars.values() if each.id in used - actor.calendars.keys()]
    hidden = [*actor.hidden_words, *unshared]
    texts = [each.value for each in definition.conditions] + [each.text for each in definition.actions]
    shows_texts = sees_details and not mentions(texts, hidden)
    shown = {
        "name": f"Rule {rule.id}" if mentions([definition.name], hidden) else definition.name,
        "calendar_ids": tuple(each for each in definition.calendar_ids if each in actor.calendars),
        "conditions": tuple(
            _shown_condition(each, shows_texts) for each in definition.conditions if sees_details
        ),
        "actions": tuple(_shown_action(actor, each, shows_texts) for each in definition.actions),
    }
    return definition.model_copy(update=shown)


def _shown_condition(condition: Condition, shows_texts: bool) -> Condition:
    """Blank the condition's value unless it may be shown.

    A value that is compared with webhook data is never shown, because it is often a password.
    """
    is_shown = shows_texts and condition.field != "webhook"
    return condition if is_shown else condition.model_copy(update={"value": "", "path": ""})


def _shown_action(actor: Actor, action: Action, shows_texts: bool) -> Action:
    return Action(
        kind=action.kind,
        text=action.text if shows_texts and action.kind != "webhook" else "",
        calendar_id=action.calendar_id if action.calendar_id in actor.calendars else None,
    )
