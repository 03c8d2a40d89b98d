"""What is approved is what happens, on every provider."""

import asyncio
from datetime import timedelta

import pytest

from models.system.database import reading
from models.values.errors import Conflict
from models.values.events import EventChange, EventDraft, Scope, Window
from services.events.read.agenda import read_events
from services.events.write import operations
from services.events.write.approval import approval_list, decisions
from services.events.write.history import undo
from tests.fixtures.calendars import BERLIN, at, day

MONDAY = 7 - day().weekday()
"""Days until the next one."""
WORKDAYS = "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;COUNT=5"


def on(offset, hour=9):
    return at(MONDAY + offset, hour)


def words(offset, hour=9):
    return f"{on(offset):%a %d %b %Y}, {hour:02}:00 – {hour + 1:02}:00"


class Series:
    """The user's series, and an assistant whose changes to it wait."""

    def __init__(self, user, calendar, claude):
        self.user, self.calendar, self.claude = user, calendar, claude

    async def add(self, title, start, **fields):
        draft = EventDraft(title=title, start=start, end=start + timedelta(hours=1), **fields)
        await operations.create_event(self.user.actor, self.calendar.id, draft)

    async def make(self, rule="FREQ=WEEKLY;BYDAY=MO;COUNT=4", **fields):
        await self.add("Standup", on(0), rule=rule, **fields)
        return [event.event_id for event in await self.events()]

    async def events(self):
        return (await read_events(self.user.actor, Window(on(-7), on(60)), live=True)).events

    async def agenda(self):
        return [((x.start.date() - on(0).date()).days, x.start.hour, x.title) for x in await self.events()]

    async def edit(self, event_id, scope, **fields):
        await operations.update_event(self.user.actor, event_id, EventChange(**fields), Scope(scope))

    async def ask(self, event_id, scope, tool="update_event", **arguments):
        if "start" in arguments:
            arguments["start"] = arguments["start"].isoformat()
        return (await self.claude.call(tool, event_id=event_id, scope=scope, **arguments))["approval_id"]

    def waiting(self):
        with reading() as db:
            return [item for item in approval_list.list_approvals(db, self.user.actor) if item.difference]

    async def approve(self, approval_id):
        """Returns the card, which must be what the undo dialog then shows of the stored event."""
        card = next(item.difference for item in self.waiting() if item.id == approval_id)
        await decisions.approve(self.user.actor, approval_id)
        with reading() as db:
            assert undo.list_undoable(db, self.user.actor)[0].difference == card
        return card


@pytest.fixture
def series(user, any_calendar, assistant):
    return Series(user, any_calendar, assistant(any_calendar.shared("full+manage+people+approve")))


@pytest.mark.parametrize(
    ("scope", "changed"), [("occurrence", {7}), ("following", {7, 14, 21}), ("series", {0, 7, 14, 21})]
)
async def test_an_approved_change_and_deletion_reach_the_dates_of_their_scope(series, scope, changed):
    dates = await series.make()
    card = await series.approve(await series.ask(dates[1], scope, title="Sync", start=on(7, 11)))
    assert (card.scope, card.before["When"], card.after["When"]) == (scope, words(7), words(7, 11))
    assert await series.agenda() == [
        (each, 11, "Sync") if each in changed else (each, 9, "Standup") for each in (0, 7, 14, 21)
    ]
    await series.approve(await series.ask((await series.events())[1].event_id, scope, "delete_event"))
    assert await series.agenda() == [(each, 9, "Standup") for each in (0, 7, 14, 21) if each not in changed]


@pytest.mark.parametrize(("scope", "times"), [("series", 4), ("following", 3)])
async def test_the_card_shows_the_rule_that_a_move_would_write(series, scope, times):
    dates = await series.make()
    card = await series.approve(await series.ask(dates[1], scope, start=on(8)))
    assert card.before["Repeats"] == "Every week on Mon, 4 times"
    assert card.after["Repeats"] == f"Every week on Tue, {times} times"
    assert card.after.get("First date") == (words(1) if scope == "series" else None)
    assert [each for each, _, _ in await series.agenda()] == [1 if scope == "series" else 0, 8, 15, 22]


async def test_the_card_shows_a_series_new_title_although_the_addressed_date_keeps_its_own(series):
    dates = await series.make()
    await series.edit(dates[1], "occurrence", title="Special")
    card = await series.approve(await series.ask(dates[1], "series", title="Sync"))
    assert (card.before["Title"], card.after["Title"]) == ("Standup", "Sync")


