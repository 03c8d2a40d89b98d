"""Release 0.1.0 stored no origins. The migration finds those that it can, and withholds what may have one."""

from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from models.system.schema import migrate, overhaul
from models.system.startup import engine_for
from tests.fixtures.instance import both_databases

pytestmark = pytest.mark.usefixtures("instance")

BEGINNING = datetime(2026, 12, 1, tzinfo=UTC)
_BLANKS = {sa.Boolean: False, sa.Integer: 0, sa.Float: 0, sa.JSON: [], sa.DateTime: BEGINNING}
_BLANKS |= {sa.Date: BEGINNING.date(), sa.Time: BEGINNING.time()}


def on(day):
    return BEGINNING + timedelta(days=day)


class OldRows:
    def __init__(self, connection):
        self.connection, self.schema = connection, sa.MetaData()
        self.schema.reflect(connection)

    def add(self, name, /, **values):
        table = self.schema.tables[name]
        blanks = {
            column.name: next((v for kind, v in _BLANKS.items() if isinstance(column.type, kind)), "")
            for column in table.c
            if not column.nullable and column.name != "id" and column.computed is None
        }
        return self.connection.scalar(table.insert().values(blanks | values).returning(table.c.id))

    def did(self, user_id, deed, day):
        self.add("audit_entry", user_id=user_id, tool=deed, at=on(day), outcome="ok")

    def deleted_group(self):
        self.add("people_group")
        self.connection.execute(self.schema.tables["people_group"].delete())

    def task(self, user_id, title, day):
        return self.add("task", user_id=user_id, title=title, created_at=on(day))


@both_databases
def test_old_tasks_get_their_origin_or_are_withheld(backend, elsewhere):
    engine = engine_for(elsewhere(backend))
    with overhaul(engine) as connection:
        migrate(connection, "0001")
        old = OldRows(connection)
        ada, ben, cleo, dan = (old.add("user_account", email=name) for name in ("ada", "ben", "cleo", "dan"))
        calendar = old.add("calendar", user_id=ada, account_id=old.add("account", user_id=ada))
        handle = old.add("event_handle", calendar_id=calendar, ref="interview")
        rule = old.add("automation_rule", user_id=ada)
        actions = [["create_task", "success", None, old.task(ada, "By a kept run", 2)]]
        run = {"rule_id": rule, "status": "success", "number": 1, "actions": actions}
        old.add("rule_run", **run, event_id=f"{handle}_20261203T080000Z")
        old.task(ada, "Typed", 2)

        old.did(ben, "rule.saved", 1)
        old.did(ben, "rule.deleted", 3)
        for title, day in (("Before the rule", 0), ("While the rule lived", 2), ("After the rule", 4)):
            old.task(ben, title, day)

        old.did(cleo, "group.joined", 1)
        old.did(dan, "group.created", 1)
        old.did(dan, "group.deleted", 3)
        old.deleted_group()
        old.task(cleo, "While the group lived", 2)
        old.task(cleo, "After the group", 4)

        migrate(connection)
        found = connection.exec_driver_sql(
            "SELECT title, former_group_id, calendar_id, ref, recurrence_id, level "
            "FROM task LEFT JOIN task_origin ON task_id = task.id "
            "WHERE former_group_id IS NOT NULL OR task_id IS NOT NULL ORDER BY task.id"
        ).all()
    engine.dispose()
    assert found == [
        ("By a kept run", None, calendar, "interview", "20261203T080000Z", 3),
        ("While the rule lived", None, None, "", None, 3),
        ("While the group lived", 0, None, None, None, None),
    ]


@both_databases
@pytest.mark.parametrize(("deleted_groups", "withheld"), [(0, []), (1, ["Plan surprise"])])
def test_a_groups_tasks_are_withheld_though_its_deletion_left_the_log_with_its_owner(
    deleted_groups, withheld, backend, elsewhere
):
    """Without a deleted group, Cleo was only removed from one, which left her nothing."""
    engine = engine_for(elsewhere(backend))
    with overhaul(engine) as connection:
        migrate(connection, "0001")
        old = OldRows(connection)
        cleo = old.add("user_account", email="cleo")
        old.did(cleo, "group.joined", 1)
        old.task(cleo, "Plan surprise", 2)
        for _ in range(deleted_groups):
            old.deleted_group()
        old.add("people_group")

        migrate(connection)
        found = connection.scalars(sa.text("SELECT title FROM task WHERE former_group_id = 0")).all()
    engine.dispose()
    assert found == withheld
