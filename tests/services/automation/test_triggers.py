"""Each trigger sets a rule off once, on built-in calendars and on Radicale."""

import asyncio
from datetime import UTC, datetime, time, timedelta

import httpx
import pytest
from sqlmodel import select

from app import build_worker
from models.system.database import read, reading, transaction, write
from models.tables.automation import CalendarScan
from models.tables.jobs import Job
from models.values.clock import now
from models.values.events import EventDraft, Window
from services import automation, tasks
from services.accounts.outside import connect_feed
from services.automation import Condition, Trigger
from services.automation.running.subjects import days_from, overlapping
from services.automation.triggers import scanning, webhooks, writes
from services.automation.triggers.clock import scheduled
from services.events.write import operations
from services.tasks.calendar import own_calendar
from tests.fixtures.automation import do, notices, on_both_kinds
from tests.fixtures.calendars import at, moment_line, tomorrow_at, vcalendar, vevent
from tests.fixtures.instance import both_databases
from tests.fixtures.loopback import Answer


def span(start):
    return {"start": start.isoformat(), "end": (start + timedelta(hours=1)).isoformat()}


async def create(person, calendar, title, start=None):
    start = start or tomorrow_at(9)
    draft = EventDraft(title=title, start=start, end=start + timedelta(hours=1))
    return await operations.create_event(person.actor, calendar.id, draft)


@pytest.fixture
def tell_all(make_rule):
    def make(calendar, when=()):
        kinds = ("created", "updated", "deleted")
        return [
            make_rule(kind, [calendar], do("notify", kind + " {{event.title}}"), when=when) for kind in kinds
        ]

    return make


@on_both_kinds
async def test_writes_through_kalends_run_their_rules_once(
    watched, tell_all, assistant, user, rule_clock, run_jobs
):
    tell_all(watched, [Condition(value="dentist")])
    await run_jobs()
    claude = assistant(watched.shared("full+manage"))
    made = await claude.call("create_event", title="Dentist", **span(tomorrow_at(9)))
    await claude.call("create_event", title="Lunch", **span(tomorrow_at(12)))
    await rule_clock.scan()
    await claude.call("update_event", event_id=made["event_id"], title="Dentist, later")
    await rule_clock.scan()
    await claude.call("delete_event", event_id=made["event_id"])
    await rule_clock.scan()
    assert notices(user) == ["created Dentist", "updated Dentist, later", "deleted Dentist, later"]


async def test_changes_at_the_provider_are_noticed_and_older_events_are_not_created(
    outside, tell_all, user, rule_clock
):
    outside.add("Older", tomorrow_at(8))
    outside.add("Long ago", at(-60, 8), uid="ago")
    outside.add("Over the horizon", now() + timedelta(days=365, minutes=8))
    tell_all(outside)
    await rule_clock.scan()
    name = outside.add("Dentist", tomorrow_at(9), uid="dentist")
    await rule_clock.scan()
    outside.add("Dentist", tomorrow_at(10), uid="dentist")
    await rule_clock.scan()
    outside.dav.delete(name)
    outside.add("Long ago", at(3, 8), uid="ago")
    await rule_clock.scan()
    assert notices(user)[:2] == ["created Dentist", "updated Dentist"]
    assert sorted(notices(user)[2:]) == ["deleted Dentist", "updated Long ago"]
    with reading() as db:
        assert "Older" not in str(db.exec(select(CalendarScan)).one().states)


async def test_a_write_during_the_first_scan_is_not_run_again_with_the_owners_rights(
    outside, make_rule, user, rule_clock, run_jobs, monkeypatch
):
    async def write_meanwhile(*_):
        await create(user, outside, "Dentist")
        await run_jobs()
        return {}

    monkeypatch.setattr(scanning, "_known_around", write_meanwhile)
    make_rule("created", [outside], do("notify", "{{event.title}}"))
    await rule_clock.scan()
    assert notices(user) == ["Dentist"]


async def test_a_feed_is_compared_and_an_outage_deletes_nothing(feed_server, tell_all, user, rule_clock):
    def events(**titles):
        return vcalendar(*(vevent(title, tomorrow_at(9), uid=uid) for uid, title in titles.items()))

    url = feed_server.publish(events(a="Match", b="Training"))
    await connect_feed(user.actor, url, "Club")
    tell_all(next(each for each in user.actor.calendars.values() if each.name == "Club"))
    for published in (Answer(503), events(a="Final", c="Party")):
        await rule_clock.scan()
        feed_server.publish(published, url)
    await rule_clock.scan()
    assert sorted(notices(user)) == ["created Party", "deleted Training", "updated Final"]


