"""Writing the history of rule runs, and making sure that each run happens only once."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, delete, insert, select, update
from sqlmodel import col

from models.system.database import Db, table_of, upsert
from models.system.secrets import checksum
from models.tables.access import Access
from models.tables.automation import AutomationRule, RuleFiring, RuleRun
from models.values.clock import now
from models.values.text import folded
from services.automation.rules.definition import Condition
from services.automation.rules.storage import Rule
from services.automation.running.outcomes import Outcome, run_status
from services.automation.running.subjects import Invocation, Subject
from services.events.read.windows import earliest_readable
from services.events.visibility.hiding import is_hidden

RUNS_KEPT = 1000
RUNNING = "running"
_CLAIMS_KEPT = timedelta(days=7)
_LONGEST_RUN = timedelta(minutes=15)

Judged = tuple[Rule, list[bool]]
"""A rule, and which of its conditions held."""

# Every write to a watched calendar leaves an entry for each rule, so these skip the ORM.
_rule, _run, _access = table_of(AutomationRule), table_of(RuleRun), table_of(Access)
_in_order = (
    select(_rule.c.id)
    .where(_rule.c.id.in_(bindparam("ids", expanding=True)), _rule.c.enabled | bindparam("by_hand"))
    .order_by(_rule.c.id)
)
_NEXT_NUMBERS = (
    update(_rule)
    .where(_rule.c.id.in_(_in_order.with_for_update(key_share=True).correlate(None)))
    .values(run_count=_rule.c.run_count + 1)
    .returning(_rule.c.id, _rule.c.run_count)
)
_INSERT = insert(_run)
_TRIM = delete(_run).where(_run.c.rule_id == bindparam("rule"), _run.c.number <= bindparam("last"))
_HIDING = select(_access.c.id, _access.c.hidden_words).where(
    _access.c.user_id == bindparam("user_id"),
    _access.c.hidden_words.is_not(None),
    _access.c.revoked_at.is_(None),
)


def hiding_mark(access_id: int | None, words: Iterable[str]) -> str:
    return checksum("hiding", access_id, sorted(words))[:12]


def condition_mark(condition: Condition) -> str:
    """Recognises a condition's value, which a run does not keep because it may be a password."""
    return checksum("condition", condition.field, condition.path, condition.value)[:12]


def claim_key(invocation: Invocation, rule: Rule) -> str:
    return checksum("firing", rule.id, *invocation.key)


def claimed_before(db: Db, keys: Sequence[str]) -> set[str]:
    batches = (keys[first : first + 5000] for first in range(0, len(keys), 5000))
    claimed = select(col(RuleFiring.key))
    return {key for batch in batches for key in db.scalars(claimed.where(col(RuleFiring.key).in_(batch)))}


def claim(db: Db, invocation: Invocation, rule: Rule) -> bool:
    """Reserve this run of the rule. Returns True only for the first caller, in any process."""
    firing = {"key": claim_key(invocation, rule), "user_id": rule.user_id, "at": now()}
    once = upsert(RuleFiring).on_conflict_do_nothing().returning(col(RuleFiring.key))
    return db.connection().execute(once, firing).first() is not None


def note_skipped(db: Db, invocation: Invocation, subject: Subject | None, judged: Sequence[Judged]) -> None:
    """Record the rules whose conditions were not met.

    Their entries are written together, so claiming the first rule covers them all.
    """
    if claim(db, invocation, judged[0][0]) and (
        entries := _entries(db, invocation, subject, judged, "skipped")
    ):
        db.connection().execute(_INSERT, entries)


def begin(db: Db, invocation: Invocation, subject: Subject | None, judged: Judged) -> int | None:
    """Record that a run has started, and return its id.

    Returns None if it ran before, or if the rule has just been turned off or deleted.
    """
    rule = judged[0]
    if not claim(db, invocation, rule) or not (
        entries := _entries(db, invocation, subject, [judged], RUNNING)
    ):
        return None
    entry = entries[0] | {"actions": _results(rule, Outcome("failure", "interrupted"))}
    run_id: int = db.connection().execute(_INSERT.returning(_run.c.id), entry).scalar_one()
    return run_id


