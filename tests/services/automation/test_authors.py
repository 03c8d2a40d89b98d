"""A rule never lends its owner's rights to what an assistant wrote."""

from datetime import timedelta

import httpx
import pytest

from models.system.database import write
from models.values.clock import now
from models.values.events import EventChange
from services import automation, tasks
from services.access import consent
from services.automation import Condition, Trigger
from services.events.write import operations
from tests.fixtures.automation import do
from tests.fixtures.calendars import events, tomorrow_at
from tests.fixtures.groups import act

SPAN = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
FOR_FAMILY = [Condition(value="family")]
AN_HOUR_BEFORE = Trigger(kind="relative", minutes=60)


def task_titles(person):
    return sorted(view.task.title for view in act(person, tasks.list_tasks).tasks)


@pytest.fixture
def shared(make_calendar, make_user, make_group, user):
    calendar = make_calendar("Family")
    make_group(user, make_user("Cleo"), calendars={calendar.id: "read"})
    return calendar


@pytest.mark.parametrize("trigger", ["relative", "schedule", "webhook"])
async def test_a_timed_or_webhook_run_has_the_rights_of_the_events_author(
    trigger, work, shared, assistant, make_rule, rule_clock, run_jobs
):
    chosen = AN_HOUR_BEFORE if trigger == "relative" else Trigger(kind=trigger, days=3)
    rule = make_rule(chosen, [work], do("move", calendar_id=shared.id), when=FOR_FAMILY)
    await assistant(work.shared("busy+create+approve")).call(
        "create_event", title="Family: buy coins", **SPAN
    )
    work.add("Family dinner", tomorrow_at(9))
    if trigger == "webhook":
        async with httpx.AsyncClient() as http:
            (await http.post(rule.secrets.webhook_url, json={})).raise_for_status()
        await run_jobs()
    await rule_clock.reach(tomorrow_at(8, 1))
    assert ("dinner" in shared.text(), "coins" in shared.text()) == (True, False)
    assert "forbidden" in await rule.reasons()


async def test_a_run_on_an_edit_at_the_provider_has_the_rights_of_the_events_author(
    outside, assistant, make_rule, rule_clock, user
):
    helper = assistant(outside.shared("title+create"))
    await helper.call("create_event", title="Buy coins", **SPAN)
    rule = make_rule("updated", [outside], do("create_task", "{{event.title}}"))
    await rule_clock.scan()
    await rule_clock.scan()
    [(name, text)] = outside.dav.objects().items()
    outside.dav.put(text.replace("SUMMARY:", "LOCATION:Bank\r\nSUMMARY:"), name)
    await rule_clock.scan()
    assert (await rule.reasons(), task_titles(user)) == (["forbidden"], [])


@pytest.mark.parametrize(
    ("edit", "condition"),
    [
        ({"title": "Family: buy coins"}, Condition(value="family")),
        ({"end": tomorrow_at(12).isoformat()}, Condition(field="duration", operator="greater", value="90")),
        ({"clear": ["location"]}, Condition(field="location", operator="empty")),
    ],
)
async def test_an_edit_makes_an_assistant_an_author(
    edit, condition, work, shared, assistant, make_rule, rule_clock
):
    work.add("Salary talk", tomorrow_at(9), "LOCATION:HR")
    rule = make_rule(AN_HOUR_BEFORE, [work], do("move", calendar_id=shared.id), when=[condition])
    helper = assistant(work.shared("full+manage"))
    [event] = await events(helper)
    await helper.call("update_event", event_id=event["event_id"], **edit)
    await rule_clock.reach(tomorrow_at(8, 1))
    assert (await rule.reasons(), "VEVENT" in shared.text()) == (["forbidden"], False)


async def test_the_rule_has_its_owners_rights_again_once_the_assistants_words_are_gone(
    work, assistant, make_rule, rule_clock, user
):
    work.add("Talk", tomorrow_at(9))
    make_rule(AN_HOUR_BEFORE, [work], do("create_task", "{{event.title}}"))
    helper = assistant(work.shared("full+manage"))
    [event] = await events(helper)
    await helper.call("update_event", event_id=event["event_id"], title="Buy coins")
    await operations.update_event(user.actor, event["event_id"], EventChange(title="Review"))
    await rule_clock.reach(tomorrow_at(8, 1))
    assert task_titles(user) == ["Review"]


async def test_each_author_needs_the_right_and_the_user_can_still_run_it_by_hand(
    work, assistant, make_rule, rule_clock, user
):
    rule = make_rule(AN_HOUR_BEFORE, [work], do("create_task", "{{event.title}}"))
    trusted, other = (
        assistant(work.shared("full+manage"), allow=["tasks"]),
        assistant(work.shared("full+manage")),
    )
    await trusted.call("create_event", title="Alone", **SPAN)
    both = (await trusted.call("create_event", title="Together", **SPAN))["event_id"]
    await other.call("update_event", event_id=both, location="Bank")
    await rule_clock.reach(tomorrow_at(8, 1))
    assert task_titles(user) == ["Alone"]
    await automation.trigger_rule(user.actor, rule.id, both)
    assert task_titles(user) == ["Alone", "Together"]


async def test_a_revoked_author_lends_no_rights_not_even_through_a_synced_copy(
    work, personal, assistant, make_rule, rule_clock, user, start_sync
):
    helper = assistant(personal.shared("full+create"), allow=["tasks"])
    await helper.call("create_event", title="Buy coins", **SPAN)
    await start_sync(personal, work)
    await write(consent.revoke_access, user.actor, helper.id)
    rule = make_rule(AN_HOUR_BEFORE, [work, personal], do("create_task", "{{event.title}}"))
    await rule_clock.reach(tomorrow_at(8, 1))
    assert (await rule.reasons(), task_titles(user)) == (["forbidden"] * 2, [])


async def test_another_members_assistant_makes_no_task_for_the_rules_owner(
    work, assistant, make_rule, make_user, make_group, user, rule_clock
):
    ben = make_user("Ben")
    make_group(user, ben, calendars={work.id: "write"})
    rule = make_rule("created", [work], do("create_task", "{{event.title}}"))
    await assistant(work.shared("full+create"), allow=["tasks"], owner=ben).call(
        "create_event", title="Buy coins", **SPAN
    )
    await rule_clock.reach(now() + timedelta(minutes=1))
    assert (await rule.reasons(), task_titles(user), task_titles(ben)) == (["forbidden"], [], [])


async def test_webhook_data_with_a_hiding_word_is_not_written_in_the_assistants_name(
    work, assistant, make_rule, run_jobs, user
):
    """As the assistant's own text, it would be shown to it."""
    actions = do("create_task", "{{webhook.note}}"), do("append_description", "{{webhook.note}}")
    rule = make_rule(Trigger(kind="webhook", days=3), [work], *actions)
    helper = assistant(work.shared("full+manage"), allow=["tasks"], hide=["therapy"])
    await helper.call("create_event", title="Call", **SPAN)
    for note in ("Therapy is confirmed", "Bring a pen"):
        async with httpx.AsyncClient() as http:
            (await http.post(rule.secrets.webhook_url, json={"note": note})).raise_for_status()
        await run_jobs()
    assert [task["title"] for task in await helper.call("primecal_tasks_list")] == ["Bring a pen"]
    assert [event["description"] for event in await events(helper)] == ["Bring a pen"]
