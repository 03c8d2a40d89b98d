import asyncio
import json
import random
from datetime import date

import httpx
import pytest
from sqlalchemy import event

from models.system.database import transaction
from models.tables.groups import Group
from models.tables.tasks import PRIORITIES
from services import tasks
from services.tasks import TaskFields, TaskFilter, labels
from services.tasks.calendar import own_calendar
from tests.fixtures.instance import both_databases
from tests.fixtures.tasks import notices_of, titles

CREATE, UPDATE, LIST = "primecal_tasks_create", "primecal_tasks_update", "primecal_tasks_list"
FOCUS, DEPEND = "primecal_tasks_focus_list", "primecal_tasks_dependencies_add"


async def new(who, title, **fields):
    return (await who.call(CREATE, title=title, **fields))["id"]


async def test_the_three_families_offer_the_29_tools(organiser):
    assert len([name for name in await organiser.tools() if name.startswith("primecal_")]) == 29


@both_databases
async def test_a_task_is_created_changed_cleared_and_deleted(organiser):
    given = {
        "title": "Tax return",
        "body": "Find the receipts",
        "priority": "high",
        "dueDate": "2027-03-31",
        "place": "Home",
        "color": "#3b82f6",
        "durationMinutes": 90,
        "context": "admin",
        "preferredWindowStartHour": 0,
        "preferredWindowEndHour": 23,
    }
    task = await organiser.call(CREATE, **given)
    assert task.items() >= {**given, "status": "todo", "scheduledStart": None}.items()

    done = await organiser.call(
        UPDATE, id=task["id"], status="done", dueDate="2027-03-30T10:00Z", clear="place"
    )
    assert (done["dueDate"], done["place"], done["body"]) == (
        "2027-03-30T12:00:00+02:00",
        None,
        given["body"],
    )
    assert done["completedAt"].startswith("2027-03-22T07:0")
    assert await organiser.call(LIST) == [done]

    await organiser.call("primecal_tasks_delete", taskId=task["id"])
    assert await organiser.call(LIST) == []


async def test_input_out_of_range_is_refused_with_its_bound(organiser):
    for fields, named in [
        ({"durationMinutes": 0}, "1"),
        ({"durationMinutes": 1441}, "1440"),
        ({"preferredWindowEndHour": 24}, "23"),
        ({"preferredWindowStartHour": 17, "preferredWindowEndHour": 9}, "end after"),
        ({"context": "nap"}, "deep_work"),
        ({"title": "x" * 241}, "240"),
        ({"dueDate": "03/04/2027"}, "dueDate"),
        ({"dueDate": "9999-12-31"}, "2999"),
        ({"color": "url(x)"}, "hex"),
        ({"scheduledStart": "2027-03-23T10:00", "scheduledEnd": "2027-03-23T09:00"}, "1440"),
    ]:
        error = await organiser.error(CREATE, **{"title": "A", **fields})
        assert (error["type"], named in error["message"]) == ("validation_error", True), error
    assert await organiser.call(LIST) == []


@both_databases
async def test_lists_filter_by_status_priority_label_text_and_due_range(organiser):
    label = (await organiser.call("primecal_tasks_labels_create", name="Home"))["id"]
    await new(organiser, "Straße fegen", labelIds=[label], dueDate="2027-03-28")
    await new(organiser, "Pay 100%", priority="high", dueDate="2027-03-28T23:30")
    await new(organiser, "Call", body="ÄRZTIN", status="done", dueDate="2027-03-29T00:30")
    await new(organiser, "Read", status="in_progress")
    for wanted, expected in [
        ({}, ["Read", "Pay 100%", "Straße fegen", "Call"]),
        ({"status": "done"}, ["Call"]),
        ({"priority": "high"}, ["Pay 100%"]),
        ({"labelId": label}, ["Straße fegen"]),
        ({"search": "ärztin"}, ["Call"]),
        ({"search": "fegen STRASSE"}, ["Straße fegen"]),
        ({"search": "%"}, ["Pay 100%"]),
        ({"dueFrom": "2027-03-28", "dueTo": "2027-03-28"}, ["Pay 100%", "Straße fegen"]),
        ({"dueFrom": "2027-03-29"}, ["Call"]),
    ]:
        assert titles(await organiser.call(LIST, **wanted)) == expected, wanted


