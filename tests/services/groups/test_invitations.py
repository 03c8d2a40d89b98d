"""An invitation is a single-use token for one address."""

import asyncio
import re
from datetime import timedelta

import pytest
import time_machine
from sqlmodel import select

from models.system.database import reading, transaction, write
from models.tables.groups import GroupInvitation
from models.values.clock import now
from models.values.errors import Conflict, Forbidden, Invalid
from services import groups, identity
from services.groups import background, invitations
from tests.fixtures.groups import act, roles_in, token_of
from tests.fixtures.instance import both_databases
from tests.fixtures.tasks import notices_of


async def test_the_mail_holds_the_message_as_text_and_a_link_that_works(team, smtp, run_jobs):
    act(team.owner, groups.rename_group, team.id, "Küche\r\nBcc: all@example.org")
    team.invite(" Dan <DAN@Example.org> ", "Grüße!\n.\nSubject: other")
    assert smtp.messages == []
    await run_jobs()
    [mail] = smtp.messages
    assert mail.recipients == ["dan@example.org"]
    assert mail["Subject"] == "Ada invites you to the group Küche Bcc: all@example.org"
    assert "> Grüße!\n> .\n> Subject: other" in mail.get_content().replace("\r", "")
    act(team.outsider, groups.accept_invitation, re.search(r"http://\S+", mail.get_content())[0])
    assert roles_in(team.id, team.outsider)["Dan"] == "member"


def test_without_smtp_it_is_in_the_invitees_notices_until_answered(team, work):
    team.attach(work, "read")
    token = token_of(team.invite(team.outsider.email))
    assert notices_of(team.outsider) == ["Ada invites you to the group Team."]
    assert [offer.group_name for offer in act(team.outsider, groups.offers_for)] == ["Team"]
    assert act(team.outsider, groups.group_names) == {team.id: "Team (invited)"}
    assert team.outsider.actor.calendars == {}
    act(team.outsider, groups.accept_invitation, token)
    assert notices_of(team.outsider) == []
    assert notices_of(team.owner) == ["Dan joined Team."]
    assert act(team.outsider, groups.group_names) == {team.id: "Team"}
    assert list(team.outsider.actor.calendars) == [work.id]


def test_the_database_holds_no_readable_token_or_message(team, instance):
    token = token_of(team.invite(team.outsider.email, "Our secret plan"))
    stored = b"".join(file.read_bytes() for file in instance.settings.data_dir.glob("kalends.db*"))
    assert b"dan@example.org" in stored
    assert token.encode() not in stored
    assert b"secret plan" not in stored


@both_databases
async def test_of_two_simultaneous_answers_one_counts(team):
    token, actor = token_of(team.invite(team.outsider.email)), team.outsider.actor
    answers = (write(groups.accept_invitation, actor, token) for _ in range(2))
    outcomes = await asyncio.gather(*answers, return_exceptions=True)
    assert sorted(type(each).__name__ for each in outcomes) == ["GroupRights", "InvitationUnusable"]


async def test_it_lasts_seven_days_and_then_goes_with_its_notice(team):
    token = token_of(team.invite(team.outsider.email))
    with time_machine.travel(now() + timedelta(days=7, minutes=-1)), reading() as db:
        assert groups.offer_behind(db, token).inviter == "Ada"
    with time_machine.travel(now() + timedelta(days=7, minutes=1)):
        with pytest.raises(groups.InvitationUnusable):
            act(team.outsider, groups.accept_invitation, token)
        assert act(team.owner, groups.get_group, team.id).open_invitations == 0
        await background.JOBS[0].handler({})
    assert notices_of(team.outsider) == []
    with reading() as db:
        assert db.exec(select(GroupInvitation)).all() == []


VOIDERS = {
    "a newer one": lambda team, _: team.invite(team.outsider.email),
    "withdrawal": lambda team, sent: act(team.owner, groups.withdraw_invitation, team.id, sent.id),
    "declining": lambda team, sent: act(team.outsider, groups.decline_invitation, token_of(sent)),
    "demotion": lambda team, _: act(team.owner, groups.set_role, team.id, team.admin.id, "member"),
    "the inviter leaving": lambda team, _: act(team.admin, groups.leave_group, team.id),
    "a disabled inviter": lambda team, _: act(
        team.owner, lambda db, me: identity.set_disabled(db, me, team.admin.id, disabled=True)
    ),
}


@pytest.mark.parametrize("cause", VOIDERS)
def test_a_token_is_voided_by(team, cause):
    sent = act(team.admin, groups.invite, team.id, team.outsider.email)
    VOIDERS[cause](team, sent)
    with pytest.raises(groups.InvitationUnusable):
        act(team.outsider, groups.accept_invitation, token_of(sent))


def test_whoever_takes_the_address_later_is_not_handed_the_link(team, make_user):
    team.invite("eve@example.org")
    eve = make_user("Eve")
    assert act(eve, groups.offers_for) == []
    assert notices_of(eve) == []


def test_bad_input_and_too_many_invitations_are_refused(team, monkeypatch):
    with pytest.raises(Invalid, match="email"):
        team.invite("dan at example.org")
    with pytest.raises(Invalid, match="500 characters"):
        team.invite("eve@example.org", "x" * 501)
    with pytest.raises(Conflict, match="already a member"):
        team.invite(team.member.email)
    monkeypatch.setattr(invitations, "MAX_OPEN_INVITATIONS", 2)
    for name in ("a", "b", "b"):
        team.invite(f"{name}@example.org")
    with pytest.raises(Conflict, match="at most 2"):
        team.invite("c@example.org")


async def test_a_newcomer_gets_an_account_only_once_an_admin_agrees(team, smtp, run_jobs):
    sent, known = (act(team.admin, groups.invite, team.id, f"{n}@example.org") for n in ("eve", "dan"))
    with transaction() as db:
        for invitation in (sent, sent, known):
            groups.ask_for_account(db, token_of(invitation))
    assert notices_of(team.owner) == ["eve@example.org, whom Ben invited to Team, asks for an account."]
    assert act(team.admin, groups.account_requests) == []
    with pytest.raises(Forbidden):
        act(team.admin, groups.allow_account, sent.id)
    [request] = act(team.owner, groups.account_requests)
    assert request.invitation.account_link is None

    act(team.owner, groups.allow_account, sent.id)
    await run_jobs()
    assert groups.link_of(sent) in smtp.to("eve@example.org")[1].get_content()
    assert act(team.owner, groups.account_requests) == notices_of(team.owner) == []
    assert [each.email for each in act(team.owner, identity.list_invitations)] == ["eve@example.org"]


def test_where_mail_works_an_inviter_cannot_take_the_invitees_address_for_an_account(team, request):
    sent = act(team.admin, groups.invite, team.id, "eve@example.org")
    assert groups.link_to_pass_on(team.admin.actor.user, sent) == groups.link_of(sent)
    request.getfixturevalue("smtp")
    assert groups.link_to_pass_on(team.admin.actor.user, sent) is None
    assert groups.link_to_pass_on(team.owner.actor.user, sent) == groups.link_of(sent)


def test_a_refused_account_ends_the_invitation_and_tells_the_inviter(team):
    sent = act(team.admin, groups.invite, team.id, "eve@example.org")
    act(team.owner, groups.refuse_account, sent.id)
    assert team.invitations == []
    assert any("declined an account for eve@example.org" in text for text in notices_of(team.admin))
