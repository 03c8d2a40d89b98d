"""Connecting through the callback address, with the doubles' consent pages answered over HTTP."""

from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
import time_machine
from sqlalchemy import text

from models.system.database import read, reading, transaction
from models.values.clock import now
from models.values.errors import CredentialsRejected, Forbidden, Invalid, NotFound
from providers.guard import tls_context
from services import accounts
from services.accounts.checking import check_accounts
from services.accounts.outside import check_account, list_accounts
from tests.doubles.cloud import CLIENT_ID, CLIENT_SECRET
from tests.fixtures.browser import sign_in_cookie
from tests.fixtures.oauth import parameters_of

WORK, HOME = "ada@work.example", "ada@home.example"


@pytest.fixture
async def http():
    async with httpx.AsyncClient(verify=tls_context()) as client:
        yield client


@pytest.fixture
def sign_in(cloud, server, user, http):
    for login in (WORK, HOME):
        cloud.add_user(login)

    class SignIn:
        async def consent(self, login, account_id=None, scopes=cloud.all_scopes):
            """The address that the provider sends the browser back to."""
            address = await accounts.begin(user.actor, cloud.kind, account_id)
            answer = await http.post(address, data={"user": login, **dict.fromkeys(scopes, "on")})
            return answer.headers["location"]

        async def come_back(self, address, person=user):
            [(name, value)] = sign_in_cookie(person).items()
            return await http.get(address, headers={"Cookie": f"{name}={value}"})

        async def __call__(self, *arguments, **options):
            return await self.come_back(await self.consent(*arguments, **options))

    return SignIn()


async def accounts_of(person):
    return [each for each in await read(list_accounts, person.actor) if each.kind in ("google", "microsoft")]


async def test_several_accounts_connect_and_the_same_one_twice_stays_one(sign_in, cloud, user):
    for login in (WORK, HOME, WORK):
        assert (await sign_in(login)).headers["location"] == "/calendars"
    assert [(each.label, len(each.calendars)) for each in await accounts_of(user)] == [(WORK, 1), (HOME, 1)]
    with reading() as db:
        stored = " ".join(db.connection().execute(text("SELECT secrets FROM account")).scalars())
    assert not any(token in stored for token in [*cloud.grants, *cloud.access_tokens])


async def test_a_return_address_works_once_and_only_for_whoever_started(sign_in, user, make_user, http):
    address, other = await sign_in.consent(WORK), make_user("Eve")
    assert (await sign_in.come_back(address, other)).status_code == 403
    assert (await http.get(address)).headers["location"].startswith("/login")
    assert (await sign_in.come_back(address.replace("state=", "state=x"))).status_code == 400
    assert await accounts_of(user) == await accounts_of(other) == []
    assert [(await sign_in.come_back(address)).status_code for _ in range(2)] == [303, 502]


async def test_a_code_is_useless_under_another_attempts_state(sign_in, cloud, user):
    first, second = [dict(parse_qsl(urlsplit(await sign_in.consent(login)).query)) for login in (WORK, HOME)]
    address = (
        f"{(await sign_in.consent(HOME)).partition('?')[0]}?code={first['code']}&state={second['state']}"
    )
    assert "invalid_grant" in (await sign_in.come_back(address)).text
    assert await accounts_of(user) == []


async def test_an_old_attempt_has_expired(sign_in):
    address = await sign_in.consent(WORK)
    with time_machine.travel(now() + timedelta(hours=1), tick=True):
        assert "has expired" in (await sign_in.come_back(address)).text


async def test_cancelling_or_unticking_a_scope_connects_nothing_and_says_why(sign_in, cloud, user):
    assert "no access" in (await sign_in("")).text
    assert "every box ticked" in (await sign_in(WORK, scopes=cloud.all_scopes[:-1])).text
    assert await accounts_of(user) == []


async def test_every_scope_is_asked_for_but_colleagues_free_time_may_be_left_out(sign_in, cloud, user):
    asked = parameters_of(await accounts.begin(user.actor, cloud.kind, None))["scope"]
    assert set(asked.split()) == set(cloud.all_scopes)
    await sign_in(WORK, scopes=[each for each in cloud.all_scopes if not each.endswith("events.freebusy")])
    [report] = await check_accounts(user.actor)
    assert report.ok


