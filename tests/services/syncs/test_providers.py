"""Syncs between real stores, and the stand-ins of Google and Microsoft."""

from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest
import time_machine

from models.system.database import read, write
from models.values.clock import now
from providers.caldav import reading as caldav_reading
from services import notices, syncs
from services.accounts import outside
from tests.fixtures.calendars import at, day, tomorrow_at, vcalendar, vevent
from tests.fixtures.cloud import OWNER
from tests.fixtures.loopback import Answer
from tests.fixtures.syncs import End

KINDS = ("builtin", "radicale", "google", "microsoft")
NOTES = "Bring:\n- <b>shoes</b> & a towel;\n\nÜmit, 5 < 6"


def count_writes(monkeypatch, *ends):
    writes = []

    def counting(name, method):
        async def counted(*arguments):
            writes.append(name)
            return await method(*arguments)

        return counted

    for end in ends:
        for name in ("create", "update", "delete"):
            monkeypatch.setattr(end.provider, name, counting(name, getattr(end.provider, name)))
    return writes


def shape(event):
    return event.title, event.start, event.end, event.location, event.description.split(), event.free


async def assert_in_step(*ends):
    for source, target in (ends, ends[::-1]):
        originals = [shape(event) for event in await source.events() if not event.copy_marker]
        assert list(map(shape, await target.copies())) == originals


@pytest.mark.parametrize("kinds", list(combinations(KINDS, 2)), ids="-".join)
async def test_any_two_providers_stay_in_step_both_ways_with_one_write_per_change(
    kinds, make_end, start_sync, monkeypatch
):
    ends = [await make_end(kind) for kind in kinds]
    singles = []
    for number, end in enumerate(ends):
        details = {"location": "Pool", "description": NOTES, "reminder_minutes": 10}
        singles.append(await end.add(f"Swim {number}", at(1, 9), attendees=("bo@example.org",), **details))
        await end.add(f"Weekly {number}", at(2, 9), rule="FREQ=WEEKLY;COUNT=2", status="tentative")
        await end.add(f"Trip {number}", day(4), day(6), free=True)
    sync = await start_sync(*ends, "full", two_way=True)
    await assert_in_step(*ends)
    for end in ends:
        assert len(copies := await end.copies()) == 4
        assert not any(copy.attendees or copy.invitation or copy.recurrence_id for copy in copies)

    writes = count_writes(monkeypatch, *ends)
    await sync.run()
    assert writes == []

    for end, ref in zip(ends, singles, strict=True):
        await end.edit(
            ref, title="Sauna", start=day(8), end=day(9), clear=frozenset({"location", "description"})
        )
        writes.clear()
        await sync.run()
        assert writes == ["update"]
    await assert_in_step(*ends)

    for end in ends:
        moved, removed, repeating, _ = await end.copies()
        await end.edit(moved.ref, title="Mine", start=at(500, 9), end=at(500, 10))
        await end.remove(removed.ref)
        await end.edit(repeating.ref, rule="FREQ=DAILY;COUNT=2")
    await sync.run()
    await assert_in_step(*ends)
    assert await sync.state() == "ok"

    before = [[event for event in await end.events() if not event.copy_marker] for end in ends]
    await sync.do(syncs.delete_sync)
    assert [await end.events() for end in ends] == before


async def test_an_event_in_the_hour_that_the_clock_repeats_is_copied_to_the_same_instant(
    make_end, start_sync
):
    with time_machine.travel(datetime(2027, 10, 1, tzinfo=UTC), tick=True):
        source, start = await make_end("builtin"), datetime(2027, 10, 31, 1, 15, tzinfo=UTC)
        await source.add("Night shift", start, time_zone="UTC")
        for kind in KINDS:
            target = await make_end(kind)
            await start_sync(source, target)
            [copy] = await target.copies()
            assert (kind, copy.start, copy.end) == (kind, start, start + timedelta(hours=1))


async def test_copies_ring_no_alarm_and_a_lost_reply_makes_no_duplicate(cloud, make_end, work, start_sync):
    work.add("Dentist", tomorrow_at(9), "BEGIN:VALARM", "ACTION:DISPLAY", "TRIGGER:-PT5M", "END:VALARM")
    target = await make_end(cloud.kind)
    cloud.intercept(lambda _, proceed: proceed() and None, "POST", times=20)
    sync = await start_sync(work, target)
    assert await sync.state() == "error"
    await sync.run()
    [copy] = await target.events()
    stored = cloud.stored(target.ref, copy.ref)
    assert stored.get("isReminderOn") is False or stored["reminders"]["useDefault"] is False
    assert (await sync.state(), cloud.mail) == ("ok", [])


