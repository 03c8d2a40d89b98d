"""Changes that wait for the user's yes or no."""

from typing import NamedTuple

from nicegui import ui

from models.system.database import Db
from models.values.actor import Actor
from models.values.text import counted
from services.events import ApprovalItem, Difference, Overlaps, decisions
from ui.components import (
    ListRow,
    Live,
    Nav,
    Page,
    Section,
    Tone,
    badge,
    box,
    button,
    callout,
    empty_state,
    format_relative,
    link_button,
    muted,
    page_header,
    rows,
    shell_page,
    toast,
)
from ui.components.audit.difference import ASKS_TO, add_difference_styles, difference_view, subject_of

_POLL_SECONDS = 3
_SETTLE_SECONDS = 1
"""Longer than a double click."""
_OVERLAPS_NAMED = 5
_OUTCOMES: dict[str, tuple[str, Tone]] = {
    "applying": ("Under way", "accent"),
    "approved": ("Approved", "good"),
    "rejected": ("Rejected", "neutral"),
    "expired": ("Expired", "neutral"),
    "withdrawn": ("Assistant revoked", "neutral"),
    "failed": ("Failed", "bad"),
}


@shell_page("/approvals", "Approvals", nav=Nav("Assistants", 30, "fact_check"))
async def approvals_page(page: Page, id: int = 0) -> None:
    add_difference_styles()
    page_header("Approvals", "Changes wait here for 24 hours. Nothing happens until you approve.")
    listing = _Approvals(page, first_id=id)
    await listing.show()
    ui.timer(_POLL_SECONDS, listing.refresh, immediate=False)


class _State(NamedTuple):
    items: list[ApprovalItem]
    calendar_versions: list[int]
    """A write to any calendar may have changed the overlaps."""


def _state(db: Db, actor: Actor) -> _State:
    return _State(decisions.list_approvals(db, actor), [each.version for each in actor.calendars.values()])


class _Shown(NamedTuple):
    items: list[ApprovalItem]
    overlaps: dict[int, Overlaps]


class _Approvals:
    def __init__(self, page: Page, first_id: int) -> None:
        self._page, self._first_id, self._deciding = page, first_id, False
        self._state: _State | None = None
        self._latest = _Shown([], {})
        self._shown: _Shown | None = None
        self._list = Live(self._load, self._draw)

    async def show(self) -> None:
        """Draw the list. Overlaps are loaded afterwards, so that a slow provider does not hold up
        the page.
        """
        if any(item.placement for item in await self._page.read(decisions.list_approvals)):
            with self._list:
                muted("Checking your calendars for overlaps…")
            ui.timer(0, self.refresh, once=True)
        else:
            await self.refresh()

    async def refresh(self) -> None:
        """Redraw only if something changed, so that a button does not move from under the pointer."""
        if not self._deciding and await self._load() != self._shown:
            await self._list.refresh()

    async def _load(self) -> _Shown:
        state = await self._page.read(_state)
        if state != self._state:
            items = await self._page.call(decisions.as_seen_now, state.items)
            overlaps = await self._page.call(decisions.overlaps_of, items)
            self._state, self._latest = state, _Shown(items, overlaps)
        return self._latest

    def _draw(self, shown: _Shown) -> None:
        is_redrawn, self._shown = self._shown is not None, shown
        choices: list[ui.button] = []
        for item in sorted(shown.items, key=lambda item: item.id != self._first_id):
            if item.difference:
                choices += self._draw_waiting(item, item.difference, shown.overlaps.get(item.id))
        if not choices:
            purpose = "Where “Ask me first” is on, an assistant’s changes to your events show up here."
            with empty_state("fact_check", "Nothing waits for you", purpose):
                link_button("Go to assistants", "/assistants")
        elif is_redrawn:
            _disable_briefly(choices)
        if decided := [item for item in shown.items if not item.difference]:
            with Section("Decided lately"), rows():
                for item in decided[:20]:
                    self._draw_decided(item)

    def _draw_waiting(
        self, item: ApprovalItem, change: Difference, overlaps: Overlaps | None
    ) -> list[ui.button]:
        title = f"{item.assistant} asks to {ASKS_TO[change.kind]} {subject_of(change)}"
        asked = f"{item.calendar} · {self._page.when(item.created_at)}"
        with Section(title, f"{asked} · expires {format_relative(item.expires_at)}"):
            difference_view(change)
            if overlaps:
                _draw_overlaps(overlaps)
            if change.involves_others:
                callout("Other people may get mail about this, which cannot be taken back.", "warn")
            with box("k-actions justify-end"):
                return [
                    button("Reject", lambda: self._reject(item)),
                    button("Approve", lambda: self._approve(item), kind="primary"),
                ]

    def _draw_decided(self, item: ApprovalItem) -> None:
        subject = subject_of(item.subject) if item.subject else "an event"
        asked = f"asked {self._page.when(item.created_at)}"
        details = (item.subject and item.subject.when, item.calendar, asked, item.failure)
        title = f"{item.assistant} asked to {ASKS_TO[item.kind]} {subject}"
        with ListRow(title, " · ".join(filter(None, details))).badges:
            badge(*_OUTCOMES[item.status])

    async def _reject(self, item: ApprovalItem) -> None:
        await self._page.write(decisions.reject, item.id)
        toast("Rejected")
        await self.refresh()

    async def _approve(self, item: ApprovalItem) -> None:
        self._deciding = True
        try:
            warnings = await self._page.call(decisions.approve, item.id)
        finally:
            self._deciding = False
        toast(" ".join(["Done.", *dict.fromkeys(warnings)]))
        await self.refresh()


def _draw_overlaps(overlaps: Overlaps) -> None:
    if events := overlaps.events:
        lines = [f"It would overlap {counted(len(events), 'event')}:", *events[:_OVERLAPS_NAMED]]
        if len(events) > _OVERLAPS_NAMED:
            lines.append(f"and {len(events) - _OVERLAPS_NAMED} more")
        with box("w-full whitespace-pre-line"):
            callout("\n".join(lines), "warn")
    if overlaps.unchecked:
        callout(f"Could not check for overlaps in: {', '.join(overlaps.unchecked)}.", "warn")


def _disable_briefly(choices: list[ui.button]) -> None:
    """Disable the buttons for a moment.

    A redraw can put another request under the pointer, where a double click would decide it too.
    """

    def enable() -> None:
        for choice in choices:
            choice.enable()

    for choice in choices:
        choice.disable()
    ui.timer(_SETTLE_SECONDS, enable, once=True)
