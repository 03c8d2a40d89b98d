"""Times backup, restore, key rotation and a user's export on two sizes: `python -m bench.backups [ROWS]`."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.harness import print_table
from models.system.database import table_of, transaction
from models.system.runtime import runtime
from models.system.settings import Settings
from models.system.startup import open_instance
from models.tables.audit import AuditEntry
from models.tables.jobs import Notice
from services import identity, maintenance
from services.access import user_actor
from services.personal_data import export_user


def seconds_for(work: Callable[[], object]) -> float:
    """Of the processor, which other programs disturb less than the clock."""
    began = time.process_time()
    work()
    return time.process_time() - began


def measure(folder: Path, rows: int) -> dict[str, float]:
    """`rows` audit rows, and a tenth as many encrypted ones."""
    open_instance(Settings(data_dir=folder / "old", database_url=None, secret_key=None))
    with transaction() as db:
        user = identity.create_user(db, "bench@example.org", "a password for the benchmark")
        call = {"user_id": user.id, "access_name": "Claude", "tool": "get_availability", "outcome": "ok"}
        db.connection().execute(table_of(AuditEntry).insert(), [call] * rows)
        notice = {"user_id": user.id, "text": "Found a calendar."}
        db.connection().execute(table_of(Notice).insert(), [notice] * (rows // 10))
        actor = user_actor(db, user.id)
    new = Settings(data_dir=folder / "new", database_url=None, secret_key=None)
    timings = {
        "backup": seconds_for(lambda: maintenance.back_up(folder / "file")),
        "export": seconds_for(lambda: sum(map(len, export_user(actor)))),
        "rotate-key": seconds_for(maintenance.rotate_key),
        "restore": seconds_for(lambda: maintenance.restore(folder / "file", new)),
    }
    runtime().engine.dispose()
    return timings


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = measure(Path(first), rows), measure(Path(second), rows * 10)
    print_table(
        ["CPU seconds", f"{rows:,} rows", f"{rows * 10:,} rows", "Ratio"],
        (
            [name, f"{took:.2f}", f"{large[name]:.2f}", f"{large[name] / took:.1f}×"]
            for name, took in small.items()
        ),
    )


if __name__ == "__main__":
    main()