async def test_a_series_counts_once_and_leaving_the_scanned_days_is_no_deletion(
    outside, tell_all, user, rule_clock
):
    tell_all(outside)
    await rule_clock.scan()
    outside.add("Gym", tomorrow_at(7), "RRULE:FREQ=WEEKLY", uid="gym")
    outside.add("Soon past", tomorrow_at(9))
    outside.add("Postponed", tomorrow_at(11), uid="far")
    await rule_clock.scan()
    assert sorted(notices(user)) == ["created Gym", "created Postponed", "created Soon past"]
    outside.add("Swim", tomorrow_at(7), "RRULE:FREQ=WEEKLY", uid="gym")
    await rule_clock.scan()
    outside.add("Swim", tomorrow_at(7), "RRULE:FREQ=WEEKLY", moment_line("EXDATE", at(8, 7)), uid="gym")
    await rule_clock.scan()
    outside.add("Postponed", at(900, 11), uid="far")
    await rule_clock.reach(at(30, 12))
    await rule_clock.scan()
    assert notices(user)[3:] == ["updated Swim", "deleted Swim", "updated Postponed"]


async def test_an_unreadable_calendar_deletes_nothing_and_is_caught_up_with(
    outside, tell_all, user, rule_clock
):
    name = outside.add("Dentist", tomorrow_at(9))
    outside.add("Lunch", tomorrow_at(12))
    tell_all(outside)
    await rule_clock.scan()
    folder = outside.dav.user.server.collection_folder(outside.dav)
    away = folder.rename(folder.with_name(".away"))
    await rule_clock.scan()
    assert user.actor.calendars[outside.id].problem
    assert not [text for text in notices(user) if text.startswith("deleted")]
    away.rename(folder)
    outside.dav.delete(name)
    await rule_clock.scan()
    assert [text for text in notices(user) if text.startswith(("deleted", "created"))] == ["deleted Dentist"]


async def test_conditions_on_a_deleted_event_outlast_a_restart(
    outside, make_rule, user, rule_clock, instance
):
    names = [outside.add(title, tomorrow_at(9)) for title in ("Dentist", "Lunch")]
    rule = make_rule(
        "deleted", [outside], do("notify", "Gone: {{event.title}}"), when=[Condition(value="dentist")]
    )
    await rule_clock.scan()
    instance.shared(scanning._last_seen).clear()
    for name in names:
        outside.dav.delete(name)
    await rule_clock.scan()
    assert sorted(await rule.statuses()) == ["skipped", "success"]
    assert notices(user) == ["Gone: (no longer known)"]


async def test_what_happened_before_a_rule_was_made_or_turned_on_does_not_count(
    work, outside, make_rule, user, rule_clock
):
    make_rule("deleted", [outside], do("notify", "Keeps the calendar scanned"))
    await rule_clock.scan()
    outside.add("Before", tomorrow_at(9))
    await create(user, work, "Before")
    rule = make_rule("created", [work, outside], do("notify", "{{event.title}}"))
    await rule_clock.scan()
    await write(automation.set_enabled, user.actor, rule.id, False)
    outside.add("While off", tomorrow_at(9))
    await create(user, work, "While off")
    await write(automation.set_enabled, user.actor, rule.id, True)
    await rule_clock.scan()
    outside.add("After", tomorrow_at(9))
    await rule_clock.scan()
    assert notices(user) == ["After"]


@on_both_kinds
async def test_rules_that_undo_each_other_set_off_no_chain(watched, make_rule, user, rule_clock, assistant):
    watched.add("Dentist", tomorrow_at(9))
    rules = [make_rule("updated", [watched], do("set_color", colour)) for colour in ("#ff0000", "#0000ff")]
    await rule_clock.scan()
    claude = assistant(watched.shared("full+manage"))
    (event,) = (await claude.call("search_events", query="dentist"))["events"]
    await claude.call("update_event", event_id=event["event_id"], location="Town")
    await rule_clock.scan()
    await rule_clock.scan()
    assert [await rule.statuses() for rule in rules] == [["success"], ["success"]]


