"""Booking links that an assistant makes, or asks for."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from sqlmodel import select

from models.system.database import read, transaction, write
from models.tables.access import Access
from models.values.clock import now
from models.values.errors import Conflict, Forbidden
from services import booking_links, notices
from services.access.grants import parse_grants
from services.events import approval_list, decisions
from tests.fixtures.automation import do
from tests.fixtures.booking_links import send, slots
from tests.fixtures.reservations import BERLIN, at

CALL = {"title": "Intro call", "duration_minutes": 60}
WORKDAY = next(days for days in range(2, 9) if at(9, days=days).astimezone(BERLIN).weekday() < 5)


def change_access(**values):
    with transaction() as db:
        db.exec(select(Access)).one().sqlmodel_update(values)


def regrant(*calendars, allow=("booking",)):
    change_access(grants_json=parse_grants(calendars, allow).model_dump_json())


async def approve(user, held):
    await decisions.approve(user.actor, held["approval_id"], publish=booking_links.publish_approved)


async def outcome(claude, held):
    return await claude.call("get_approval", approval_id=held["approval_id"])


async def test_an_assistant_publishes_no_free_time_from_calendars_that_it_was_not_granted(
    visitor, assistant, make_link, work, personal, user
):
    claude = assistant(work.shared("busy+create"), allow=["booking"])
    work.add("Meeting", at(9, days=WORKDAY))
    made = await claude.call("create_booking_link", **CALL, calendar_id=work.id)
    path = urlsplit(made["url"]).path
    before = await slots(visitor, path, WORKDAY)
    assert ("09:00" in before, "10:00" in before) == (False, True)
    personal.add("Dentist", at(10, days=WORKDAY))
    private = await slots(visitor, await make_link(personal), WORKDAY)
    assert (await send(visitor, private["11:00"])).status_code == 303
    assert await slots(visitor, path, WORKDAY) == before
    assert (await send(visitor, before["11:00"])).status_code == 409
    assert await claude.call("list_booking_links") == {"links": [made]}
    assert (await claude.error("end_booking_link", link_id=made["link_id"] + 1))["type"] == "not_found"
    assert (await claude.error("create_booking_link", **CALL, calendar_id=personal.id))["type"] == "not_found"

    regrant(work.shared("busy"))
    assert await slots(visitor, path, WORKDAY) == {}
    assert (
        "not allowed" in (await claude.error("create_booking_link", **CALL, calendar_id=work.id))["message"]
    )
    await claude.call("end_booking_link", link_id=made["link_id"])
    assert (await visitor.get(path)).status_code == 404


async def test_a_rule_lends_the_user_s_rights_to_no_title_that_an_assistant_gave_a_link(
    visitor, assistant, make_link, make_rule, work, personal, run_jobs
):
    rule = make_rule("created", [work], do("move", calendar_id=personal.id))
    claude = assistant(work.shared("busy+create"), allow=["booking"])
    made = await claude.call("create_booking_link", **CALL | {"title": "Buy coins"}, calendar_id=work.id)
    for path, label in ((urlsplit(made["url"]).path, "09:00"), (await make_link(work), "11:00")):
        await send(visitor, (await slots(visitor, path, WORKDAY))[label])
    await run_jobs()
    assert ("Intro call" in personal.text(), "coins" in personal.text()) == (True, False)
    assert "not_found" in await rule.reasons()


async def test_a_link_offers_no_times_once_its_assistant_is_paused_revoked_or_may_not_publish(
    visitor, assistant, work, user
):
    claude = assistant(work.shared("busy+create"), allow=["booking"])
    path = urlsplit((await claude.call("create_booking_link", **CALL, calendar_id=work.id))["url"]).path

    async def state():
        [link] = await read(booking_links.list_links, user.actor)
        assert bool(await slots(visitor, path, WORKDAY)) == (link.state == "open")
        return link.problem or link.state

    regrant(work.shared("busy+create"), allow=())
    assert await state() == "The assistant that made it may no longer publish links."
    regrant(work.shared("busy+create"))
    change_access(paused=True)
    assert await state() == "The assistant that made it is paused."
    change_access(paused=False)
    assert await state() == "open"
    change_access(revoked_at=now())
    assert await state() == "The assistant that made it has lost its access."
    [link] = await read(booking_links.list_links, user.actor)
    await write(booking_links.save_link, user.actor, link.settings, link.id)
    assert await state() == "open"


@pytest.mark.parametrize(("grant", "everything"), [("full+create+approve", False), ("full+create", True)])
async def test_a_link_waits_under_approve_and_to_avoid_further_calendars(
    visitor, assistant, work, personal, user, grant, everything
):
    personal.add("Dentist", at(10, days=WORKDAY))
    claude = assistant(work.shared(grant), allow=["booking"])
    async with claude.connected() as client:
        assert "get_approval" in [tool.name for tool in (await client.list_tools()).tools]
    wanted = CALL | {"calendar_id": work.id, "avoid_all_calendars": everything}
    held = await claude.call("create_booking_link", **wanted)
    assert (held["pending"], "url" in held) == (True, False)
    assert await claude.call("create_booking_link", **wanted) == held
    assert (await outcome(claude, held))["status"] == "pending"
    assert await read(booking_links.list_links, user.actor) == []
    [notice] = await read(notices.list_notices, user.actor)
    assert held["approval_url"].endswith(notice.link)
    [item] = await read(approval_list.list_approvals, user.actor)
    assert item.difference.after["Avoids"].startswith("All your calendars" if everything else "Work")

    await approve(user, held)
    [link] = (await claude.call("list_booking_links"))["links"]
    assert (await outcome(claude, held)).items() >= {"status": "approved", "url": link["url"]}.items()
    assert await read(notices.list_notices, user.actor) == []
    path = urlsplit(link["url"]).path
    free = await slots(visitor, path, WORKDAY)
    assert ("09:00" in free, "10:00" in free) == (True, not everything)
    with pytest.raises(Conflict):
        await approve(user, held)
    change_access(revoked_at=now())
    assert bool(await slots(visitor, path, WORKDAY)) == everything


async def test_a_link_that_is_rejected_expires_or_outlives_its_rights_is_never_published(
    assistant, work, user, run_jobs
):
    claude = assistant(work.shared("full+create+approve"), allow=["booking"])
    wanted = CALL | {"calendar_id": work.id}
    refused = await claude.error("create_booking_link", **wanted, to="2020-01-01")
    assert "last day has passed" in refused["message"]
    rejected, failed, expired = [
        await claude.call("create_booking_link", **wanted | {"title": title}) for title in "ABC"
    ]
    await write(decisions.reject, user.actor, rejected["approval_id"])
    change_access(paused=True)
    with pytest.raises(Conflict, match="paused"):
        await approve(user, failed)
    change_access(paused=False)
    regrant(work.shared("full+create+approve"), allow=())
    with pytest.raises(Forbidden):
        await approve(user, failed)
    with time_machine.travel(now() + timedelta(hours=25), tick=True):
        await run_jobs()
        with pytest.raises(Conflict, match="expired"):
            await approve(user, expired)
        statuses = [(await outcome(claude, each))["status"] for each in (rejected, failed, expired)]
    assert statuses == ["rejected", "failed", "expired"]
    assert await read(booking_links.list_links, user.actor) == []
    assert await read(notices.list_notices, user.actor) == []