@pytest.mark.parametrize("wanted", [{}, {"dueFrom": "2027-01-01"}])
async def test_pages_hold_each_task_once_even_if_some_are_deleted_meanwhile(organiser, wanted):
    made = [
        await new(organiser, "T", dueDate=f"2027-04-0{1 + n % 2}", status=status)
        for n, status in enumerate(["todo", "done", "todo", "in_progress", "done"])
    ]
    whole = await organiser.call(LIST, **wanted)
    assert await organiser.call(LIST, limit=2, page=2, **wanted) == whole[2:4]
    seen, more = [], {"nextCursor": None}
    while more:
        content = (await organiser.result(LIST, limit=2, cursor=more["nextCursor"], **wanted)).content
        seen += [task["id"] for task in json.loads(content[0].text)]
        more = json.loads(content[1].text) if content[1:] else None
        await organiser.call("primecal_tasks_delete", id=seen[-1])
    assert seen == [task["id"] for task in whole]
    assert sorted(seen) == made
    assert (await organiser.error(LIST, cursor="nonsense"))["type"] == "validation_error"


def test_a_list_takes_as_many_queries_for_many_tasks_as_for_one(user, instance):
    def queries_after_adding(count):
        actor, statements = user.actor, []
        with transaction() as db:
            for _ in range(count):
                tasks.create_task(db, actor, TaskFields(title="T", due=date(2027, 3, 22)))
        actor = user.actor
        with transaction() as db:
            event.listen(db.connection(), "before_cursor_execute", lambda *args: statements.append(args[2]))
            tasks.list_tasks(db, actor, TaskFilter())
            tasks.focus_list(db, actor, date(2027, 3, 22))
        return len(statements)

    assert queries_after_adding(1) == queries_after_adding(20)


async def test_labels_belong_to_one_user_also_on_a_shared_task(family):
    adas, bens = family.adas, family.bens
    mine = await adas.call("primecal_tasks_labels_create", name="Surprise", color="F00")
    his = await bens.call("primecal_tasks_labels_create", name="Surprise")
    assert mine["color"] == "#ff0000"
    assert (await adas.error("primecal_tasks_labels_create", name=" surprise"))["type"] == "conflict"
    task = await new(adas, "Party", groupId=family.id, labelIds=[mine["id"]])

    assert (await bens.call(UPDATE, id=task, labelIds=[his["id"]]))["labels"] == [his]
    for tool, arguments in [
        (UPDATE, {"id": task, "labelIds": [mine["id"]]}),
        (LIST, {"labelId": mine["id"]}),
        ("primecal_tasks_labels_update", {"id": mine["id"], "name": "X"}),
        ("primecal_tasks_labels_delete", {"labelId": mine["id"]}),
    ]:
        assert (await bens.error(tool, **arguments))["type"] == "not_found"

    renamed = await adas.call("primecal_tasks_labels_update", labelId=mine["id"], name="Secret")
    assert await adas.call("primecal_tasks_labels_list") == [renamed] == (await adas.call(LIST))[0]["labels"]
    await adas.call("primecal_tasks_labels_delete", id=mine["id"])
    assert (await adas.call(LIST))[0]["labels"] == []


