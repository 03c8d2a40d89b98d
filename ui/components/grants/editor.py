"""The form in which a user decides what an assistant may see and do."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self

from nicegui import ui

from models.system.database import Db
from models.tables.access import Access
from models.tables.organisations import Role
from models.values.actor import AccessibleCalendar, Actor
from models.values.errors import Invalid
from models.values.grants import Grants
from models.values.text import counted
from services.access import MCP_PATHS, as_granted, consent
from services.access.actions import FAMILIES
from services.access.actors import UNSAVED_ACCESS
from services.access.catalogue import tool_count
from services.organisations import organisation_choices
from ui.components import Live, Page, Section, badge, box, button, callout, muted, stylesheet
from ui.components.calendars.view import CalendarView
from ui.components.grants.controls import Wiring, calendar_row, family_row
from ui.components.grants.draft import Draft
from ui.components.grants.limits import Expiry, HiddenWords
from ui.components.grants.presets import PRESETS, Preset
from ui.components.grants.scopes import ScopeChoices, scope_choices
from ui.components.grants.wording import summary

MANY_TOOLS = 40


@dataclass(frozen=True)
class Choice:
    """All that the form holds. Its methods are for `page.write`."""

    grants: Grants
    hidden_words: tuple[str, ...] = ()
    expires_at: datetime | None = None

    def create(self, db: Db, actor: Actor, name: str) -> Access:
        return self.save(db, actor, consent.create_access(db, actor, name, self.grants).id)

    def save(self, db: Db, actor: Actor, access_id: int) -> Access:
        access = consent.get_access(db, actor, access_id)
        if access.grants != self.grants:
            consent.set_grants(db, actor, access_id, self.grants)
        consent.set_hidden_words(db, actor, access_id, self.hidden_words)
        consent.set_expiry(db, actor, access_id, self.expires_at)
        return access


class GrantEditor:
    """Draw it with `await GrantEditor.open(...)`. The buttons that save go into `actions`."""

    @classmethod
    async def open(
        cls, page: Page, name: str, access: Access | None = None, *, path: str = MCP_PATHS[0]
    ) -> Self:
        accessible, choices = await page.read(
            lambda db, actor: (actor.calendars, _choices_by_family(db, actor))
        )
        editor = cls(page, name, path, accessible, choices)
        editor._fill(access)
        return editor

    def __init__(
        self,
        page: Page,
        name: str,
        path: str,
        accessible: Mapping[int, AccessibleCalendar],
        choices: Mapping[str, ScopeChoices],
    ) -> None:
        self._page, self._name, self._path = page, name, path
        self._access: Access | None = None
        self._draft = Draft(accessible, Grants())
        self._wiring = Wiring(self._show_effect)
        stylesheet("grants")
        with box("k-editor"):
            self._draw_calendars()
            with Section("See what it sees").classes("k-editor-preview"):
                self._preview = CalendarView(page, views=("week",), height="440px", seen_as=self.as_chosen)
            with Section("Limits"):
                self._words = HiddenWords(self._wiring.changed)
                self._expiry = Expiry(page.zone, self._wiring.update)
            self._draw_families(choices)
            self._draw_summary()
        ui.timer(0, self._tools.refresh, once=True)

    @property
    def grants(self) -> Grants:
        return self._draft.grants

    @property
    def choice(self) -> Choice:
        """What the form now says. Raises `Invalid` while the expiry is half filled in."""
        return Choice(self.grants, self._words.value, self._expiry.value)

    async def load(self, access: Access | None) -> None:
        """Shows another access's choice, or with None an empty form."""
        self._fill(access)
        await self._show_effect()

    def rename(self, name: str) -> None:
        self._name = name
        self._wiring.update()

    def remark(self, text: str) -> None:
        """Show a note beside the summary until the choice next changes."""
        with self._remarks.clear():
            callout(text)

    def as_chosen(self, owner: Actor) -> Actor:
        """The actor that the form's choices would give, for the preview.

        A saved access keeps its id, so that the events which it created show as they really would.
        """
        access_id = self._access.id if self._access else UNSAVED_ACCESS
        return as_granted(owner, self.grants, access_id=access_id, hidden_words=self._words.value)

    def _fill(self, access: Access | None) -> None:
        self._access = access
        self._draft.load(access.grants if access else Grants())
        self._words.load((access.hidden_words if access else None) or [])
        self._expiry.load(access.expires_at if access else None)
        self._wiring.update()

    def _draw_calendars(self) -> None:
        with Section("Calendars", "What is off does not exist for it.") as section:
            if not self._draft.accessible:
                muted("You have no calendars yet.")
                return
            with box("k-presets").props('role=group aria-label="Presets"'):
                for preset in PRESETS:
                    self._draw_preset(preset)
            with ui.element():
                for calendar in self._draft.accessible.values():
                    calendar_row(self._wiring, self._draft, calendar)
        with section.actions:
            clear = button("Clear all", partial(self._apply, Grants()), kind="quiet")
        self._wiring.follow(lambda: clear.set_enabled(self.grants != Grants()))

    def _draw_preset(self, preset: Preset) -> None:
        grants = preset.grants(self._draft.accessible)
        with ui.element("button").props("type=button").classes("k-preset") as tile:
            ui.label(preset.title).classes("font-semibold")
            muted(preset.text)
        tile.on("click", partial(self._apply, grants), [])
        self._wiring.follow(lambda: tile.props(f"aria-pressed={str(self.grants == grants).lower()}"))

    async def _apply(self, grants: Grants) -> None:
        self._draft.load(grants)
        await self._wiring.changed()

    def _draw_families(self, choices: Mapping[str, ScopeChoices]) -> None:
        with Section("Beyond calendars"), box("k-families"):
            for family in FAMILIES.values():
                family_row(self._wiring, self._draft, family, choices[family.key])

    def _draw_summary(self) -> None:
        with box("k-editor-summary"):
            with box("k-grow").props("role=status"):
                sentence = ui.label().classes("k-sentence")
                self._tools = Live(lambda: self._page.read(self._count_tools), _draw_tool_count)
                self._remarks = ui.element()
            with box("k-actions") as self.actions:
                self._wiring.show_while(badge("Not saved yet", "warn"), self._differs_from_saved)
        self._wiring.follow(lambda: sentence.set_text(self._sentence()))
        self._wiring.follow(self._remarks.clear)

    def _sentence(self) -> str:
        parts = [summary(self._name, self.grants, self._draft.accessible)]
        if words := self._words.value:
            parts.append(f"Events with {'the' if len(words) == 1 else 'a'} hidden word show only as busy.")
        with suppress(Invalid, OverflowError):
            if ends := self._expiry.value:
                parts.append(f"Its access ends: {self._page.when(ends)}.")
        return " ".join(parts)

    def _differs_from_saved(self) -> bool:
        if self._access is None:
            return False
        saved = Draft(self._draft.accessible, self._access.grants).grants
        try:
            return self.choice != Choice(
                saved, tuple(self._access.hidden_words or ()), self._access.expires_at
            )
        except Invalid:
            return True

    def _count_tools(self, _: Db, owner: Actor) -> int:
        return tool_count(self.as_chosen(owner), self._path)

    async def _show_effect(self) -> None:
        await self._tools.refresh()
        await self._preview.refresh()


def _draw_tool_count(count: int) -> None:
    listed = f"It gets {counted(count, 'tool')}."
    if count > MANY_TOOLS:
        callout(
            f"{listed} Some assistants use only the first {MANY_TOOLS}; turn off what it won’t need.", "warn"
        )
    else:
        muted(listed)


def _choices_by_family(db: Db, actor: Actor) -> dict[str, ScopeChoices]:
    administered: ScopeChoices = {"organisation": organisation_choices(db, actor, Role.ADMIN)}
    return dict.fromkeys(FAMILIES, scope_choices(db, actor)) | {"billing": administered}
