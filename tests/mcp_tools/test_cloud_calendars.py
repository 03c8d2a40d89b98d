"""Google and Microsoft calendars, as an assistant meets them."""

from models.system.database import read
from services.notices import list_notices
from tests.cloud_support import ADA, BO
from tests.fixtures.calendars import days, tomorrow_at

ORGANIZER = "chair@example.org"


async def events(claude, last=30):
    return (await claude.call("get_availability", **days(0, last)))["events"]


def invite(calendar, **options):
    calendar.add("Board", tomorrow_at(9), organizer=ORGANIZER, guests=[calendar.login, BO], **options)


async def test_an_invitation_is_answered_and_its_organiser_told(assistant, cloud_calendar):
    invite(cloud_calendar)
    claude = assistant(cloud_calendar.shared("full+manage"))
    (event,) = await events(claude)
    refusal = await claude.error("delete_event", event_id=event["event_id"])
    assert (refusal["reason"], "respond_to_event" in refusal["message"]) == ("not_organizer", True)
    answer = await claude.call(
        "respond_to_event", event_id=event["event_id"], response="accept", comment="Yes"
    )
    assert (answer["responded"], answer["response"]) == (True, "accept")
    assert [warning["code"] for warning in answer["warnings"]] == ["guests_notified"]
    sent = [(mail.to, mail.response, mail.comment) for mail in cloud_calendar.double.mail]
    assert sent == [(ORGANIZER, "accepted", "Yes")]
    assert [event["my_response"] for event in await events(claude)] == ["accepted"]


async def test_a_recurring_invitation_needs_a_scope_and_a_declined_date_stops_blocking(
    assistant, cloud_calendar
):
    invite(cloud_calendar, rule="FREQ=WEEKLY;COUNT=3")
    claude = assistant(cloud_calendar.shared("full+manage"))
    first, second, third = await events(claude)
    decline = {"event_id": second["event_id"], "response": "decline"}
    assert (await claude.error("respond_to_event", **decline))["type"] == "validation_error"
    assert cloud_calendar.double.mail == []
    answer = await claude.call("respond_to_event", **decline, scope="occurrence")
    assert [warning["code"] for warning in answer["warnings"]] == ["guests_notified"]
    assert [event for event in await events(claude) if event["blocks_time"]] == [first, third]


async def test_answering_needs_manage_and_someone_elses_meeting(assistant, cloud_calendar):
    cloud_calendar.add("Mine", tomorrow_at(9), guests=[BO])
    manager = assistant(cloud_calendar.shared("full+manage"))
    creator = assistant(cloud_calendar.shared("full+create"), name="Other")
    accept = {"event_id": (await events(manager))[0]["event_id"], "response": "accept"}
    assert (await creator.error("respond_to_event", **accept))["type"] == "forbidden"
    assert "organis" in (await manager.error("respond_to_event", **accept))["message"]
    assert cloud_calendar.double.writes() == []


async def test_an_online_meeting_has_a_link_that_shows_only_at_full(assistant, cloud_calendar):
    claude = assistant(cloud_calendar.shared("full+create+people"))
    times = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    created = await claude.call("create_event", title="Call", online_meeting=True, attendees=[ADA], **times)
    assert [warning["code"] for warning in created["warnings"]] == ["guests_notified"]
    assert [(mail.kind, mail.to) for mail in cloud_calendar.double.mail] == [("invitation", ADA)]
    assert (await events(claude))[0]["meeting_url"].startswith("https://")
    assert "https://" not in str(await events(assistant(cloud_calendar.shared("title"), name="Other")))


async def test_a_repeating_page_makes_the_answer_incomplete(assistant, microsoft, connect_cloud):
    calendar = await connect_cloud(microsoft)
    calendar.add("Daily", tomorrow_at(9), rule="FREQ=DAILY;COUNT=16")

    def first_page_again(request, proceed):
        request.query.pop("$skip", None)
        return proceed()

    microsoft.intercept(first_page_again, times=10)
    answer = await assistant(calendar.shared("busy")).call("get_availability", **days(0, 30))
    assert (answer["complete"], len(answer["events"]), len(answer["warnings"])) == (False, 10, 1)


async def test_a_dead_grant_is_told_to_assistant_and_user_until_reconnected(
    assistant, cloud_calendar, connect_cloud, user
):
    claude = assistant(cloud_calendar.shared("busy"))
    cloud_calendar.double.kill_grants()
    answer = await claude.call("get_availability", **days())
    assert (answer["complete"], answer["sources"][0]["ok"]) == (False, False)
    assert [each["readable"] for each in (await claude.call("list_calendars"))["calendars"]] == [False]
    (notice,) = await read(list_notices, user.actor)
    assert notice.text.startswith(f"Reconnect {cloud_calendar.login}.")
    assert ("Most likely" in notice.text, notice.link) == (True, "/calendars")
    await connect_cloud(cloud_calendar.double)
    assert [each["readable"] for each in (await claude.call("list_calendars"))["calendars"]] == [True]
    assert await read(list_notices, user.actor) == []


async def test_sharing_googles_primary_calendar_does_not_give_away_the_address(
    assistant, google, connect_cloud
):
    calendar = await connect_cloud(google)
    [listed] = (await assistant(calendar.shared("busy")).call("list_calendars"))["calendars"]
    assert listed["name"] == "Main calendar (cloud.example)"
