"""The provider interface over a service's format and requests."""

import asyncio
import hashlib
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from typing import NamedTuple

import orjson

from models.values.errors import Conflict, Forbidden, Invalid, NotFound, ProviderError, Reason
from models.values.events import EventChange, EventDraft, EventRef, Response, Scope, Window
from models.values.occurrence import DEFAULT_REMINDER, Occurrence
from providers.base import ANEW, Discovery, Outline, Preview, Reading, Shortcuts, Snapshot, Written
from providers.content import Part, content_of
from providers.free_busy import BusyByAddress
from providers.ical.rules import parse_recurrence_id, validate_rule
from providers.rest.api import Json, Listing, changed_meanwhile, spans
from providers.rest.dialect import EventFormat, Store, StoredEvent, Timing
from providers.rest.planning import Plan, Planner, due_in, is_due, placed, slot
from providers.rest.series import SeriesEditor, around

ALL_DAY_MARGIN = timedelta(days=1)
_NONSENSE = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


class Located(NamedTuple):
    event: Json
    master: Json | None = None
    """None for a single event, and for an invitation to just one date of someone's series."""


class _Edit(NamedTuple):
    """An update that is worked out but not yet sent."""

    located: Located
    plan: Plan
    stored_event: StoredEvent | None = None
    """None where the plan is for the located event alone."""
    head: Plan | None = None
    """What remains of the series, where the plan is for a new one that goes on from there."""


def _gone() -> NotFound:
    return NotFound("This event no longer exists.", advice="Read the calendar again for its current events.")


