import asyncio
import json
from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from unittest.mock import ANY

import pytest
import time_machine

from models.system.database import reading, transaction
from models.tables.approvals import Approval
from models.values.clock import now
from models.values.errors import Conflict, KalendsError, NotFound, ProviderError
from models.values.events import WEEKDAYS, EventChange, EventDraft
from services.access import consent, unused
from services.access.grants import parse_grants
from services.audit import AuditFilter, browsing
from services.events.write import operations
from services.events.write.approval import approval_list, decisions
from services.events.write.history import undo
from tests.fixtures.calendars import at, day, events, tomorrow_at
from tests.fixtures.instance import both_databases

SPAN = {"start": at(2, 0).isoformat(), "end": at(2, 1).isoformat()}


@pytest.fixture
def claude(assistant, work):
    work.add("Review", tomorrow_at(9))
    return assistant(work.shared("full+manage+people+approve"))


async def ask_to_rename(claude):
    asked = await claude.call("update_event", event_id=(await events(claude))[0]["event_id"], title="Renamed")
    assert asked["pending"] is True
    return asked["approval_id"]


async def status(claude, approval_id):
    return (await claude.call("get_approval", approval_id=approval_id))["status"]


async def test_a_change_reaches_no_provider_until_it_is_approved(assistant, user, any_calendar, server):
    direct = assistant(any_calendar.shared("full+create"))
    event_id = (await direct.call("create_event", title="Review", start=str(day(1)), end=str(day(1))))[
        "event_id"
    ]
    claude = assistant(any_calendar.shared("full+manage+approve"))
    asked = await claude.call("update_event", event_id=event_id, **SPAN)
    assert asked["approval_url"] == f"{server.url}/approvals?id={asked['approval_id']}"
    assert await claude.call("update_event", event_id=event_id, **SPAN) == asked
    assert (await events(claude))[0]["start"] == str(day(1))
    assert await status(claude, asked["approval_id"]) == "pending"
    await decisions.approve(user.actor, asked["approval_id"])
    assert (await events(claude))[0].items() >= SPAN.items()
    assert await claude.call("get_approval", approval_id=asked["approval_id"]) == {
        "change_id": ANY,
        "approval_id": asked["approval_id"],
        "status": "approved",
        "event_id": event_id,
    }
    with reading() as db:
        assert undo.list_undoable(db, user.actor)[0].difference.kind == "updated"


async def test_its_own_events_need_no_approval_unless_people_would_hear_of_them(claude, user, work):
    own = await claude.call("create_event", title="Focus", **SPAN)
    assert (await claude.call("update_event", event_id=own["event_id"], title="Deep work"))["updated"]
    assert (await claude.call("update_event", event_id=own["event_id"], add_attendees=["bo@example.org"]))[
        "pending"
    ]
    invite = await claude.call(
        "create_event", title="Party", start=str(day(3)), end=str(day(3)), attendees=["bo@example.org"]
    )
    assert "bo@example.org" not in work.text()
    await decisions.approve(user.actor, invite["approval_id"])
    assert (await events(claude))[-1].items() >= {"title": "Party", "all_day": True}.items()


async def test_a_held_creation_with_one_request_id_waits_once_and_makes_one_event(claude, user):
    party = {"attendees": ["bo@example.org"], "request_id": "party", **SPAN}
    asked = await claude.call("create_event", title="Party", **party)
    assert await claude.call("create_event", title="Party!", **party) == asked
    await decisions.approve(user.actor, asked["approval_id"])
    again = await claude.call("create_event", title="Party", **party)
    assert again["warnings"][0]["code"] == "already_created"
    assert [event["title"] for event in await events(claude)] == ["Review", "Party"]


async def test_the_log_of_an_assistant_includes_what_the_user_did_about_it(claude, user, assistant):
    await decisions.approve(user.actor, await ask_to_rename(claude))
    assistant()
    with reading() as db:
        entries = browsing.list_entries(db, user.actor, AuditFilter(who=claude.id))
    assert [entry.tool for entry in reversed(entries)] == [
        "consent.given",
        "key.created",
        "get_availability",
        "update_event",
        "approval.approved",
        "approved_write",
    ]


@both_databases
async def test_a_request_is_decided_once_and_only_by_its_user(claude, user, make_user, assistant, work):
    approval_id = await ask_to_rename(claude)
    with pytest.raises(NotFound):
        await decisions.approve(make_user("Bo").actor, approval_id)
    other = assistant(work.shared("full+manage+approve"))
    assert (await other.error("get_approval", approval_id=approval_id))["type"] == "not_found"
    outcomes = await asyncio.gather(
        *(decisions.approve(user.actor, approval_id) for _ in range(4)), return_exceptions=True
    )
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Conflict"] * 3 + ["list"]


