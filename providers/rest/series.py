"""Finding occurrences, and making a service hold what a plan says."""

import asyncio
from datetime import UTC, timedelta

from models.values.errors import Invalid, KalendsError, ProviderError, Reason
from models.values.events import Moment, Window, instant
from providers.ical.rules import parse_recurrence_id
from providers.rest.api import Json
from providers.rest.dialect import EventFormat, Store, StoredEvent
from providers.rest.planning import Plan, Planner, is_due

MAX_REUSES_OF_A_KEY = 100


def around(moment: Moment, days_after: int = 2) -> Window:
    """A window around the moment, wide enough to hold its date in any zone."""
    start = instant(moment, UTC).astimezone(UTC)
    return Window(start - timedelta(days=1), start + timedelta(days=days_after))


class SeriesEditor:
    """Writes a plan to a series.

    Google and Microsoft may reset a series' exceptions when its master changes, or may keep them. So each
    edit writes the master, reads the series again, and repairs what differs from the plan.
    """

    def __init__(self, store: Store, form: EventFormat, calendar: str) -> None:
        self._store, self._form, self._calendar = store, form, calendar
        self._planner = Planner(form)
        self.guests_notified = False

    async def load_stored(self, master: Json) -> StoredEvent:
        if not master.get("recurrence"):
            return StoredEvent(master)
        return await self._store.load_stored(self._calendar, master)

    async def instance(self, master: Json, recurrence_id: str) -> Json | None:
        window = around(parse_recurrence_id(recurrence_id))
        if found := self._among(
            await self._store.instances(self._calendar, master, window), master, recurrence_id
        ):
            return found
        # Occurrences are listed under their present times, and this one may have moved far.
        moved = self._among(list((await self.load_stored(master)).changed.values()), master, recurrence_id)
        return await self._store.fetch(self._calendar, moved["id"]) if moved else None

    async def first(self, master: Json) -> Json | None:
        for days in (2, 400, 1800):
            window = around(self._form.timing(master).start, days)
            if found := await self._store.instances(self._calendar, master, window):
                return min(found, key=lambda event: self._form.recurrence_id(event, master) or "")
        return None

    async def insert(self, fields: Json, key: str) -> Json:
        # A deleted event's key cannot be reused, so the next key of a fixed sequence is tried.
        for reuse in range(MAX_REUSES_OF_A_KEY):
            if event := await self._store.insert(self._calendar, fields, f"{key}{reuse or ''}"):
                self.guests_notified |= bool(self._form.guests(event))
                return event
        raise Invalid(
            "This request made too many events that were then deleted.",
            field="request_id",
            advice="Use a new one.",
        )

    async def patch(self, event: Json, wanted: Json) -> Json:
        """Update an event, sending only the fields that differ."""
        held = event | self._form.fields(event)
        names = {name for name, value in wanted.items() if held.get(name) != value}
        if not names:
            return event
        if names & self._form.time_keys:
            names |= self._form.time_keys
        written = await self._store.patch(self._calendar, event, {name: wanted[name] for name in names})
        if names - self._form.personal_keys:
            self.guests_notified |= bool(self._form.guests(event) or self._form.guests(written))
        return written

    async def remove(self, event: Json) -> None:
        await self._store.remove(self._calendar, event)
        self.guests_notified |= bool(self._form.guests(event))

    async def apply(self, stored_event: StoredEvent, plan: Plan) -> Json:
        """Write all of the plan or none of it. It runs to its end even if the caller is cancelled."""
        return await asyncio.shield(self._apply(stored_event, plan))

    async def build(self, plan: Plan, model: Json, key: str) -> Json:
        """Create an object from the plan, carrying over the other fields of `model`."""
        master = await self.insert(self._form.inheritance(model) | plan.master, key)
        try:
            await self.mend(master, plan)
        except KalendsError:
            await self.discard(master["id"])
            raise
        return master

    async def split(self, stored_event: StoredEvent, head: Plan, tail: Plan, key: str) -> Json:
        return await asyncio.shield(self._split(stored_event, head, tail, key))

    async def discard(self, event_id: str) -> None:
        if event := await self._store.fetch(self._calendar, event_id):
            await self.remove(event)

    async def mend(self, master: Json, plan: Plan) -> None:
        """Bring the occurrences in line with the plan, once the master is."""
        if not master.get("recurrence"):
            return
        held, timing = await self.load_stored(master), self._form.timing(master)
        for key in sorted(plan.cancelled - held.cancelled.keys()):
            if event := await self.instance(master, key):
                await self.remove(event)
        for key in sorted(
            (held.changed.keys() | held.cancelled.keys()) - plan.cancelled - plan.changed.keys()
        ):
            if is_due(timing, key):
                await self._set(held, key, self._planner.plain_fields(master, key))
            elif key in held.changed:
                await self.discard(held.changed[key]["id"])
        for key, fields in sorted(plan.changed.items()):
            await self._set(held, key, fields)

    async def _set(self, held: StoredEvent, key: str, fields: Json) -> None:
        if key in held.cancelled:
            event_id = held.cancelled[key].get("id")
            if event_id and await self._store.revive(self._calendar, event_id, fields):
                return
        elif key in held.changed:
            # Each write to a series may renew the etags of its other occurrences.
            differs = self._form.fields(held.changed[key]) != fields
            if differs and (event := await self._store.fetch(self._calendar, held.changed[key]["id"])):
                await self.patch(event, fields)
            return
        elif event := await self.instance(held.master, key):
            await self.patch(event, fields)
            return
        raise Invalid(
            f"{self._form.name} could not keep one of the series' occurrences, so nothing was changed."
        )

    async def _apply(self, stored_event: StoredEvent, plan: Plan) -> Json:
        if not (stored_event.changed or stored_event.cancelled or plan.changed or plan.cancelled):
            return await self.patch(stored_event.master, plan.master)
        master = None
        try:
            master = await self.patch(stored_event.master, plan.master)
            await self.mend(master, plan)
        except KalendsError as error:
            if master or error.reason == Reason.OUTCOME_UNKNOWN:
                await self._roll_back(stored_event)
            raise
        return master

    async def _split(self, stored_event: StoredEvent, head: Plan, tail: Plan, key: str) -> Json:
        # The new series comes first, so that no failure can leave occurrences missing.
        successor = await self.build(tail, stored_event.master, key)
        try:
            await self._apply(stored_event, head)
        except KalendsError:
            master = await self._store.fetch(self._calendar, stored_event.master["id"])
            if not master or self._form.fields(master)["recurrence"] != head.master["recurrence"]:
                await self.discard(successor["id"])
            raise
        return successor

    async def _roll_back(self, stored_event: StoredEvent) -> None:
        plan = self._planner.as_it_is(stored_event)
        try:
            if master := await self._store.fetch(self._calendar, stored_event.master["id"]):
                await self.mend(await self.patch(master, plan.master), plan)
        except KalendsError:
            raise ProviderError(
                f"{self._form.name} failed in the middle of this change, and the series could not be put "
                "back. Check its changed and cancelled occurrences in the calendar app.",
                retriable=False,
            ) from None

    def _among(self, events: list[Json], master: Json, recurrence_id: str) -> Json | None:
        for event in events:
            if recurrence_id in (
                self._form.recurrence_id(event, master),
                self._form.occurrence(event).recurrence_id,
            ):
                return event
        return None
