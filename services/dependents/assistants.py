"""What becomes of assistants, of what they wait for, and of the changes that can be undone."""

from collections import Counter
from collections.abc import Iterator

from sqlmodel import col

from models.system.database import Db
from models.tables.automation import AutomationRule
from models.values.actor import Actor
from models.values.grants import Grants, Switch
from models.values.text import counted
from services.access import consent
from services.automation.rules.definition import EVENT_ACTIONS
from services.automation.rules.storage import rules_where
from services.dependents.effect import Effect, Report, lost_calendars
from services.events import approval_list, undo


def _assistants(db: Db, actor: Actor) -> dict[int, tuple[str, Grants]]:
    return {each.access.id: (each.label, each.access.grants) for each in consent.list_accesses(db, actor)}


def watch_grants(db: Db, before: Actor) -> Report:
    assistants = _assistants(db, before)

    def report(after: Actor) -> Iterator[Effect]:
        for label, grants in assistants.values():
            if lost := lost_calendars(before, after, grants.calendars):
                yield Effect(f"Assistant “{label}”", f"It loses {lost}.")

    return report


def watch_rules(db: Db, before: Actor) -> Report:
    """A rule acts on an assistant's event with that assistant's rights, and a revoked one has none."""
    assistants = _assistants(db, before)
    rules = rules_where(
        db, col(AutomationRule.user_id) == before.user.id, col(AutomationRule.enabled).is_(True)
    )
    editing = [
        rule.definition
        for rule in rules
        if any(action.kind in EVENT_ACTIONS for action in rule.definition.actions)
    ]

    def report(after: Actor) -> Iterator[Effect]:
        for access_id in assistants.keys() - _assistants(db, after).keys():
            label, grants = assistants[access_id]
            writing = {Switch.CREATE, Switch.MANAGE}
            written = {each for each, grant in grants.calendars.items() if grant.switches & writing}
            for rule in editing:
                if written.intersection(rule.calendar_ids):
                    yield Effect(
                        f"Rule “{rule.name}”", f"It no longer changes the events that {label} wrote."
                    )

    return report


def watch_approvals(db: Db, before: Actor) -> Report:
    def waiting(actor: Actor) -> dict[int, str]:
        return {
            item.id: item.assistant for item in approval_list.list_approvals(db, actor) if item.difference
        }

    earlier = waiting(before)

    def report(after: Actor) -> Iterator[Effect]:
        left = waiting(after)
        for assistant, count in Counter(name for each, name in earlier.items() if each not in left).items():
            yield Effect(f"Waiting approvals of {assistant}", f"{counted(count, 'change')} will not be made.")

    return report


def watch_undo(db: Db, before: Actor) -> Report:
    def undoable(actor: Actor) -> int:
        return sum(author.changes for author in undo.authors_of_changes(db, actor))

    earlier = undoable(before)

    def report(after: Actor) -> Iterator[Effect]:
        if lost := earlier - undoable(after):
            yield Effect("Undo", f"You can no longer undo {counted(lost, 'change')} of assistants and rules.")

    return report
