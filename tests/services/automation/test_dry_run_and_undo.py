"""A run does what its dry run shows, and what it changes is audited and can be undone."""

import csv
from datetime import timedelta

import pytest
from sqlmodel import select

from models.system.database import read, write
from models.tables.audit import AuditEntry
from models.values.errors import Conflict, ProviderError
from models.values.events import EventChange, Scope, Window
from providers.ical.details import COPY_MARKER
from services import automation
from services.audit.export import as_csv
from services.audit.filters import AuditFilter
from services.automation import Condition, Trigger
from services.automation.running.dry_run import dry_run
from services.automation.running.subjects import find_again, overlapping
from services.events.write import apply, operations
from services.events.write.history import undo
from tests.fixtures.automation import do, notices, on_both_kinds
from tests.fixtures.calendars import at, tomorrow_at
from tests.fixtures.instance import both_databases

TRAINING = [Condition(value="training")]
WEEKLY = "RRULE:FREQ=WEEKLY;COUNT=30"


async def definition_of(rule):
    return (await automation.get_rule(rule.owner.actor, rule.id)).definition


async def preview(rule, sample=""):
    return await dry_run(rule.owner.actor, await definition_of(rule), sample)


async def events_in(user, calendar):
    found = await overlapping(user.actor, [calendar.id], Window(at(-60, 0), at(300, 0)))
    return [subject.event for subject in found.subjects]


async def undo_everything(user):
    changes = await read(undo.list_undoable, user.actor)
    assert await undo.undo_all(user.actor, changes) == []
    return [change.assistant for change in changes]


async def audited_writes():
    rows = await read(lambda db: db.exec(select(AuditEntry).where(AuditEntry.is_write)).all())
    return [(row.access_name, row.calendar_ids, row.outcome) for row in rows]


@on_both_kinds
async def test_run_now_cancels_only_the_dates_that_its_dry_run_lists_and_can_be_undone(
    watched, make_rule, user
):
    watched.add("Training", at(-18, 9), WEEKLY)
    rule, before = (
        make_rule("created", [watched], do("cancel"), when=TRAINING),
        await events_in(user, watched),
    )
    shown = await preview(rule)
    assert [match.effects for match in shown.matches] == [["Would cancel this date."]] * 4

    await automation.trigger_rule(user.actor, rule.id)

    gone = {each.key for each in before} - {each.key for each in await events_in(user, watched)}
    assert gone == {match.event.key for match in shown.matches}
    assert await audited_writes() == [("Rule “A rule”", f",{watched.id},", "ok")] * 4
    assert await undo_everything(user) == ["Rule “A rule”"] * 4
    assert len(await events_in(user, watched)) == 30


@pytest.mark.parametrize("trigger", ["created", "updated", "relative", "schedule", "webhook", "manual"])
@pytest.mark.parametrize("kind", ["set_title", "cancel", "move", "notify"])
async def test_a_run_acts_on_just_the_events_that_its_dry_run_lists(
    work, personal, make_rule, user, trigger, kind
):
    work.add("Training", at(-18, 9), WEEKLY)
    work.add("Late training", at(20, 9))
    work.add("Lunch", at(2, 12))
    action = do("move", calendar_id=personal.id) if kind == "move" else do(kind, "Gym: {{event.title}}")
    rule = make_rule(Trigger(kind=trigger, days=14), [work], action, when=TRAINING)
    shown = await preview(rule)
    await automation.trigger_rule(user.actor, rule.id)
    acted = [view.run.event_id for view in await rule.runs() if view.run.status == "success"]
    assert acted == [match.event.key for match in shown.matches] != []
    assert (
        len(await undo_everything(user))
        == len(await audited_writes())
        == (0 if kind == "notify" else len(acted))
    )
    assert {each.title for each in await events_in(user, work)} == {"Training", "Late training", "Lunch"}
    assert len(await events_in(user, work)) == 32


async def test_a_confirmed_run_leaves_what_came_after_its_dry_run(work, make_rule, user):
    work.add("Training", tomorrow_at(9))
    rule = make_rule("created", [work], do("cancel"), when=TRAINING)
    shown = await preview(rule)
    work.add("New training", tomorrow_at(11))
    await automation.trigger_rule(user.actor, rule.id, shown=shown)
    assert [each.title for each in await events_in(user, work)] == ["New training"]
    edited = shown.definition.model_copy(update={"conditions": ()})
    await write(automation.save_rule, user.actor, rule.id, edited)
    with pytest.raises(Conflict, match="edited meanwhile"):
        await automation.trigger_rule(user.actor, rule.id, shown=shown)


@both_databases
async def test_a_change_can_be_undone_after_its_rule_is_deleted_and_no_change_leaves_no_row(
    work, make_rule, user
):
    work.add("Training", tomorrow_at(9))
    rule = make_rule("created", [work], do("add_tag", "Sport"))
    for _ in range(2):
        await automation.trigger_rule(user.actor, rule.id)
    await write(automation.delete_rule, user.actor, rule.id)
    assert await read(undo.authors_of_changes, user.actor) == [(None, rule.id, "Rule “A rule”", 1)]
    assert len(await audited_writes()) == len(await undo_everything(user)) == 1
    assert "Sport" not in work.text()


