"""What every writable provider promises about guests and invitations."""

from uuid import uuid4

import pytest

from models.values.errors import Invalid
from models.values.events import Scope
from tests.providers.contract.calendar import WEEKLY, draft, refused_if_it_cannot


def reported(subject, message):
    return True if message in subject.confirms else None


async def test_guests_are_kept_and_notified_where_the_calendar_delivers_mail(calendar, subject):
    mails, (ada, bo) = (await calendar.capabilities()).delivers_mail, subject.guests
    created = await calendar.provider.create(calendar.ref, draft(attendees=(ada,)), uuid4().hex)
    assert (created.occurrence.organizer.email, created.occurrence.invitation) == (subject.owner, False)
    added = await calendar.update(created.occurrence, add_attendees=(bo, ada.upper()))
    assert sorted(x.email for x in added.occurrence.attendees if x.email != subject.owner) == [ada, bo]
    removed = await calendar.update(created.occurrence, remove_attendees=(ada,))
    assert {x.email for x in removed.occurrence.attendees} - {subject.owner} == {bo}
    deleted = await calendar.delete(created.occurrence)
    expected = [
        reported(subject, each) for each in ("invitation", "new guest", "cancellation", "cancellation")
    ]
    assert [x.guests_notified for x in (created, added, removed, deleted)] == [mails and x for x in expected]


async def test_a_split_keeps_the_guests(calendar, subject):
    third = (await calendar.series(attendees=subject.guests))[2]
    with refused_if_it_cannot(subject, "split_series_with_guests") as done:
        await calendar.update(third, Scope.FOLLOWING, title="Later")
    found = await calendar.read()
    assert [x.title for x in found] == ["Standup"] * 2 + ["Later" if done else "Standup"] * 2
    assert all({guest.email for guest in x.attendees} >= set(subject.guests) for x in found)


@pytest.mark.parametrize("rule", [None, WEEKLY])
async def test_an_answer_reaches_the_organiser_or_changes_nothing(calendar, subject, rule):
    await subject.invite(draft(rule=rule))
    found, *_ = before = await calendar.read()
    assert (found.invitation, found.organizer.email) == (True, subject.guests[0])
    assert found.my_response == "needs_action"
    if not (await calendar.capabilities()).delivers_mail:
        with pytest.raises(Invalid, match="calendar app"):
            await calendar.respond(found, "accepted")
        assert await calendar.read() == before
        return
    for response in ("tentative", "accepted"):
        written = await calendar.respond(found, response)
        assert written.occurrence.my_response == response
        assert written.guests_notified is reported(subject, "answer")
        assert await subject.heard() == response
    after = await calendar.read()
    assert [x.my_response for x in after] == ["accepted"] * len(before)
    assert {x.email: x.response for x in after[0].attendees}[subject.guests[1]] == "needs_action"


async def test_one_occurrence_can_be_answered_alone(calendar, subject):
    if not (await calendar.capabilities()).delivers_mail:
        pytest.skip("The calendar delivers no mail.")
    await subject.invite(draft(rule=WEEKLY))
    with refused_if_it_cannot(subject, "answer_occurrence") as done:
        await calendar.respond((await calendar.read())[1], "tentative", Scope.OCCURRENCE)
    answers = [x.my_response for x in await calendar.read()]
    assert answers == [
        "needs_action",
        "tentative" if done else "needs_action",
        "needs_action",
        "needs_action",
    ]


async def test_an_own_event_cannot_be_answered(calendar):
    created = await calendar.create()
    with pytest.raises(Invalid):
        await calendar.respond(created, "accepted")
    assert (await calendar.get(created)).attendees == ()
