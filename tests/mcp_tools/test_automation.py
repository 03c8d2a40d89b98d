"""The automation tools: a rule shows and does no more for an assistant than it could see or do itself."""

import json

import pytest
from sqlmodel import update

from models.system.database import read, write
from models.tables.groups import GroupCalendar
from models.values.errors import Forbidden
from models.values.events import EventDraft
from services import automation, tasks
from services.access import access_actor, consent
from services.automation import Condition
from services.events.write import operations
from services.events.write.approval import decisions
from services.events.write.history import undo
from tests.fixtures.automation import do, notices, on_both_kinds
from tests.fixtures.calendars import at, day, days, tomorrow_at
from tests.fixtures.instance import both_databases

LIST, GET, TRIGGER, AUDIT = (
    f"primecal_automation_rules_{name}" for name in ("list", "get", "trigger", "audit_list")
)
TIMES = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
TAG = do("add_tag", "Ruled")


def may_run(*rules):
    return ["automation", f"automation.rules.trigger={','.join(str(rule.id) for rule in rules)}"]


async def ids_by_title(claude):
    return {
        each.get("title"): each.get("event_id")
        for each in (await claude.call("get_availability", **days()))["events"]
    }


@both_databases
async def test_rules_are_listed_triggered_and_audited_with_filters_and_pages(work, make_rule, assistant):
    for offset, title in enumerate(["Gym", "Lunch", "Gym"], 1):
        work.add(title, at(offset, 9))
    rule = make_rule("created", [work], TAG, when=[Condition(value="gym")], name="Tag sport")
    claude = assistant(work.shared("full+manage"), allow=may_run(rule))
    assert (await claude.call(TRIGGER, ruleId=rule.id))["runs"] == {"success": 2, "skipped": 1}
    shown = await claude.call(GET, ruleId=rule.id)
    assert (shown["name"], shown["executionCount"], shown["canTrigger"]) == ("Tag sport", 2, True)
    assert shown["conditions"] == [
        {"field": "title", "operator": "contains", "value": "gym", "negated": False}
    ]
    assert shown["lastExecutedAt"].endswith("+00:00")
    assert await claude.call(LIST) == [shown] == (await claude.read("primecal://automation-summary"))["rules"]
    page = await claude.result(AUDIT, ruleId=rule.id, page=2, limit=2)
    (oldest,), paging = (json.loads(part.text) for part in page.content)
    assert paging == {"page": 2, "limit": 2, "total": 3, "hasMore": False}
    assert (oldest["conditions"][0]["held"], oldest["actions"]) == (
        True,
        [{"type": "add_tag", "status": "success"}],
    )
    for filters, count in [
        ({"status": "skipped"}, 1),
        ({"fromDate": str(day(-1)), "toDate": str(day())}, 3),
        ({"fromDate": str(day(1))}, 0),
        ({"toDate": oldest["executedAt"]}, 1),
        ({"page": 10**9}, 0),
    ]:
        assert len(await claude.call(AUDIT, ruleId=rule.id, **filters)) == count, filters
    assert (await claude.error(AUDIT, ruleId=rule.id, fromDate="soon"))["type"] == "validation_error"


async def test_triggering_needs_the_rule_in_an_explicit_scope_and_turned_on(make_rule, assistant, user):
    granted, other = (make_rule("manual", [], do("notify", text)) for text in ("Granted", "Other"))
    assert TRIGGER not in await assistant(allow=["automation"]).tools()
    claude = assistant(allow=[f"automation={granted.id}"])
    assert [each["id"] for each in await claude.call(LIST)] == [granted.id]
    assert await claude.error(TRIGGER, ruleId=other.id) == await claude.error(TRIGGER, ruleId=999)
    assert (await claude.error(GET, ruleId=other.id))["type"] == "not_found"
    await claude.call(TRIGGER, ruleId=granted.id)
    await write(automation.set_enabled, user.actor, granted.id, False)
    assert (await claude.error(TRIGGER, ruleId=granted.id))["type"] == "conflict"
    assert notices(user) == ["Granted"]
    with pytest.raises(Forbidden):
        await write(automation.set_enabled, await read(access_actor, claude.id), granted.id, True)


@on_both_kinds
async def test_a_trigger_reaches_only_events_that_the_access_could_edit(watched, make_rule, assistant, user):
    watched.add("The user's", tomorrow_at(11))
    watched.add("Private", tomorrow_at(13), "CLASS:PRIVATE")
    rule = make_rule("created", [watched], TAG, do("notify", "{{event.title}}"))
    reader = assistant(watched.shared("full"), allow=may_run(rule))
    assert (await reader.error(TRIGGER, ruleId=rule.id))["type"] == "forbidden"
    writer = assistant(watched.shared("full+create"), allow=may_run(rule))
    await writer.call("create_event", title="Its own", **TIMES)
    users_event = (await ids_by_title(writer))["The user's"]
    assert (await writer.error(TRIGGER, ruleId=rule.id, eventId=users_event))["type"] == "not_found"
    assert (await writer.call(TRIGGER, ruleId=rule.id))["runs"] == {"success": 1}
    manager = assistant(watched.shared("full+manage"), allow=may_run(rule))
    await manager.call(TRIGGER, ruleId=rule.id, eventId=users_event)
    assert notices(user) == ["Its own", "The user's"]
    assert (await manager.call(TRIGGER, ruleId=rule.id))["runs"] == {"success": 2}
    assert watched.text().count("CATEGORIES:Ruled") == 2


