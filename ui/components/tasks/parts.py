"""The dialog with a task's checklist and the tasks that it waits on. Each change is saved at once."""

from collections.abc import Awaitable
from functools import partial

from nicegui import html, ui

from models.tables.tasks import OPEN, ChecklistItem
from services import tasks
from services.tasks import TaskFilter, TaskView, checklists
from ui.components import Dialog, Form, Live, Page, Refresh, badge, box, button, icon_button, muted


async def show_parts(page: Page, task_id: int) -> None:
    view = await page.read(tasks.get_task, task_id)
    with Dialog(view.task.title) as dialog:
        await _Checklist(page, task_id).live.refresh()
        await _Dependencies(page, view).live.refresh()
    await dialog.show()


async def _saving(work: Awaitable[object], refresh: Refresh) -> None:
    await work
    await refresh()


class _Checklist:
    def __init__(self, page: Page, task_id: int) -> None:
        self.page, self.task_id = page, task_id
        html.h3("Checklist")
        self.live = Live(lambda: page.read(checklists.checklist, task_id), self._draw)
        with box("k-quick-add w-full"), Form("Add item").on_submit(self._add):
            self.title = ui.input("New item")

    def _draw(self, items: list[ChecklistItem]) -> None:
        with box("w-full"):
            for item in items:
                self._draw_item(item)

    def _draw_item(self, item: ChecklistItem) -> None:
        write, ids = self.page.write, (self.task_id, item.id)
        with box("k-line"):
            tick = ui.checkbox(item.title, value=item.is_done).classes("k-stretch")
            tick.on_value_change(lambda event: write(checklists.update_item, *ids, is_done=event.value))
            if item.position:
                icon_button(
                    "arrow_upward",
                    f"Move {item.title} up",
                    lambda: _saving(
                        write(checklists.update_item, *ids, position=item.position - 1), self.live.refresh
                    ),
                )
            icon_button(
                "close",
                f"Remove {item.title}",
                lambda: _saving(write(checklists.remove_item, *ids), self.live.refresh),
            )

    async def _add(self) -> None:
        await self.page.write(checklists.add_item, self.task_id, self.title.value)
        self.title.value = ""
        await self.live.refresh()


class _Dependencies:
    def __init__(self, page: Page, view: TaskView) -> None:
        self.page, self.task = page, view.task
        html.h3("Waits on").classes("mt-2")
        self.live = Live(lambda: page.read(tasks.get_task, view.id), self._draw)
        self.search = ui.input("Find a task to wait on").props("debounce=250").classes("w-full")
        self.matches = Live(self._find, self._draw_matches)
        self.search.on_value_change(self.matches.refresh)

    def _draw(self, view: TaskView) -> None:
        if not view.depends_on:
            muted("Nothing. A task that waits on an open one stays off the Today list.")
        for other in view.depends_on:
            with box("k-line"):
                ui.label(other.title).classes("k-stretch")
                if other.is_done:
                    badge("Done", "good")
                icon_button("close", f"Stop waiting on {other.title}", partial(self._remove, other.id))

    async def _find(self) -> list[TaskView]:
        if not self.search.value:
            return []
        wanted = TaskFilter(statuses=OPEN, text=self.search.value, group_id=self.task.group_id)
        found = await self.page.read(tasks.list_tasks, wanted, limit=6)
        return [view for view in found.tasks if view.id != self.task.id]

    def _draw_matches(self, views: list[TaskView]) -> None:
        if self.search.value and not views:
            muted("No open task of this group matches." if self.task.group_id else "No open task matches.")
        for view in views:
            with box("k-line"):
                ui.label(view.task.title).classes("k-stretch")
                button("Wait on this", partial(self._add, view.id))

    async def _add(self, other_id: int) -> None:
        await _saving(self.page.write(tasks.add_dependency, self.task.id, other_id), self.live.refresh)
        self.search.value = ""

    async def _remove(self, other_id: int) -> None:
        await _saving(self.page.write(tasks.remove_dependency, self.task.id, other_id), self.live.refresh)
