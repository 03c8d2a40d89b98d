"""The three task tools, on task lists at real servers and on Kalends' own tasks."""

import json
from datetime import date, datetime

import pytest

from mcp_tools.registry import all_tools
from models.system.database import reading, transaction
from models.tables.calendars import Calendar
from models.values.errors import Conflict, Invalid, NotFound
from services import events, groups
from services.access import consent
from services.accounts import outside
from services.accounts.changes import raise_version
from services.audit import AuditFilter, browsing
from services.tasks import all_lists
from tests.fixtures.calendars import BERLIN, days, tomorrow_at, vcalendar
from tests.fixtures.task_lists import connect, vtodo
from ui.components.grants.presets import PRESETS

THREE = ["list_tasks", "save_task", "delete_task"]
ALARM = "BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:Now", "TRIGGER;RELATED=END:-PT15M", "END:VALARM"


async def listed(claude, **arguments):
    return {task["title"]: task for task in (await claude.call("list_tasks", **arguments))["tasks"]}


async def task_tools(claude):
    return [name for name in await claude.tools() if "task" in name]


def a_minute_passes(task_list):
    with transaction() as db:
        raise_version(db, [task_list.id])


@pytest.mark.parametrize("kind", ["radicale", "cyrus"])
async def test_an_assistant_and_a_task_app_work_on_one_list(kind, request, make_list, assistant):
    chores = await make_list(request.getfixturevalue(kind))
    chores.app.add_todo(summary="House", uid="house")
    chores.app.add_todo(summary="Bins", due=date(2030, 1, 7), rrule={"FREQ": "WEEKLY", "COUNT": 2})
    chores.add("Paint", "DUE:20300105T090000Z", "RELATED-TO:house", "X-APPLE-SORT-ORDER:7", *ALARM)
    claude = assistant(chores.shared("full+manage"))
    before = await listed(claude)
    assert [(title, task["due"], task["done"]) for title, task in before.items()] == [
        ("Paint", "2030-01-05T10:00:00+01:00", False),
        ("Bins", "2030-01-07", False),
        ("House", None, False),
    ]
    assert before["Paint"]["parent_id"] == before["House"]["task_id"]

    await claude.call("save_task", title="Milk", due="2030-02-01T18:00", priority="high", notes="Oat")
    await claude.call("save_task", task_id=before["Paint"]["task_id"], title="Varnish", done=True)
    moved_on = await claude.call("save_task", task_id=before["Bins"]["task_id"], done=True)
    assert (moved_on["due"], moved_on["done"]) == ("2030-01-14", False)
    assert [each["code"] for each in moved_on["warnings"]] == ["repeats"]
    assert (await claude.call("delete_task", task_id=before["House"]["task_id"]))["deleted"]

    todos = chores.todos()
    assert {title: todo.is_pending() for title, todo in todos.items()} == {
        "Milk": True,
        "Varnish": False,
        "Bins": True,
    }
    milk, varnish, bins = (todos[title].icalendar_component for title in ("Milk", "Varnish", "Bins"))
    assert (milk["DUE"].dt, milk["PRIORITY"]) == (datetime(2030, 2, 1, 18, tzinfo=BERLIN), 1)
    assert (varnish["RELATED-TO"], varnish["X-APPLE-SORT-ORDER"]) == ("house", "7")
    assert len(varnish.walk("VALARM")) == 1
    assert (bins["DUE"].dt, bins["RRULE"]["COUNT"]) == (date(2030, 1, 14), [1])

    todos["Milk"].complete()
    a_minute_passes(chores)
    assert list(await listed(claude)) == ["Bins"]
    assert list(await listed(claude, status="done")) == ["Varnish", "Milk"]

    series = "DTSTART:20300107T080000Z", "DUE:20300107T090000Z", "RRULE:FREQ=DAILY", "EXDATE:20300108T080000Z"
    chores.add("Pills", *series)
    a_minute_passes(chores)
    pills = (await listed(claude))["Pills"]["task_id"]
    await claude.call("save_task", task_id=pills, due="2030-01-07T12:00")
    assert (await claude.call("save_task", task_id=pills, done=True))["due"] == "2030-01-09T10:00:00+01:00"


