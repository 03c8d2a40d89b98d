"""Tasks, routines and items keep their origin and the authors of their texts.

Release 0.1.0 recorded neither. A rule's kept runs still name the tasks that they made. Where the stored rows
show that a user may have others, from a deleted rule, a dropped run or a deleted group, all that could be
such is kept from assistants until the user releases it.
"""

from collections import Counter
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_IN_SPACES = ("task", "routine", "household_item")
_FULL, _UNKNOWN_GROUP = 3, 0


def upgrade() -> None:
    for table in _IN_SPACES:
        op.add_column(table, sa.Column("former_group_id", sa.Integer(), nullable=True))
        op.add_column(table, sa.Column("authors", sa.JSON(none_as_null=True), nullable=True))
    authored = sa.text("authors IS NOT NULL")
    op.create_index(
        "ix_task_by_assistants", "task", ["space"], sqlite_where=authored, postgresql_where=authored
    )
    op.add_column("task", sa.Column("bounced_by", sa.Integer(), nullable=True))
    for table in ("label", "checklist_item"):
        op.add_column(table, sa.Column("author_id", sa.Integer(), nullable=True))
    op.create_table(
        "task_origin",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("calendar_id", sa.Integer(), nullable=True),
        sa.Column("ref", sa.String(), nullable=False),
        sa.Column("recurrence_id", sa.String(), nullable=True),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("copied", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["task_id"], ["task.id"], "fk_task_origin_task_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["calendar_id"], ["calendar.id"], "fk_task_origin_calendar_id", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_task_origin"),
        sa.UniqueConstraint("task_id", name="uq_task_origin_task_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_task_origin_calendar_id", "task_origin", ["calendar_id"])
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection)
    _name_origins_from_runs(connection, schema)
    _withhold_untraceable_tasks(connection, schema)
    _withhold_what_groups_left(connection, schema)


def _name_origins_from_runs(connection: sa.Connection, schema: sa.MetaData) -> None:
    """What the rule read of the event is not known, so the task needs the event in full."""
    run, task, handle = (schema.tables[name] for name in ("rule_run", "task", "event_handle"))
    runs = sa.select(run.c.event_id, run.c.actions).where(
        run.c.event_id.is_not(None), run.c.status != "skipped"
    )
    for event_id, actions in connection.execute(runs).all():
        handle_id, _, recurrence_id = event_id.partition("_")
        for kind, _status, _reason, task_id in actions:
            made = connection.execute(task.select().where(task.c.id == task_id)).first()
            if kind != "create_task" or made is None:
                continue
            event = connection.execute(handle.select().where(handle.c.id == int(handle_id))).first()
            connection.execute(
                schema.tables["task_origin"].insert(),
                {
                    "task_id": task_id,
                    "calendar_id": event and event.calendar_id,
                    "ref": event.ref if event else "",
                    "recurrence_id": recurrence_id or None,
                    "starts_at": made.due_at or made.created_at,
                    "level": _FULL,
                },
            )


def _withhold_untraceable_tasks(connection: sa.Connection, schema: sa.MetaData) -> None:
    """Runs go with their rule, and when it has had a thousand newer ones."""
    run, rule, task, origin = (
        schema.tables[name] for name in ("rule_run", "automation_rule", "task", "task_origin")
    )
    oldest_kept = (
        sa.select(rule.c.user_id, sa.func.min(run.c.executed_at))
        .join(run)
        .group_by(rule.c.id, rule.c.user_id)
        .having(sa.func.min(run.c.number) > 1)
    )
    blind_until = [*connection.execute(oldest_kept), *_latest(connection, schema, "rule.deleted").items()]
    audit = schema.tables["audit_entry"]
    for user_id, until in blind_until:
        saved = sa.select(sa.func.min(audit.c.at)).where(
            audit.c.user_id == user_id, audit.c.tool == "rule.saved"
        )
        untraceable = sa.select(task.c.id, task.c.created_at, sa.literal(""), sa.literal(_FULL)).where(
            task.c.user_id == user_id,
            task.c.created_at <= until,
            task.c.created_at >= sa.func.coalesce(saved.scalar_subquery(), task.c.created_at),
            task.c.run_id.is_(None),
            task.c.item_id.is_(None),
            task.c.id.not_in(sa.select(origin.c.task_id)),
        )
        connection.execute(origin.insert().from_select(["task_id", "starts_at", "ref", "level"], untraceable))


def _withhold_what_groups_left(connection: sa.Connection, schema: sa.MetaData) -> None:
    """For the users who have joined or made more groups than they have left or are still in."""
    audit, member = schema.tables["audit_entry"], schema.tables["group_member"]
    if not (deleted := _deleted_groups(connection)):
        return

    def counts(*deeds: str) -> Counter[int]:
        done = sa.select(audit.c.user_id).where(audit.c.tool.in_(deeds), audit.c.outcome == "ok")
        return Counter(connection.scalars(done))

    # An assistant that accepts an invitation leaves the name of its tool in the log.
    joined = counts("group.created", "group.joined", "primecal_calendar_userGroups_acceptInvite")
    lost = joined - counts("group.left") - Counter(connection.scalars(sa.select(member.c.user_id)))
    # A deleted user's entries are gone from the log, and with them the time of the last deletion.
    is_all_logged = counts("group.deleted").total() >= deleted
    until = max(_latest(connection, schema, "group.deleted").values()) if is_all_logged else None
    for table in (schema.tables[name] for name in _IN_SPACES):
        personal = table.update().where(table.c.user_id.in_(lost), table.c.group_id.is_(None))
        earlier = personal.where(table.c.created_at <= until) if until else personal
        connection.execute(earlier.values(former_group_id=_UNKNOWN_GROUP))


def _deleted_groups(connection: sa.Connection) -> int:
    """Ids are never used twice, so the last one tells how many groups there have been."""
    last_id = (
        "SELECT seq FROM sqlite_sequence WHERE name = 'people_group'"
        if connection.dialect.name == "sqlite"
        else "SELECT pg_sequence_last_value(pg_get_serial_sequence('people_group', 'id'))"
    )
    remaining: int = connection.exec_driver_sql("SELECT count(*) FROM people_group").scalar_one()
    return (connection.exec_driver_sql(last_id).scalar() or 0) - remaining


def _latest(connection: sa.Connection, schema: sa.MetaData, deed: str) -> dict[int, datetime]:
    """By user id, when they last did this."""
    audit = schema.tables["audit_entry"]
    latest = sa.select(audit.c.user_id, sa.func.max(audit.c.at)).where(audit.c.tool == deed)
    return dict(connection.execute(latest.group_by(audit.c.user_id)).all())
