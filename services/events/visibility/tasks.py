"""Which tasks, routines and household items an actor sees, for task tools and the Tasks calendar alike."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Integer, bindparam, exists, true
from sqlalchemy.orm import Mapped
from sqlmodel import and_, col, func, or_, select

from models.system.database import Db
from models.tables.household import HouseholdItem
from models.tables.routines import Routine, RoutineRun
from models.tables.spaces import InSpace
from models.tables.tasks import Label, Task, TaskLabel, TaskOrigin
from models.values.actor import Actor
from models.values.words import Words
from services.events.visibility.hiding import hides_text


class TaskVisibility:
    """Builds the SQL conditions for what one actor sees in one action. Valid for one transaction."""

    def __init__(self, db: Db, actor: Actor, action: str, group_ids: Collection[int]) -> None:
        """`group_ids` are the user's groups in which the action is granted."""
        self._db, self._actor, self._scope = db, actor, actor.scope(action)
        self.spaces = [actor.user.id, *(-group_id for group_id in group_ids)]
        self._hidden_ids: dict[type[InSpace], list[int]] = {}

    def shows(self, table: type[InSpace], alias: Any = None) -> ColumnElement[bool]:
        """The condition under which a row in one of `spaces` is visible.

        In a subquery, pass the alias of the table as `alias`.
        """
        if not self._actor.is_assistant:
            return true()
        row: Any = alias or table
        conditions = []
        if self._scope is not None:
            conditions.append(or_(row.former_group_id.is_(None), _among(row.former_group_id, self._scope)))
        if table is Task:
            has_origin = exists().where(col(TaskOrigin.task_id) == row.id)
            conditions.append(or_(~has_origin, _among(row.id, self._actor.confirmed_tasks)))
        if self._actor.hidden_words:
            conditions.append(
                ~(self._hides_task(row) if table is Task else _among(row.id, self._hidden(table)))
            )
        return and_(true(), *conditions)

    def includes(self, task: Any) -> ColumnElement[bool]:
        """The condition that a task is in `spaces` and visible, for queries that select tasks by id.

        `task` is the table or an alias of it.
        """
        # `coalesce` keeps SQLite from using the index on `space`, which is slower here than the id.
        return func.coalesce(task.space, 0).in_(self.spaces) & self.shows(Task, task)

    def shown_among(self, task_ids: Collection[int]) -> frozenset[int]:
        shown = select(Task.id).where(_among(col(Task.id), task_ids), self.includes(Task))
        return frozenset(self._db.exec(shown))

    def _hides_task(self, task: Any) -> ColumnElement[bool]:
        """The condition that a hiding word hides a task. It is SQL, so that paging can stop early."""
        labelled = col(TaskLabel.task_id) == task.id, _among(col(TaskLabel.label_id), self._hidden_labels)
        of_routine = (
            col(RoutineRun.id) == task.run_id,
            _among(col(RoutineRun.routine_id), self._hidden(Routine)),
        )
        return or_(
            self._has_hiding_word(task) & ~_among(task.id, self._own_mentions),
            exists().where(*labelled),
            # Tasks that were made from a hidden routine or household item are hidden too.
            exists().where(*of_routine),
            _among(func.coalesce(task.item_id, 0), self._hidden(HouseholdItem)),
        )

    def _has_hiding_word(self, task: Any) -> ColumnElement[bool]:
        phrases = (Words(phrase).patterns for phrase in self._actor.hidden_words)
        return or_(*(and_(true(), *map(task.search_text.regexp_match, patterns)) for patterns in phrases))

    @cached_property
    def _own_mentions(self) -> list[int]:
        """The tasks that mention a hiding word only where the actor wrote it."""
        by_assistants = select(Task).where(col(Task.space).in_(self.spaces), col(Task.authors).is_not(None))
        candidates = self._has_hiding_word(Task)
        return [
            task.id for task in self._db.exec(by_assistants.where(candidates)) if not self._mentions(task)
        ]

    @cached_property
    def _hidden_labels(self) -> list[int]:
        own = self._db.exec(select(Label).where(Label.user_id == self._actor.user.id))
        return [label.id for label in own if hides_text(self._actor, label.name, label.author_id)]

    def _hidden(self, table: type[InSpace]) -> list[int]:
        """The ids of hidden routines or items. A user has few, so they are checked in Python."""
        if table not in self._hidden_ids:
            rows = self._db.exec(select(table).where(col(table.space).in_(self.spaces)))
            self._hidden_ids[table] = [row.id for row in rows if self._mentions(row)]
        return self._hidden_ids[table]

    def _mentions(self, row: InSpace) -> bool:
        own = self._actor.access_id
        by_others = (text for name, text in row.texts.items() if own is None or row.author_of(name) != own)
        return hides_text(self._actor, " ".join(by_others), None)


def _among(column: ColumnElement[Any] | Mapped[Any], ids: Collection[int]) -> ColumnElement[bool]:
    """Build `column IN ids` with literals, because the ids may exceed the limit on parameters."""
    if not ids:
        return ~true()
    return column.in_(bindparam(None, sorted(ids), Integer, expanding=True, literal_execute=True))
