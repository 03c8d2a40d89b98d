"""Routines: what comes round again, whose turn it is, and how well it has gone."""

from typing import NamedTuple

from nicegui import html, ui

from models.values.text import counted
from services.tasks import routines
from services.tasks.routines import RoutineView, Streak
from services.tasks.spaces import GroupDirectory, group_directory
from ui.components import (
    Live,
    Nav,
    Page,
    Refresh,
    Section,
    box,
    button,
    card,
    confirm,
    empty_state,
    fact,
    format_day,
    more_menu,
    muted,
    page_header,
    shell_page,
    stylesheet,
    toast,
)
from ui.components.tasks.routine_editor import edit_routine

_RUNS_SHOWN = 28


class _Loaded(NamedTuple):
    views: list[RoutineView]
    streaks: dict[int, Streak]
    people: GroupDirectory


@shell_page("/routines", "Routines", nav=Nav("Organise", 30, "repeat"))
async def routines_page(page: Page) -> None:
    async def load() -> _Loaded:
        views = await page.read(routines.list_routines)
        return _Loaded(
            views,
            await page.read(routines.streaks, [view.id for view in views]),
            await page.read(group_directory),
        )

    async def create() -> None:
        await edit_routine(page)
        await listing.refresh()

    def draw(loaded: _Loaded) -> None:
        cards = [_RoutineCard(page, view, listing.refresh) for view in loaded.views]
        own = [each for each in cards if not each.view.is_system]
        for each in own:
            each.draw(loaded.streaks[each.view.id], loaded.people)
        if not own:
            with card():
                empty_state(
                    "repeat", "No routines yet", "Start from a ready-made one below, or write your own."
                )
        with Section("Ready-made routines", "Copy one and make it yours."), box("k-tiles"):
            for each in cards[len(own) :]:
                each.draw_as_offer()

    stylesheet("organise")
    with page_header("Routines", "Steps that become tasks again and again, for you or for a group in turns."):
        button("New routine", create, kind="primary", icon="add")
    listing = Live(load, draw)
    await listing.refresh()


class _RoutineCard:
    def __init__(self, page: Page, view: RoutineView, refresh: Refresh) -> None:
        self.page, self.view, self.plan, self.refresh = page, view, view.plan, refresh

    def draw(self, streak: Streak, people: GroupDirectory) -> None:
        view, plan = self.view, self.plan
        with Section(plan.name, " · ".join(step.title for step in plan.steps)) as section:
            with section.actions:
                button("Start now", self._start, icon="play_arrow")
                if view.next_day:
                    button("Skip", self._skip, kind="quiet")
                more_menu(f"More for {plan.name}", {"Edit": self._edit, "Delete": self._delete})
            with box("k-notes"):
                fact("repeat", str(plan.recurrence))
                if view.next_day:
                    fact("event", f"Next: {format_day(view.next_day, self.page.zone)}")
                if view.group_id:
                    fact("group", people.groups.get(view.group_id, ""))
                if name := people.name_of(view.group_id, view.next_assignee_id):
                    fact(
                        "person",
                        "Your turn next"
                        if view.next_assignee_id == self.page.user.id
                        else f"{name}’s turn next",
                    )
            self._draw_streak(streak)

    def _draw_streak(self, streak: Streak) -> None:
        shown = streak.history[-_RUNS_SHOWN:]
        with box("k-inline"):
            with box("k-streak").props("role=img") as picture:
                for day, outcome in shown:
                    box(f"k-run-{outcome}").props["title"] = f"{format_day(day, self.page.zone)}: {outcome}"
                for _ in range(_RUNS_SHOWN - len(shown)):
                    ui.element()
            picture.props["aria-label"] = "Latest runs: " + (
                ", ".join(outcome for _, outcome in shown) or "none"
            )
            muted(f"{streak.current} in a row, best {streak.longest}" if streak.total else "No runs yet")

    def draw_as_offer(self) -> None:
        with box("k-tile"):
            html.h3(self.plan.name)
            muted(self.plan.description)
            with box("k-notes"):
                fact("repeat", str(self.plan.recurrence))
            button("Use this", self._edit).classes("self-start").props["aria-label"] = (
                f"Use this: {self.plan.name}"
            )

    async def _start(self) -> None:
        started = await self.page.write(routines.start_now, self.view.id)
        place = (
            "your Today list"
            if started.assignee_id in (None, self.page.user.id)
            else "the list of the member whose turn it is"
        )
        toast(f"{counted(len(started.tasks), 'task')} added to {place}")
        await self.refresh()

    async def _skip(self) -> None:
        day = await self.page.read(routines.day_to_skip, self.view.id)
        text = (
            f"This passes over the run of {day:%A}, {day.day} {day:%B}. "
            "Open tasks that it has made are removed. Turns and streak stay as they are."
        )
        if await confirm(f"Skip {self.plan.name}?", text, action="Skip run", danger=False):
            skipped = await self.page.write(routines.skip, self.view.id)
            toast(f"Skipped: {format_day(skipped.day, self.page.zone)}")
            await self.refresh()

    async def _edit(self) -> None:
        await edit_routine(self.page, self.view)
        await self.refresh()

    async def _delete(self) -> None:
        if await confirm(
            f"Delete {self.plan.name}?", "Its streak goes with it. Its tasks stay.", action="Delete routine"
        ):
            await self.page.write(routines.delete_routine, self.view.id)
            await self.refresh()
