"""tests/releases holds a backup of each release's demo. docs/contributing.md says how to add one."""

from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from alembic.script import ScriptDirectory
from sqlmodel import select

from models.system.database import reading
from models.system.schema import MIGRATIONS, newest_revision
from models.system.settings import Settings
from models.system.startup import open_instance
from models.tables.approvals import Approval
from models.tables.instance import instance_value
from services import identity
from services.access import user_actor
from services.demo import seed_demo
from services.events.write.approval import approval_list, decisions
from services.events.write.history import undo
from services.maintenance import archive, back_up, restore
from tests.every_table import all_rows
from tests.fixtures.instance import both_databases
from tests.fixtures.people import Assistant

RELEASES = sorted((Path(__file__).parents[2] / "releases").glob("*.backup"))


@pytest.fixture(scope="module")
async def unreleased(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    instance = open_instance(Settings(data_dir=folder))
    await seed_demo()
    back_up(folder / "demo.backup")
    instance.engine.dispose()
    return folder / "demo.backup"


def rows_by_table(path):
    counts = Counter()
    for part in archive.read_batches(path):
        if isinstance(part, archive.Heading):
            table = part.table
        else:
            counts[table] += len(part)
    return counts


@both_databases
@pytest.mark.parametrize("release", [None, *RELEASES], ids=lambda path: path.stem if path else "unreleased")
async def test_the_database_of_each_release_opens_whole(release, unreleased, backend, elsewhere, listening):
    path, settings = release or unreleased, elsewhere(backend, public_url=listening.url, lookback_days=36_500)
    restore(path, settings)
    open_instance(settings)

    saved, present = rows_by_table(path), all_rows()
    assert {table: len(present[table]) for table in saved} == saved
    with reading() as db:
        demo = instance_value(db, "demo")
    assert await identity.sign_in("demo@example.org", demo["password"], identity.Browser("127.0.0.1"))
    assistant = Assistant(f"{listening.url}/mcp", demo["key"])
    day = archive.read_header(path).made_at.date()
    week = await assistant.call("get_availability", from_=str(day - timedelta(days=7)), to=str(day))
    assert week["complete"]
    assert week["events"]
    assert await assistant.call("primecal_tasks_list")


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
async def test_a_request_that_each_release_held_can_be_approved(release, backend, elsewhere):
    settings = elsewhere(backend)
    restore(release, settings)
    open_instance(settings)
    with time_machine.travel(archive.read_header(release).made_at):
        with reading() as db:
            owner = user_actor(db, db.exec(select(Approval.user_id)).one())
            [waiting] = approval_list.list_approvals(db, owner)
        await decisions.approve(owner, waiting.id)
        with reading() as db:
            assert undo.list_undoable(db, owner)[0].difference.after == waiting.difference.after


def test_the_file_names_tell_the_newest_migration():
    assert ScriptDirectory(str(MIGRATIONS)).get_heads() == [newest_revision()]
