"""The audit log: every call of an assistant, and the user's own sign-ins and changes of consent."""

from collections.abc import Awaitable, Mapping
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from models.values.actor import AccessibleCalendar
from models.values.clock import today_in
from models.values.errors import Invalid
from models.values.text import counted
from services.audit import AuditFilter, Entry, browsing
from services.audit.browsing import PAGE_SIZE, DayCount
from ui.components import (
    Live,
    Nav,
    Page,
    Section,
    box,
    button,
    card,
    empty_state,
    link_button,
    muted,
    page_header,
    shell_page,
)
from ui.components.audit.entries import add_audit_styles, calls_chart, entry_table, outcome_wording
from ui.components.audit.undo import UndoList

POLL_SECONDS = 2
CHART_DAYS = 30
MOST_CHART_DAYS = 92


@shell_page("/audit", "Audit log", nav=Nav("Assistants", 40, "history"), wide=True)
async def audit_page(page: Page) -> None:
    add_audit_styles()
    await _AuditLog(page, AuditFilter.parse(page.request.query_params)).start()


class _Filters:
    def __init__(self, page: Page, wanted: AuditFilter) -> None:
        self._page = page
        self.calendars: Mapping[int, AccessibleCalendar] = {}
        with box("k-filters"):
            self._selects = {
                name: ui.select({"": "All"}, label=label, value="")
                for name, label in (
                    ("who", "Assistant"),
                    ("tool", "Tool"),
                    ("calendar_id", "Calendar"),
                    ("outcome", "Outcome"),
                )
            }
            self.first_day = ui.input("From", value=str(wanted.first_day or "")).props(
                "type=date debounce=300"
            )
            self.last_day = ui.input("To", value=str(wanted.last_day or "")).props("type=date debounce=300")
        self.fields: dict[str, ValueElement[Any]] = {
            **self._selects,
            "first_day": self.first_day,
            "last_day": self.last_day,
        }
        for name, select in self._selects.items():
            if value := getattr(wanted, name):
                select.set_options({"": "All", value: str(value)}, value=value)

    @property
    def value(self) -> AuditFilter:
        return AuditFilter.parse({name: field.value for name, field in self.fields.items()})

    async def load_choices(self) -> None:
        choices, self.calendars = await self._page.read(
            lambda db, actor: (browsing.filter_choices(db, actor), actor.calendars)
        )
        options: dict[str, dict[Any, str]] = {
            "who": {**choices.assistants, "others": "Rules and members’ assistants", "me": "You"},
            "tool": {tool: tool for tool in choices.tools},
            "calendar_id": {calendar.id: calendar.name for calendar in self.calendars.values()},
            "outcome": {outcome: outcome_wording(outcome)[0] for outcome in choices.outcomes},
        }
        for name, select in self._selects.items():
            offered = {"": "All"} | options[name]
            offered.setdefault(select.value, str(select.value))
            if offered != select.options:
                select.set_options(offered, value=select.value)


class _AuditLog:
    def __init__(self, page: Page, wanted: AuditFilter) -> None:
        self._page, self._wanted = page, wanted
        self._page_starts: list[Entry] = []
        self._newest: list[Entry] = []
        self._shown: list[Entry] = []
        self._counts: tuple[AuditFilter, list[DayCount]] = (wanted, [])
        with page_header("Audit log", "Every call of your assistants, as it happens."):
            self._export = link_button("Export CSV", self._address("/audit.csv"), icon="download")
        self._undo = UndoList(page)
        self._filters = _Filters(page, wanted)
        self._problem = ui.label().classes("k-callout k-bad").props("role=alert").set_visibility(False)
        self._chart = Live(self._load_counts, self._draw_chart)
        with card():
            self._table = Live(self._load_entries, self._draw_entries)

    async def start(self) -> None:
        await self._poll()
        if not self._newest:
            await self._refresh()
        for field in self._filters.fields.values():
            field.on_value_change(self._filter)
        ui.timer(POLL_SECONDS, self._poll, immediate=False)

    async def _poll(self) -> None:
        """Refresh if the newest entries have changed, which one cheap query tells."""
        newest = await self._page.read(browsing.list_entries, AuditFilter())
        if newest != self._newest:
            self._newest = newest
            await self._refresh()

    async def _refresh(self) -> None:
        await self._undo.refresh()
        await self._filters.load_choices()
        if not self._page_starts:
            await self._table.refresh()
        await self._chart.refresh()

    async def _filter(self) -> None:
        try:
            wanted = self._filters.value
        except Invalid as error:
            self._problem.text, self._problem.visible = error.message, True
            return
        self._problem.visible = False
        if wanted != self._wanted:
            self._wanted, self._page_starts = wanted, []
            self._export.props["href"] = self._address("/audit.csv")
            ui.navigate.history.replace(self._address("/audit"))
            await self._table.refresh()
            await self._chart.refresh()

    def _address(self, path: str) -> str:
        return f"{path}?{urlencode(self._wanted.as_query())}".rstrip("?")

    def _load_entries(self) -> Awaitable[list[Entry]]:
        before = self._page_starts[-1] if self._page_starts else None
        return self._page.read(browsing.list_entries, self._wanted, before=before, limit=PAGE_SIZE + 1)

    def _draw_entries(self, entries: list[Entry]) -> None:
        self._shown = entries[:PAGE_SIZE]
        if entries:
            entry_table(self._page, self._shown, self._filters.calendars)
        elif self._wanted == AuditFilter():
            with empty_state(
                "history", "Nothing has happened yet", "Each call of an assistant shows up here."
            ):
                link_button("Connect an assistant", "/connect")
        else:
            with empty_state("filter_alt_off", "Nothing matches these filters"):
                link_button("Clear filters", "/audit")
        if self._page_starts or len(entries) > PAGE_SIZE:
            with box("k-actions justify-end"):
                muted(f"Page {len(self._page_starts) + 1}")
                button("Newer", self._newer).set_enabled(bool(self._page_starts))
                button("Older", self._older).set_enabled(len(entries) > PAGE_SIZE)

    async def _newer(self) -> None:
        self._page_starts.pop()
        await self._table.refresh()

    async def _older(self) -> None:
        self._page_starts.append(self._shown[-1])
        await self._table.refresh()

    async def _load_counts(self) -> list[DayCount]:
        """Past days do not change, so a live update counts only the last one again."""
        wanted, days = self._wanted, self._chart_days()
        counted_for, known = self._counts
        kept = known[:-1] if counted_for == wanted and [count.day for count in known] == days else []
        counts = kept + await self._page.read(browsing.calls_per_day, wanted, days[len(kept) :])
        self._counts = (wanted, counts)
        return counts

    def _chart_days(self) -> list[date]:
        today = today_in(self._page.zone)
        last = min(self._wanted.last_day or today, today)
        asked = (last - (self._wanted.first_day or last)).days + 1
        length = min(max(asked, CHART_DAYS), MOST_CHART_DAYS)
        return [last - timedelta(days=back) for back in reversed(range(length))]

    def _draw_chart(self, counts: list[DayCount]) -> None:
        calls, failed = sum(count.calls for count in counts), sum(count.failed for count in counts)
        total = f"{counted(calls, 'call')} in these {len(counts)} days"
        with Section("Calls per day", total + (f", {failed:,} refused or failed" if failed else "")):
            calls_chart(self._page, counts, self._pick_day)

    def _pick_day(self, day: date) -> None:
        self._filters.first_day.value = self._filters.last_day.value = day.isoformat()