class RestProvider:
    def __init__(self, store: Store, form: EventFormat) -> None:
        self._store, self._form, self._planner = store, form, Planner(form)

    async def close(self) -> None:
        await self._store.api.close()

    async def list_calendars(self) -> Discovery:
        return await self._store.discover()

    async def read(self, calendar: str, window: Window, shortcuts: Shortcuts = ANEW) -> Reading:
        padded = Window(window.start - ALL_DAY_MARGIN, window.end + ALL_DAY_MARGIN)
        return await asyncio.to_thread(self._reading, await self._store.view(calendar, padded))

    async def free_busy(self, addresses: Sequence[str], window: Window) -> BusyByAddress:
        store = self._store
        parts = await asyncio.gather(
            *(store.free_busy(addresses, span) for span in spans(window, store.free_busy_span))
        )
        return {
            address: [period for part in parts for period in part[address]]
            for address in addresses
            if all(address in part for part in parts)
        }

    async def get(self, calendar: str, target: EventRef) -> Occurrence:
        return self._occurrence(await self._locate(calendar, target))

    async def parts(self, calendar: str, ref: str, etag: str | None = None) -> list[Occurrence]:
        stored_event = await self._load_stored(calendar, ref)
        return self._parts(stored_event) if stored_event else []

    def _parts(self, stored_event: StoredEvent) -> list[Occurrence]:
        events = [(None, stored_event.master), *stored_event.changed.items()]
        return [replace(self._form.occurrence(event), recurrence_id=key) for key, event in events]

    async def preview_create(self, calendar: str, draft: EventDraft, window: Window) -> Preview:
        key = secrets.token_hex(16)
        plan = self._new_plan(draft, key)
        return await asyncio.to_thread(self._preview, {"id": key}, plan, _details_of(draft), window)

    async def preview_update(
        self,
        calendar: str,
        target: EventRef,
        change: EventChange,
        scope: Scope,
        etag: str | None,
        window: Window,
    ) -> Preview:
        edit = await self._edit(calendar, target, change, scope, etag)
        event = edit.stored_event.master if edit.stored_event else edit.located.event
        return await asyncio.to_thread(self._preview, event, edit.plan, change, window)

    def _preview(self, event: Json, plan: Plan, change: EventChange, window: Window) -> Preview:
        form, not_stored = self._form, self._form.not_stored(change)
        master = form.with_fields(event, plan.master)
        timing = form.timing(master)
        own = replace(form.occurrence(master), rule=timing.rule)
        if timing.rule is None:
            return Preview(Written(occurrence=own, not_stored=not_stored), [own])

        def on(key: str) -> Occurrence:
            if key in plan.changed:
                found = form.occurrence(form.with_fields(master, plan.changed[key]))
                return replace(found, recurrence_id=key, rule=timing.rule)
            start, end, _ = slot(timing, key)
            return replace(own, recurrence_id=key, start=start, end=end)

        keys = {*due_in(timing, window), *plan.changed} - plan.cancelled
        addressed = on(plan.addressed) if plan.addressed and is_due(timing, plan.addressed) else own
        return Preview(Written(occurrence=addressed, series=own, not_stored=not_stored), list(map(on, keys)))

    async def create(self, calendar: str, draft: EventDraft, key: str) -> Written:
        editor, plan = self._editor(calendar), self._new_plan(draft, key)
        created = await (editor.build(plan, {}, key) if plan.cancelled else editor.insert(plan.master, key))
        details = replace(_details_of(draft), online_meeting=draft.online_meeting)
        return await self._written(editor, created, None, details)

    def _new_plan(self, draft: EventDraft, key: str) -> Plan:
        form, details = self._form, _details_of(draft)
        zone = draft.time_zone or form.zone.key
        start = placed(draft.start, zone, draft.start, form.zone)
        end = placed(draft.end, draft.end_time_zone or zone, draft.end, form.zone)
        timing = Timing(start, end, validate_rule(draft.rule, start) if draft.rule else None)
        fields = form.detail_fields({}, details) | form.timing_fields(timing) | form.draft_fields(draft, key)
        plan = self._planner.leaving_out(Plan(fields), {}, draft.except_dates)
        return replace(plan, master=fields | form.timing_fields(timing, plan.cancelled))

    async def update(
        self,
        calendar: str,
        target: EventRef,
        change: EventChange,
        scope: Scope,
        etag: str | None,
        key: str | None = None,
    ) -> Written:
        (event, master), plan, stored_event, head = await self._edit(calendar, target, change, scope, etag)
        editor = self._editor(calendar)
        if stored_event is None:
            written = await editor.patch(event, plan.master)
            if master:
                return self._report(editor, Located(written, master), change)
        elif head is None:
            written = await editor.apply(stored_event, plan)
        else:
            written = await editor.split(stored_event, head, plan, key or secrets.token_hex(16))
        return await self._written(editor, written, plan.addressed, change)

    async def _edit(
        self, calendar: str, target: EventRef, change: EventChange, scope: Scope, etag: str | None
    ) -> _Edit:
        event, master = located = await self._own(calendar, target, etag, as_guest=change.is_personal)
        editor, planner = self._editor(calendar), self._planner
        if master is None or scope is Scope.OCCURRENCE:
            if master:
                self._check_fits_one_occurrence(event, change)
            plan = planner.leaving_out(Plan(planner.one_event(event, change)), event, change.except_dates)
            return _Edit(located, plan, StoredEvent(event) if plan.cancelled else None)
        stored_event, at = await editor.load_stored(master), await self._cut(editor, event, master, scope)
        head = planner.head(stored_event, at) if at else None
        plan = (
            planner.tail(stored_event, at, event, change)
            if at
            else planner.series(stored_event, event, change)
        )
        return _Edit(located, planner.leaving_out(plan, master, change.except_dates), stored_event, head)

    async def find_created(self, calendar: str, key: str, window: Window) -> str | None:
        return await self._store.find_inserted(calendar, key, window)

    async def delete(self, calendar: str, target: EventRef, scope: Scope, etag: str | None) -> Written:
        event, master = await self._own(calendar, target, etag)
        editor = self._editor(calendar)
        if master is None or scope is Scope.OCCURRENCE:
            await editor.remove(event)
        elif at := await self._cut(editor, event, master, scope):
            stored_event = await editor.load_stored(master)
            await editor.apply(stored_event, self._planner.head(stored_event, at))
        else:
            await editor.remove(master)
        return Written(guests_notified=editor.guests_notified)

    async def respond(
        self, calendar: str, target: EventRef, response: Response, scope: Scope, comment: str | None
    ) -> Written:
        if scope is Scope.FOLLOWING or response == "needs_action":
            raise Invalid("Accept, decline or tentatively accept one occurrence or the whole series.")
        event, master = await self._locate(calendar, target)
        if not self._form.occurrence(event).invitation:
            raise Invalid(
                "You organise this event, so there is no invitation to answer.", reason=Reason.ORGANIZER
            )
        answered = master if master and scope is Scope.SERIES else event
        await self._store.answer(calendar, answered, response, comment)
        try:
            after = await self.get(calendar, target)
        except NotFound:
            return Written(guests_notified=True)
        except ProviderError:
            # The answer has been sent. Reporting an error now would make the caller send it again.
            after = replace(self._occurrence(Located(event, master)), my_response=response)
        return Written(occurrence=after, guests_notified=after.my_response == response)

    async def snapshot(self, calendar: str, ref: str, etag: str | None = None) -> Snapshot | None:
        if (stored_event := await self._load_stored(calendar, ref)) is None:
            return None
        data = orjson.dumps(asdict(stored_event)).decode()
        return Snapshot(
            data, self._revision(stored_event), self._content(stored_event), self._parts(stored_event)
        )

    async def restore(self, calendar: str, ref: str, earlier: Snapshot | None, revision: str | None) -> str:
        held, editor = await self._load_stored(calendar, ref), self._editor(calendar)
        if (self._revision(held) if held else None) != revision:
            raise Conflict("The event has been changed since, so its earlier state was not put back.")
        wanted = StoredEvent(**orjson.loads(earlier.data)) if earlier else None
        if self._answers(held) != self._answers(wanted):
            raise Invalid("The organiser already has this answer, so it cannot be taken back. Answer again.")
        if wanted is None:
            if held:
                await editor.remove(held.master)
            return ref
        master = await asyncio.shield(self._put_back(editor, calendar, held, wanted))
        return str(master["id"])

    def _answers(self, stored_event: StoredEvent | None) -> set[tuple[str | None, Response | None]]:
        """The user's answer to an invitation, and those for single dates that differ from it."""
        parts = [part for part in self._parts(stored_event) if part.invitation] if stored_event else []
        return {
            (part.recurrence_id, part.my_response)
            for part in parts
            if part is parts[0] or part.my_response != parts[0].my_response
        }

    async def outline(self, calendar: str, whole: Snapshot) -> Outline:
        form, stored_event = self._form, StoredEvent(**orjson.loads(whole.data))
        parts = self._parts(stored_event)
        parts[0].rule = form.timing(stored_event.master).rule
        if following := [part for part in parts if DEFAULT_REMINDER in part.reminders]:
            usual = tuple(str(each["minutes"]) for each in await self._store.default_reminders(calendar))
            for part in following:
                part.reminders = usual
        events = (stored_event.master, *stored_event.changed.values())
        omitted = [name for event in events for name in form.peculiarities(event)]
        if parts[0].rule and form.rescheduling_obstacle(stored_event):
            omitted.append("the way it repeats")
        return Outline(parts, list(map(parse_recurrence_id, stored_event.cancelled)), omitted)

    async def insert_copy(self, calendar: str, whole: Snapshot) -> str:
        wanted = StoredEvent(**orjson.loads(whole.data))
        for event in (wanted.master, *wanted.changed.values()):
            if lost := self._form.copying_obstacle(event):
                raise Invalid(f"Moving this event would lose {lost}. Move it in the calendar app.")
        plan = self._planner.as_it_is(wanted)
        return str((await self._editor(calendar).build(plan, wanted.master, secrets.token_hex(16)))["id"])

    async def _put_back(
        self, editor: SeriesEditor, calendar: str, held: StoredEvent | None, wanted: StoredEvent
    ) -> Json:
        plan = self._planner.as_it_is(wanted)
        if held is None:
            if master := await self._store.revive(calendar, wanted.master["id"], plan.master):
                await editor.mend(master, plan)
                return master
            return await editor.build(plan, wanted.master, secrets.token_hex(16))
        if not self._form.occurrence(wanted.master).meeting_url:
            plan.master |= self._form.without_meeting
        if self._store.revives or not self._lacks_a_date(held, wanted, plan):
            return await editor.apply(held, plan)
        for event in (held.master, *held.changed.values()):
            if (
                lost := "its guests' answers"
                if self._form.guests(event)
                else self._form.copying_obstacle(event)
            ):
                raise Invalid(
                    f"{self._form.name} cannot bring back a deleted occurrence, and making the series anew "
                    f"would lose {lost}. Create a single event for that date instead."
                )
        master = await editor.build(plan, wanted.master, secrets.token_hex(16))
        await editor.remove(held.master)
        return master

    def _lacks_a_date(self, held: StoredEvent, wanted: StoredEvent, plan: Plan) -> bool:
        timing = self._form.timing(wanted.master)
        unmoved = timing.start == self._form.timing(held.master).start
        return unmoved and any(is_due(timing, key) for key in held.cancelled.keys() - plan.cancelled)

    def _revision(self, stored_event: StoredEvent) -> str:
        """A hash of the content, which returns to its earlier value when a change is undone."""
        form = self._form
        events = {"": stored_event.master} | {
            key: event
            for key, event in stored_event.changed.items()
            if form.fields(event) != self._planner.plain_fields(stored_event.master, key)
            or form.guests(event) != form.guests(stored_event.master)
            or form.copying_obstacle(event) != form.copying_obstacle(stored_event.master)
        }
        content = {
            key: [
                form.fields(event),
                form.inheritance(event),
                form.guests(event),
                form.copying_obstacle(event),
            ]
            for key, event in events.items()
        }
        state = orjson.dumps([content, sorted(stored_event.cancelled)], option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(state).hexdigest()

    def _content(self, stored_event: StoredEvent) -> str:
        def part(event: Json) -> Part:
            return Part(self._form.occurrence(event), self._form.extras(event))

        rule = self._form.timing(stored_event.master).rule
        changed = {key: part(event) for key, event in stored_event.changed.items()}
        return content_of(part(stored_event.master), changed, [rule] if rule else [], stored_event.cancelled)

    def _editor(self, calendar: str) -> SeriesEditor:
        return SeriesEditor(self._store, self._form, calendar)

    def _reading(self, listing: Listing) -> Reading:
        reading = Reading([])
        for event in listing.items:
            try:
                occurrence = self._form.occurrence(event)
            except _NONSENSE:
                problem = f"{self._form.name} sent an event without usable times."
                ref = event.get("recurringEventId") or event.get("seriesMasterId") or event.get("id")
                reading.report(str(ref), problem)
                continue
            if not occurrence.cancelled:
                reading.occurrences.append(occurrence)
        if listing.looped:
            reading.problems.append(f"{self._form.name} kept repeating a page, so events may be missing.")
        return reading

    def _occurrence(self, located: Located) -> Occurrence:
        occurrence = self._form.occurrence(located.event)
        if located.master:
            series = self._form.occurrence(located.master)
            occurrence.rule = self._form.timing(located.master).rule
            occurrence.copy_marker = occurrence.copy_marker or series.copy_marker
        return occurrence

    async def _load_stored(self, calendar: str, ref: str) -> StoredEvent | None:
        master = await self._store.fetch(calendar, ref)
        return await self._editor(calendar).load_stored(master) if master else None

    async def _locate(self, calendar: str, target: EventRef) -> Located:
        master, editor = await self._store.fetch(calendar, target.ref), self._editor(calendar)
        if master is None:
            return await self._lone_occurrence(calendar, target)
        if not master.get("recurrence"):
            if target.recurrence_id:
                raise _gone()
            return Located(master)
        key = target.recurrence_id
        if event := await (editor.instance(master, key) if key else editor.first(master)):
            return Located(event, master)
        raise _gone()

    async def _lone_occurrence(self, calendar: str, target: EventRef) -> Located:
        """Find an occurrence without its series, which a guest invited to only one date cannot see."""
        if target.recurrence_id:
            nearby = await self._store.view(calendar, around(parse_recurrence_id(target.recurrence_id)))
            for event in nearby.items:
                for seen in self._reading(nearby._replace(items=[event])).occurrences:
                    if EventRef(seen.ref, seen.recurrence_id) == target:
                        return Located(event)
        raise _gone()

    async def _own(
        self, calendar: str, target: EventRef, etag: str | None, *, as_guest: bool = False
    ) -> Located:
        located = await self._locate(calendar, target)
        seen = self._form.occurrence(located.event)
        if seen.invitation and not as_guest:
            raise Forbidden(
                "Someone else organises this meeting, so only they can change it. "
                "Answer the invitation in the calendar app.",
                advice="Or answer it with respond_to_event.",
                reason=Reason.NOT_ORGANIZER,
            )
        if etag and etag != seen.etag:
            raise changed_meanwhile()
        return located

    async def _cut(self, editor: SeriesEditor, event: Json, master: Json, scope: Scope) -> str | None:
        """The occurrence at which the series is cut in two; None where all of it is meant."""
        if scope is Scope.SERIES:
            return None
        first = await editor.first(master)
        return None if first and first["id"] == event["id"] else self._form.recurrence_id(event, master)

    def _check_fits_one_occurrence(self, event: Json, change: EventChange) -> None:
        if change.rule or "rule" in change.clear:
            raise Invalid(
                "The recurrence rule belongs to the series.",
                field="rule",
                advice="Use the scope series or following.",
            )
        if change.private not in (None, self._form.occurrence(event).private):
            raise Invalid(
                f"At {self._form.name} a series is private as a whole.", advice="Use the scope series."
            )

    async def _written(
        self, editor: SeriesEditor, master: Json, recurrence_id: str | None, change: EventChange
    ) -> Written:
        if not master.get("recurrence"):
            return self._report(editor, Located(master), change)
        event = None
        # The write has succeeded. Reporting an error now would make the caller repeat it.
        with suppress(ProviderError):
            event = await editor.instance(master, recurrence_id) if recurrence_id else None
            event = event or await editor.first(master)
        return self._report(editor, Located(event or master, master), change)

    def _report(self, editor: SeriesEditor, located: Located, change: EventChange) -> Written:
        occurrence = self._occurrence(located)
        lacks_meeting = change.online_meeting and not occurrence.meeting_url
        return Written(
            occurrence=occurrence,
            series=self._occurrence(Located(located.master, located.master)) if located.master else None,
            guests_notified=editor.guests_notified,
            not_stored=self._form.not_stored(change) + (("online_meeting",) if lacks_meeting else ()),
        )


def _details_of(draft: EventDraft) -> EventChange:
    return EventChange(
        title=draft.title,
        location=draft.location or None,
        description=draft.description or None,
        reminder_minutes=draft.reminder_minutes,
        add_attendees=draft.attendees,
        status=draft.status,
        color=draft.color,
        tags=draft.tags or None,
        free=draft.free,
        private=draft.private,
        # A synced copy gets no reminders, or the user would be reminded twice.
        clear=frozenset({"reminder_minutes"} if draft.copy_marker and draft.reminder_minutes is None else ()),
    )