async def test_a_rejected_login_deletes_nothing_and_raises_a_notice(google, make_end, work, user, start_sync):
    source = await make_end("google")
    await source.add("Dentist", tomorrow_at(9))
    sync = await start_sync(source, work)

    async def sync_notices():
        return [n.text for n in await read(notices.list_notices, user.actor) if "keeps failing" in n.text]

    # Only the events are refused: free/busy would still answer, with blocks that must not replace the copies.
    google.fail(403, "forbidden", times=1)
    await sync.run()
    assert (await sync.state(), await sync_notices()) == ("error", [])
    google.kill_grants()
    await sync.run()
    await sync.run()
    assert "login" in (await sync.view()).health.why.reason
    assert len(await sync_notices()) == 1
    assert "Dentist" in work.text()

    tokens = google.secrets_for(OWNER)
    found = await outside.discover(user.actor, "google", tokens)
    await write(outside.save_account, user.actor, "google", OWNER, tokens, found)
    await sync.run()
    assert (await sync.state(), await sync_notices()) == ("ok", [])


async def test_removing_the_source_account_removes_the_copies(make_end, work, user, start_sync, run_jobs):
    source = await make_end("google")
    await source.add("Dentist", tomorrow_at(9))
    await start_sync(source, work, two_way=True)
    await write(outside.remove_account, user.actor, user.actor.calendar(source.id).account_id)
    await run_jobs()
    assert "VEVENT" not in work.text()
    assert await read(syncs.list_syncs, user.actor) == []


async def test_a_deleted_sync_waits_for_its_target_until_the_user_gives_up(
    google, make_end, work, user, start_sync
):
    work.add("Dentist", tomorrow_at(9))
    sync = await start_sync(work, await make_end("google"))
    google.kill_grants()
    await sync.do(syncs.delete_sync)
    assert (await sync.view()).removing
    await sync.do(syncs.abandon_sync)
    assert await read(syncs.list_syncs, user.actor) == []


@pytest.fixture
async def subscribed(feed_server, user):
    """A feed as a source, and a function that changes what it serves."""
    url = feed_server.publish(
        vcalendar(vevent("Match", at(1, 9), uid="a"), vevent("Final", at(2, 9), uid="b"))
    )
    await outside.connect_feed(user.actor, url, "Club")
    return await End.of(user, max(user.actor.calendars)), lambda data: feed_server.publish(data, url)


async def test_an_empty_source_is_confirmed_by_a_later_read(subscribed, work, start_sync, run_jobs):
    source, serve = subscribed
    sync = await start_sync(source, work)
    serve(vcalendar())
    await sync.run()
    await sync.run()
    assert (work.text().count("BEGIN:VEVENT"), await sync.state()) == (2, "pending")
    with time_machine.travel(now() + timedelta(seconds=70), tick=True):
        await run_jobs()
    assert (work.text().count("BEGIN:VEVENT"), await sync.state()) == (0, "ok")


async def test_an_incomplete_source_is_still_copied(subscribed, work, start_sync):
    source, serve = subscribed
    sync = await start_sync(source, work)
    broken = "BEGIN:VEVENT\r\nUID:b\r\nDTSTART:soon\r\nEND:VEVENT\r\n"
    serve(vcalendar(broken, vevent("Party", at(3, 9), uid="c")))
    await sync.run()
    assert [title in work.text() for title in ("Match", "Final", "Party")] == [False, True, True]
    assert await sync.state() == "error"


async def test_a_lower_level_scrubs_copies_while_the_source_is_down(subscribed, work, user, start_sync):
    source, serve = subscribed
    sync = await start_sync(source, work)
    serve(Answer(404))
    await sync.do(syncs.change_options, syncs.Options(placeholder="Away"))
    assert await (await End.of(user, work.id)).titles() == ["Away", "Away"]


async def test_a_server_with_a_sliding_window_is_synced_as_far_as_it_answers(
    make_end, start_sync, monkeypatch
):
    remote, local = await make_end("radicale"), await make_end("builtin")
    refs = [await end.add("Soon", at(1, 9)) for end in (remote, local)]
    await remote.add("Stays", at(2, 9))
    await local.add("Long ago", at(-60, 9))
    with monkeypatch.context() as patch:
        patch.setattr(caldav_reading, "_SLIDING_HOSTS", ("127.0.0.1",))
        sync = await start_sync(remote, local, two_way=True)
        await remote.remove(refs[0])
        await sync.run()
    assert await sync.state() == "ok"
    assert [[copy.title for copy in await end.copies()] for end in (remote, local)] == [["Soon"], ["Stays"]]
