"""The week, month and day view. It draws what `read_events` gives the user, or would give an assistant."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Literal

from dateutil.relativedelta import relativedelta
from nicegui import ui
from nicegui.events import GenericEventArguments

from models.values.actor import AccessibleCalendar, Actor
from models.values.clock import today_in
from models.values.events import Moment, Window, instant
from services.events import Agenda, VisibleEvent, parse_moment, read_events
from ui.components import Page, box, button, callout, colour_dot, icon_button, muted, stylesheet
from ui.components.calendars.event_details import caption, show_event
from ui.components.grants.wording import listing

View = Literal["day", "week", "month"]
Calendars = Mapping[int, AccessibleCalendar]

REFRESH_SECONDS = 60
_TOGETHER_SECONDS = 0.2
"""Calendars that arrive within this time are drawn in one step."""
_STEPS = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}


class _Grid(ui.element, component="calendar_grid.js"):
    pass


def days_shown(view: View, day: date) -> tuple[date, date]:
    """The first day, and the one after the last. Weeks start on Monday, and a month shows whole weeks."""
    if view == "day":
        return day, day + timedelta(days=1)
    first, last = (day, day) if view == "week" else (day.replace(day=1), day + relativedelta(day=31))
    return first - timedelta(days=first.weekday()), last + timedelta(days=7 - last.weekday())


class CalendarView(ui.element):
    """It loads once the page is shown. Ends that it hands out are exclusive."""

    def __init__(
        self,
        page: Page,
        *,
        views: Sequence[View] = ("week", "month", "day"),
        height: str = "620px",
        toolbar: bool = True,
        seen_as: Callable[[Actor], Actor] = lambda user: user,
        on_open: Callable[[VisibleEvent], Awaitable[object]] | None = None,
        on_pick: Callable[[Moment, Moment], Awaitable[object]] | None = None,
        on_move: Callable[[VisibleEvent, Moment, Moment], Awaitable[object]] | None = None,
        movable: Callable[[AccessibleCalendar, VisibleEvent], bool] = lambda _calendar, _event: False,
    ) -> None:
        super().__init__("div")
        self.calendars: Calendars = {}
        self.day = today_in(page.zone)
        self._page, self._view, self._seen_as, self._movable = page, views[0], seen_as, movable
        self._on_open, self._on_move = on_open or self.show_details, on_move
        self._events: dict[str, VisibleEvent] = {}
        self._agendas: dict[int, Agenda] = {}
        self._turn = 0
        stylesheet("calendar")
        with self.classes("k-calendar").props("aria-busy=true"):
            self._draw_toolbar(views).set_visibility(toolbar)
            self._warnings = box("k-live")
            self._grid = _Grid()
            self._legend = box("k-legend")
            ui.timer(REFRESH_SECONDS, self.refresh)
        self._grid.props.update(zone=page.zone.key, height=height, selectable=on_pick is not None)
        self._show_period()
        self._grid.on("open", self._open).on("move", self._move)
        if on_pick:
            self._grid.on("pick", lambda picked: on_pick(*self._span(picked)))

    async def refresh(self) -> None:
        """Read the calendars side by side, and draw each as it arrives. Until then it stays as it was."""
        turn = self._turn = self._turn + 1
        actor = await self._page.call(self._actor)
        first, after = days_shown(self._view, self.day)
        window = Window(instant(first, actor.user.zone), instant(after, actor.user.zone))
        pending = {asyncio.create_task(read_events(actor, window, [each])): each for each in actor.calendars}
        while True:
            if pending:
                await asyncio.wait(pending, timeout=_TOGETHER_SECONDS)
            if turn != self._turn or self.is_deleted:
                return
            self._agendas |= {pending.pop(task): task.result() for task in list(pending) if task.done()}
            self._draw(actor.calendars)
            if not pending:
                return
            await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)

    async def go_to(self, day: date, view: View | None = None) -> None:
        self.day, self._view = day, view or self._view
        self._show_period()
        await self.refresh()

    async def show_details(self, event: VisibleEvent) -> None:
        await show_event(self._page, self.calendars[event.calendar_id], event)

    def _draw_toolbar(self, views: Sequence[View]) -> ui.element:
        with box("k-calendar-bar") as bar:
            button("Today", lambda: self.go_to(today_in(self._page.zone)))
            icon_button("chevron_left", "Earlier", partial(self._step, -1))
            icon_button("chevron_right", "Later", partial(self._step, 1))
            self._title = ui.label().classes("k-calendar-title").props("aria-live=polite")
            ui.spinner().classes("k-calendar-spinner")
            if len(views) > 1:
                names = {view: view.capitalize() for view in _STEPS if view in views}
                switch = ui.toggle(names, value=self._view).classes("k-segments")
                switch.on_value_change(lambda: self.go_to(self.day, switch.value))
        return bar

    async def _step(self, direction: int) -> None:
        await self.go_to(self.day + _STEPS[self._view] * direction)

    def _show_period(self) -> None:
        self._title.text = _title(self._view, self.day)
        self._agendas = {}
        self.props("aria-busy=true")
        self._grid.props["shown"] = {"view": self._view, "day": self.day.isoformat(), "events": []}

    async def _actor(self, user: Actor) -> Actor:
        return self._seen_as(user)

    def _draw(self, calendars: Calendars) -> None:
        self.calendars = calendars
        agendas = [self._agendas[each] for each in calendars if each in self._agendas]
        self._events = {event.key: event for agenda in agendas for event in agenda.events}
        drawn = [self._drawn(event) for event in self._events.values()]
        self._grid.props["shown"] = self._grid.props["shown"] | {"events": drawn}
        if agendas or not calendars:
            self.props(remove="aria-busy")
        awaited = [calendar.name for calendar in calendars.values() if calendar.id not in self._agendas]
        with self._warnings.clear():
            if agendas and awaited:
                with box("flex items-center gap-2").props("role=status"):
                    ui.spinner().props("aria-hidden=true")
                    muted(f"Still loading {listing(awaited)}")
            for message in dict.fromkeys(each.message for agenda in agendas for each in agenda.warnings):
                callout(message, "warn")
        with self._legend.clear():
            for calendar in calendars.values():
                with ui.element():
                    colour_dot(calendar.color)
                    ui.label(calendar.name)

    def _drawn(self, event: VisibleEvent) -> dict[str, object]:
        calendar = self.calendars[event.calendar_id]
        looks = {
            "k-untitled": not event.title,
            "k-free": not event.blocks_time,
            "k-tentative": event.tentative,
        }
        return {
            "id": event.key,
            "title": " · ".join(filter(None, (caption(event), event.location))),
            "start": _wall_clock(event.start),
            "end": _wall_clock(event.end),
            "allDay": event.all_day,
            "editable": self._movable(calendar, event),
            "classNames": [name for name, applies in looks.items() if applies],
            "colour": calendar.color,
            "hint": f"{caption(event)} ({calendar.name})",
        }

    async def _open(self, clicked: GenericEventArguments) -> None:
        if event := self._events.get(clicked.args):
            await self._on_open(event)

    async def _move(self, dropped: GenericEventArguments) -> None:
        try:
            if self._on_move and (event := self._events.get(dropped.args["id"])):
                start, end = self._span(dropped)
                # The grid gives an event without length an hour, which dragging must not make real.
                if not dropped.args["resized"] and type(start) is type(event.start):
                    end = start + (instant(event.end, UTC) - instant(event.start, UTC))
                await self._on_move(event, start, end)
        finally:
            await self.refresh()
            # After a refusal nothing has changed, yet the event has to go back to its place.
            self._grid.run_method("draw")

    def _span(self, picked: GenericEventArguments) -> tuple[Moment, Moment]:
        start, end = (parse_moment(picked.args[name], f"The {name}") for name in ("start", "end"))
        if isinstance(start, datetime) and isinstance(end, datetime):
            return start.replace(tzinfo=self._page.zone), end.replace(tzinfo=self._page.zone)
        return start, end


def _wall_clock(moment: Moment) -> str:
    return moment.isoformat()[: len("2027-01-04T09:00:00")]


def _title(view: View, day: date) -> str:
    if view != "week":
        return f"{day:%B %Y}" if view == "month" else f"{day:%a} {day.day} {day:%b %Y}"
    first = days_shown(view, day)[0]
    last = first + timedelta(days=6)
    return f"{first.day}{'' if first.month == last.month else f' {first:%b}'} – {last.day} {last:%b %Y}"
