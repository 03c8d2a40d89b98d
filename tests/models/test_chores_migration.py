"""Reminders and turns that release 0.1.0 stored go on as they were."""

import pytest

from models.system.schema import migrate, overhaul
from models.system.startup import engine_for
from tests.fixtures.instance import both_databases
from tests.models.test_origins_migration import OldRows

pytestmark = pytest.mark.usefixtures("instance")


@both_databases
def test_old_reminders_stay_with_the_holder_and_old_runs_keep_their_place_in_the_turns(backend, elsewhere):
    engine = engine_for(elsewhere(backend))
    with overhaul(engine) as connection:
        migrate(connection, "0001")
        old = OldRows(connection)
        ada, ben = (old.add("user_account", email=name) for name in ("ada", "ben"))
        group = old.add("people_group")
        bens_number, _ = (old.add("group_member", group_id=group, user_id=each) for each in (ben, ada))
        routine = old.add("routine", user_id=ada, group_id=group)
        old.add("routine_run", routine_id=routine, assignee_id=ben)
        old.add("task", user_id=ada, title="Sent", is_reminder=True, reminded=True)
        old.add("task", user_id=ada, title="Ben's", is_reminder=True, group_id=group, assignee_id=ben)
        old.add("task", user_id=ada, title="Plain")

        migrate(connection)

        tables = OldRows(connection).schema.tables
        reminders = {row.title: row.reminded_users for row in connection.execute(tables["task"].select())}
        numbers = [row.member_number for row in connection.execute(tables["routine_run"].select())]
    engine.dispose()
    assert reminders == {"Sent": {str(ada): True}, "Ben's": {str(ben): False}, "Plain": None}
    assert numbers == [bens_number]
