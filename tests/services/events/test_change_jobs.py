"""Changes travel in the job format of release 0.1.0, so that what it queued still runs."""

import pytest
from sqlmodel import select

from models.system.database import reading, transaction
from models.tables.jobs import Job
from services.accounts.changes import CalendarChanged, EventChanged, publish

DELETED = {
    "at": "2027-01-02T09:00:00.250000+00:00",
    "earlier_event_id": "7_20270103",
    "was": {"ref": "a.ics", "title": "Review", "tags": []},
    "event_id": "7_20270103",
    "kind": "deleted",
    "scope": "occurrence",
    "user_id": 1,
    "access_id": None,
    "cause": None,
}


@pytest.mark.parametrize(
    ("kind", "model", "fields"),
    [("event.changed", EventChanged, DELETED), ("calendar.imported", CalendarChanged, {})],
)
def test_a_change_is_read_and_stored_as_the_first_release_did(user, work, kind, model, fields):
    payload, version = fields | {"calendar_id": work.id}, user.actor.calendars[work.id].version
    with transaction() as db:
        publish(db, model.model_validate(payload))
    with reading() as db:
        assert db.exec(select(Job.payload).where(Job.kind == kind)).all() == [payload]
    assert user.actor.calendars[work.id].version == version + 1