@on_both_kinds
async def test_a_triggered_rule_waits_for_approval(watched, make_rule, assistant, rule_clock, user):
    watched.add("Dentist", tomorrow_at(9))
    edit, cancel = (
        make_rule("updated", [watched], TAG, do("set_title", "New")),
        make_rule("updated", [watched], do("cancel")),
    )
    claude = assistant(watched.shared("full+manage+approve"), allow=may_run(edit, cancel))
    before = watched.text()
    for rule in (cancel, edit):
        answer = await claude.call(TRIGGER, ruleId=rule.id)
        assert (answer["pending"], len(answer["approvals"])) == (True, 1)
    await rule_clock.scan()
    assert watched.text() == before
    await decisions.approve(user.actor, answer["approvals"][0]["approval_id"])
    await rule_clock.scan()
    assert {"SUMMARY:New", "CATEGORIES:Ruled"} <= set(watched.text().splitlines())
    assert [len(await rule.runs()) for rule in (cancel, edit)] == [1, 1]
    (held,) = (await claude.call(TRIGGER, ruleId=cancel.id))["approvals"]
    await decisions.approve(user.actor, held["approval_id"])
    assert {"SUMMARY:New", "STATUS:CANCELLED"} <= set(watched.text().splitlines())


@on_both_kinds
async def test_the_owners_rights_never_stand_in_for_those_of_a_revoked_or_paused_assistant(
    watched, make_rule, assistant, rule_clock, run_jobs, user
):
    rule = make_rule("created", [watched], TAG)
    await run_jobs()
    revoked, paused = (assistant(watched.shared("full+manage")) for _ in range(2))
    for claude in (revoked, paused):
        await claude.call("create_event", title="Dentist", **TIMES)
    await write(consent.revoke_access, user.actor, revoked.id)
    await write(consent.set_paused, user.actor, paused.id, paused=True)
    await rule_clock.scan()
    await rule_clock.scan()
    assert await rule.statuses() == ["failure"] * 2
    assert "Ruled" not in watched.text()


async def test_a_move_needs_the_target_and_gets_around_neither_approval_nor_a_level(
    work, personal, make_rule, assistant, run_jobs
):
    work.add("The user's", tomorrow_at(11))
    rule = make_rule("created", [work], do("move", calendar_id=personal.id))
    for grants in (
        [work.shared("full+create")],
        [work.shared("busy+create"), personal.shared("full+create")],
    ):
        await assistant(*grants).call("create_event", title="Stays", calendar_id=work.id, **TIMES)
    await run_jobs()
    assert await rule.reasons() == ["forbidden"] * 2
    asking = assistant(
        work.shared("full+manage+approve"), personal.shared("full+manage"), allow=may_run(rule)
    )
    await asking.call(TRIGGER, ruleId=rule.id)
    assert (await rule.reasons())[2:] == ["needs_approval"] * 3
    await asking.call("create_event", title="Moves", calendar_id=work.id, **TIMES)
    await run_jobs()
    assert [line for line in personal.text().splitlines() if "SUMMARY" in line] == ["SUMMARY:Moves"]


async def test_placeholders_copy_nothing_that_the_assistant_cannot_see(
    work, make_rule, assistant, run_jobs, user
):
    secret = "{{event.description}}"
    actions = (
        do("set_title", secret),
        do("create_task", secret),
        do("create_task", "{{event.title}}"),
        do("notify", secret),
    )
    rule = make_rule("created", [work], *actions)
    for allow in (["tasks"], []):
        await assistant(work.shared("title+create"), allow=allow).call(
            "create_event", title="Call", description="Code", **TIMES
        )
    await run_jobs()
    assert await rule.reasons() == [
        "not_visible",
        "not_visible",
        None,
        None,
        "not_visible",
        "not_visible",
        "forbidden",
        None,
    ]
    assert [view.task.title for view in (await read(tasks.list_tasks, user.actor)).tasks] == ["Call"]
    assert (work.text().count("SUMMARY:Call"), notices(user)) == (2, ["Code", "Code"])


async def test_a_members_rule_cannot_borrow_the_rights_of_the_owners_assistant(
    work, make_user, make_group, make_rule, assistant, run_jobs, user
):
    ben = make_user("Ben")
    group_id = make_group(user, ben, calendars={work.id: "write"})
    rule = make_rule("created", [work], TAG, do("notify", "{{event.title}}"), owner=ben)
    await write(
        lambda db: db.exec(
            update(GroupCalendar).where(GroupCalendar.group_id == group_id).values(permission="read")
        )
    )
    await assistant(work.shared("full+manage")).call("create_event", title="Open", **TIMES)
    private = EventDraft(title="Private", start=tomorrow_at(9), end=tomorrow_at(10), private=True)
    await operations.create_event(user.actor, work.id, private)
    await run_jobs()
    assert (await rule.reasons(), notices(ben)) == (["forbidden", None], ["Open"])


