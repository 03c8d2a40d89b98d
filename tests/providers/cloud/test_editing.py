"""Edits at both services, beyond the contract that all providers share."""

from dataclasses import replace
from datetime import date, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from models.values.errors import Conflict, Forbidden, Invalid, ProviderError
from models.values.events import EventRef, Scope
from tests.cloud_support import ADA, BO, HOUR, WEEKLY, at, hour_from
from tests.fixtures.subjects import connection_for

WITH_EXCEPTIONS = [(at(1), "Standup"), (at(15, 15), "Review"), (at(22), "Standup")]


def answers(found):
    return {guest.email: guest.response for guest in found.attendees}


async def test_guests_answers_and_colours_survive_a_rename_and_a_new_guest(remote):
    created = await remote.create(attendees=(ADA, BO), color="#d50000", tags=("Red",), online_meeting=True)
    before = created.occurrence
    for guest in (ADA, BO):
        remote.double.guest_answers(remote.ref, before.ref, guest, "accepted")
    await remote.update(before, title="Renamed")
    after = (
        await remote.update(before, add_attendees=("room@example.org",), append_description="Hi")
    ).occurrence
    assert answers(after) == {ADA: "accepted", BO: "accepted", "room@example.org": "needs_action"}
    assert (after.color, after.tags, after.meeting_url) == (before.color, before.tags, before.meeting_url)
    assert (before.color or before.tags) and before.meeting_url  # noqa: PT018
    assert len(remote.double.writes()[1].json) == 1


async def test_a_change_between_our_read_and_our_write_survives(remote):
    event = remote.put(guests=[ADA])
    remote.double.before("PATCH", lambda: remote.double.guest_answers(remote.ref, event, ADA, "accepted"))
    with pytest.raises(Conflict):
        await remote.update(event, add_attendees=(BO,))
    assert answers(await remote.get(event)) == {ADA: "accepted"}


async def test_someone_elses_meeting_is_refused_before_anything_is_written(remote):
    event = remote.put(organizer=ADA, guests=[remote.owner])
    for attempt in (remote.update(event, **hour_from(at(2))), remote.delete(event)):
        with pytest.raises(Forbidden, match="respond_to_event") as refusal:
            await attempt
        assert refusal.value.reason == "not_organizer"
    assert remote.double.writes() == []


async def test_an_answer_leaves_one_that_arrives_meanwhile_alone(remote):
    event = remote.put(organizer=ADA, guests=[remote.owner, BO])
    method = {"google": "PATCH", "microsoft": "POST"}[remote.double.kind]
    remote.double.before(method, lambda: remote.double.guest_answers(remote.ref, event, BO, "accepted"))
    written = await remote.respond(event, "tentative", comment="If the train runs")
    assert answers(written.occurrence) == {remote.owner: "tentative", BO: "accepted"}
    assert [(mail.to, mail.comment) for mail in remote.double.mail] == [(ADA, "If the train runs")]


async def test_an_invitation_in_a_colleagues_calendar_is_not_answered_for_them(remote):
    options = {"google": {"calendar_id": BO, "role": "writer"}, "microsoft": {"owner": BO}}[
        remote.double.kind
    ]
    remote.ref = remote.double.add_calendar(remote.owner, "Bo", **options)
    with pytest.raises(Forbidden, match="someone else's calendar"):
        await remote.respond(remote.put(organizer=ADA, guests=[BO]), "declined")
    assert remote.double.mail == []


async def test_a_reminder_is_nobody_elses_business(remote):
    written = await remote.update(remote.put(guests=[ADA]), reminder_minutes=5)
    assert (written.guests_notified, remote.double.mail) == (False, [])


async def test_a_key_whose_event_was_deleted_makes_a_new_one_once(remote):
    key = uuid4().hex
    await remote.delete((await remote.create(key)).occurrence)
    again = [(await remote.create(key, title=title)).occurrence.ref for title in ("Back", "Back, reworded")]
    assert [(found.ref, found.title) for found in await remote.read()] == [(again[0], "Back")]
    assert again[0] == again[1]


