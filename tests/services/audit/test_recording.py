"""What users change in person is in their log."""

from functools import partial

from services import automation, billing, groups, identity, organisations
from services.access import consent
from services.accounts.calendar_settings import change_calendar
from services.audit import AuditFilter, all_entries
from tests.fixtures.automation import do
from tests.fixtures.groups import act


def logged_by(person, service, *arguments):
    before = set(all_entries(person.actor, AuditFilter()))
    act(person, service, *arguments)
    return [each.tool for each in all_entries(person.actor, AuditFilter()) if each not in before]


def test_renaming_an_assistant_is_logged_under_it_unless_the_name_stays(user, assistant):
    claude = assistant()
    assert logged_by(user, consent.rename_access, claude.id, " Claude ") == []
    act(user, consent.rename_access, claude.id, "Claude at work")
    newest = next(all_entries(user.actor, AuditFilter(who=claude.id)))
    assert (newest.tool, newest.access_name) == ("access.renamed", "Claude at work")


def test_renaming_a_group_and_turning_down_an_invitation_or_an_account_are_logged(team):
    assert logged_by(team.admin, groups.rename_group, team.id, "Crew") == ["group.renamed"]
    assert logged_by(team.admin, groups.rename_group, team.id, "Crew") == []
    link = team.invite(team.outsider.email).link
    assert logged_by(team.outsider, groups.decline_invitation, link) == ["group.invitation_declined"]
    assert logged_by(team.owner, groups.refuse_account, team.invite("new@example.org").id) == ["user.refused"]


def test_making_and_changing_an_organisation_and_its_invitations_are_logged(user, venue):
    change = partial(organisations.update_organisation, name="Lido", slug=venue.slug, timezone="UTC")
    assert logged_by(user, organisations.create_organisation, "Gym", "UTC", "EUR") == ["organisation.created"]
    assert logged_by(user, change, venue.id) == ["organisation.changed"]
    assert logged_by(user, change, venue.id) == []
    sent = logged_by(user, organisations.invite, venue.id, "bea@example.org", "member")
    [invite] = venue.do(organisations.list_invites)
    withdrawn = logged_by(user, organisations.withdraw_invite, venue.id, invite.id)
    assert sent + withdrawn == ["organisation.invitation_sent", "organisation.invitation_withdrawn"]


def test_renaming_a_calendar_or_oneself_is_logged_and_so_is_whether_a_calendar_blocks_time(user, work):
    rename = partial(change_calendar, name="Office")
    assert [logged_by(user, rename, work.id) for _ in range(2)] == [["calendar.renamed"], []]
    assert logged_by(user, partial(change_calendar, never_blocks=True), work.id) == [
        "calendar.blocking_changed"
    ]
    rename = partial(identity.update_profile, name="Ada L.", timezone="UTC")
    assert [logged_by(user, rename) for _ in range(2)] == [["user.renamed"], []]


def test_switching_a_rule_renewing_its_secrets_and_disconnecting_stripe_are_logged(
    user, work, make_rule, venue
):
    rule = make_rule("created", [work], do("notify", "New"))
    switched = [logged_by(user, automation.set_enabled, rule.id, on) for on in (False, False, True)]
    assert switched == [["rule.off"], [], ["rule.on"]]
    assert logged_by(user, automation.renew_secrets, rule.id) == ["rule.secrets_renewed"]
    assert logged_by(user, billing.disconnect, venue.id) == ["stripe.disconnected"]
