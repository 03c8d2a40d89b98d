"""What Kalends derives from an event or a group is never shown above what its origin would show now."""

import json
from datetime import timedelta

import httpx
import pytest
from sqlmodel import select

from models.system.database import reading, write
from models.tables.groups import GroupInvitation
from models.values.clock import now
from models.values.errors import ProviderError
from models.values.events import EventChange, Window
from models.values.grants import Level
from services import automation, feeds, groups, syncs, tasks
from services.access import consent
from services.accounts.changes import raise_version
from services.accounts.outside import connect_feed
from services.automation import Condition
from services.automation.rules.recipes import RECIPES
from services.events.read.agenda import read_events
from services.events.write import operations
from services.tasks import TaskFields, checklists, household, labels, withheld
from services.tasks.calendar import own_calendar
from services.tasks.household.items import ItemFields
from services.tasks.recurrence import Recurrence
from services.tasks.routines import runs, templates
from services.tasks.routines.plans import Plan, Step
from tests.fixtures.automation import do
from tests.fixtures.calendars import at, day, days, events, tomorrow_at, vcalendar, vevent
from tests.fixtures.groups import act
from tests.fixtures.loopback import Answer
from tests.fixtures.syncs import End

LIST = "primecal_tasks_list"
SNAPSHOT = "primecal_context_snapshot"
TO_DOS = ["tasks", "routines", "household"]
SECRET = "Job interview at Acme"


@pytest.fixture
def prepare(make_rule, rule_clock):
    """Adds an event, and lets the recipe "Prepare for reviews" make its task."""

    async def run(calendar, *lines, title=SECRET):
        start = (now() + timedelta(hours=25)).replace(microsecond=0)
        calendar.add(title, start, *lines, uid="origin")
        recipe = RECIPES["prepare"]
        make_rule(recipe.trigger, [calendar], *recipe.actions, when=recipe.conditions, match="any")
        await rule_clock.reach(start - timedelta(hours=23, minutes=59))

    return run


async def everything_about_tasks(helper):
    return json.dumps(
        [
            await helper.call(LIST),
            await helper.call(LIST, search="acme"),
            await helper.call("primecal_tasks_focus_list", date=str(day(3))),
            await helper.call("get_availability", **days()),
            (await helper.call("search_events", query="acme"))["events"],
            (await helper.result("primecal_tasks_update", id=1, priority="high")).content[0].text,
        ]
    )


async def feed_text(user, server, level, *calendar_ids):
    address = await write(feeds.publish, user.actor, "Feed", calendar_ids, level)
    async with httpx.AsyncClient() as http:
        return (await http.get(address)).raise_for_status().text


async def own_events(person, calendar):
    return (await read_events(person.actor, Window(at(0, 0), at(7, 0)), [calendar.id])).events


async def change(person, calendar, **fields):
    [event] = await own_events(person, calendar)
    await operations.update_event(person.actor, event.event_id, EventChange(**fields), None)


async def task_titles(helper):
    return sorted(task["title"] for task in await helper.call(LIST))


@pytest.mark.parametrize(
    ("lines", "grant", "hide", "is_shown"),
    [
        (["CLASS:PRIVATE"], None, [], False),
        ([], None, [], False),
        ([], "busy", [], False),
        (["CLASS:PRIVATE"], "full", [], False),
        (["LOCATION:Headhunters"], "full", ["headhunter"], False),
        (["ATTENDEE;CN=Hedda Hunter:mailto:h@example.org"], "full", ["hedda"], False),
        ([], "title", [], True),
        (["CLASS:PRIVATE"], "title+private", ["other"], True),
    ],
)
async def test_a_rules_task_shows_only_where_its_event_does(
    lines, grant, hide, is_shown, prepare, personal, user, assistant
):
    await prepare(personal, *lines)
    grants = [f"{own_calendar(user.actor).id}=full", *([personal.shared(grant)] if grant else [])]
    helper = assistant(*grants, allow=["tasks", "profile"], hide=hide)
    assert bool((await helper.call(SNAPSHOT))["tasks"]) == is_shown
    assert (f"Prepare: {SECRET}" in await everything_about_tasks(helper)) == is_shown
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {helper.key}"}) as http:
        focus = await http.get(helper.url.replace("/mcp", f"/api/tasks/focus?date={day(3)}"))
    assert (SECRET in focus.text) == is_shown
    assert [view.task.title for view in act(user, tasks.list_tasks).tasks] == [f"Prepare: {SECRET}"]


