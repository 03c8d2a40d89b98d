"""A write to a series is judged by all that it reaches, not only by the occurrence that was addressed."""

import asyncio

from models.system.database import transaction
from services.access import consent
from services.access.grants import parse_grants
from services.accounts import outside
from tests.fixtures.calendars import at, events, moment_line, titles, vcalendar, vevent


def series(shared=(), own=(), *, changed_day=2):
    """Daily at 9 from tomorrow, four times, with one occurrence renamed and moved to 14."""
    original = moment_line("RECURRENCE-ID", at(changed_day, 9))
    return (
        vevent("Team", at(1, 9), "RRULE:FREQ=DAILY;COUNT=4", *shared, uid="team"),
        vevent("Own", at(changed_day, 14), original, *own, uid="team"),
    )


def alarm(trigger):
    return "BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:Soon", f"TRIGGER:{trigger}", "END:VALARM"


async def test_a_private_occurrence_is_neither_deleted_nor_sent_along_with_its_series(
    assistant, user, radicale
):
    remote = radicale.calendar()
    remote.put(vcalendar(*series(own=["CLASS:PRIVATE"])))
    await outside.connect_caldav(user.actor, **radicale.secrets)
    claude, before = assistant(f"{max(user.actor.calendars)}=full+manage+people"), remote.objects()
    first, _, third, _ = (event.get("event_id") for event in await events(claude))
    for tool, change in (
        ("delete_event", {}),
        ("update_event", {"location": "Lab"}),
        ("update_event", {"add_attendees": ["eve@example.org"]}),
        ("update_event", {"clear": ["recurrence"]}),
        ("update_event", {"recurrence": "FREQ=DAILY;COUNT=1"}),
    ):
        refusal = await claude.error(tool, event_id=first, scope="series", **change)
        assert (refusal["type"], refusal["reason"]) == ("forbidden", "partly_hidden")
    assert remote.objects() == before

    await claude.call("update_event", event_id=first, scope="occurrence", title="Crew")
    await claude.call("delete_event", event_id=third, scope="following")
    assert await titles(claude) == ["Crew", None]
    assert "Own" in remote.titles()


async def test_a_private_series_is_not_reached_through_its_public_occurrence(assistant, work):
    work.put(*series(["CLASS:PRIVATE"], ["CLASS:PUBLIC"]))
    claude, before = assistant(work.shared("full+manage")), work.text()
    public = (await events(claude))[1]["event_id"]
    for scope in ("series", "following"):
        for tool, change in (("update_event", {"title": "Mine"}), ("delete_event", {})):
            assert (await claude.error(tool, event_id=public, scope=scope, **change))["type"] == "forbidden"
    assert work.text() == before
    await claude.call("update_event", event_id=public, scope="occurrence", title="Mine")
    assert await titles(claude) == [None, "Mine", None, None]
    await assistant(work.shared("full+manage+private")).call("delete_event", event_id=public, scope="series")
    assert await events(claude) == []


async def test_an_occurrence_with_a_hidden_word_outlives_its_series_at_google_and_microsoft(
    assistant, cloud_calendar
):
    cloud_calendar.add("Team", at(1, 9), rule="FREQ=DAILY;COUNT=3")
    trusted = assistant(cloud_calendar.shared("full+manage"))
    first, second, _ = (event["event_id"] for event in await events(trusted))
    await trusted.call("update_event", event_id=second, scope="occurrence", title="Therapy")
    claude = assistant(cloud_calendar.shared("full+manage"), hide=["therapy"])
    assert (await claude.error("delete_event", event_id=first, scope="series"))["reason"] == "partly_hidden"
    assert await titles(trusted) == ["Team", "Therapy", "Team"]


async def test_guests_of_one_occurrence_count_for_its_series(assistant, user, work):
    claude = assistant(work.shared("full+create+people"))
    times = {"start": at(1, 9).isoformat(), "end": at(1, 10).isoformat()}
    made = await claude.call("create_event", title="Team", recurrence="FREQ=DAILY;COUNT=3", **times)
    second = (await events(claude))[1]["event_id"]
    await claude.call("update_event", event_id=second, scope="occurrence", add_attendees=["bo@example.org"])
    with transaction() as db:
        consent.set_grants(db, user.actor, claude.id, parse_grants([work.shared("busy+create")], []))
    assert (
        "`people`"
        in (await claude.error("delete_event", event_id=made["event_id"], scope="series"))["message"]
    )


async def test_a_series_rich_description_is_guarded_behind_a_plain_first_occurrence(assistant, work):
    work.put(*series(["DESCRIPTION:<p>Agenda</p>"], ["DESCRIPTION:Short"], changed_day=1))
    claude = assistant(work.shared("full+manage"))
    first = (await events(claude))[0]["event_id"]
    refusal = await claude.error("update_event", event_id=first, scope="series", description="New")
    assert "replace_description" in refusal["message"]


async def test_a_new_rule_does_not_drop_a_changed_occurrence_from_the_middle(assistant, work):
    work.put(*series())
    claude = assistant(work.shared("full+manage"))
    change = {"event_id": (await events(claude))[0]["event_id"], "scope": "series"}
    refusal = await claude.error("update_event", recurrence="FREQ=DAILY;INTERVAL=2;COUNT=3", **change)
    assert "would be lost" in refusal["message"]
    assert await titles(claude) == ["Team", "Own", "Team", "Team"]


async def test_a_changed_occurrence_keeps_its_title_and_alarm_and_the_answer_says_so(assistant, work):
    work.put(*series(alarm("-PT5M"), alarm("-P1D")))
    claude = assistant(work.shared("full+manage"))
    second = (await events(claude))[1]["event_id"]
    answer = await claude.call(
        "update_event", event_id=second, scope="series", title="Crew", location="Hall", reminder_minutes=30
    )
    [warning] = answer["warnings"]
    assert (warning["code"], "own title." in warning["message"]) == ("occurrence_differs", True)
    assert [trigger in work.text() for trigger in ("-PT5M", "-PT30M", "-P1D")] == [True, True, True]


async def test_importing_the_old_file_again_does_not_bring_back_a_deleted_occurrence(assistant, work):
    file = series(own=["SEQUENCE:4"])
    work.put(*file)
    claude = assistant(work.shared("full+manage"))
    await claude.call("delete_event", event_id=(await events(claude))[0]["event_id"], scope="occurrence")
    work.put(*file)
    assert await titles(claude) == ["Own", "Team", "Team"]


async def test_dates_of_one_series_can_be_deleted_in_parallel(assistant, work):
    work.put(*series())
    claude = assistant(work.shared("full+manage"))
    ids = [event["event_id"] for event in await events(claude)]
    await asyncio.gather(*(claude.call("delete_event", event_id=one, scope="Occurrence") for one in ids[:3]))
    assert [event["event_id"] for event in await events(claude)] == ids[3:]


async def test_a_series_moved_by_its_last_date_is_checked_on_the_earlier_ones(assistant, work):
    work.put(*series())
    work.add("Dentist", at(1, 11))
    claude = assistant(work.shared("full+manage"))
    last = (await events(claude))[-1]["event_id"]
    moved = await claude.call("update_event", event_id=last, scope="series", start=at(4, 11).isoformat())
    assert [warning["title"] for warning in moved["warnings"]] == ["Dentist"]


async def test_an_occurrence_stays_private_where_its_series_cannot_be_read(assistant, work):
    master, changed = series(["CLASS:PRIVATE"])
    work.put(master.replace(moment_line("DTSTART", at(1, 9)), "DTSTART:soon"), changed)
    assert await titles(assistant(work.shared("full"))) == [None]
