"""Calls with a key or token that no longer works."""

from datetime import timedelta

import pytest
import time_machine
from playwright.async_api import expect

from models.values.clock import now
from services import oauth
from services.access import consent
from services.audit import AuditFilter, all_entries
from tests.every_table import all_rows
from tests.fixtures.groups import act
from tests.fixtures.instance import both_databases
from tests.fixtures.oauth import ping


def calls_of(person):
    entries = [each for each in all_entries(person.actor, AuditFilter()) if not each.in_person]
    return [(each.access_name, each.tool, each.outcome) for each in reversed(entries)]


async def is_refused(http, key):
    return (await ping(http, headers={"x-agent-key": key})).status_code == 401


def remove_key(user, claude):
    [key] = next(each.keys for each in act(user, consent.list_accesses) if each.access.id == claude.id)
    act(user, consent.remove_key, claude.id, key.id)


@both_databases
async def test_a_call_with_a_revoked_removed_or_expired_key_is_logged_for_its_owner_alone(
    assistant, user, make_user, anonymous
):
    bea = make_user("Bea")
    revoked, removed, expired = (assistant(name=name) for name in ("A", "B", "C"))
    act(user, consent.revoke_access, revoked.id)
    remove_key(user, removed)
    act(user, consent.set_expiry, expired.id, now() + timedelta(hours=1))
    with time_machine.travel(now() + timedelta(hours=2)):
        for key in (revoked.key, removed.key, expired.key, "kal_never_issued"):
            assert await is_refused(anonymous, key)
        assert (
            await anonymous.get("/api/tasks/focus", headers={"x-agent-key": removed.key})
        ).status_code == 401
    assert calls_of(user) == [
        ("A", "credential.revoked", "unauthorized"),
        ("B", "credential.removed", "unauthorized"),
        ("C", "credential.expired", "unauthorized"),
        ("B", "credential.removed", "unauthorized"),
    ]
    assert calls_of(bea) == []


async def test_a_refused_call_does_not_count_as_a_use(assistant, user, anonymous):
    began, claude = now(), assistant()
    remove_key(user, claude)
    assert await is_refused(anonymous, claude.key)
    assert [each.last_used_at for each in act(user, consent.list_accesses)] == [None]
    assert [each.first_call for each in act(user, oauth.arrivals, began)] == [None]


async def test_a_dead_key_leaves_ten_rows_an_hour_and_crowds_out_no_other(assistant, user, anonymous):
    eager, other = assistant(name="Eager"), assistant(name="Other")
    for each in (eager, other):
        act(user, consent.revoke_access, each.id)
    for key in [eager.key] * 15 + [other.key]:
        assert await is_refused(anonymous, key)
    with time_machine.travel(now() + timedelta(minutes=61)):
        assert await is_refused(anonymous, eager.key)
    assert [name for name, *_ in calls_of(user)] == ["Eager"] * 10 + ["Other", "Eager"]


@pytest.mark.parametrize("which", ["access_token", "refresh_token"])
async def test_a_call_after_the_client_signed_out_is_logged(oauth_app, user, which):
    tokens = await oauth_app.tokens()
    await oauth_app.post("/oauth/revoke", token=tokens[which])
    assert not await oauth_app.works(tokens)
    assert calls_of(user) == [("Claude", "credential.revoked", "unauthorized")]


async def test_an_expired_token_is_recognised_for_ninety_days_and_a_key_for_good(
    oauth_app, assistant, user, run_jobs
):
    tokens, claude = await oauth_app.tokens(), assistant(name="Script")
    remove_key(user, claude)
    with time_machine.travel(now() + timedelta(hours=2)):
        assert not await oauth_app.works(tokens)
        await run_jobs()
        assert not await oauth_app.works(tokens)
    assert calls_of(user) == [("Claude", "credential.expired", "unauthorized")] * 2
    with time_machine.travel(now() + timedelta(days=91)):
        await run_jobs()
    assert [each["access_id"] for each in all_rows()["ended_credential"]] == [claude.id]


async def test_the_audit_page_says_which_kind_of_key_was_used(assistant, user, anonymous, page, visit):
    claude = assistant()
    remove_key(user, claude)
    assert await is_refused(anonymous, claude.key)
    await visit("/audit")
    await expect(page.get_by_role("row").nth(1)).to_contain_text("ClaudeCalled with a removed key")
