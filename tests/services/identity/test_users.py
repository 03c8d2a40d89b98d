from datetime import time

import pytest

from models.system.database import reading, transaction
from models.values.errors import Conflict, Forbidden, Invalid
from models.values.working_hours import Period
from services import identity
from services.access import user_actor
from tests.fixtures.instance import both_databases

PASSWORD = "correct horse battery"


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("  Ada@Example.ORG\n", "ada@example.org"),
        ("Lovelace, Ada <ada@example.org>", "ada@example.org"),
        ("mailto:ada+work@example.org", "ada+work@example.org"),
        ("ada@kalends.test", "ada@kalends.test"),
        ("ada@kalends.example", "ada@kalends.example"),
        ("ada@nas.local", "ada@nas.local"),
        ("ada@localhost", "ada@localhost"),
        ("jörg@xn--mller-kva.de", "jörg@müller.de"),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, stored):
    assert identity.clean_email(typed) == stored


@pytest.mark.parametrize(
    "typed",
    ["", "test", "ada@", "ada@example", "a b@example.org", "a@b.org, c@d.org", "a\0@b.org", "a" * 9999],
)
def test_what_is_not_one_address_is_refused(typed):
    with pytest.raises(Invalid, match="email address"):
        identity.clean_email(typed)


def test_a_zone_is_read_in_any_case_and_with_spaces(user):
    with transaction() as db:
        identity.update_profile(
            db, user_actor(db, user.id), name=" Ada\n King ", timezone=" america/new york "
        )
    assert (user.actor.user.name, user.actor.user.zone.key) == ("Ada King", "America/New_York")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"password": "short"}, "at least 8"),
        ({"password": "x" * 1025}, "at most 1024"),
        ({"timezone": "Berlin"}, "not a time zone"),
        ({"timezone": "../../etc/passwd"}, "not a time zone"),
        ({"name": "x" * 101}, "at most 100"),
    ],
)
def test_a_refused_account_names_the_cause(instance, changes, cause):
    with pytest.raises(Invalid, match=cause), transaction() as db:
        identity.create_user(db, **{"email": "ada@example.org", "password": PASSWORD, **changes})


@both_databases
def test_an_address_has_one_account_however_it_is_written(instance):
    with transaction() as db:
        ada = identity.create_user(db, "Ada@Example.org", PASSWORD)
        with pytest.raises(Conflict, match="already has an account"):
            identity.create_user(db, " ADA@example.org", PASSWORD)
    with reading() as db:
        assert identity.find_user(db, "ada@EXAMPLE.org ").id == ada.id
        assert identity.find_user(db, "not an address") is None
    assert ada.name == "ada"
    assert ada.password_hash.startswith("$argon2id$")


def test_working_hours_are_kept_and_nonsense_is_refused(user):
    with transaction() as db:
        actor = user_actor(db, user.id)
        identity.set_working_periods(db, actor, [Period(day, time(8, 30), time(14)) for day in ("SU", "TU")])
        for start, end, days in [
            (time(9), time(9), ["MO"]),
            (time(9), time(17), []),
            (time(9), time(17), ["XX"]),
        ]:
            with pytest.raises(Invalid):
                identity.set_working_periods(db, actor, [Period(day, start, end) for day in days])
        profile = user_actor(db, user.id).user
    assert (profile.work_start, profile.work_end, profile.work_days) == (time(8, 30), time(14), {"TU", "SU"})


@both_databases
def test_the_last_admin_can_be_neither_demoted_nor_disabled(make_user):
    first, second = make_user("Ada", is_admin=True), make_user("Ben", is_admin=True)
    with transaction() as db:
        actor = user_actor(db, first.id)
        identity.set_disabled(db, actor, second.id, disabled=True)
        with pytest.raises(Conflict, match="at least one admin"):
            identity.set_admin(db, actor, first.id, is_admin=False)
        with pytest.raises(Conflict, match="at least one admin"):
            identity.set_disabled(db, actor, first.id, disabled=True)
        identity.set_disabled(db, actor, second.id, disabled=False)
        identity.set_admin(db, actor, first.id, is_admin=False)
        admins = [each.id for each in identity.list_users(db, user_actor(db, second.id)) if each.is_admin]
    assert admins == [second.id]


def test_only_admins_manage_users(make_user):
    member = make_user("Ben")
    with transaction() as db:
        actor = user_actor(db, member.id)
        for attempt in (
            lambda: identity.list_users(db, actor),
            lambda: identity.set_admin(db, actor, member.id, is_admin=True),
            lambda: identity.set_disabled(db, actor, member.id, disabled=True),
            lambda: identity.invite_user(db, actor),
            lambda: identity.list_invitations(db, actor),
            lambda: identity.withdraw_invitation(db, actor, 1),
        ):
            with pytest.raises(Forbidden):
                attempt()