async def test_a_rules_write_whose_reply_was_lost_can_be_undone(
    outside, make_rule, user, run_jobs, monkeypatch
):
    async def reply_lost(*arguments, send=apply._send):
        await send(*arguments)
        raise ProviderError("No answer.")

    outside.add("Training", tomorrow_at(9))
    rule = make_rule("created", [outside], do("set_title", "Gym"))
    monkeypatch.setattr(apply, "_send", reply_lost)
    await automation.trigger_rule(user.actor, rule.id)
    await run_jobs()
    assert await undo_everything(user) == ["Rule “A rule”"]
    assert "SUMMARY:Training" in outside.text()


async def test_a_rule_on_changes_passes_over_synced_copies_in_both_kinds_of_run(work, make_rule, user):
    work.add("Training", tomorrow_at(9), f"{COPY_MARKER}:abc")
    rule = make_rule("created", [work], do("notify", "Seen"))
    await automation.trigger_rule(user.actor, rule.id)
    assert ((await preview(rule)).matches, notices(user)) == ([], [])


async def test_sample_data_limits_both_kinds_of_run_to_the_event_that_it_names(work, make_rule, user):
    work.add("Training", at(5, 9))
    [event] = await events_in(user, work)
    rule = make_rule("webhook", [work], do("notify", "{{event.title}} {{webhook.note}}"))
    shown = await preview(rule, f'{{"eventId": "{event.key}", "note": "is full"}}')
    await automation.trigger_rule(user.actor, rule.id, shown=shown)
    assert [match.effects for match in shown.matches] == [["Would tell me “Training is full”."]]
    assert notices(user) == ["Training is full"]


async def test_a_dry_run_foresees_an_edit_that_fails(work, make_rule, user):
    work.add("Training", tomorrow_at(9))
    rule = make_rule("created", [work], do("set_title", "{{event.location}}"))
    [match] = (await preview(rule)).matches
    await automation.trigger_rule(user.actor, rule.id)
    assert "would fail" in match.effects[0]
    assert await rule.statuses() == ["failure"]


async def test_a_suffix_is_renewed_when_its_value_changes_and_a_persons_words_stay(
    work, make_rule, user, run_jobs
):
    work.add("Trip (2020-01-01)", tomorrow_at(9))
    make_rule("updated", [work], do("set_title", "{{event.title}} ({{event.date}})"))
    make_rule("updated", [work], do("set_title", "{{event.title}} @ {{event.location}}"))
    [event] = await events_in(user, work)
    for days, place in ((2, "Rome"), (3, "Oslo"), (4, "Oslo")):
        change = EventChange(start=at(days, 9), end=at(days, 9) + timedelta(hours=1), location=place)
        await operations.update_event(user.actor, event.key, change)
        await run_jobs()
        [event] = await events_in(user, work)
        assert event.title == f"Trip (2020-01-01) ({at(days, 9):%Y-%m-%d}) @ {place}"


async def test_a_run_names_its_comparison_but_no_value_that_the_rule_got_later(work, make_rule, user):
    work.add("Lunch", tomorrow_at(12))
    rule = make_rule("created", [work], do("cancel"), when=TRAINING)
    await automation.trigger_rule(user.actor, rule.id)
    [run], definition = await rule.runs(), await definition_of(rule)
    assert run.comparisons(definition, {}) == [("Its title contains “training”", False)]
    edited = definition.model_copy(update={"conditions": (Condition(value="lunch"),)})
    assert run.comparisons(edited, {}) == [("Title contains …", False)]


async def test_a_runs_event_is_found_in_the_calendar_that_it_moved_to(work, personal, make_rule, user):
    work.add("Training", tomorrow_at(9), WEEKLY)
    rule = make_rule("created", [work], do("move", calendar_id=personal.id))
    await automation.trigger_rule(user.actor, rule.id)
    [view] = await rule.runs()
    found = await find_again(user.actor, view.run.event_id)
    assert (found.calendar.id, found.event.start) == (personal.id, tomorrow_at(9))


@on_both_kinds
@pytest.mark.parametrize("days_later", [0, 1])
async def test_a_runs_event_is_found_after_its_series_has_got_new_times(watched, make_rule, user, days_later):
    watched.add("Training", at(-18, 9), WEEKLY)
    watched.add("Lunch", at(10, 9))
    rule = make_rule("created", [watched], do("notify", "Seen"), when=TRAINING)
    [_, second, *_] = (await preview(rule)).matches
    change = EventChange(start=at(10 + days_later, 14), end=at(10 + days_later, 15))
    await operations.update_event(user.actor, second.event.key, change, Scope.SERIES)
    found = await find_again(user.actor, second.event.key)
    assert (found.event.title, found.event.start) == ("Training", change.start)
    await operations.delete_event(user.actor, found.event_id, Scope.SERIES)
    assert await find_again(user.actor, second.event.key) is None


async def test_the_exported_log_says_that_a_rule_made_its_change(work, make_rule, user):
    work.add("Training", tomorrow_at(9))
    await automation.trigger_rule(user.actor, make_rule("created", [work], do("cancel")).id)
    rows = csv.DictReader("".join(as_csv(user.actor, AuditFilter(who="others"))).splitlines())
    assert [(row["assistant"], row["by"]) for row in rows] == [("Rule “A rule”", "rule")]
