"""Creating, changing, dragging and deleting the events of built-in calendars."""

from datetime import datetime, time, timedelta
from functools import partial
from urllib.parse import urlencode

from nicegui import ui

from models.values.actor import AccessibleCalendar
from models.values.clock import now
from models.values.errors import Invalid
from models.values.events import EventChange, Moment, Scope
from models.values.grants import Switch
from services import events, tasks
from services.events import VisibleEvent, is_kept_in_step
from ui.components import FormDialog, Page, button, confirm, toast
from ui.components.calendars.event_details import show_event
from ui.components.calendars.event_fields import EventFields
from ui.components.calendars.view import CalendarView

_SCOPES = {
    Scope.OCCURRENCE: "Only this event",
    Scope.FOLLOWING: "This and all following events",
    Scope.SERIES: "All events of the series",
}


def takes_events(calendar: AccessibleCalendar) -> bool:
    return calendar.is_builtin and calendar.allows(Switch.MANAGE)


def _is_editable(calendar: AccessibleCalendar, event: VisibleEvent) -> bool:
    return takes_events(calendar) and bool(event.event_id) and not (event.synced_copy or event.invitation)


def _shows_own_tasks(calendar: AccessibleCalendar) -> bool:
    return calendar.shows_tasks and calendar.permission == "owner"


def _is_movable(calendar: AccessibleCalendar, event: VisibleEvent) -> bool:
    return _shows_own_tasks(calendar) or _is_editable(calendar, event)


class EditableCalendar:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.view = CalendarView(
            page, on_open=self._open, on_pick=self.create, on_move=self._move, movable=_is_movable
        )

    async def create_soon(self) -> None:
        """Start a new event at the next full hour, on the day that the view shows."""
        hour = min(now().astimezone(self._page.zone).hour + 1, 23)
        start = datetime.combine(self.view.day, time(hour), self._page.zone)
        await self.create(start, start + timedelta(hours=1))

    async def create(self, start: Moment, end: Moment) -> None:
        calendars = await self._page.read(lambda _, actor: actor.calendars)
        names = {calendar.id: calendar.name for calendar in calendars.values() if takes_events(calendar)}
        if not names:
            raise Invalid("Events can be added here only to a calendar kept in Kalends. Add one first.")
        with FormDialog("New event", submit="Add event") as form:
            fields = EventFields(self._page.zone, start, end)
            target = ui.select(names, label="Calendar", value=next(iter(names))).move(target_index=1)
        if await form.ask(lambda: self._page.call(events.create_event, target.value, fields.draft())):
            await self._done("Event added")

    async def _open(self, event: VisibleEvent) -> None:
        calendar = self.view.calendars[event.calendar_id]
        if _shows_own_tasks(calendar):
            ui.navigate.to(f"/tasks?{urlencode({'entry': event.key})}")
        elif _is_editable(calendar, event):
            await self._edit(event)
        elif (
            takes_events(calendar)
            and event.synced_copy
            and not await self._page.read(is_kept_in_step, event.key)
        ):
            await show_event(self._page, calendar, event, partial(self._delete, event))
        else:
            await self.view.show_details(event)

    async def _edit(self, event: VisibleEvent) -> None:
        async def save() -> bool:
            change = fields.change()
            if change == EventChange():
                return False
            scope = _chosen(scopes)
            if scope is Scope.OCCURRENCE and (change.rule or "rule" in change.clear):
                raise Invalid("How it repeats can change only for the following events, or for all.")
            await self._page.call(events.update_event, event.key, change, scope, replace_description=True)
            return True

        async def delete() -> None:
            if await self._delete(event):
                form.dialog.close()

        with FormDialog("Edit event", self.view.calendars[event.calendar_id].name) as form:
            fields = EventFields(self._page.zone, event.start, event.end, event)
            scopes = _scope_question("Apply the change to") if event.recurring else None
        with form.form.actions:
            button("Delete", delete, kind="quiet", icon="delete").classes("mr-auto").move(target_index=0)
        if await form.ask(save):
            await self._done("Event saved")

    async def _delete(self, event: VisibleEvent) -> bool:
        title = f"Delete “{event.title or 'this event'}”?"
        if event.recurring:
            with FormDialog(title, submit="Delete event", kind="danger") as form:
                scopes = _scope_question("It repeats. Delete")
            await form.ask(lambda: self._page.call(events.delete_event, event.key, _chosen(scopes)))
            deleted = form.saved
        elif deleted := await confirm(title, "This cannot be undone.", action="Delete event"):
            await self._page.call(events.delete_event, event.key)
        if deleted:
            await self._done("Event deleted")
        return deleted

    async def _move(self, event: VisibleEvent, start: Moment, end: Moment) -> None:
        if self.view.calendars[event.calendar_id].shows_tasks:
            await self._page.write(tasks.move_entry, event.key, start, end)
            return
        change = EventChange(start=start, end=None if end == start else end)
        if not event.recurring:
            await self._page.call(events.update_event, event.key, change)
            return
        with FormDialog(f"Move “{event.title or 'this event'}”", submit="Move") as form:
            scopes = _scope_question("It repeats. Move")
        await form.ask(lambda: self._page.call(events.update_event, event.key, change, _chosen(scopes)))

    async def _done(self, message: str) -> None:
        await self.view.refresh()
        toast(message)


def _scope_question(label: str) -> ui.radio:
    with ui.element():
        ui.label(label).classes("k-label")
        options = {scope.value: text for scope, text in _SCOPES.items()}
        radio = ui.radio(options, value=Scope.OCCURRENCE.value).classes("flex flex-col gap-1.5")
    radio.props["aria-label"] = label
    return radio


def _chosen(scopes: ui.radio | None) -> Scope | None:
    return Scope(scopes.value) if scopes else None