async def test_a_feed_of_tasks_shows_a_rules_task_only_beside_its_event(prepare, personal, user, server):
    await prepare(personal)
    of_tasks = own_calendar(user.actor).id
    alone = await feed_text(user, server, Level.TITLE, of_tasks)
    assert ("SUMMARY:Busy" in alone, "Acme" in alone) == (True, False)
    assert "Prepare: Job" in await feed_text(user, server, Level.TITLE, of_tasks, personal.id)
    await change(user, personal, private=True)
    assert "Acme" not in await feed_text(user, server, Level.TITLE, of_tasks, personal.id)


@pytest.mark.parametrize(
    ("fields", "is_shown"),
    [
        ({"private": True}, False),
        ({"title": "Appointment"}, False),
        ({"status": "cancelled"}, False),
        ({"start": at(200, 9), "end": at(200, 10)}, True),
        ({"location": "Upstairs"}, True),
    ],
)
async def test_a_rules_task_follows_later_changes_to_its_event(
    fields, is_shown, prepare, personal, user, assistant
):
    await prepare(personal)
    helper = assistant(personal.shared("full"), allow=["tasks"])
    assert await task_titles(helper) == [f"Prepare: {SECRET}"]
    await change(user, personal, **fields)
    assert bool(await task_titles(helper)) == is_shown


async def test_a_task_needs_the_level_of_what_its_rule_read(make_rule, work, user, assistant, run_jobs):
    about_pay = Condition(field="description", value="pay")
    make_rule("created", [work], do("create_task", "Bring figures"), when=[about_pay])
    make_rule("created", [work], do("create_task", "Go to {{event.location}}"))
    make_rule("created", [work], do("create_task", "Be ready by {{event.time}}"))
    writer = assistant(work.shared("full+create"), allow=["tasks"])
    times = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    await writer.call("create_event", title="Talk", description="About pay", location="HR", **times)
    await run_jobs()
    assert await task_titles(writer) == ["Be ready by 09:00", "Bring figures", "Go to HR"]
    assert await task_titles(assistant(work.shared("title"), allow=["tasks"])) == ["Be ready by 09:00"]


async def test_a_task_follows_an_event_that_a_rule_moves(make_rule, work, personal, user, assistant):
    work.add("Review", tomorrow_at(9))
    first = make_rule("manual", [work], do("create_task", "Before {{event.title}}"))
    move = do("move", calendar_id=personal.id)
    second = make_rule("manual", [work], move, do("create_task", "After {{event.title}}"))
    [event] = await own_events(user, work)
    for rule in (first, second):
        await automation.trigger_rule(user.actor, rule.id, event.event_id)
    assert await task_titles(assistant(work.shared("full"), allow=["tasks"])) == []
    helper = assistant(personal.shared("title"), allow=["tasks"])
    assert await task_titles(helper) == ["After Review", "Before Review"]


async def test_a_list_says_when_an_unreadable_calendar_may_have_cost_it_tasks(
    prepare, user, feed_server, assistant, rule_clock
):
    class Club:
        url = feed_server.publish(vcalendar())

        def add(self, *arguments, **options):
            feed_server.publish(vcalendar(vevent(*arguments, **options)), self.url)

    club = Club()
    await connect_feed(user.actor, club.url, "Club")
    [club.id] = user.actor.calendars
    await prepare(club)
    helper = assistant(f"{club.id}=title", allow=["tasks", "profile"])
    assert await task_titles(helper) == [f"Prepare: {SECRET}"]
    feed_server.publish(Answer(500), club.url)
    await rule_clock.reach(now() + timedelta(minutes=2))
    listed, more = (json.loads(part.text) for part in (await helper.result(LIST)).content)
    assert (listed, more["complete"], more["warnings"][0]["calendar_id"]) == ([], False, club.id)
    assert "origin_unreadable" in [each["code"] for each in (await helper.call(SNAPSHOT))["warnings"]]