@pytest.mark.parametrize("kind", ["radicale", "cyrus"])
async def test_the_tasks_of_a_mixed_collection_are_shared_apart_from_its_events(
    kind, request, make_list, assistant, user, make_group, run_jobs
):
    mixed = await make_list(request.getfixturevalue(kind), "Home", "VEVENT VTODO")
    [calendar] = (each for each in user.actor.calendars.values() if each.name == "Home")
    mixed.dav.add("Dentist", tomorrow_at(9))
    mixed.add("Taxes", f"DUE;VALUE=DATE:{tomorrow_at(9):%Y%m%d}")
    of_events = assistant(f"{calendar.id}=full+manage+private", allow=["planning"])
    of_tasks = assistant(mixed.shared("full+manage"), allow=["planning"])
    assert await task_tools(of_events) == []
    assert "create_event" not in await of_tasks.tools()
    [event] = (await of_events.call("get_availability", **days()))["events"]
    [task] = (await listed(of_tasks)).values()
    assert (event["title"], task["title"]) == ("Dentist", "Taxes")

    both = assistant(f"{calendar.id}=full+manage", mixed.shared("full+manage"))
    assert [each["name"] for each in (await both.call("list_calendars"))["calendars"]] == ["Home"]
    assert (await both.call("search_events", query="Taxes"))["events"] == []
    for tool, arguments in (
        ("get_availability", {**days(), "calendar_ids": [mixed.id]}),
        ("delete_event", {"event_id": task["task_id"].removeprefix("t")}),
        ("delete_task", {"task_id": f"t{event['event_id']}"}),
        ("list_tasks", {"list_id": calendar.id}),
    ):
        assert (await both.error(tool, **arguments))["type"] == "not_found"
    assert all(mixed.id not in preset.grants(user.actor.collections).calendars for preset in PRESETS)
    group_id = make_group(user)
    with pytest.raises(NotFound), transaction() as db:
        groups.attach_calendars(db, user.actor, group_id, [mixed.id], "read")
    await both.call("save_task", task_id=task["task_id"], done=True)
    await run_jobs()
    assert mixed.dav.titles() == ["Dentist"]


async def test_an_account_finds_its_task_lists_at_its_next_refresh_and_keeps_them_when_it_moves(
    server, user, radicale, dav_proxy, assistant
):
    radicale.calendar("Home", component="VEVENT VTODO")
    account_id = await connect(user, radicale)
    with transaction() as db:
        db.delete(db.get(Calendar, *user.actor.task_lists))
    claude = assistant(*(f"{each}=full" for each in user.actor.calendars))
    assert await outside.refresh_account(account_id) is None
    found = {each.id: each.name for each in user.actor.collections.values()}
    assert list(found.values()) == ["Home", "Home (tasks)"]
    assert await task_tools(claude) == []
    await outside.connect_caldav(
        user.actor, dav_proxy.url, radicale.username, radicale.password, account_id=account_id
    )
    assert {each.id: each.name for each in user.actor.collections.values() if not each.problem} == found


async def test_the_tools_are_small_and_listed_only_where_they_have_a_use(chores, assistant):
    assert await task_tools(assistant(chores.shared("title"))) == ["list_tasks"]
    assert await task_tools(assistant(chores.shared("title+create"))) == THREE
    assert await task_tools(assistant(allow=["tasks.read"])) == ["list_tasks"]
    assert await task_tools(assistant(allow=["tasks.read", "tasks.write"])) == THREE
    assert {*THREE, "primecal_tasks_list"} < set(await task_tools(assistant(allow=["tasks"])))
    on_the_wire = [all_tools()[name].listing.model_dump_json(exclude_none=True) for name in THREE]
    assert len("".join(on_the_wire)) < 2800
    for grant in ("busy", "full+people", "full+sync_target"):
        with pytest.raises(Invalid, match="task list"):
            assistant(chores.shared(grant))