async def test_a_rejected_request_changes_nothing_and_is_erased(claude, user):
    approval_id = await ask_to_rename(claude)
    with transaction() as db:
        decisions.reject(db, user.actor, approval_id)
        assert db.get(Approval, approval_id).held is None
    assert (await status(claude, approval_id), (await events(claude))[0]["title"]) == ("rejected", "Review")


@pytest.mark.parametrize("meanwhile", ["edited", "rights lowered"])
async def test_rights_and_etag_are_checked_again_on_approval(claude, user, work, meanwhile):
    approval_id = await ask_to_rename(claude)
    if meanwhile == "edited":
        await operations.update_event(
            user.actor, (await events(claude))[0]["event_id"], EventChange(location="Lab")
        )
    else:
        with transaction() as db:
            consent.set_grants(
                db, user.actor, claude.id, parse_grants([work.shared("full+create+approve")], [])
            )
    with pytest.raises(KalendsError):
        await decisions.approve(user.actor, approval_id)
    assert (await status(claude, approval_id), (await events(claude))[0]["title"]) == ("failed", "Review")


async def test_a_request_expires_after_a_day(claude, user, run_jobs):
    approval_id = await ask_to_rename(claude)
    with time_machine.travel(now() + timedelta(hours=24, seconds=1)):
        with pytest.raises(Conflict):
            await decisions.approve(user.actor, approval_id)
        await run_jobs()
        assert await status(claude, approval_id) == "expired"
    with reading() as db:
        assert db.get(Approval, approval_id).held is None


def decisions_logged(user):
    with reading() as db:
        entries = browsing.list_entries(db, user.actor, AuditFilter(tool="approval.approved"))
    return [entry.outcome for entry in reversed(entries)]


def listed(user):
    with reading() as db:
        return approval_list.list_approvals(db, user.actor)


def grant(user, claude, *shares):
    with transaction() as db:
        consent.set_grants(db, user.actor, claude.id, parse_grants(shares, []))


async def test_the_log_shows_what_became_of_each_approval(claude, user):
    approval_id = await ask_to_rename(claude)
    for paused in (True, False):
        with transaction() as db:
            consent.set_paused(db, user.actor, claude.id, paused=paused)
        with pytest.raises(Conflict) if paused else nullcontext():
            await decisions.approve(user.actor, approval_id)
    stale = await ask_to_rename(claude)
    await operations.delete_event(user.actor, (await events(claude))[0]["event_id"])
    with pytest.raises(NotFound):
        await decisions.approve(user.actor, stale)
    assert decisions_logged(user) == ["conflict", "ok", "not_found"]


async def test_an_approval_during_an_outage_is_logged_as_failed_and_still_waits(
    assistant, user, google, connect_cloud
):
    calendar = await connect_cloud(google)
    calendar.add("Review", tomorrow_at(9))
    approval_id = await ask_to_rename(assistant(calendar.shared("full+manage+approve")))
    google.fail(503, times=100)
    with pytest.raises(ProviderError):
        await decisions.approve(user.actor, approval_id)
    assert decisions_logged(user) == ["http_error"]
    assert listed(user)[0].status == "pending"


async def test_activity_counts_a_request_as_one_write_only_once_it_is_approved(claude, user, work):
    def writes():
        with reading() as db:
            return unused.review_access(db, user.actor, claude.id).usage.writes[work.id].calls

    rejected = await ask_to_rename(claude)
    with transaction() as db:
        decisions.reject(db, user.actor, rejected)
    approved = await ask_to_rename(claude)
    assert writes() == 0
    await decisions.approve(user.actor, approved)
    assert writes() == 1


async def test_a_rejected_request_still_counts_as_use_of_the_right_to_write(claude, user):
    with time_machine.travel(now() + timedelta(days=31)):
        await claude.call("create_event", title="Party", attendees=["bo@example.org"], **SPAN)
        with transaction() as db:
            decisions.reject(db, user.actor, listed(user)[0].id)
            assert unused.review_access(db, user.actor, claude.id).unused == []