async def test_an_invitation_waits_while_the_group_has_a_task_from_an_event(
    prepare, personal, user, make_group, assistant
):
    await prepare(personal, "CLASS:PRIVATE")
    group_id = make_group(user)
    [made] = act(user, tasks.list_tasks).tasks
    act(user, tasks.update_task, made.id, TaskFields(group_id=group_id))
    helper = assistant(allow=[f"groups={group_id}", f"tasks={group_id}"])
    assert await task_titles(helper) == []
    await helper.call("primecal_calendar_userGroups_createInvite", groupId=group_id, email="eve@example.org")
    with reading() as db:
        assert db.exec(select(GroupInvitation)).one().is_waiting


async def test_the_user_can_release_a_withheld_task(prepare, personal, user, assistant):
    await prepare(personal, "CLASS:PRIVATE")
    [held] = act(user, withheld.list_withheld)
    assert (held.name, held.came_from) == (f"Prepare: {SECRET}", "an event in Personal")
    act(user, withheld.release, [held.key])
    assert await task_titles(assistant(allow=["tasks"])) == [f"Prepare: {SECRET}"]
    assert act(user, withheld.list_withheld) == []


async def test_hiding_words_cover_tasks_routines_and_items(user, assistant):
    def task(title, **fields):
        return act(user, tasks.create_task, TaskFields(title=title, due=day(1), **fields)).id

    plain = task("Shopping")
    label = act(user, labels.create_label, "Therapy")
    hidden = [task("Book therapy"), task("Call", body="the THERAPY place"), task("Pay", label_ids=[label.id])]
    act(user, checklists.add_item, plain, "Therapy ball")
    act(user, checklists.add_item, plain, "Milk")
    act(user, tasks.add_dependency, plain, hidden[0])
    plan = Plan("Mornings", "For my therapy", Recurrence("never"), [Step("Stretch")])
    routine = act(user, templates.save_routine, None, plan, None)
    act(user, runs.start_now, routine.id)
    act(user, household.create_item, ItemFields(name="Pills", category="Therapy"))

    helper = assistant(f"{own_calendar(user.actor).id}=full", allow=TO_DOS, hide=["therapy"])
    [listed] = await helper.call(LIST)
    assert (listed["id"], listed["dependsOnTaskIds"]) == (plain, [])
    assert [each["title"] for each in await events(helper) if "title" in each] == ["Shopping"]
    checklist = await helper.call("primecal_tasks_checklist_list", taskId=plain)
    assert [(item["title"], item["order"]) for item in checklist] == [("Milk", 0)]
    assert listed["checklist"] == {"done": 0, "total": 1}
    assert await helper.call("primecal_tasks_labels_list") == []
    assert await helper.call("primecal_household_items_list") == []
    assert "Mornings" not in json.dumps(await helper.call("primecal_routine_templates_list"))
    for task_id in hidden:
        assert await helper.error("primecal_tasks_delete", id=task_id) == await helper.error(
            "primecal_tasks_delete", id=999
        )


async def test_places_in_a_checklist_count_only_the_items_that_are_shown(user, assistant):
    task = act(user, tasks.create_task, TaskFields(title="Shopping"))
    for title in ("Therapy ball", "Milk", "Eggs", "Tea"):
        *_, last = act(user, checklists.add_item, task.id, title)
    helper = assistant(allow=["tasks"], hide=["therapy"])
    moved = await helper.call("primecal_tasks_checklist_update", taskId=task.id, itemId=last.id, order=1)
    assert [(item["title"], item["order"]) for item in moved] == [("Milk", 0), ("Tea", 1), ("Eggs", 2)]