async def test_hidden_tasks_and_fields_show_nowhere(chores, assistant):
    chores.add("Divorce", "CLASS:PRIVATE", "DUE:20300101T090000Z", uid="private")
    chores.add("Call", "DESCRIPTION:about therapy", "DUE;TZID=Nowhere:20300101T090000", uid="worded")
    series = "DUE;VALUE=DATE:20300107", "RRULE:FREQ=WEEKLY"
    later = vtodo("Therapy", "RECURRENCE-ID;VALUE=DATE:20300114", "DUE;VALUE=DATE:20300114")
    chores.dav.put(vcalendar(vtodo("Weekly", *series), later))
    chores.add("Forms", "RELATED-TO:private", "DESCRIPTION:blue ink", "PRIORITY:1", "LOCATION:Desk")
    everything = await listed(assistant(chores.shared("full+private")))
    assert everything["Forms"]["parent_id"] == everything["Divorce"]["task_id"]

    claude = assistant(chores.shared("full+manage"), hide=["therapy"])
    answer = await claude.call("list_tasks", status="all", limit=1)
    assert [(task["title"], task.get("parent_id")) for task in answer["tasks"]] == [("Forms", None)]
    assert (answer["complete"], answer["warnings"]) == (True, [])
    assert await listed(claude, query="therapy") == await listed(claude, due_to="2031-01-01") == {}
    for tool, arguments in (("list_tasks", {}), ("save_task", {"done": True}), ("delete_task", {})):
        missing = await claude.error(tool, task_id="t999", **arguments)
        for title in ("Divorce", "Call", "Weekly"):
            assert await claude.error(tool, task_id=everything[title]["task_id"], **arguments) == missing
    assert (await claude.call("save_task", title="therapy"))["title"] == "therapy"

    titles_only = assistant(chores.shared("title+create"))
    forms = (await listed(titles_only))["Forms"]
    assert forms.keys() == {"task_id", "title", "due", "done", "list_id"}
    answer = await titles_only.call("list_tasks", query="ink")
    assert (answer["tasks"], answer["warnings"][-1]["code"]) == ([], "titles_only")
    assert (await titles_only.error("save_task", task_id=forms["task_id"], done=True))["type"] == "not_found"


async def test_changes_wait_for_approval_are_audited_and_can_be_undone(chores, assistant, user):
    name = chores.add("Bins", "DUE;VALUE=DATE:20300107", "RRULE:FREQ=WEEKLY", *ALARM)
    original = chores.dav.text(name)
    claude = assistant(chores.shared("full+manage+approve"), allow=["planning"])
    task_id = (await listed(claude))["Bins"]["task_id"]
    held = await claude.call("save_task", task_id=task_id, done=True)
    assert chores.dav.text(name) == original
    with reading() as db:
        [item] = events.approval_list.list_approvals(db, user.actor)
    [item] = await events.approval_list.as_seen_now(user.actor, [item])
    assert (item.difference.before["When"], item.difference.after["When"]) == (
        "Due Mon 07 Jan 2030",
        "Due Mon 14 Jan 2030",
    )
    await events.decisions.approve(user.actor, held["approval_id"])
    outcome = await claude.call("get_approval", approval_id=held["approval_id"])
    assert (outcome["status"], outcome["task_id"]) == ("approved", task_id)
    assert (await listed(claude))["Bins"]["due"] == "2030-01-14"
    with reading() as db:
        [change] = events.undo.list_undoable(db, user.actor)
        entries = browsing.list_entries(db, user.actor, AuditFilter(calendar_id=chores.id), limit=20)
    assert {"list_tasks", "save_task", "approved_write"} <= {entry.tool for entry in entries}
    await events.undo.undo(user.actor, change.id)
    assert chores.dav.text(name) == original

    held = await claude.call("save_task", task_id=task_id, due="2030-01-08")
    await events.decisions.approve(user.actor, held["approval_id"])
    assert (await listed(claude))["Bins"]["due"] == "2030-01-08"
    held = await claude.call("delete_task", task_id=task_id)
    chores.dav.put(original, name)
    with pytest.raises(Conflict, match="The task was changed"):
        await events.decisions.approve(user.actor, held["approval_id"])

    own = await claude.call("save_task", title="Milk")
    ticked = await claude.call("save_task", task_id=own["task_id"], done=True)
    await claude.call("undo_change", change_id=ticked["change_id"])
    assert "Milk" in await listed(claude)
    chores.todos()["Milk"].complete()
    assert (await claude.call("delete_task", task_id=own["task_id"]))["pending"]
    with transaction() as db:
        consent.set_hidden_words(db, user.actor, claude.id, ["anything"])
    assert (await claude.error("undo_change", change_id=own["change_id"]))["type"] == "forbidden"