@both_databases
async def test_the_outcome_can_be_asked_for_after_ask_me_is_turned_off(claude, user, work, assistant):
    approval_id = await ask_to_rename(claude)
    grant(user, claude, work.shared("full+manage"))
    assert await status(claude, approval_id) == "pending"
    await decisions.approve(user.actor, approval_id)
    grant(user, claude, work.shared("busy"))
    assert await status(claude, approval_id) == "approved"
    never_asked = assistant(work.shared("full+manage"))
    assert (await never_asked.error("get_approval", approval_id=approval_id))["type"] == "forbidden"


async def test_the_outcome_has_the_writes_warnings_as_far_as_they_are_still_shared(
    assistant, user, work, personal
):
    personal.add("Dentist", at(2, 0))
    claude = assistant(work.shared("full+create+people+approve"), personal.shared("full"))
    asked = await claude.call("create_event", title="Party", attendees=["bo@example.org"], **SPAN)
    await decisions.approve(user.actor, asked["approval_id"])
    outcome = await claude.call("get_approval", approval_id=asked["approval_id"])
    assert [warning["code"] for warning in outcome["warnings"]] == ["guests_not_notified", "overlap"]
    assert "Dentist" not in str(outcome)
    grant(user, claude, work.shared("full"))
    outcome = await claude.call("get_approval", approval_id=asked["approval_id"])
    assert [warning["code"] for warning in outcome["warnings"]] == ["guests_not_notified"]


async def test_decided_requests_name_their_event_and_a_revoked_assistants_are_withdrawn(
    claude, user, run_jobs
):
    rejected = await ask_to_rename(claude)
    with transaction() as db:
        decisions.reject(db, user.actor, rejected)
    waiting = await ask_to_rename(claude)
    with transaction() as db:
        consent.revoke_access(db, user.actor, claude.id)
    with pytest.raises(Conflict, match="revoked"):
        await decisions.approve(user.actor, waiting)
    before_the_job = listed(user)
    await run_jobs()
    assert listed(user) == before_the_job
    subject = ("Review", f"{day(1):%a %d %b %Y}, 09:00 – 10:00", None)
    assert [(item.status, item.subject[:3]) for item in listed(user)] == [
        ("withdrawn", subject),
        ("rejected", subject),
    ]
    with reading() as db:
        assert db.get(Approval, waiting).held is None


async def test_overlaps_are_those_of_the_moment_in_all_of_the_users_calendars(claude, user, work, personal):
    work.add("Planning", at(3, 9))
    asked = [
        await claude.call("update_event", event_id=event["event_id"], start=tomorrow_at(9, 30).isoformat())
        for event in await events(claude)
    ]

    async def overlapped():
        found = await approval_list.overlaps_of(user.actor, listed(user))
        return [[line.split(" · ")[0] for line in each.events] for _, each in sorted(found.items())]

    assert await overlapped() == [[], ["Review"]]
    personal.add("Dentist", tomorrow_at(10))
    personal.add("Reading", tomorrow_at(10), "TRANSP:TRANSPARENT")
    assert await overlapped() == [["Dentist"], ["Review", "Dentist"]]
    await decisions.approve(user.actor, asked[1]["approval_id"])
    assert await overlapped() == [["Planning", "Dentist"]]


async def test_a_calendar_that_cannot_be_checked_for_overlaps_is_named(claude, user, google, connect_cloud):
    calendar = await connect_cloud(google)
    await claude.call("update_event", event_id=(await events(claude))[0]["event_id"], **SPAN)
    google.fail(503, times=100)
    [found] = (await approval_list.overlaps_of(user.actor, listed(user))).values()
    assert found.unchecked == [user.actor.calendars[calendar.id].name]


def as_first_release(approval_id, **card):
    """Rewrites the request with only the keys that 0.1.0 stored."""
    with transaction() as db:
        row = db.get(Approval, approval_id)
        held = json.loads(row.held)
        held["difference"]["after"] |= card
        row.held = json.dumps({key: held[key] for key in ("request", "etag", "difference", "cause")})


@pytest.mark.parametrize("edited", [False, True])
async def test_a_request_from_the_first_release_is_shown_and_decided_by_its_etag(claude, user, edited):
    approval_id = await ask_to_rename(claude)
    as_first_release(approval_id)
    assert listed(user)[0].difference.after["Title"] == "Renamed"
    if edited:
        await operations.update_event(
            user.actor, (await events(claude))[0]["event_id"], EventChange(location="Lab")
        )
    with pytest.raises(Conflict) if edited else nullcontext():
        await decisions.approve(user.actor, approval_id)
    assert (await events(claude))[0]["title"] == ("Review" if edited else "Renamed")
    assert listed(user)[0].subject.title == "Review"