@pytest.mark.parametrize(
    ("arguments", "label", "before", "after"),
    [
        ({"append_description": "More"}, "Description", "Notes", "Notes\n\nMore"),
        ({"clear": ["reminder_minutes"]}, "Reminder (minutes before)", "10", None),
        ({"clear": ["recurrence"]}, "Repeats", "Every week on Mon, 4 times", None),
        ({"recurrence": "FREQ=WEEKLY;BYDAY=WE;COUNT=2"}, "When", words(7), words(2)),
        ({"all_day": True}, "When", words(7), f"{on(7):%a %d %b %Y}, all day"),
        ({"time_zone": "America/New_York"}, "Time zone", BERLIN.key, "America/New_York"),
        ({"add_attendees": ["bo@example.org"]}, "Guests", None, "bo@example.org"),
    ],
)
async def test_the_card_shows_each_field_as_it_is_then_stored(series, arguments, label, before, after):
    dates = await series.make(description="Notes", reminder_minutes=10)
    card = await series.approve(await series.ask(dates[1], "series", **arguments))
    assert (card.before.get(label), card.after.get(label)) == (before, after)


async def test_the_card_of_a_new_meeting_shows_a_link_only_where_one_is_made(series):
    asked = await series.claude.call(
        "create_event",
        title="Kickoff",
        start=on(0).isoformat(),
        end=on(0, 10).isoformat(),
        recurrence=WORKDAYS,
        reminder_minutes=5,
        attendees=["bo@example.org"],
        online_meeting=True,
    )
    [item] = series.waiting()
    await decisions.approve(series.user.actor, asked["approval_id"])
    assert [span.starts_at for span in item.placement.spans] == [x.starts_at for x in await series.events()]
    assert item.difference.after["Guests"] == "bo@example.org"
    assert ("Online meeting" in item.difference.after) == bool((await series.events())[0].meeting_url)


async def test_moving_several_weekdays_to_another_day_needs_a_new_rule(series):
    dates = await series.make(WORKDAYS)
    for scope, rule in (("series", None), ("following", None), ("series", WORKDAYS)):
        refused = await series.claude.error(
            "update_event", event_id=dates[1], scope=scope, start=on(2).isoformat(), recurrence=rule
        )
        assert (refused["reason"], "`recurrence`" in refused["message"]) == ("several_weekdays", True)
    await series.approve(await series.ask(dates[0], "series", start=on(7, 10)))
    first = (await series.events())[0].event_id
    shifted = "FREQ=WEEKLY;BYDAY=TU,WE,TH,FR,SA;COUNT=5"
    await series.approve(await series.ask(first, "series", start=on(8, 10), recurrence=shifted))
    assert await series.agenda() == [(each, 10, "Standup") for each in range(8, 13)]


async def test_overlaps_are_found_on_each_date_that_would_be_written(series):
    dates = await series.make()
    await operations.delete_event(series.user.actor, dates[2], Scope.OCCURRENCE)
    for offset in (0, 14, 21):
        await series.add(f"Day {offset}", on(offset, 10))
    half_past = on(7) + timedelta(minutes=30)
    for scope in ("occurrence", "following", "series"):
        await series.ask(dates[1], scope, start=half_past)
    found = await approval_list.overlaps_of(series.user.actor, series.waiting())
    assert [[line.split(" · ")[0] for line in found[key].events] for key in sorted(found)] == [
        [],
        ["Day 21"],
        ["Day 0", "Day 21"],
    ]


@pytest.mark.parametrize("at_once", [False, True])
async def test_waiting_changes_to_different_dates_can_all_be_approved(series, at_once):
    dates = await series.make("FREQ=WEEKLY;COUNT=5")
    asked = [
        await series.ask(dates[3], "following", title="Later"),
        await series.ask(dates[0], "occurrence", title="First"),
        await series.ask(dates[1], "occurrence", "delete_event"),
        await series.ask(dates[2], "occurrence", start=on(14, 15)),
    ]
    if at_once:
        await asyncio.gather(*(decisions.approve(series.user.actor, each) for each in asked))
    else:
        for each in reversed(asked):
            await series.approve(each)
    assert await series.agenda() == [(0, 9, "First"), (14, 15, "Standup"), (21, 9, "Later"), (28, 9, "Later")]


async def test_asking_again_after_another_date_changed_gives_the_same_request(series):
    dates = await series.make()
    asked = await series.ask(dates[0], "occurrence", title="First")
    await series.edit(dates[1], "occurrence", location="Lab")
    assert await series.ask(dates[0], "occurrence", title="First") == asked


@pytest.mark.parametrize(
    ("scope", "edited", "edit_scope", "fields"),
    [
        ("occurrence", 1, "occurrence", {"location": "Lab"}),
        ("occurrence", 0, "series", {"reminder_minutes": 45}),
        ("following", 2, "occurrence", {"location": "Lab"}),
        ("series", 0, "occurrence", {"title": "Special"}),
        ("series", 0, "series", {"rule": "FREQ=WEEKLY;BYDAY=MO;COUNT=6"}),
    ],
)
async def test_a_change_fails_if_a_date_that_it_touches_was_edited(series, scope, edited, edit_scope, fields):
    dates = await series.make()
    asked = await series.ask(dates[1], scope, title="Sync")
    await series.edit(dates[edited], edit_scope, **fields)
    before = await series.agenda()
    with pytest.raises(Conflict, match="changed after"):
        await decisions.approve(series.user.actor, asked)
    assert await series.agenda() == before