async def test_a_task_that_a_sync_copies_back_sets_off_no_chain(
    work, make_rule, start_sync, user, rule_clock
):
    work.add("Gym", tomorrow_at(9))
    make_rule(Trigger(kind="relative", minutes=60), [work], do("create_task", "Prepare"))
    await rule_clock.reach(at(1, 8, 1))
    await start_sync(own_calendar(user.actor), work)
    await rule_clock.reach(now() + timedelta(minutes=2))
    assert work.text().count("BEGIN:VEVENT") == 2
    assert len((await read(tasks.list_tasks, user.actor)).tasks) == 1


@both_databases
async def test_a_repeated_job_and_a_second_worker_run_nothing_twice(work, make_rule, user):
    met = make_rule("created", [work], do("notify", "{{event.title}}"))
    unmet = make_rule("created", [work], do("notify", "Never"), when=[Condition(value="lunch")])
    await create(user, work, "Dentist")
    job = await read(lambda db: db.exec(select(Job).where(Job.kind == "event.changed")).one())
    repeats = [writes.on_write(job.payload) for _ in range(3)]
    await asyncio.gather(build_worker().run_due(), build_worker().run_due(), *repeats)
    assert (await met.statuses(), await unmet.statuses(), notices(user)) == (
        ["success"],
        ["skipped"],
        ["Dentist"],
    )


@on_both_kinds
async def test_a_time_around_an_event_comes_once_for_each_occurrence(watched, make_rule, user, rule_clock):
    watched.add("Over", now() - timedelta(hours=3))
    watched.add("Gym", tomorrow_at(9), "RRULE:FREQ=DAILY;COUNT=2")
    make_rule(Trigger(kind="relative", minutes=15), [watched], do("notify", "Before {{event.title}}"))
    make_rule(
        Trigger(kind="relative", anchor="after_end", minutes=5),
        [watched],
        do("notify", "After {{event.title}}"),
    )
    steps = [(at(1, 8, 44), 0), (at(1, 8, 45), 1), (at(1, 10, 4), 1), (at(1, 10, 5), 2), (at(2, 8, 50), 3)]
    for moment, count in steps:
        await rule_clock.reach(moment)
        assert len(notices(user)) == count
    assert notices(user) == ["Before Gym", "After Gym", "Before Gym"]


async def test_after_a_stop_a_reminder_for_an_event_that_is_over_is_dropped(
    work, make_rule, user, rule_clock
):
    work.add("Gym", tomorrow_at(9))
    make_rule(Trigger(kind="relative"), [work], do("notify", "Before"))
    make_rule(Trigger(kind="relative", anchor="after_end"), [work], do("notify", "After"))
    await rule_clock.reach(tomorrow_at(15))
    assert notices(user) == ["After"]


@on_both_kinds
async def test_a_schedule_runs_once_a_day_on_the_events_ahead(watched, make_rule, user, rule_clock):
    watched.add("Gym", at(2, 9))
    watched.add("Later", at(5, 9))
    daily, moments = Trigger(kind="schedule", at=time(7, 30)), [at(2, 7, 29), at(2, 7, 30), at(2, 7, 45)]
    await rule_clock.reach(at(2, 6))
    make_rule(daily, [watched], do("notify", "Today: {{event.title}}"))
    make_rule(daily, [], do("notify", "Good morning"))
    for moment, count in zip(moments, (0, 2, 2), strict=True):
        await rule_clock.reach(moment)
        assert len(notices(user)) == count
    assert notices(user) == ["Today: Gym", "Good morning"]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (datetime(2027, 3, 27, tzinfo=UTC), ["27 01:30", "28 01:00", "29 00:30"]),
        (datetime(2027, 10, 30, tzinfo=UTC), ["30 00:30", "31 00:30", "01 01:30"]),
    ],
)
def test_a_schedule_keeps_its_wall_time_across_clock_changes(user, first, expected):
    moments = scheduled(
        Trigger(kind="schedule", at=time(2, 30)), user.actor, Window(first, first + timedelta(days=3))
    )
    assert [f"{moment:%d %H:%M}" for moment in moments] == expected