async def test_an_assistants_own_text_in_tasks_never_matches_its_hiding_words(user, assistant, run_jobs):
    helper = assistant(allow=TO_DOS, hide=["therapy"])
    label = await helper.call("primecal_tasks_labels_create", name="Therapy")
    own = await helper.call("primecal_tasks_create", title="Therapy", labelIds=[label["id"]])
    users = act(user, tasks.create_task, TaskFields(title="Shopping"))
    await helper.call("primecal_tasks_update", id=users.id, body="therapy")
    assert len(await helper.call("primecal_tasks_checklist_add", taskId=users.id, title="Therapy")) == 1
    item = await helper.call("primecal_household_items_create", name="Therapy ball", quantity=1)
    act(user, household.add_to_list, item["id"])
    assert await task_titles(helper) == ["Restock Therapy ball", "Shopping", "Therapy"]
    assert await task_titles(assistant(allow=TO_DOS, hide=["therapy"])) == []

    act(user, tasks.update_task, own["id"], TaskFields(body="Therapy with Dr Who"))
    assert await task_titles(helper) == ["Restock Therapy ball", "Shopping"]


async def test_a_guests_name_hides_an_event_unless_the_assistant_invited_them(work, assistant):
    work.add("Lunch", tomorrow_at(12), "ATTENDEE;CN=Dr Freud:mailto:sigmund@example.org")
    work.add("Call", tomorrow_at(13), "ORGANIZER:mailto:office@freud.example")
    helper = assistant(work.shared("full+create+people"), hide=["freud"])
    times = {"start": tomorrow_at(15).isoformat(), "end": tomorrow_at(16).isoformat()}
    await helper.call("create_event", title="Probe", attendees=["freud@example.org"], **times)
    assert [each.get("title") for each in await events(helper)] == [None, None, "Probe"]


async def test_what_a_deleted_group_leaves_behind_stays_out_of_sight(
    user, make_user, make_group, assistant, server
):
    ben = make_user("Ben")
    group_id = make_group(ben, user)
    act(user, tasks.create_task, TaskFields(title="Plan surprise", group_id=group_id, due=day(1)))
    act(user, household.create_item, ItemFields(name="Surprise cake", group_id=group_id))
    plan = Plan("Surprise practice", "", Recurrence("never"), [Step("Sing the surprise")])
    routine = act(user, templates.save_routine, None, plan, group_id)
    of_tasks = own_calendar(user.actor).id
    denied = assistant(f"{of_tasks}=full", allow=TO_DOS)
    granted = assistant(allow=[f"{family}={group_id}" for family in TO_DOS])

    act(ben, groups.delete_group, group_id)
    act(user, runs.start_now, routine.id)
    tools = (LIST, "primecal_household_items_list", "primecal_routine_templates_list")
    answers = [await denied.call(tool) for tool in tools] + await events(denied)
    assert "surprise" not in json.dumps(answers).lower()
    assert "urprise" not in await feed_text(user, server, Level.FULL, of_tasks)
    assert await task_titles(granted) == ["Plan surprise", "Sing the surprise"]
    assert len(act(user, withheld.list_withheld)) == 4


async def test_an_assistant_cannot_read_a_groups_task_by_moving_it_out(user, make_group, assistant):
    group_id = make_group(user)
    task = act(user, tasks.create_task, TaskFields(title="Plan surprise", group_id=group_id))
    helper = assistant(allow=["tasks.list", f"tasks.update={group_id}"])
    assert (await helper.error("primecal_tasks_update", id=task.id, clear=["groupId"]))["type"] == "forbidden"
    assert await helper.call(LIST) == []