async def test_a_failed_sign_in_names_its_cause_but_repeats_no_text(sign_in):
    failed = f"{await sign_in.consent(WORK)}&error=invalid_request&error_description="
    assert "KALENDS_MICROSOFT_TENANT" in (await sign_in.come_back(f"{failed}AADSTS50194:+No")).text
    page = (await sign_in.come_back(f"{failed}AADSTS50020:+Ring+this+number")).text
    assert ("(AADSTS50020)" in page, "Ring" in page) == (True, False)


async def test_reconnecting_keeps_the_calendars_and_takes_no_other_account(sign_in, cloud, user):
    await sign_in(WORK)
    (before,) = await accounts_of(user)
    cloud.kill_grants()
    with pytest.raises(CredentialsRejected, match="no longer accepts"):
        await check_account(user.actor, before.id)
    assert f"choose {WORK}" in (await sign_in(HOME, before.id)).text
    await sign_in(WORK, before.id)
    await check_account(user.actor, before.id)
    (after,) = await accounts_of(user)
    assert (after.problem, after.calendars[0].id) == (None, before.calendars[0].id)


@pytest.mark.parametrize("cloud", ["microsoft"], indirect=True)
async def test_a_personal_account_does_not_replace_the_work_account_of_the_same_address(sign_in, cloud, user):
    await sign_in(WORK)
    before = list(user.actor.calendars)
    cloud.add_user(WORK)
    assert "it has other calendars" in (await sign_in(WORK)).text
    assert list(user.actor.calendars) == before


async def test_another_users_account_cannot_be_reconnected_or_removed(cloud_calendar, make_user):
    other = make_user("Eve").actor
    with pytest.raises(NotFound):
        await accounts.begin(other, cloud_calendar.double.kind, cloud_calendar.account_id)
    with pytest.raises(NotFound):
        await accounts.disconnect(other, cloud_calendar.account_id)


async def test_disconnecting_revokes_at_google_once_nobody_else_uses_the_login(
    google, connect_cloud, user, make_user
):
    partner = make_user("Bo")
    mine, theirs = await connect_cloud(google), await connect_cloud(google, partner)
    assert await accounts.disconnect(user.actor, mine.account_id) is None
    await check_account(partner.actor, theirs.account_id)
    assert await accounts.disconnect(partner.actor, theirs.account_id) is None
    assert all(grant.dead for grant in google.grants.values())
    assert await accounts_of(user) == await accounts_of(partner) == []


async def test_disconnecting_from_microsoft_says_where_to_withdraw_consent(microsoft, connect_cloud, user):
    calendar = await connect_cloud(microsoft)
    assert "myapps.microsoft.com" in await accounts.disconnect(user.actor, calendar.account_id)
    assert await accounts_of(user) == []


async def test_an_entered_client_is_cleaned_kept_secret_and_used(sign_in, cloud, user, make_user, instance):
    actor, plain_user = user.actor, make_user("Bo").actor
    with transaction() as db, pytest.raises(Invalid, match="only be changed there"):
        accounts.save_client(db, actor, cloud.kind, "a", "b")
    setattr(instance.settings, f"{cloud.kind}_client_id", None)
    with transaction() as db:
        with pytest.raises(Forbidden):
            accounts.save_client(db, plain_user, cloud.kind, "a", "b")
        with pytest.raises(Invalid, match="secret must not be empty"):
            accounts.save_client(db, actor, cloud.kind, CLIENT_ID, "")
        accounts.save_client(db, actor, cloud.kind, f' "{CLIENT_ID}"\n', f"{CLIENT_SECRET} ")
        accounts.save_client(db, actor, cloud.kind, CLIENT_ID, "")
        assert CLIENT_SECRET not in repr(accounts.provider_apps(db, actor))
    assert (await sign_in(WORK)).status_code == 303


def test_the_id_of_a_microsoft_secret_is_told_from_its_value(user):
    actor, guid = user.actor, "0b6f7c1e-52d4-4c0a-9d1b-7a3e5f2c8e90"
    with transaction() as db, pytest.raises(Invalid, match="Copy its Value"):
        accounts.save_client(db, actor, "microsoft", guid, guid)