async def test_tools_show_no_secrets_unshared_calendars_or_details_below_full(
    work, personal, make_rule, assistant, receiver
):
    hook = do(
        "webhook", '{"key": "in-the-body"}', url=f"{receiver.url}/in-the-path", headers="X-Key: in-a-header"
    )
    password = Condition(field="webhook", path="token", operator="equals", value="in-the-data")
    rule = make_rule(
        "webhook",
        [work],
        hook,
        do("move", calendar_id=personal.id),
        when=[password, Condition(value="gym")],
        name="Gym goes to Personal",
    )
    claude = assistant(work.shared("full"), allow=["automation"])
    shown = await claude.call(GET, ruleId=rule.id)
    assert shown["actions"] == [{"type": "webhook"}, {"type": "move"}]
    assert [each.get("value") for each in shown["conditions"]] == [None, "gym"]
    assert not any(text in json.dumps(shown) for text in (*rule.secrets, "in-the", "127.0.0.1", "Personal"))
    for grants in ([work.shared("title")], []):
        lesser = assistant(*grants, allow=["automation"])
        (listed,) = await lesser.call(LIST)
        assert not {"conditions", "executionCount", "lastExecutedAt"} & set(listed)
        assert listed["calendarIds"] == [work.id] * len(grants)
        assert (await lesser.error(AUDIT, ruleId=rule.id))["type"] == "forbidden"


@both_databases
async def test_runs_and_counters_leave_out_hidden_events(work, make_rule, assistant, user, run_jobs):
    work.add("Gym", tomorrow_at(7))
    work.add("Hidden later", tomorrow_at(8), uid="later")
    work.add("Therapy", tomorrow_at(11))
    work.add("Private", tomorrow_at(13), "CLASS:PRIVATE")
    rule = make_rule("created", [work], do("notify", "Not therapy?"), name="Therapy notes")
    claude = assistant(work.shared("full+create"), allow=["automation"], hide=["therapy"])
    await automation.trigger_rule(user.actor, rule.id)
    work.add("Hidden later", tomorrow_at(8), "LOCATION:Therapy room", uid="later")
    own = await claude.call("create_event", title="My own therapy probe", **TIMES)
    await run_jobs()
    runs = await claude.call(AUDIT, ruleId=rule.id)
    assert [run["eventId"] for run in runs] == [own["event_id"], (await ids_by_title(claude))["Gym"]]
    shown = await claude.call(GET, ruleId=rule.id)
    assert shown["executionCount"] == 2
    assert "therapy" not in json.dumps(shown).lower()
    for grant, count in (("full", 4), ("full+private", 5)):
        assert (await assistant(work.shared(grant), allow=["automation"]).call(GET, ruleId=rule.id))[
            "executionCount"
        ] == count


async def test_an_assistant_cannot_spend_the_word_with_which_a_rule_hides_events(
    work, make_rule, assistant, user
):
    work.add("Dr Lee", tomorrow_at(9))
    actions = (do("add_tag", "Confidential"), do("create_task", "{{rule.name}}"))
    rule = make_rule("created", [work], *actions, name="Confidential visits")
    claude = assistant(work.shared("full+manage"), allow=[*may_run(rule), "tasks"], hide=["confidential"])
    await claude.call(TRIGGER, ruleId=rule.id)
    assert await rule.reasons() == ["not_visible"] * 2
    await automation.trigger_rule(user.actor, rule.id)
    assert await ids_by_title(claude) == {None: None}


async def test_runs_reach_no_further_back_than_an_assistant_may_look(
    work, make_rule, assistant, user, instance, rule_clock
):
    instance.settings.lookback_days = 7
    rule = make_rule("created", [work], do("notify", "New"))
    for offset in (-30, 1):
        draft = EventDraft(title="Gym", start=at(offset, 9), end=at(offset, 10))
        await operations.create_event(user.actor, work.id, draft)
    claude = assistant(work.shared("full"), allow=["automation"])
    for offset, seen in ((1, 1), (10, 0)):
        await rule_clock.reach(at(offset, 12))
        assert (len(await rule.runs()), len(await claude.call(AUDIT))) == (2, seen)


async def test_what_a_triggered_rule_changed_and_moved_can_be_undone(
    work, personal, make_rule, assistant, user
):
    work.add("Gym", tomorrow_at(9), "RRULE:FREQ=DAILY;COUNT=3")
    before = work.text()
    rule = make_rule("created", [work], TAG, do("move", calendar_id=personal.id))
    claude = assistant(work.shared("full+manage"), personal.shared("full+manage"), allow=may_run(rule))
    await claude.call(TRIGGER, ruleId=rule.id)
    assert "CATEGORIES:Ruled" in personal.text()
    assert await undo.undo_all(user.actor, await read(undo.list_undoable, user.actor)) == []
    assert (work.text(), "VEVENT" in personal.text()) == (before, False)