async def test_text_that_looks_like_markup_stays_text(remote):
    text = "Use <b>bold</b> & more\nnext line"
    created = (await remote.create(description=text)).occurrence
    assert [created.description, (await remote.read())[0].description] == [text, text]


async def test_a_series_moves_by_a_week_onto_its_own_cancelled_date(remote):
    await remote.create(rule=WEEKLY)
    first, second, *_ = await remote.read()
    await remote.delete(second, Scope.OCCURRENCE)
    await remote.update(first, **hour_from(at(8)))
    assert [start for start, _ in await remote.agenda()] == [at(8), at(22), at(29)]


async def test_a_series_moved_by_its_exception_gives_that_the_new_times(remote):
    _, review, _ = await remote.series_with_exceptions()
    written = await remote.update(review, **hour_from(at(15, 16)))
    assert await remote.agenda() == [(at(1, 10), "Standup"), (at(15, 16), "Review"), (at(22, 10), "Standup")]
    assert written.occurrence.start == at(15, 16)


async def test_a_renamed_occurrence_follows_its_series_to_all_day(remote):
    await remote.create(rule="FREQ=WEEKLY;UNTIL=20270315T235959Z")
    first, second, _ = await remote.read()
    await remote.update(second, Scope.OCCURRENCE, title="Review")
    await remote.update(first, start=date(2027, 3, 2), end=date(2027, 3, 3))
    titles = {2: "Standup", 9: "Review", 16: "Standup"}
    assert await remote.agenda() == [(date(2027, 3, day), title) for day, title in titles.items()]
    assert [found.recurrence_id for found in await remote.read()] == ["20270302", "20270309", "20270316"]


async def test_a_series_can_change_its_zone_and_stop_repeating(remote):
    await remote.create(rule=WEEKLY, start=at(8, 15))
    await remote.update((await remote.read())[0], time_zone="America/New_York")
    found = await remote.read()
    assert [x.start.astimezone(ZoneInfo("America/New_York")).hour for x in found] == [9] * 4
    written = await remote.update(found[1], clear=frozenset({"rule"}))
    assert (await remote.agenda(), written.occurrence.recurrence_id) == ([(found[1].start, "Standup")], None)


async def test_a_move_that_fails_halfway_is_taken_back(remote):
    first, *_ = await remote.series_with_exceptions()
    remote.double.fail(500, method="PATCH", skip=1)
    with pytest.raises(ProviderError):
        await remote.update(first, **hour_from(at(1, 11)))
    assert await remote.agenda() == WITH_EXCEPTIONS


async def test_a_move_whose_reply_is_lost_costs_no_exception(remote):
    first, *_ = await remote.series_with_exceptions()
    remote.double.lose_reply("PATCH")
    with pytest.raises(ProviderError):
        await remote.update(first, **hour_from(at(1, 11)))
    assert await remote.agenda() == WITH_EXCEPTIONS


async def test_a_split_that_fails_halfway_leaves_no_second_series(remote):
    *_, last = await remote.series_with_exceptions()
    remote.double.fail(500, method="PATCH")
    with pytest.raises(ProviderError):
        await remote.update(last, Scope.FOLLOWING, title="Later")
    assert await remote.agenda() == WITH_EXCEPTIONS


async def test_changes_that_would_cost_guests_their_answers_are_refused(remote):
    first, _, last = await remote.series_with_exceptions(attendees=(ADA,))
    remote.double.guest_answers(remote.ref, first.ref, ADA, "accepted")
    sent = len(remote.double.writes())
    with pytest.raises(Invalid, match="lose their answers"):
        await remote.update(first, **hour_from(at(1, 11)))
    with pytest.raises(Invalid, match="lose the guests' answers"):
        await remote.update(last, Scope.FOLLOWING, title="Later")
    assert len(remote.double.writes()) == sent
    await remote.delete(last, Scope.FOLLOWING)
    assert await remote.agenda() == WITH_EXCEPTIONS[:2]


