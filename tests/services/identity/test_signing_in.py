import asyncio
from collections import Counter
from datetime import timedelta

import pyotp
import pytest
import time_machine
from sqlmodel import select

from models.system.database import read, reading, transaction, write
from models.tables.audit import AuditEntry
from models.tables.users import AttemptCount, Invitation, SignIn
from models.values.clock import now
from models.values.errors import Forbidden, Invalid, RateLimited
from services import identity
from services.identity import signing_in
from services.identity.background import remove_expired
from tests.fixtures.instance import both_databases

HOME = identity.Browser("192.0.2.1", "Firefox/150")
ELSEWHERE = identity.Browser("198.51.100.7")


async def outcome(attempt):
    try:
        await attempt
    except (Invalid, RateLimited, identity.LinkUnusable) as error:
        return error.type
    return "ok"


async def signed_in(user):
    return await identity.visit((await identity.sign_in(user.email, user.password, HOME)).token)


def later(**distance):
    return time_machine.travel(now() + timedelta(**distance))


@pytest.fixture
def quick_guesses(monkeypatch):
    """For tests that count to the wider limits, where hashing would take seconds."""
    monkeypatch.setattr(signing_in, "password_matches", lambda _hash, password: password != "wrong")


@both_databases
async def test_a_sign_in_lasts_thirty_days_and_is_audited(user):
    assert await outcome(identity.sign_in(user.email, "wrong", HOME)) == "validation_error"
    token = (await identity.sign_in(f" {user.email.upper()} ", user.password, HOME)).token
    with later(days=29):
        assert (await identity.visit(token)).actor.user.id == user.id
    with later(days=31):
        assert await identity.visit(token) is None
    with reading() as db:
        entries = db.exec(select(AuditEntry.tool, AuditEntry.outcome).order_by(AuditEntry.id)).all()
    assert entries == [("sign_in", "unauthorized"), ("sign_in", "ok")]


async def test_a_password_matches_however_its_accents_were_typed(user):
    await write(identity.reset_password, user.email, "caf\u00e9 au lait")
    assert await outcome(identity.sign_in(user.email, "cafe\u0301 au lait", HOME)) == "ok"


async def test_an_unknown_address_costs_a_hash_and_is_answered_like_a_wrong_password(user, monkeypatch):
    verified, verify = [], identity.passwords.PasswordHasher.verify
    monkeypatch.setattr(
        identity.passwords.PasswordHasher, "verify", lambda *given: verified.append(1) or verify(*given)
    )
    answers = {}
    for email in (user.email, "nobody@example.org"):
        for _ in range(6):
            with pytest.raises((Invalid, RateLimited)) as refusal:
                await identity.sign_in(email, "wrong", HOME)
            answers.setdefault(email, []).append(refusal.value.message)
    assert answers[user.email] == answers["nobody@example.org"]
    assert len(verified) == 10


@both_databases
async def test_parallel_guesses_get_five_tries_and_do_not_lock_the_owner_out(user):
    guesses = await asyncio.gather(
        *(outcome(identity.sign_in(user.email, "wrong", ELSEWHERE)) for _ in range(9))
    )
    assert Counter(guesses) == {"validation_error": 5, "rate_limited": 4}
    assert await outcome(identity.sign_in(user.email, user.password, ELSEWHERE)) == "rate_limited"
    assert await outcome(identity.sign_in(user.email, user.password, HOME)) == "ok"
    with later(minutes=16):
        assert await outcome(identity.sign_in(user.email, user.password, ELSEWHERE)) == "ok"


async def test_guesses_from_many_addresses_at_one_account_are_limited_until_a_reset(user, quick_guesses):
    tries = [
        await outcome(identity.sign_in(user.email, "wrong", identity.Browser(f"192.0.2.{n}")))
        for n in range(31)
    ]
    assert tries == ["validation_error"] * 30 + ["rate_limited"]
    await write(identity.reset_password, user.email, "a new password")
    assert await outcome(identity.sign_in(user.email, "a new password", HOME)) == "ok"


async def test_guesses_from_one_network_at_many_accounts_are_limited(instance, quick_guesses):
    tries = [
        await outcome(identity.sign_in(f"user{n}@example.org", "wrong", identity.Browser(f"2001:db8::{n}")))
        for n in range(51)
    ]
    assert tries == ["validation_error"] * 50 + ["rate_limited"]


async def test_right_passwords_are_not_limited(user, quick_guesses):
    assert {await outcome(identity.sign_in(user.email, user.password, HOME)) for _ in range(7)} == {"ok"}


async def test_disabling_a_user_ends_their_sign_ins_for_good(make_user):
    admin, member = await signed_in(make_user("Ada", is_admin=True)), make_user("Ben")
    token = (await identity.sign_in(member.email, member.password, HOME)).token
    await write(identity.set_disabled, admin.actor, member.id, disabled=True)
    with pytest.raises(Forbidden, match="disabled"):
        await identity.sign_in(member.email, member.password, HOME)
    await write(identity.set_disabled, admin.actor, member.id, disabled=False)
    assert await identity.visit(token) is None


