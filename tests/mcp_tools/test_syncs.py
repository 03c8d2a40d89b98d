"""The sync family, and copies as assistants meet them."""

import json
from datetime import timedelta

import pytest
import time_machine

from models.system.database import write
from models.values.clock import now
from services import syncs
from services.access import consent
from services.access.grants import parse_grants
from tests.fixtures.calendars import days, tomorrow_at
from tests.fixtures.syncs import End, RunningSync


@pytest.fixture
def route(personal, work):
    return {"source_calendar_id": personal.id, "target_calendar_id": work.id}


@pytest.fixture
def claude(assistant, personal, work):
    return assistant(personal.shared("full+manage"), work.shared("full+manage+sync_target"), allow=["sync"])


@pytest.fixture
async def target(user, work):
    return await End.of(user, work.id)


async def healths(helper):
    listed = (await helper.call("list_calendars"))["calendars"]
    return {each["name"]: each.get("sync_health", {}).get("state") for each in listed}


async def test_an_assistant_previews_creates_pauses_and_deletes_a_sync(
    claude, route, personal, target, run_jobs
):
    personal.add("Dentist", tomorrow_at(9))
    preview = await claude.call("preview_sync", **route, placeholder_title="Away")
    assert (preview["copies_to_create"], preview["directions"][0]["sample"][0]["title"]) == (1, "Away")
    assert await healths(claude) == {"Personal": None, "Work": None}

    request = route | {"direction": "One-way", "detail_level": "title", "request_id": "r1"}
    made = await claude.call("create_sync", **request)
    own = {"sync_id": made["sync_id"]}
    assert made["sync_health"] == {"state": "pending", "last_synced_at": None}
    assert await claude.call("create_sync", **request) == made
    assert (await claude.error("create_sync", **route))["type"] == "conflict"
    await run_jobs()
    [listed] = (await claude.call("list_syncs"))["syncs"]
    assert (listed["copies"], await target.titles()) == (1, ["Dentist"])
    assert (await claude.call("diagnose_sync", **own))["sync_health"]["last_synced_at"]
    assert await healths(claude) == {"Personal": "ok", "Work": "ok"}

    assert (await claude.call("set_sync_paused", **own, paused=True))["sync_health"]["state"] == "paused"
    doomed = await claude.call("preview_delete_sync", **own)
    token = doomed["confirmation_token"]
    assert doomed["copies_to_remove"] == 1
    for wrong in ("yes", "ü.ü", f"9{token}"):
        assert (await claude.error("delete_sync", **own, confirmation_token=wrong))[
            "type"
        ] == "validation_error"
    with time_machine.travel(now() + timedelta(minutes=11), tick=True):
        assert "expired" in (await claude.error("delete_sync", **own, confirmation_token=token))["message"]
    assert (await claude.call("delete_sync", **own, confirmation_token=token))["deleted"]
    assert await claude.call("list_syncs") == {"syncs": []}
    await run_jobs()
    assert (await target.titles(), "Dentist" in personal.text()) == ([], True)


async def test_writes_through_kalends_propagate_at_once_even_the_deletion_of_the_last_event(
    assistant, make_end, target, start_sync, run_jobs
):
    source = await make_end("radicale")
    await start_sync(source, target)
    helper = assistant(f"{source.id}=full+manage")
    times = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    event_id = (await helper.call("create_event", title="Dentist", **times))["event_id"]
    await run_jobs()
    assert await target.titles() == ["Dentist"]
    await helper.call("delete_event", event_id=event_id)
    await run_jobs()
    assert await target.titles() == []


async def test_a_copy_is_marked_refuses_edits_and_never_overlaps_its_original(
    claude, personal, work, start_sync
):
    personal.add("Dentist", tomorrow_at(9))
    await start_sync(personal, work, "full")
    events = {
        each["calendar_id"]: each for each in (await claude.call("get_availability", **days()))["events"]
    }
    copy, original = events[work.id], events[personal.id]
    assert (copy["synced_copy"], "synced_copy" in original) == (True, False)
    for tool, more in (("update_event", {"title": "Mine"}), ("delete_event", {})):
        refusal = await claude.error(tool, event_id=copy["event_id"], **more)
        assert (refusal["type"], refusal["reason"]) == ("forbidden", "synced_copy")
        assert "Personal" in refusal["message"]
    moved = await claude.call(
        "update_event", event_id=original["event_id"], start=tomorrow_at(9, 30).isoformat()
    )
    assert moved["warnings"] == []


async def test_an_unshared_calendar_shows_through_no_copy_list_or_health(
    assistant, route, personal, work, start_sync
):
    personal.add("Dentist", tomorrow_at(9))
    sync = await start_sync(personal, work, "full")
    at_target = assistant(work.shared("full+manage+sync_target"), allow=["sync"])
    at_source = assistant(personal.shared("full"), allow=["sync"])
    answers = [await at_target.call("get_availability", **days()), await at_target.call("list_calendars")]
    assert len(answers[0]["events"]) == 1
    assert not any(word in json.dumps(answers) for word in ("Dentist", "Personal"))
    assert (await healths(at_target), await healths(at_source)) == ({"Work": "ok"}, {"Personal": "ok"})
    for helper in (at_target, at_source):
        assert await helper.call("list_syncs") == {"syncs": []}
        assert await helper.error("diagnose_sync", sync_id=sync.id) == await helper.error(
            "diagnose_sync", sync_id=99
        )
    unknown = await at_target.error("create_sync", **route | {"source_calendar_id": 99})
    assert await at_target.error("create_sync", **route) == unknown
    assert "create_sync" not in await at_source.tools()


