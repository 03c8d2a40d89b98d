"""Conditions, and the checks on a rule that is saved."""

import pytest

from models.values.errors import Invalid, NotFound
from services import automation
from services.automation import Condition, Trigger
from services.automation.rules.recipes import RECIPES
from services.automation.rules.validation import checked
from services.automation.rules.wording import sentence
from services.automation.running.dry_run import dry_run
from tests.fixtures.automation import do, notices
from tests.fixtures.calendars import day, tomorrow_at

TELL = do("notify", "Hello")
NAME_IT = do("notify", "{{event.title}}")
SAMPLE = '{"order": {"total": 12.5, "paid": true, "items": ["Tea"], "notes": []}}'


def draft(calendar, *conditions, trigger="created", actions=(NAME_IT,), **more):
    trigger = Trigger(kind=trigger, days=7) if isinstance(trigger, str) else trigger
    parts = {"name": "A rule", "calendar_ids": [calendar.id]} | more
    return automation.Definition(trigger=trigger, conditions=conditions, actions=actions, **parts)


def on(field, operator, value="", path=""):
    return Condition(field=field, operator=operator, value=value, path=path)


async def test_each_condition_picks_its_events_and_its_negation_the_others(work, user):
    work.add(
        "Café  Straße",
        tomorrow_at(9),
        "LOCATION:Room 2",
        "DESCRIPTION:" + "a" * 5000 + "!",
        "STATUS:TENTATIVE",
    )
    work.add("Holiday", day(2))
    cafe, holiday = {"Café  Straße"}, {"Holiday"}
    both = cafe | holiday
    for condition, expected in [
        (on("title", "equals", " cafe\u0301 STRASSE "), cafe),
        (on("title", "contains", "LID"), holiday),
        (on("title", "starts_with", "café"), cafe),
        (on("title", "ends_with", "day"), holiday),
        (on("title", "in_list", "Gym, holiday,"), holiday),
        (on("location", "empty"), holiday),
        (on("location", "matches", r"^room \d+$"), cafe),
        (on("description", "matches", "^(a+)+$"), set()),
        (on("duration", "greater", "60 min"), holiday),
        (on("duration", "less", "61"), cafe),
        (on("duration", "in_list", "30, 060"), cafe),
        (on("all_day", "equals", "Yes"), holiday),
        (on("status", "equals", "tentative"), cafe),
        (on("calendar", "equals", str(work.id)), both),
        (on("webhook", "greater", "12", "order.total"), both),
        (on("webhook", "less", "12", "order.items.0"), set()),
        (on("webhook", "equals", "true", "order.paid"), both),
        (on("webhook", "equals", "tea", "order.items.0"), both),
        (on("webhook", "empty", path="order.notes"), both),
        (on("webhook", "empty", path="order.total.missing"), both),
    ]:
        for negated, titles in ((False, expected), (True, both - expected)):
            rule = draft(work, condition.model_copy(update={"negated": negated}), trigger="webhook")
            found = await dry_run(user.actor, rule, SAMPLE)
            assert {match.event.title for match in found.matches} == titles, (condition, negated)
    either = (on("title", "contains", "café"), on("all_day", "equals", "yes"))
    counts = [
        len((await dry_run(user.actor, draft(work, *either, match=each))).matches) for each in ("all", "any")
    ]
    assert (counts, notices(user)) == ([0, 2], [])


def test_an_invalid_rule_is_refused_naming_the_part(
    work, outside, make_calendar, make_user, make_group, user
):
    ben = make_user("Ben")
    unshared, read_only = make_calendar("Ben's", ben), make_calendar("Family", ben)
    make_group(ben, user, calendars={read_only.id: "read"})
    hook, fine = "https://example.org/in", on("title", "contains", "a")
    for rule, message in [
        (draft(work, name=" "), "name must not be empty"),
        (draft(work, calendar_ids=[]), "Calendars: .* at least one"),
        (draft(unshared), "Calendars: .* does not exist"),
        (draft(work, trigger=Trigger(kind="relative", minutes=-1)), "Trigger: The number of minutes"),
        (
            draft(work, trigger=Trigger(kind="schedule", frequency="weekly", weekdays=())),
            "Trigger: .* weekday",
        ),
        (draft(work, *[fine] * 11), "at most 10 conditions"),
        (draft(work, fine, on("title", "matches", "(?=a)")), "Condition 2: The regular expression"),
        (draft(work, on("title", "contains", " ")), "Condition 1: The value"),
        (draft(work, on("title", "greater", "3")), "Condition 1: This field"),
        (draft(work, on("duration", "greater", "1,5")), "Condition 1: .* whole minutes"),
        (draft(work, on("webhook", "empty", path="a")), "Condition 1: Only a rule that a webhook"),
        (draft(work, on("calendar", "equals", str(unshared.id))), "Condition 1: .* watches"),
        (draft(work, actions=[]), "one to 5 actions"),
        (draft(work, actions=[TELL] * 6), "one to 5 actions"),
        (draft(work, actions=[TELL, do("notify", "{{event.titel}}")]), "Action 2: .* mean event.title"),
        (draft(work, actions=[do("notify", "{{event.title}")]), "Action 1: A placeholder"),
        (draft(work, actions=[do("set_color", "reddish")]), "Action 1: "),
        (draft(work, actions=[do("cancel"), do("add_tag", "a")]), "Action 2: .* cancels"),
        (draft(work, trigger="deleted", actions=[do("cancel")]), "Action 1: A deleted event"),
        (draft(read_only, actions=[do("cancel")]), "Action 1: You can only read"),
        (draft(work, actions=[do("move", calendar_id=outside.id)]), "Action 1: Choose a built-in"),
        (draft(outside, actions=[do("move", calendar_id=work.id)]), "Action 1: Events move only"),
        (draft(work, actions=[do("webhook", url="example.org")]), "Action 1: .* web address"),
        (draft(work, actions=[do("webhook", url="https://{{event.title}}.example.org")]), "Action 1: "),
        (draft(work, actions=[do("webhook", "{{event.title}}", url=hook)]), "Action 1: The body"),
        (draft(work, actions=[do("webhook", url=hook, headers="Host: a")]), "Action 1: .* header Host"),
    ]:
        with pytest.raises(Invalid, match=message):
            checked(user.actor, rule)


def test_the_recipes_are_valid_and_read_as_sentences(work, user):
    rules = {
        key: checked(user.actor, each.model_copy(update={"calendar_ids": [work.id]}))
        for key, each in RECIPES.items()
    }
    assert sentence(rules["prepare"], {work.id: "Work"}) == (
        "1 day before an event in Work starts, if its title contains “review” or its title contains "
        "“interview”, create the task “Prepare: ‹event title›”."
    )


async def test_another_user_can_neither_see_nor_run_a_rule(make_rule, make_user):
    rule, ben = make_rule("manual", [], TELL), make_user("Ben").actor
    assert await automation.list_rules(ben) == []
    for attempt in (automation.get_rule, automation.trigger_rule):
        with pytest.raises(NotFound):
            await attempt(ben, rule.id)