async def test_a_request_from_the_first_release_fails_if_its_card_misstated_the_rule(claude, user, work):
    work.add("Weekly", at(2, 9), f"RRULE:FREQ=WEEKLY;BYDAY={WEEKDAYS[day(2).weekday()]}")
    before = await events(claude)
    asked = await claude.call(
        "update_event", event_id=before[1]["event_id"], scope="series", start=at(3, 9).isoformat()
    )
    as_first_release(asked["approval_id"], Repeats=f"Every week on {day(2):%a}")
    with pytest.raises(Conflict, match="how the event repeats"):
        await decisions.approve(user.actor, asked["approval_id"])
    assert await events(claude) == before


async def test_a_guests_answer_does_not_fail_a_waiting_change(assistant, user, cloud_calendar):
    stored_id = cloud_calendar.add("Review", tomorrow_at(9), guests=["bo@example.org"])
    claude = assistant(cloud_calendar.shared("full+manage+approve"))
    approval_id = await ask_to_rename(claude)
    cloud_calendar.double.guest_answers(cloud_calendar.ref, stored_id, "bo@example.org", "accepted")
    await decisions.approve(user.actor, approval_id)
    assert (await events(claude))[0]["title"] == "Renamed"


@pytest.mark.parametrize(
    ("scope", "accepted"), [("occurrence", [False, True, False]), ("series", [True, True, True])]
)
async def test_an_approved_answer_is_for_the_dates_of_its_scope(
    assistant, user, cloud_calendar, scope, accepted
):
    invited = {"organizer": "bo@example.org", "guests": [cloud_calendar.login]}
    cloud_calendar.add("Review", tomorrow_at(9), rule="FREQ=DAILY;COUNT=3", **invited)
    claude = assistant(cloud_calendar.shared("full+manage+approve"))
    event_id = (await events(claude))[1]["event_id"]
    asked = await claude.call(
        "respond_to_event", event_id=event_id, response="accept", scope=scope, comment="Yes"
    )
    assert listed(user)[0].difference.after.items() >= {"Your answer": "accepted", "Comment": "Yes"}.items()
    await decisions.approve(user.actor, asked["approval_id"])
    assert [event["my_response"] == "accepted" for event in await events(claude)] == accepted


@pytest.mark.parametrize("scope", ["occurrence", "series"])
async def test_an_approved_change_fetches_its_object_once_before_and_once_after_writing(
    assistant, user, radicale, connect_dav, dav_proxy, scope
):
    radicale.calendar("Office")
    office = (await connect_dav(radicale, dav_proxy.url))["Office"]
    draft = EventDraft(title="Review", start=at(1, 9), end=at(1, 10), rule="FREQ=DAILY;COUNT=3")
    made = await operations.create_event(user.actor, office.id, draft)
    claude = assistant(office.shared("full+manage+approve"))
    asked = await claude.call("update_event", event_id=made.event_id, scope=scope, title="Renamed")
    dav_proxy.seen.clear()
    await decisions.approve(user.actor, asked["approval_id"])
    assert [request.method for request in dav_proxy.seen] == ["GET", "PUT", "GET"]


async def test_an_edit_between_the_check_and_the_write_is_not_overwritten(
    assistant, user, radicale, connect_dav, dav_proxy
):
    radicale.calendar("Office")
    office = (await connect_dav(radicale, dav_proxy.url))["Office"]
    await operations.create_event(
        user.actor, office.id, EventDraft(title="Review", start=at(1, 9), end=at(1, 10))
    )
    claude = assistant(office.shared("full+manage+approve"))
    approval_id = await ask_to_rename(claude)

    def edited_first(request, forward):
        forward(replace(request, body=request.body.replace(b"Renamed", b"By hand")))
        return forward(request)

    dav_proxy.on("PUT", edited_first)
    with pytest.raises(Conflict):
        await decisions.approve(user.actor, approval_id)
    assert (await events(claude))[0]["title"] == "By hand"


async def test_synced_copies_add_no_overlaps(claude, user, work, personal, start_sync):
    work.add("Planning", tomorrow_at(10))
    await start_sync(work, personal)
    event_id = (await events(claude))[0]["event_id"]
    await claude.call("update_event", event_id=event_id, start=tomorrow_at(9, 30).isoformat())
    [found] = (await approval_list.overlaps_of(user.actor, listed(user))).values()
    assert found.events == [f"Planning · {day(1):%a %d %b %Y}, 10:00 – 11:00 · Work"]
