import json
from datetime import date, timedelta

import pytest
import time_machine

from models.values.errors import Forbidden, Invalid, ProviderError
from models.values.events import Scope, Window
from tests.cloud_support import ADA, BO, WEEKLY, at, hour_from

HOLIDAYS = "en.test#holiday@group.v.calendar.google.com"


@pytest.fixture
def remote(at_google):
    return at_google


async def test_calendars_are_listed_with_their_rights_hidden_ones_too(remote, google):
    google.page_size = 2
    google.add_calendar(remote.owner, "Holidays", HOLIDAYS, role="reader")
    google.add_calendar(
        remote.owner, "Team", role="writerWithoutPrivateAccess", summaryOverride="Us", hidden=True
    )
    google.add_calendar(remote.owner, "Boss", role="freeBusyReader")
    found = await remote.provider.list_calendars()
    assert [(x.name, x.writable, x.never_blocks) for x in found.calendars] == [
        ("Main calendar (cloud.example)", True, False),
        ("Holidays", False, True),
        ("Us", True, False),
        ("Boss", False, False),
    ]
    assert found.addresses == {remote.owner}


async def test_a_calendar_id_with_a_hash_is_escaped_once(remote, google):
    remote.ref = google.add_calendar(remote.owner, "Holidays", HOLIDAYS, role="reader")
    remote.put("May Day", date(2027, 5, 1), end=date(2027, 5, 2))
    assert await remote.agenda() == [(date(2027, 5, 1), "May Day")]
    assert "/en.test%23holiday%40group" in google.requests[0].path


async def test_empty_pages_do_not_end_a_read(remote, google):
    google.empty_pages = True
    remote.put(rule="FREQ=DAILY;COUNT=25")
    assert len(await remote.read()) == 25


@pytest.mark.parametrize("refusal", [None, (404, "notFound"), (403, "requiredAccessLevel")])
async def test_a_calendar_shared_as_free_or_busy_gives_its_busy_times(remote, google, refusal):
    if refusal:
        google.fail(*refusal, method="GET")
    remote.ref = google.add_calendar(remote.owner, "Boss", role="freeBusyReader")
    remote.put("Trip", at(20), end=at(20, month=4))
    remote.put("Optional", at(2), transparency="transparent")
    assert [(x.start, x.end, x.title, x.private) for x in await remote.read()] == [
        (at(20), at(20, month=4), "", True)
    ]


async def test_a_refusal_does_not_turn_an_own_calendar_into_busy_times(remote, google):
    google.fail(403, "forbidden")
    with pytest.raises(Forbidden):
        await remote.read()


async def test_a_calendar_that_is_no_longer_shared_is_not_read_as_free(remote):
    remote.ref = "gone@group.calendar.google.com"
    with pytest.raises(ProviderError, match="does not share it"):
        await remote.read()


async def test_special_private_and_declined_events_are_told_apart(remote, google):
    remote.put("Home", at(1), eventType="workingLocation")
    remote.put("Birthday", at(2), eventType="birthday")
    remote.put("Away", at(3), eventType="outOfOffice")
    remote.put("Doctor", at(4), visibility="confidential")
    google.guest_answers(
        remote.ref, remote.put("No", at(5), organizer=ADA, guests=[remote.owner]), remote.owner, "declined"
    )
    found = await remote.read()
    assert [x.title for x in found if x.free] == ["Home", "Birthday"]
    assert [x.title for x in found if x.private] == ["Doctor"]
    assert [x.title for x in found if x.my_response == "declined"] == ["No"]


async def test_an_html_description_is_read_as_text_and_appended_to_as_html(remote):
    event = remote.put(description="<b>Agenda</b><br>One &amp; two")
    found = (await remote.update(event, append_description="3 < 4")).occurrence
    assert (found.description, found.description_is_html) == ("Agenda\nOne & two\n3 < 4", True)
    assert remote.stored(event)["description"].startswith("<b>Agenda</b>")


async def test_rate_limits_sent_as_403_are_retried_but_an_exhausted_quota_is_not(remote, google):
    google.fail(403, "userRateLimitExceeded", times=2)
    assert await remote.read() == []
    google.fail(403, "quotaExceeded")
    with pytest.raises(ProviderError, match="usage limit"):
        await remote.read()
    assert len(google.requests) == 4