async def test_add_book_the_venue_to_the_checklist_of_my_party_planning_task(organiser):
    task, other = await new(organiser, "Party planning"), await new(organiser, "Other")
    await organiser.call("primecal_tasks_checklist_add", taskId=task, title="Invite people")
    invite, venue = await organiser.call("primecal_tasks_checklist_add", taskId=task, title="Book the venue")

    moved = await organiser.call(
        "primecal_tasks_checklist_update", taskId=task, id=venue["id"], isDone=True, order=0
    )
    assert [(each["title"], each["isDone"], each["order"]) for each in moved] == [
        ("Book the venue", True, 0),
        ("Invite people", False, 1),
    ]
    assert await organiser.call("primecal_tasks_checklist_list", taskId=task) == moved
    assert (await organiser.call(LIST, search="party"))[0]["checklist"] == {"done": 1, "total": 2}

    remove = "primecal_tasks_checklist_remove"
    assert (await organiser.error(remove, taskId=other, itemId=venue["id"]))["type"] == "not_found"
    assert await organiser.call(remove, taskId=task, itemId=venue["id"]) == [invite]


@both_databases
async def test_dependencies_refuse_cycles_also_when_their_halves_come_at_once(organiser):
    a, b, c, d = [await new(organiser, name) for name in "ABCD"]
    await organiser.call(DEPEND, taskId=a, dependsOnTaskId=b)
    await organiser.call(DEPEND, taskId=b, dependsOnTaskId=c)
    assert (await organiser.call(DEPEND, taskId=a, dependsOnTaskId=b))["dependsOnTaskIds"] == [b]
    for task, other in ((c, a), (a, a)):
        assert (await organiser.error(DEPEND, taskId=task, dependsOnTaskId=other))["type"] == "conflict"
    halves = await asyncio.gather(
        *(organiser.result(DEPEND, taskId=x, dependsOnTaskId=y) for x, y in ((c, d), (d, a)))
    )
    assert sorted(half.is_error for half in halves) == [False, True]
    freed = await organiser.call("primecal_tasks_dependencies_remove", taskId=a, dependsOnTaskId=b)
    assert (freed["dependsOnTaskIds"], freed["isBlocked"]) == ([], False)


@both_databases
async def test_focus_holds_what_can_be_done_that_day_by_schedule_then_priority(organiser, server):
    day = "2027-03-28"
    await new(organiser, "Overdue", dueDate="2027-03-01", priority="low")
    await new(organiser, "Late slot", scheduledStart=f"{day}T23:30", priority="high")
    await new(organiser, "Early slot", scheduledStart=f"{day}T00:00", priority="low")
    await new(organiser, "Due", dueDate=day, priority="high")
    under_way = await new(organiser, "Under way", status="in_progress")
    waiting = await new(organiser, "Waiting", dueDate=day)
    await organiser.call(DEPEND, taskId=waiting, dependsOnTaskId=under_way)
    await new(organiser, "Done", dueDate=day, status="done")
    await new(organiser, "Undated")
    await new(organiser, "Next day", dueDate="2027-03-29T00:00", status="in_progress")
    await new(organiser, "Next day's slot", scheduledStart="2027-03-29T00:00", status="in_progress")

    found = await organiser.call(FOCUS, date=day)
    assert titles(found) == ["Early slot", "Late slot", "Due", "Under way", "Overdue"]
    async with httpx.AsyncClient(base_url=server.url, headers={"x-agent-key": organiser.key}) as http:
        assert (await http.get("/api/tasks/focus", params={"date": day})).json() == found
    await organiser.call(UPDATE, id=under_way, status="done")
    assert "Waiting" in titles(await organiser.call(FOCUS, date=day))


async def test_focus_defaults_to_today_in_utc(organiser, set_clock):
    await new(organiser, "Tuesday", dueDate="2027-03-23")
    set_clock("2027-03-22T23:50Z")
    assert await organiser.call(FOCUS) == []
    set_clock("2027-03-23T00:10Z")
    assert titles(await organiser.call(FOCUS)) == ["Tuesday"]


async def test_the_focus_endpoint_needs_a_key_that_may_use_it(organiser, assistant, server):
    async with httpx.AsyncClient(base_url=server.url) as http:
        for key, query, status in [
            ("kal_x", "", 401),
            (assistant(allow=["tasks.list"]).key, "", 403),
            (organiser.key, "?date=soon", 400),
        ]:
            answer = await http.get(f"/api/tasks/focus{query}", headers={"Authorization": f"Bearer {key}"})
            assert answer.status_code == answer.json()["error"]["statusCode"] == status