async def test_a_concurrent_edit_is_a_conflict_and_a_lost_reply_can_still_be_undone(
    make_list, radicale, dav_proxy, assistant, user, run_jobs
):
    chores = await make_list(radicale, url=dav_proxy.url)
    name = chores.add("Bins", uid="bins")
    claude = assistant(chores.shared("full+manage"))
    task_id = (await listed(claude))["Bins"]["task_id"]

    def edited_first(request, forward):
        chores.dav.put(vcalendar(vtodo("Paper", uid="bins")), name)
        return forward(request)

    def reply_lost(request, forward):
        answer = forward(request)
        answer.status = 502
        return answer

    dav_proxy.on("PUT", edited_first)
    error = await claude.error("save_task", task_id=task_id, done=True)
    assert (error["type"], error["message"][:20]) == ("conflict", "The task was changed")
    dav_proxy.on("PUT", reply_lost)
    assert (await claude.error("save_task", task_id=task_id, done=True))["reason"] == "outcome_unknown"
    await run_jobs()
    with reading() as db:
        [change] = events.undo.list_undoable(db, user.actor)
    assert (change.difference.title, change.difference.after["Done"]) == ("Paper", "yes")


async def test_an_answer_is_incomplete_where_a_list_or_a_task_cannot_be_read(
    make_list, radicale, dav_proxy, assistant
):
    chores, gone = [await make_list(radicale, name, url=dav_proxy.url) for name in ("Chores", "Gone")]
    chores.add("Bins", "DUE;VALUE=DATE:20300107")
    dav_proxy.rewrite("20300107", "soon")
    gone.dav.remove()
    answer = await assistant(chores.shared("full"), gone.shared("full")).call("list_tasks")
    assert ([task["title"] for task in answer["tasks"]], answer["complete"]) == (["Bins"], False)
    assert [(each["code"], each["list_id"]) for each in answer["warnings"]] == [
        ("task_unreadable", str(chores.id)),
        ("list_unreadable", str(gone.id)),
    ]
    claude = assistant(chores.shared("full+create"), gone.shared("full"))
    found = await claude.call("list_tasks", task_id=(await claude.call("save_task", title="Milk"))["task_id"])
    assert (found["complete"], found["warnings"]) == (True, [])


async def test_a_few_tasks_do_not_fetch_the_many_events_beside_them(
    make_list, radicale, dav_proxy, assistant, monkeypatch
):
    monkeypatch.setattr("providers.caldav.reading.MULTIGET_SIZE", 1)
    mixed = await make_list(radicale, "Home", "VEVENT VTODO", url=dav_proxy.url)
    event = mixed.dav.add("Dentist", tomorrow_at(9))
    claude = assistant(mixed.shared("full"))
    assert await listed(claude) == {}
    mixed.add("Taxes")
    a_minute_passes(mixed)
    assert list(await listed(claude)) == ["Taxes"]
    assert not any(event.encode() in request.body for request in dav_proxy.asked("REPORT"))


async def test_pages_run_through_all_lists_in_order_and_keep_their_size(chores, assistant):
    claude = assistant(chores.shared("full+create"), allow=["tasks.read", "tasks.write"])
    assert "Chores" in (await claude.error("save_task", title="Where?"))["message"]
    expected = []
    for due in ("2030-01-07T09:00", "2030-01-07", None):
        for place in ("kalends", "kalends", "chores"):
            expected.append((await claude.call("save_task", title="A", due=due, list_id=place))["task_id"])
    found, cursor = [], None
    for _ in expected:
        page = await claude.call("list_tasks", limit=1, cursor=cursor)
        found, cursor = found + [task["task_id"] for task in page["tasks"]], page.get("next_cursor")
        assert page["complete"] is (cursor is None)
    assert (found, cursor) == (expected, None)
    afternoon = await claude.call("list_tasks", due_from="2030-01-07T12:00", due_to="2030-01-07T13:00")
    assert [task["task_id"] for task in afternoon["tasks"]] == expected[3:6]
    assert (await claude.error("list_tasks", cursor="x"))["type"] == "validation_error"

    for _ in range(3):
        chores.add("Long", "CATEGORIES:" + ",".join(f"{number}{'x' * 290}" for number in range(100)))
    a_minute_passes(chores)
    page = await claude.call("list_tasks", query="long")
    assert len(json.dumps(page)) < 60_000
    rest = await claude.call("list_tasks", query="long", cursor=page["next_cursor"])
    assert rest["tasks"][0]["task_id"] not in [task["task_id"] for task in page["tasks"]]


