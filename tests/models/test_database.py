import asyncio
import sqlite3
from contextlib import closing

from sqlmodel import select, update

from models.system.database import Batches, query_inline, read, write
from models.tables.audit import AuditEntry
from models.tables.users import User
from services.audit import record_user_action


def record_all(db, actions):
    for action in actions:
        record_user_action(db, *action)


async def stored(prefix):
    tools = await read(lambda db: db.exec(select(AuditEntry.tool)).all())
    return sorted(tool for tool in tools if tool.startswith(prefix))


async def test_a_failing_write_costs_the_others_in_its_batch_nothing(user):
    owners = {"row a": user.id, "row of nobody": user.id + 1000, "row b": user.id}
    batches = Batches(record_all)
    writes = (batches.write((owner, what)) for what, owner in owners.items())
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(result).__name__ for result in results] == ["NoneType", "IntegrityError", "NoneType"]
    assert await stored("row") == ["row a", "row b"]


async def test_a_batched_write_is_stored_although_its_caller_is_cancelled(user):
    batches = Batches(record_all)
    abandoned = asyncio.create_task(batches.write((user.id, "row a")))
    await asyncio.sleep(0)
    abandoned.cancel()
    await batches.write((user.id, "row b"))
    assert await stored("row") == ["row a", "row b"]


async def test_an_inline_query_sees_the_latest_commit_although_an_earlier_row_is_still_held(user):
    before = await query_inline(lambda db: db.get(User, user.id))
    await write(lambda db: db.exec(update(User).values(name="Renamed")))
    after = await query_inline(lambda db: db.get(User, user.id))
    assert (before.name, after.name) == (user.name, "Renamed")


async def test_a_batch_waits_for_another_process_without_stopping_the_event_loop(user, instance):
    with closing(sqlite3.connect(instance.engine.url.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = asyncio.create_task(Batches(record_all).write((user.id, "row a")))
        await asyncio.wait([waiting], timeout=0.1)
        assert not waiting.done()
        other.execute("COMMIT")
    await waiting
    assert await stored("row") == ["row a"]