async def test_changing_the_password_needs_the_old_one_and_ends_the_other_sign_ins(user):
    here, _there = await signed_in(user), await signed_in(user)
    with pytest.raises(Invalid, match="current password"):
        await identity.change_password(here.actor, "wrong", "a new password", sign_in_id=here.sign_in.id)
    await identity.change_password(here.actor, user.password, "a new password", sign_in_id=here.sign_in.id)
    assert [each.id for each in await read(identity.list_sign_ins, here.actor)] == [here.sign_in.id]
    assert await outcome(identity.sign_in(user.email, user.password, HOME)) == "validation_error"
    await write(identity.reset_password, user.email, "a third password")
    assert await read(identity.list_sign_ins, here.actor) == []


async def test_an_open_browser_cannot_guess_the_password_without_limit(user):
    actor = user.actor
    tries = [await outcome(identity.confirm_password(actor, "wrong")) for _ in range(6)]
    assert tries == ["validation_error"] * 5 + ["rate_limited"]


async def test_nobody_ends_another_users_sign_in(make_user):
    mine, theirs = await signed_in(make_user("Ada", is_admin=True)), await signed_in(make_user("Ben"))
    await write(identity.end_sign_in, mine.actor, theirs.sign_in.id)
    assert len(await read(identity.list_sign_ins, theirs.actor)) == 1
    await write(identity.end_sign_in, theirs.actor, theirs.sign_in.id)
    assert await read(identity.list_sign_ins, theirs.actor) == []


@pytest.fixture
async def two_factor(user):
    """The user's authenticator app and their recovery codes."""
    here = await signed_in(user)
    app = pyotp.TOTP(identity.new_enrolment(user.email).secret)
    codes = await identity.turn_on_two_factor(
        here.actor, user.password, app.secret, app.now(), sign_in_id=here.sign_in.id
    )
    return app, codes


async def with_code(user, code):
    admitted = await identity.sign_in(user.email, user.password, HOME)
    assert admitted.awaits_code
    assert await identity.visit(admitted.token) is None
    return await outcome(identity.finish_sign_in(admitted.token, code))


@both_databases
async def test_each_code_signs_in_once(user, two_factor):
    app, recovery = two_factor
    with later(minutes=5):
        code = app.now()
        racing = await asyncio.gather(with_code(user, f"{code[:3]} {code[3:]}"), with_code(user, code))
        assert sorted(racing) == ["ok", "validation_error"]
        assert await with_code(user, app.at(now() + timedelta(minutes=2))) == "validation_error"
    assert await with_code(user, recovery[0].upper().replace("-", " ")) == "ok"
    assert await with_code(user, recovery[0]) == "validation_error"
    assert await read(identity.recovery_codes_left, user.actor) == 9


async def test_signing_in_again_gives_no_more_guesses_at_the_code(user, two_factor):
    assert [await with_code(user, "no code") for _ in range(6)] == ["validation_error"] * 5 + ["rate_limited"]


async def test_new_recovery_codes_replace_the_old_and_turning_off_needs_the_password(user, two_factor):
    actor = user.actor
    renewed = await identity.renew_recovery_codes(actor, user.password)
    assert await outcome(identity.turn_off_two_factor(actor, "wrong")) == "validation_error"
    assert [await with_code(user, code) for code in (two_factor[1][0], renewed[0])] == [
        "validation_error",
        "ok",
    ]
    await identity.turn_off_two_factor(actor, user.password)
    assert not (await identity.sign_in(user.email, user.password, HOME)).awaits_code


async def test_two_factor_stays_off_until_the_app_has_shown_a_right_code(user):
    here, _there = await signed_in(user), await signed_in(user)
    with pytest.raises(Invalid, match="code is wrong"):
        await identity.turn_on_two_factor(
            here.actor, user.password, pyotp.random_base32(), "12345", sign_in_id=here.sign_in.id
        )
    assert await read(identity.recovery_codes_left, here.actor) is None
    assert len(await read(identity.list_sign_ins, here.actor)) == 2


async def test_the_data_folder_holds_no_password_token_or_code(instance, user, two_factor):
    app, recovery = two_factor
    await outcome(identity.sign_in("my-password@typed-here.example", "wrong", HOME))
    token = (await identity.sign_in(user.email, user.password, HOME)).token
    link = await write(identity.invitation_link, user.id, "guest@example.org")
    stored = b"".join(file.read_bytes() for file in instance.settings.data_dir.iterdir())
    assert user.email.encode() in stored
    for secret in (
        user.password,
        token,
        app.secret,
        recovery[0],
        recovery[0].replace("-", ""),
        link[-43:],
        "my-password",
    ):
        assert secret.encode() not in stored


@both_databases
async def test_two_first_user_links_used_at_once_make_one_admin(instance):
    links = [await write(identity.first_user_link) for _ in range(2)]
    attempts = (
        identity.accept_invitation(
            link[-43:], identity.Newcomer(f"user{n}@example.org", "a password", "", "UTC"), HOME
        )
        for n, link in enumerate(links)
    )
    assert sorted(await asyncio.gather(*map(outcome, attempts))) == ["not_found", "ok"]
    assert await write(identity.first_user_link) is None


@both_databases
async def test_cleaning_up_removes_what_has_expired_and_nothing_else(user):
    await signed_in(user)
    await write(identity.invitation_link, user.id, "guest@example.org")

    def left_after(**distance):
        with later(**distance), transaction() as db:
            remove_expired(db)
            return [bool(db.exec(select(table)).all()) for table in (AttemptCount, Invitation, SignIn)]

    assert left_after(minutes=1) == [True, True, True]
    assert left_after(days=1) == [False, True, True]
    assert left_after(days=8) == [False, False, True]
    assert left_after(days=31) == [False, False, False]
