"""Release 0.1.0 knew of a bank debit only through the events that it had handled."""

import pytest
import sqlalchemy as sa

from models.system.schema import migrate, overhaul
from models.system.startup import engine_for
from tests.fixtures.instance import both_databases
from tests.models.test_origins_migration import OldRows

pytestmark = pytest.mark.usefixtures("instance")

STARTED = {"kind": "checkout.session.completed", "outcome": "awaiting_funds"}
FAILED = {"kind": "checkout.session.async_payment_failed", "outcome": "released"}


@both_databases
def test_debits_that_were_under_way_get_their_status_and_no_refund_counts_as_decided(backend, elsewhere):
    cases = [
        ("pending", [], "pending"),
        ("pending", [STARTED], "processing"),
        ("cancelled", [STARTED], "processing"),
        ("cancelled", [STARTED, FAILED], "cancelled"),
        ("paid", [STARTED], "paid"),
    ]
    engine = engine_for(elsewhere(backend))
    with overhaul(engine) as connection:
        migrate(connection, "0001")
        old = OldRows(connection)
        owner = {"organisation_id": old.add("organisation")}
        kind = old.add("resource_type", **owner)
        for before, events, _ in cases:
            row = old.add("reservation", **owner, resource_type_id=kind, payment_status=before)
            for number, event in enumerate(events):
                old.add("payment_event", **owner, **event, reservation_id=row, event_id=f"{row}-{number}")
        migrate(connection, "head")
        rows = connection.execute(
            sa.text("SELECT payment_status, payment_kept FROM reservation ORDER BY id")
        ).all()
    engine.dispose()
    assert rows == [(after, False) for *_, after in cases]