@on_both_kinds
async def test_a_webhook_runs_a_rule_with_its_data(watched, make_rule, server, run_jobs, user):
    watched.add("Delivery", now() + timedelta(hours=2))
    named = await create(user, watched, "Next week", at(7, 9))
    late = Condition(field="webhook", path="parcel.delay", operator="greater", value="10")
    rule = make_rule(
        "webhook", [watched], do("append_description", "Late by {{webhook.parcel.delay}}"), when=[late]
    )
    async with httpx.AsyncClient() as http:
        for delay, key in ((5, "a"), (20, "b"), (30, "b")):
            reply = await http.post(
                rule.secrets.webhook_url, json={"parcel": {"delay": delay}}, headers={"Idempotency-Key": key}
            )
            assert reply.status_code == 202
        await http.post(rule.secrets.webhook_url, json={"parcel": {"delay": 40}, "eventId": named.event_id})
    await run_jobs()
    assert await rule.statuses() == ["skipped", "success", "success"]
    assert [watched.text().count(f"Late by {delay}") for delay in (5, 20, 30, 40)] == [0, 1, 0, 1]


async def test_a_webhook_takes_forms_and_refuses_what_it_cannot_use(make_rule, server, run_jobs, user):
    rule = make_rule("webhook", [], do("notify", "{{webhook.text}}"))
    url, form = rule.secrets.webhook_url, {"Content-Type": "application/x-www-form-urlencoded"}
    async with httpx.AsyncClient() as http:
        replies = [
            await http.post(url, data={"text": "From a form"}),
            await http.post(url, content='{"text": "From curl"}', headers=form),
            await http.post(url, content="[1]"),
            await http.post(url, content='{"text": ' + "[" * 1000 + "]" * 1000 + "}"),
            await http.post(url, content=b"x" * 70_000),
            await http.post(url + "x"),
            await http.post(make_rule("manual", [], do("notify", "No")).secrets.webhook_url),
        ]
        await run_jobs()
        await write(automation.renew_secrets, user.actor, rule.id)
        replies.append(await http.post(url))
    assert [reply.status_code for reply in replies] == [202, 202, 400, 400, 413, 404, 404, 404]
    assert notices(user) == ["From a form", "From curl"]


async def test_a_webhook_is_limited_for_each_rule(make_rule, server, monkeypatch):
    monkeypatch.setattr(webhooks, "CALLS_A_MINUTE", 2)
    busy, other = (make_rule("webhook", [], do("notify", "Hello")).secrets.webhook_url for _ in range(2))
    async with httpx.AsyncClient() as http:
        replies = [await http.post(url) for url in (busy, busy, busy, other)]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202]


async def test_a_rule_cannot_call_its_own_webhook(make_rule, server, run_jobs, user):
    rule = make_rule("webhook", [], do("notify", "Placeholder"))
    looping = automation.Definition(
        name="Loop", trigger=Trigger(kind="webhook"), actions=[do("webhook", url=rule.secrets.webhook_url)]
    )
    await write(automation.save_rule, user.actor, rule.id, looping)
    await automation.trigger_rule(user.actor, rule.id)
    await run_jobs()
    assert await rule.reasons() == ["http_409"]


@on_both_kinds
async def test_by_hand_a_series_is_changed_by_its_usual_title_not_an_exceptions(watched, make_rule, user):
    first = tomorrow_at(9)
    watched.put(
        vevent("Gym", first, "RRULE:FREQ=DAILY;COUNT=4", uid="gym"),
        vevent("Gym with Ben", first, moment_line("RECURRENCE-ID", first), uid="gym"),
    )
    rule = make_rule("updated", [watched], do("set_title", "[Sport] {{event.title}}"))
    [subject, *_] = (await overlapping(user.actor, [watched.id], days_from(first, 1, user.actor))).subjects
    for _ in range(2):
        await automation.trigger_rule(user.actor, rule.id, str(subject.record.handle.id))
    titles = [line for line in watched.text().splitlines() if line.startswith("SUMMARY")]
    assert sorted(titles) == ["SUMMARY:Gym with Ben", "SUMMARY:[Sport] Gym"]
    assert await rule.reasons() == [None, "unchanged"]


async def test_rules_run_for_each_write_of_a_burst(work, make_rule, user, run_jobs):
    make_rule("created", [work], do("notify", "{{event.title}}"))
    for title in "ABCDEFG":
        await create(user, work, title)
    await run_jobs()
    assert sorted(notices(user)) == list("ABCDEFG")


async def test_rules_that_the_first_release_postponed_still_run(work, make_rule, user, run_jobs):
    make_rule("created", [work], do("notify", "{{event.title}}"))
    await create(user, work, "Gym")
    with transaction() as db:
        db.exec(select(Job).where(Job.kind == "event.changed")).one().kind = "automation.postponed"
    await run_jobs()
    assert notices(user) == ["Gym"]