async def test_only_the_assignee_accepts_or_bounces_and_a_bounce_returns_with_its_reason(
    family, user, make_user
):
    adas, bens, ben = family.adas, family.bens, family.ben
    accept, bounce = "primecal_tasks_accept_assignment", "primecal_tasks_bounce_assignment"
    stranger = make_user("Eve").id
    assert (await adas.error(CREATE, title="T", groupId=family.id, assigneeId=stranger))[
        "type"
    ] == "not_found"
    assert (await adas.error(CREATE, title="T", assigneeId=ben.id))["type"] == "validation_error"
    task = await new(adas, "Bins", groupId=family.id, assigneeId=ben.id, dueDate="2027-03-22")
    assert notices_of(ben) == ["Ada assigned you “Bins”."]
    assert (titles(await adas.call(FOCUS)), titles(await bens.call(FOCUS))) == ([], ["Bins"])

    for tool in (accept, bounce, "primecal_tasks_auto_schedule"):
        assert (await adas.error(tool, taskId=task))["type"] == "forbidden"
    assert (await bens.call(accept, id=task))["assignmentStatus"] == "accepted"
    await bens.call("primecal_tasks_auto_schedule", id=task)
    assert "500" in (await bens.error(bounce, id=task, reason="x" * 501))["message"]
    back = await bens.call(bounce, taskId=task, reason="I am away")
    assert (back["assigneeId"], back["bounceReason"], back["scheduledStart"]) == (user.id, "I am away", None)
    assert notices_of(user) == ["Ben handed “Bins” back: I am away"]


async def test_a_task_out_of_reach_answers_like_one_that_never_existed(family, organiser):
    own = await new(organiser, "Own")
    hidden = [await new(family.bens, "His"), await new(family.adas, "The group's", groupId=family.id)]
    assert titles(await organiser.call(LIST)) == ["Own"]
    assert (await organiser.error(CREATE, title="T", groupId=family.id))["type"] == "not_found"
    for tool, arguments in [
        (UPDATE, {"title": "X"}),
        ("primecal_tasks_delete", {}),
        ("primecal_tasks_auto_schedule", {}),
        ("primecal_tasks_accept_assignment", {}),
        ("primecal_tasks_checklist_list", {}),
        ("primecal_tasks_checklist_add", {"title": "X"}),
        ("primecal_reminders_update", {"note": "X"}),
        (DEPEND, {"dependsOnTaskId": own}),
    ]:
        errors = [await organiser.error(tool, taskId=task, **arguments) for task in (*hidden, 999)]
        assert errors == [errors[-1]] * 3
        assert errors[0]["type"] == "not_found"


async def test_the_right_to_change_a_task_is_no_right_to_read_it(family, assistant):
    shared = {"body": "Secret", "groupId": family.id}
    task, other = [
        await new(family.bens, "Secret", **shared, assigneeId=who) for who in (family.ben.id, None)
    ]
    reminder = await family.adas.call("primecal_reminders_create", title="Secret", remindAt="2027-04-01")
    changes = ("update", "autoSchedule", "dependencies.update", "assignments.accept", "assignments.bounce")
    allow = [f"tasks.{change}={family.id}" for change in changes]
    blind = assistant(allow=[*allow, "tasks.list"], owner=family.ben)

    assert await blind.call(UPDATE, id=task, priority="High") == {"id": task, "priority": "high"}
    answers = [
        await blind.call("primecal_tasks_auto_schedule", id=task),
        await blind.call(DEPEND, id=task, dependsOnTaskId=other),
        await blind.error("primecal_tasks_auto_schedule", id=task),
        await blind.error(UPDATE, id=other, clear=["groupId"]),
        await blind.call("primecal_tasks_dependencies_remove", id=task, dependsOnTaskId=other),
        await blind.call("primecal_tasks_accept_assignment", id=task),
        await blind.call("primecal_tasks_bounce_assignment", id=task),
        await assistant(allow=["reminders.update"]).call(
            "primecal_reminders_update", id=reminder["id"], note="New"
        ),
    ]
    assert "Secret" not in str(answers)
    assert (answers[0]["scheduledStart"][11:16], answers[-1]["note"]) == ("09:00", "New")