@pytest.mark.parametrize("stop", ["paused", "revoked", "not yet run"])
async def test_a_copy_shows_no_more_than_its_original_does_now(
    stop, personal, work, user, make_user, make_group, assistant, run_jobs
):
    personal.add(SECRET, tomorrow_at(9), "LOCATION:Acme Street")
    ben = make_user("Ben")
    make_group(user, ben, calendars={personal.id: "read", work.id: "read"})
    maker = assistant(personal.shared("full"), work.shared("full+sync_target"), allow=["sync"])
    route = {"source_calendar_id": personal.id, "target_calendar_id": work.id}
    sync_id = (await maker.call("create_sync", **route, detail_level="full"))["sync_id"]
    await run_jobs()
    reader = assistant(personal.shared("full"), work.shared("full"), path="/api/mcp")
    short = assistant(personal.shared("full"), work.shared("full"))
    [copy] = await events(short, calendar_ids=[work.id])
    assert (copy["title"], copy["location"]) == (SECRET, "Acme Street")
    if stop == "paused":
        await write(syncs.set_paused, user.actor, sync_id, paused=True)
    elif stop == "revoked":
        await write(consent.revoke_access, user.actor, maker.id)
    await run_jobs()

    await change(user, personal, private=True)
    answers = [
        await events(short),
        (await short.call("search_events", query="acme"))["events"],
        await reader.call("primecal_calendars_events_list", **days()),
        [event.title for event in await own_events(ben, work)],
    ]
    assert "Acme" not in json.dumps(answers)
    await run_jobs()
    assert "Acme" not in work.text()


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"title": "Appointment"}, (None, None)),
        ({"start": tomorrow_at(11), "end": tomorrow_at(12)}, (None, None)),
        ({"status": "cancelled"}, (None, None)),
        ({"clear": frozenset({"location"})}, (SECRET, None)),
        ({"description": "Bring a pen"}, (SECRET, "Acme Street")),
    ],
)
async def test_a_stale_copy_shows_only_what_its_original_still_says(
    fields, shown, personal, work, user, assistant, start_sync
):
    personal.add(SECRET, tomorrow_at(9), "LOCATION:Acme Street")
    await (await start_sync(personal, work, "full")).do(syncs.set_paused, paused=True)
    await change(user, personal, **fields)
    [copy] = await events(assistant(personal.shared("full"), work.shared("full")), calendar_ids=[work.id])
    assert (copy.get("title"), copy.get("location")) == shown


async def test_a_busy_copy_shows_its_placeholder(personal, work, assistant, start_sync):
    personal.add(SECRET, tomorrow_at(9))
    await start_sync(personal, work, "busy", placeholder="Away")
    [copy] = await events(assistant(personal.shared("full"), work.shared("full")), calendar_ids=[work.id])
    assert (copy["title"], copy["synced_copy"]) == ("Away", True)


async def test_a_copy_whose_source_cannot_be_read_is_busy_and_a_search_says_so(
    make_end, radicale, work, user, assistant, start_sync, monkeypatch
):
    source = await make_end("radicale")
    await source.add(SECRET, tomorrow_at(9))
    await start_sync(source, await End.of(user, work.id), "full")
    helper = assistant(f"{source.id}=full", work.shared("full"))

    async def down(*_):
        raise ProviderError("Down.")

    monkeypatch.setattr(source.provider, "read", down)
    await write(raise_version, [source.id])
    answer = await helper.call("get_availability", **days(), calendar_ids=[work.id])
    assert ([each.get("title") for each in answer["events"]], answer["complete"]) == ([None], True)
    assert [each["code"] for each in answer["warnings"]] == ["origin_unreadable"]


async def test_the_preview_says_who_will_read_the_copies(
    personal, user, make_user, make_calendar, make_group
):
    ben, cleo, dan = map(make_user, ("Ben", "Cleo", "Dan"))
    bens = make_calendar("Ben's", ben)
    make_group(ben, user, cleo, dan, calendars={bens.id: "write"})
    make_group(user, dan, name="Friends", calendars={personal.id: "read"})
    route, options = syncs.Route(personal.id, bens.id, False), syncs.Options(level=Level.FULL)
    [preview] = await syncs.preview_sync(user.actor, route, options)
    assert preview.readers == [
        "Ben owns Ben's, and will read their titles, places and descriptions.",
        "Dan will read their titles, places and descriptions, and can already see Personal.",
        "Cleo will see only busy times.",
    ]


async def test_guessing_a_hidden_labels_name_does_not_confirm_it(user, assistant):
    hidden = act(user, labels.create_label, "Therapy")
    helper = assistant(allow=["tasks"], hide=["therapy"])
    own = await helper.call("primecal_tasks_labels_create", name="Therapy")
    assert [each["id"] for each in await helper.call("primecal_tasks_labels_list")] == [own["id"]]
    assert (await helper.error("primecal_tasks_labels_create", name="therapy"))["type"] == "conflict"
    assert act(user, labels.update_label, hidden.id, None, "#16a34a").color == "#16a34a"