@pytest.mark.parametrize(
    ("source", "destination", "arguments", "named"),
    [
        ("title", "full+sync_target", {"detail_level": "full"}, "level title"),
        ("full+sync_target", "full+manage", {}, "sync_target on Work"),
        ("full", "full+sync_target", {"direction": "two_way"}, "sync_target on Personal"),
        (
            "full+sync_target",
            "busy+sync_target",
            {"direction": "two_way", "detail_level": "title"},
            "level busy",
        ),
        ("busy", "busy+sync_target", {"skip_keywords": "therapy"}, "without titles"),
        ("title", "busy+sync_target", {"skip_declined": True}, "skip_free"),
    ],
)
async def test_each_direction_needs_its_own_rights(
    source, destination, arguments, named, assistant, route, personal, work
):
    helper = assistant(personal.shared(source), work.shared(destination), allow=["sync"])
    for tool in ("preview_sync", "create_sync"):
        refusal = await helper.error(tool, **route, **arguments)
        assert (refusal["type"], named in refusal["message"]) == ("forbidden", True)


async def test_an_access_controls_only_its_own_syncs_and_not_against_the_user(
    claude, assistant, route, personal, work, user
):
    own = {"sync_id": (await claude.call("create_sync", **route))["sync_id"]}
    token = (await claude.call("preview_delete_sync", **own))["confirmation_token"]
    other = assistant(personal.shared("full"), work.shared("full+sync_target"), allow=["sync"])
    attempts = {
        "set_sync_paused": {"paused": True},
        "preview_delete_sync": {},
        "delete_sync": {"confirmation_token": token},
    }
    for tool, more in attempts.items():
        assert (await other.error(tool, **own, **more))["type"] == "forbidden"
    await write(syncs.set_paused, user.actor, own["sync_id"], paused=True)
    await claude.call("set_sync_paused", **own, paused=True)
    assert (await claude.error("set_sync_paused", **own, paused=False))["type"] == "forbidden"


async def test_a_sync_follows_its_creators_rights_and_pauses_when_they_end(
    claude, route, personal, work, target, user, run_jobs
):
    personal.add("Dentist", tomorrow_at(9), "LOCATION:Main Street")
    sync = RunningSync(
        (await claude.call("create_sync", **route, detail_level="full"))["sync_id"], user, run_jobs
    )

    async def regranted(*calendars):
        grants = parse_grants([work.shared("full+sync_target"), *calendars], ["sync"])
        await write(consent.set_grants, user.actor, claude.id, grants)
        await run_jobs()
        return [(copy.title, copy.location) for copy in await target.events()], await sync.state()

    assert await regranted(personal.shared("full")) == ([("Dentist", "Main Street")], "ok")
    assert await regranted() == ([("Busy", "")], "paused")
    assert "Personal" not in json.dumps(await claude.call("list_syncs"))
    assert await regranted(personal.shared("title")) == ([("Dentist", "")], "ok")

    await write(consent.set_paused, user.actor, claude.id, paused=True)
    assert await regranted(personal.shared("busy")) == ([("Busy", "")], "paused")
    await write(consent.set_paused, user.actor, claude.id, paused=False)
    assert await regranted(personal.shared("title")) == ([("Dentist", "")], "ok")

    await write(consent.revoke_access, user.actor, claude.id)
    personal.add("Lunch", tomorrow_at(12))
    await run_jobs()
    assert (await target.titles(), await sync.state()) == (["Dentist"], "paused")
    await sync.do(syncs.take_over)
    assert (await target.titles(), await sync.state()) == (["Dentist", "Lunch"], "ok")


async def test_hidden_events_are_copied_as_busy_and_no_preview_or_filter_finds_the_word(
    assistant, route, personal, work, target, user, run_jobs
):
    personal.add("Therapy", tomorrow_at(9))
    personal.add("Therapy", tomorrow_at(10), "CLASS:PRIVATE")
    personal.add("Lunch", tomorrow_at(12))
    helper = assistant(
        personal.shared("full"), work.shared("full+sync_target"), allow=["sync"], hide=["therapy"]
    )
    right, wrong = [
        await helper.call("preview_sync", **route, detail_level="full", skip_keywords=guess)
        for guess in ("therapy", "tennis")
    ]
    assert right == wrong
    assert [each["title"] for each in right["directions"][0]["sample"]] == ["Busy", "Busy", "Lunch"]
    await helper.call("create_sync", **route, detail_level="full")
    await run_jobs()
    assert await target.titles() == ["Busy", "Busy", "Lunch"]
    await write(consent.set_hidden_words, user.actor, helper.id, ["therapy", "lunch"])
    await run_jobs()
    assert await target.titles() == ["Busy"] * 3