async def test_a_new_rule_never_drops_a_changed_occurrence_from_the_middle(remote):
    first, *_ = await remote.series_with_exceptions()
    with pytest.raises(Invalid, match="would be lost"):
        await remote.update(first, rule="FREQ=WEEKLY;INTERVAL=3")
    await remote.update(first, rule="FREQ=WEEKLY;COUNT=5")
    assert await remote.agenda() == [*WITH_EXCEPTIONS, (at(29), "Standup")]


async def test_one_occurrence_cannot_be_made_private_alone(remote):
    await remote.create(rule=WEEKLY)
    with pytest.raises(Invalid, match="private as a whole"):
        await remote.update((await remote.read())[1], Scope.OCCURRENCE, private=True)
    assert not any(found.private for found in await remote.read())


async def test_a_row_of_changes_to_a_series_is_undone_step_by_step(remote):
    first, review, last = await remote.series_with_exceptions()
    provider, history = remote.provider, []
    for step in (
        lambda: remote.update(last, Scope.OCCURRENCE, title="Last", start=at(23), end=at(23) + 2 * HOUR),
        lambda: remote.update(first, title="Sync", location="Lab", append_description="Notes"),
        lambda: remote.delete(review, Scope.FOLLOWING),
        lambda: remote.update(first, **hour_from(at(1) + timedelta(days=1, hours=2))),
    ):
        agenda, earlier = await remote.agenda(), await provider.snapshot(remote.ref, first.ref)
        await step()
        history.append((agenda, earlier, (await provider.snapshot(remote.ref, first.ref)).revision))
    for agenda, earlier, revision in reversed(history):
        assert await provider.restore(remote.ref, first.ref, earlier, revision) == first.ref
        assert await remote.agenda() == agenda


async def test_an_answer_cannot_be_undone(remote):
    event = remote.put(organizer=ADA, guests=[remote.owner])
    earlier = await remote.provider.snapshot(remote.ref, event)
    await remote.respond(event, "accepted")
    present = await remote.provider.snapshot(remote.ref, event)
    with pytest.raises(Invalid, match="Answer again"):
        await remote.provider.restore(remote.ref, event, earlier, present.revision)


async def test_an_invitation_from_the_users_other_address_is_answered_and_not_edited(remote):
    home = "home@example.org"
    connection = connection_for(remote.double.secrets_for(remote.owner), remote.owner)
    provider = type(remote.provider)(replace(connection, addresses=connection.addresses | {home}))
    event = EventRef(remote.put(organizer=home, guests=[remote.owner, BO]))
    with pytest.raises(Forbidden, match="respond_to_event"):
        await provider.delete(remote.ref, event, Scope.SERIES, None)
    assert (await provider.respond(remote.ref, event, "accepted", Scope.SERIES, None)).guests_notified
    await provider.close()


async def test_a_write_that_cannot_be_read_back_is_not_called_failed(remote):
    def then_reads_fail(_request, proceed):
        remote.double.fail(503, method="GET", times=100)
        return proceed()

    event = remote.put(organizer=ADA, guests=[remote.owner])
    remote.double.intercept(then_reads_fail, {"google": "PATCH", "microsoft": "POST"}[remote.double.kind])
    assert (await remote.respond(event, "accepted")).occurrence.my_response == "accepted"
    assert (await remote.create(rule=WEEKLY)).occurrence.start == at(1)


async def test_an_occurrence_that_was_moved_far_can_be_changed_and_deleted(remote):
    await remote.create(rule=WEEKLY)
    last = (await remote.read())[-1]
    await remote.update(last, Scope.OCCURRENCE, **hour_from(at(20, month=4)))
    assert (await remote.update(last, Scope.OCCURRENCE, title="Late")).occurrence.title == "Late"
    await remote.delete(last, Scope.OCCURRENCE)
    assert len(await remote.read()) == 3
