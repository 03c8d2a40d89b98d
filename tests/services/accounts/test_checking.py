import asyncio
import json

import pytest

from models.values.errors import Forbidden, NotFound
from services.accounts import outside
from services.accounts.checking import check_accounts
from tests.fixtures.calendars import tomorrow_at, vcalendar, vevent


def failures(report):
    return [(step.name, step.detail) for step in report.steps if not step.ok]


def calendar_named(user, name):
    return next(each.id for each in user.actor.calendars.values() if each.name == name)


async def test_every_kind_of_account_is_read_and_the_report_names_nobody(
    user, work, radicale, feed_server, google, microsoft, connect_cloud
):
    work.add("Dentist", tomorrow_at(9))
    radicale.calendar("Clinic").add("Dentist", tomorrow_at(9))
    await outside.connect_caldav(user.actor, **radicale.secrets)
    feed = feed_server.publish(vcalendar(vevent("Dentist", tomorrow_at(9))))
    await outside.connect_feed(user.actor, feed, "Clinic")
    for double in (google, microsoft):
        (await connect_cloud(double)).add("Dentist", tomorrow_at(9), rule="FREQ=WEEKLY;COUNT=3")
    reports = await check_accounts(user.actor)
    assert [(report.kind, report.ok, report.steps[-1].detail) for report in reports] == [
        *((kind, True, "1 event in 92 days, 0 recurring") for kind in ("builtin", "caldav", "feed")),
        *((kind, True, "3 events in 92 days, 3 recurring") for kind in ("google", "microsoft")),
    ]
    assert not any(private in repr(reports) for private in ("Dentist", "Clinic", "Work", "@", "127.0.0.1"))
    assert google.writes() == microsoft.writes() == []


async def test_a_round_trip_leaves_a_cloud_calendar_as_it_was_and_mails_nobody(user, cloud_calendar):
    cloud_calendar.add("Stays", tomorrow_at(5), rule="FREQ=DAILY;COUNT=20")
    (report,) = await check_accounts(user.actor, write_to=cloud_calendar.id)
    assert (failures(report), len(report.steps), cloud_calendar.double.mail) == ([], 9, [])
    (after,) = await check_accounts(user.actor, cloud_calendar.account_id)
    assert after.steps[-1].detail.startswith("20 events")


async def test_a_round_trip_works_on_a_built_in_and_a_caldav_calendar(user, work, radicale):
    radicale.calendar("Team")
    await outside.connect_caldav(user.actor, **radicale.secrets)
    for name in ("Work", "Team"):
        (report,) = await check_accounts(user.actor, write_to=calendar_named(user, name))
        assert (failures(report), report.steps[-1].name) == ([], "delete the test events")


async def test_a_failed_step_is_named_and_the_test_event_still_removed(user, cloud_calendar):
    cloud_calendar.double.fail(403, "forbidden", method="PATCH")
    (report,) = await check_accounts(user.actor, write_to=cloud_calendar.id)
    assert [name for name, _ in failures(report)] == ["change it"]
    (after,) = await check_accounts(user.actor, cloud_calendar.account_id)
    assert after.steps[-1].detail.startswith("0 events")


async def test_only_an_own_writable_calendar_is_written_to(user, make_user, make_calendar, feed_server):
    await outside.connect_feed(user.actor, feed_server.publish(vcalendar()), "Feed")
    with pytest.raises(Forbidden, match="read-only"):
        await check_accounts(user.actor, write_to=calendar_named(user, "Feed"))
    with pytest.raises(NotFound):
        await check_accounts(user.actor, write_to=make_calendar("Theirs", make_user("Bo")).id)


async def test_the_command_fails_with_the_cause_when_a_grant_is_dead(
    user, work, google, connect_cloud, kalends
):
    await connect_cloud(google)
    google.kill_grants()
    done = await asyncio.to_thread(
        kalends, "account", "check", "--user", user.email, "--json", **google.settings
    )
    built_in, dead = json.loads(done.stdout)
    assert (done.returncode, built_in["ok"], dead["ok"]) == (1, True, False)
    assert "no longer accepts" in dead["steps"][0]["detail"]
