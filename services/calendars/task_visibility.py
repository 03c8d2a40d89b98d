"""Which tasks, routines and household items an actor sees, for task tools and the Tasks calendar alike."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Integer, bindparam, exists, true
from sqlalchemy.orm import Mapped
from sqlmodel import and_, col, func, or_, select

from models.actor import Actor
from models.database import Db
from models.household import HouseholdItem
from models.routines import Routine, RoutineRun
from models.spaces import InSpace
from models.tasks import Label, Task, TaskLabel, TaskOrigin
from services.calendars.hiding import hides_text
from services.calendars.task_search import has_words


class TaskVisibility:
    """For one action of one actor, within one transaction."""

    def __init__(self, db: Db, actor: Actor, action: str, group_ids: Collection[int]) -> None:
        """`group_ids` are the user's groups in which the action is granted."""
        self._db, self._actor, self._scope = db, actor, actor.scope(action)
        self.spaces = [actor.user.id, *(-group_id for group_id in group_ids)]
        self._mentioning: dict[type[InSpace], list[int]] = {}

    def shows(self, table: type[InSpace], alias: Any = None) -> ColumnElement[bool]:
        """What a row in one of `spaces` must meet. `alias` stands for the table in a subquery."""
        if not self._actor.is_assistant:
            return true()
        row: Any = alias or table
        conditions = [~_among(row.id, self._hidden_by_words(table))]
        if self._scope is not None:
            conditions.append(or_(row.former_group_id.is_(None), _among(row.former_group_id, self._scope)))
        if table is Task:
            has_origin = exists().where(col(TaskOrigin.task_id) == row.id)
            conditions += [
                or_(~has_origin, _among(row.id, self._actor.confirmed_tasks)),
                # What a hidden item or routine gives rise to is hidden with it.
                ~_among(func.coalesce(row.item_id, 0), self._hidden_by_words(HouseholdItem)),
                ~_among(func.coalesce(row.run_id, 0), self._hidden_runs),
            ]
        return and_(*conditions)

    def reaches(self, task: Any) -> ColumnElement[bool]:
        """For tasks that a query finds by their ids. `task` is the table or an alias of it."""
        # As an expression, the space cannot lure SQLite from the primary key to a far wider index.
        return func.coalesce(task.space, 0).in_(self.spaces) & self.shows(Task, task)

    def _hidden_by_words(self, table: type[InSpace]) -> list[int]:
        if not self._actor.hidden_words:
            return []
        if table not in self._mentioning:
            rows = select(table).where(col(table.space).in_(self.spaces))
            if table is Task:
                candidates = (and_(true(), *has_words(word)) for word in self._actor.hidden_words)
                rows = rows.where(or_(*candidates))
            found = [row.id for row in self._db.exec(rows) if self._mentions(row)]
            self._mentioning[table] = found + self._with_hidden_label() if table is Task else found
        return self._mentioning[table]

    def _mentions(self, row: InSpace) -> bool:
        return any(hides_text(self._actor, text, row.author_of(name)) for name, text in row.texts.items())

    def _with_hidden_label(self) -> list[int]:
        own = self._db.exec(select(Label).where(Label.user_id == self._actor.user.id))
        hidden = [label.id for label in own if hides_text(self._actor, label.name, label.author_id)]
        return list(self._db.exec(select(TaskLabel.task_id).where(col(TaskLabel.label_id).in_(hidden))))

    @cached_property
    def _hidden_runs(self) -> list[int]:
        hidden = self._hidden_by_words(Routine)
        runs = select(RoutineRun.id).where(col(RoutineRun.routine_id).in_(hidden))
        return list(self._db.exec(runs)) if hidden else []

    def shown_among(self, task_ids: Collection[int]) -> frozenset[int]:
        shown = select(Task.id).where(_among(col(Task.id), task_ids), self.reaches(Task))
        return frozenset(self._db.exec(shown))


def _among(column: ColumnElement[Any] | Mapped[Any], ids: Collection[int]) -> ColumnElement[bool]:
    """As literals, because there may be more ids than a statement takes parameters."""
    if not ids:
        return ~true()
    return column.in_(bindparam(None, sorted(ids), Integer, expanding=True, literal_execute=True))
