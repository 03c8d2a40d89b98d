"""Moving an event to another calendar."""

import pytest

from models.values.errors import Forbidden
from models.values.events import EventDraft
from services.events import create_event, get_event, move_event
from tests.fixtures.calendars import tomorrow_at


@pytest.mark.parametrize("direction", ["outward", "inward"])
async def test_an_event_moves_neither_to_nor_from_an_outside_calendar(
    user, work, radicale, connect_dav, direction
):
    remote = radicale.calendar("Office")
    office = (await connect_dav(radicale))["Office"]
    source, target = (work, office) if direction == "outward" else (office, work)
    draft = EventDraft(title="Review", start=tomorrow_at(9), end=tomorrow_at(10))
    event_id = (await create_event(user.actor, source.id, draft)).event_id

    with pytest.raises(Forbidden, match="only between built-in calendars"):
        await move_event(user.actor, event_id, target.id)

    assert (await get_event(user.actor, event_id)).calendar_id == source.id
    assert ("Review" in work.text(), remote.titles() == ["Review"]) == (source is work, source is office)