def finish(db: Db, rule: Rule, run_id: int, outcomes: Sequence[Outcome], duration_ms: int) -> None:
    status = run_status(outcomes)
    if status != "skipped":
        counted = {"execution_count": _rule.c.execution_count + 1, "last_executed_at": now()}
        db.connection().execute(update(_rule).where(_rule.c.id == rule.id).values(counted))
    results = [
        [action.kind, *outcome] for action, outcome in zip(rule.definition.actions, outcomes, strict=True)
    ]
    ended = {"status": status, "actions": results, "duration_ms": duration_ms}
    db.connection().execute(update(_run).where(_run.c.id == run_id).values(ended))


def note_unreadable(db: Db, invocation: Invocation, rule: Rule) -> None:
    if run_id := begin(db, invocation, None, (rule, [])):
        finish(
            db, rule, run_id, [Outcome("failure", "calendar_unreadable")] * len(rule.definition.actions), 0
        )


def tidy(db: Db) -> None:
    db.connection().execute(delete(RuleFiring).where(col(RuleFiring.at) < now() - _CLAIMS_KEPT))
    abandoned = update(_run).where(_run.c.status == RUNNING, _run.c.executed_at < now() - _LONGEST_RUN)
    db.connection().execute(abandoned.values(status="failure"))


def _results(rule: Rule, outcome: Outcome) -> list[list[object]]:
    return [[action.kind, *outcome] for action in rule.definition.actions]


def _entries(
    db: Db, invocation: Invocation, subject: Subject | None, judged: Sequence[Judged], status: str
) -> list[dict[str, Any]]:
    """Build numbered history rows for these rules, and delete old rows to make room."""
    wanted = {"ids": [rule.id for rule, _ in judged], "by_hand": invocation.trigger == "manual"}
    numbers = {row.id: row.run_count for row in db.connection().execute(_NEXT_NUMBERS, wanted)}
    if full := [
        {"rule": each, "last": number - RUNS_KEPT} for each, number in numbers.items() if number > RUNS_KEPT
    ]:
        db.connection().execute(_TRIM, full)
    shared = {
        "trigger": invocation.trigger,
        "status": status,
        "executed_at": now(),
        "duration_ms": 0,
        "access_id": invocation.assistant and invocation.assistant.access_id,
        "calendar_id": subject and subject.calendar.id,
        "event_id": subject and subject.event_id,
        "actions": [],
        **_audience(db, invocation, subject),
    }
    return [
        shared
        | {
            "rule_id": rule.id,
            "number": numbers[rule.id],
            "conditions": [
                [each.field, each.operator, each.negated, held, condition_mark(each)]
                for each, held in zip(rule.definition.conditions, verdicts, strict=False)
            ],
        }
        for rule, verdicts in judged
        if rule.id in numbers
    ]


def _audience(db: Db, invocation: Invocation, subject: Subject | None) -> dict[str, object]:
    """The columns that decide which assistants may see the run.

    They are stored with the run because its event may later change or be deleted.
    """
    record, event = (subject.record, subject.event) if subject else (None, None)
    is_too_old = event and event.ends_at < earliest_readable(invocation.owner).timestamp()
    if record is None or record.is_copy or is_too_old:
        return {"private": False, "withheld": subject is not None, "clear_of": ""}
    cleared = [
        hiding_mark(access_id, words)
        for access_id, words in db.connection().execute(_HIDING, {"user_id": invocation.owner.user.id})
        if words and not is_hidden(record, tuple(map(folded, words)), access_id)
    ]
    return {"private": record.occurrence.private, "withheld": False, "clear_of": ",".join(cleared)}