async def test_someone_who_is_no_guest_is_not_added_by_answering(remote, google):
    with pytest.raises(Invalid, match="not on this event's guest list"):
        await remote.respond(remote.put(organizer=ADA, guests=[BO]), "accepted")
    assert google.writes() == []


async def test_an_invitation_to_one_date_of_a_hidden_series_can_be_answered(remote, google):
    original = google.time(at(8))
    remote.put(
        start=at(8),
        organizer=ADA,
        guests=[remote.owner],
        recurringEventId="hidden",
        originalStartTime=original,
    )
    (found,) = await remote.read()
    assert (await remote.respond(found, "accepted", Scope.OCCURRENCE)).occurrence.my_response == "accepted"


async def test_answering_a_series_covers_coming_occurrences_that_were_answered_alone(remote, google):
    remote.put(rule=WEEKLY, organizer=ADA, guests=[remote.owner])
    first, second, *_ = await remote.read()
    for found in (first, second):
        await remote.respond(found, "accepted", Scope.OCCURRENCE)
    with time_machine.travel(at(5)):
        await remote.respond(second, "declined")
    assert [found.my_response for found in await remote.read()] == ["accepted"] + ["declined"] * 3
    assert [mail.response for mail in google.mail].count("declined") == 2


async def test_an_imported_series_keeps_its_excluded_dates_when_moved(remote):
    remote.put(recurrence=[f"RRULE:{WEEKLY}", "EXDATE;TZID=Europe/Berlin:20270308T090000"], guests=[ADA])
    await remote.update((await remote.read())[0], **hour_from(at(2, 11)))
    assert [start for start, _ in await remote.agenda()] == [at(2, 11), at(16, 11), at(23, 11)]


async def test_a_series_with_extra_dates_is_renamed_but_not_moved(remote):
    event = remote.put(recurrence=[f"RRULE:{WEEKLY}", "RDATE:20270303T080000Z"])
    with pytest.raises(Invalid, match="extra dates"):
        await remote.update(event, **hour_from(at(1, 11)))
    await remote.update(event, title="Sync")
    assert await remote.agenda() == [(at(day), "Sync") for day in (1, 3, 8, 15, 22)]


async def test_a_move_leaves_no_stray_exception_where_google_keeps_them(remote, google):
    google.calendars[remote.ref].keeps_exceptions = True
    first, *_ = await remote.series_with_exceptions()
    await remote.update(first, **hour_from(at(1, 11)))
    assert await remote.agenda() == [(at(1, 11), "Standup"), (at(15, 15), "Review"), (at(22, 11), "Standup")]


async def test_a_deleted_meeting_comes_back_with_its_answers_and_its_link(remote, google):
    created = (await remote.create(attendees=(ADA,), online_meeting=True)).occurrence
    google.guest_answers(remote.ref, created.ref, ADA, "accepted")
    earlier = await remote.provider.snapshot(remote.ref, created.ref)
    await remote.delete(created)
    del google.calendars[remote.ref].events[created.ref]
    found = await remote.get(await remote.provider.restore(remote.ref, created.ref, earlier, None))
    assert (found.attendees[0].response, found.meeting_url) == ("accepted", created.meeting_url)


async def test_a_series_in_a_zone_without_a_name_is_read_but_not_moved(remote, google):
    def with_offset_for_a_zone(_request, proceed):
        reply = proceed()
        reply.body = json.loads(json.dumps(reply.body).replace("Europe/Berlin", "GMT+01:00"))
        return reply

    event = remote.put(rule=WEEKLY)
    google.intercept(with_offset_for_a_zone, times=100)
    assert {found.time_zone for found in await remote.read()} == {None}
    with pytest.raises(Invalid, match="custom time zone"):
        await remote.update(event, **hour_from(at(1, 11)))


async def test_two_years_of_busy_times_take_the_fewest_requests(remote, google):
    remote.ref = google.add_calendar(remote.owner, "Boss", role="freeBusyReader")
    remote.put("Leave", at(1) + timedelta(days=80), end=at(1) + timedelta(days=200))
    [busy] = await remote.read(Window(at(1), at(1) + timedelta(days=718)))
    assert busy.start == at(1) + timedelta(days=80)
    assert len([each for each in google.requests if each.method == "POST"]) == 8