async def test_a_dependency_out_of_reach_leaves_no_trace(family, organiser):
    adas = family.adas
    own, shared = await new(adas, "Own", dueDate="2027-03-22"), await new(adas, "Shared", groupId=family.id)
    before = await organiser.call(FOCUS)
    await adas.call(DEPEND, taskId=own, dependsOnTaskId=shared)
    assert await adas.call(FOCUS) == []
    assert await organiser.call(FOCUS) == before
    assert (await organiser.call("primecal_tasks_auto_schedule", id=own))["scheduledStart"]
    assert "same group" in (await adas.error(DEPEND, taskId=shared, dependsOnTaskId=own))["message"]


async def test_moving_a_task_between_groups_cuts_no_dependency_in_sight(family):
    adas, bens = family.adas, family.bens
    first, second = [await new(adas, name, groupId=family.id) for name in "AB"]
    await adas.call(DEPEND, taskId=second, dependsOnTaskId=first)
    await bens.call(DEPEND, taskId=await new(bens, "His"), dependsOnTaskId=second)
    assert (await adas.error(UPDATE, id=first, clear=["groupId"]))["type"] == "conflict"
    assert (await bens.error(UPDATE, id=second, clear=["groupId"]))["type"] == "forbidden"
    assert (await bens.error("primecal_tasks_delete", id=second))["type"] == "forbidden"
    assert (await adas.call(UPDATE, id=second, clear=["groupId"]))["dependsOnTaskIds"] == [first]
    assert [(task["title"], task["isBlocked"]) for task in await bens.call(LIST)] == [
        ("His", False),
        ("A", False),
    ]


@both_databases
async def test_tasks_outlast_a_member_who_leaves_and_a_group_that_ends(family, user):
    await new(
        family.bens,
        "His idea",
        groupId=family.id,
        assigneeId=family.ben.id,
        scheduledStart="2027-03-23T10:00",
    )
    with transaction() as db:
        tasks.release_member(db, family.id, family.ben.id)
    [task] = await family.adas.call(LIST)
    assert (task["ownerId"], task["assigneeId"], task["scheduledStart"]) == (user.id, None, None)
    assert own_calendar(user.actor)

    await family.adas.call(UPDATE, id=task["id"], assigneeId=family.ben.id)
    with transaction() as db:
        tasks.release_group(db, family.id)
        db.delete(db.get(Group, family.id))
    assert (titles(await family.adas.call(LIST)), titles(await family.bens.call(LIST))) == ([], ["His idea"])


def test_lists_and_focus_stay_in_order_over_many_groups_and_pages(user, make_group, set_clock):
    groups, chance, actor = [None, *(make_group(user) for _ in range(25))], random.Random(1), user.actor

    def all_pages(listing, *arguments):
        pages = [listing(db, actor, *arguments, limit=4)]
        while pages[-1].next_cursor:
            pages.append(listing(db, actor, *arguments, limit=4, cursor=pages[-1].next_cursor))
        return [view.task for page in pages for view in page.tasks]

    with transaction() as db:
        label = labels.create_label(db, actor, "All").id
        made = [
            tasks.create_task(
                db,
                actor,
                TaskFields(
                    title="Zahnarzttermin",
                    group_id=group_id,
                    label_ids=[label],
                    priority=chance.choice(PRIORITIES),
                    due=date(2027, 3, chance.randint(1, 22)),
                ),
            ).task
            for group_id in groups
        ]
        assert all_pages(tasks.list_tasks, TaskFilter(text="ARZT mi", label_ids=[label])) == made[::-1]
        by_urgency = sorted(made, key=lambda task: (PRIORITIES.index(task.priority), task.due, task.id))
        assert all_pages(tasks.focus_list, date(2027, 3, 22)) == by_urgency
