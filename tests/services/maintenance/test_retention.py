from datetime import timedelta

from sqlmodel import select

from models.system.database import reading, transaction
from models.tables.audit import AuditEntry
from models.values.clock import now
from services.maintenance import background
from tests.fixtures.instance import both_databases


@both_databases
async def test_audit_rows_are_kept_for_400_days_and_no_longer(user, make_user, run_jobs, monkeypatch):
    monkeypatch.setattr(background, "ROWS_AT_ONCE", 2)
    people = (user, make_user("Bea"))
    with transaction() as db:
        db.add_all(
            AuditEntry(user_id=person.id, tool=str(days), outcome="ok", at=now() - timedelta(days=days))
            for person in people
            for days in (0, 399.9, 400.1, 500, 9000)
        )
    await run_jobs()
    with reading() as db:
        assert sorted(db.exec(select(AuditEntry.tool))) == ["0", "0", "399.9", "399.9"]