@pytest.mark.parametrize("place", ["kalends", "chores"])
async def test_only_named_fields_change_and_long_notes_are_not_lost_by_accident(place, chores, assistant):
    claude = assistant(chores.shared("full+create"), allow=["tasks.read", "tasks.write"])
    made = await claude.call(
        "save_task", list_id=place, title="Taxes", due="2030-05-31", priority="high", notes="x" * 300
    )
    task_id = made["task_id"]
    assert made["notes_cut"]
    assert (await claude.call("save_task", task_id=task_id, done=True)) | {"change_id": 0} == made | {
        "done": True,
        "change_id": 0,
    }
    assert (await listed(claude, task_id=task_id))["Taxes"]["notes"] == "x" * 300
    assert (await claude.error("save_task", task_id=task_id, notes="y"))["reason"] == "lossy_description"
    other = "chores" if place == "kalends" else "kalends"
    assert (
        "cannot move"
        in (await claude.error("save_task", task_id=task_id, list_id=other, done=False))["message"]
    )
    after = await claude.call(
        "save_task", task_id=task_id, done=False, notes="y", clear=["due", "notes", "priority"]
    )
    assert (after["done"], after["due"], after["notes"], after.get("priority")) == (False, None, "y", None)
    await claude.call("delete_task", task_id=task_id)
    assert await listed(claude, status="all") == {}


async def test_a_write_to_a_repeating_task_says_what_becomes_of_its_other_dates(chores, assistant):
    chores.add("Bins", "DUE;VALUE=DATE:20300107", "RRULE:FREQ=WEEKLY")
    claude = assistant(chores.shared("full+manage"))
    task_id = (await listed(claude))["Bins"]["task_id"]
    await claude.call("save_task", task_id=task_id, done=True)
    assert "due" in (await claude.error("save_task", task_id=task_id, done=False))["message"]
    [warning] = (await claude.call("save_task", task_id=task_id, due="2030-01-07"))["warnings"]
    assert "later dates" in warning["message"]


async def test_a_stale_page_skips_no_date_of_a_task_that_has_only_a_start(chores, user):
    chores.add("Water", "DTSTART;VALUE=DATE:20300107", "RRULE:FREQ=WEEKLY")
    [shown] = (await all_lists.find_tasks(user.actor, all_lists.Wanted(), limit=1)).tasks
    assert (await all_lists.tick(user.actor, shown, done=True)).starts == date(2030, 1, 14)
    with pytest.raises(Conflict):
        await all_lists.tick(user.actor, shown, done=True)


async def test_an_answer_says_that_a_list_which_it_names_cannot_be_read(chores, assistant):
    answer = await assistant(chores.shared("full"), allow=["tasks.write"]).call("list_tasks")
    assert [each["list_id"] for each in answer["lists"]] == ["kalends", str(chores.id)]
    assert [each["code"] for each in answer["warnings"]] == ["write_only"]


async def test_own_tasks_keep_their_rules_under_the_three_tools(assistant):
    full = assistant(allow=["tasks"])
    vat = await full.call(
        "primecal_tasks_create", title="VAT", dueDate="2030-01-10", repeat={"frequency": "monthly"}
    )
    secret = await full.call("primecal_tasks_create", title="Therapy")
    claude = assistant(allow=["tasks.read", "tasks.write"], hide=["therapy"])
    assert (await claude.error("primecal_tasks_list"))["type"] == "forbidden"
    assert (await claude.error("delete_task", task_id=secret["id"]))["type"] == "not_found"
    [warning] = (await claude.call("save_task", task_id=vat["id"], done=True))["warnings"]
    assert [(task["task_id"], task["due"]) for task in (await listed(claude)).values()] == [
        (warning["task_id"], "2030-02-10")
    ]
    blind = assistant(allow=["tasks.write"])
    assert (await blind.call("save_task", task_id=secret["id"], priority="low")).keys() == {
        "task_id",
        "warnings",
    }
