"""Changes that wait for the user's yes or no."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nicegui import ui

from models.system.database import Db
from models.values.actor import Actor
from services import booking_links
from services.events import ApprovalItem, Overlaps, approval_list, decisions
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
from ui.components.audit.batch import BatchChoice, overlaps_view
from ui.components.audit.difference import ASKS_TO, add_difference_styles, difference_view, subject_of

_SETTLE_SECONDS = 1
"""Longer than a double click."""
_OUTCOMES: dict[str, tuple[str, Tone]] = {
    "applying": ("Under way", "accent"),
    "approved": ("Approved", "good"),
    "rejected": ("Rejected", "neutral"),
    "expired": ("Expired", "neutral"),
    "withdrawn": ("Assistant revoked", "neutral"),
    "failed": ("Failed", "bad"),
}


@shell_page("/approvals", "Approvals", nav=Nav("Start", 40, "fact_check"))
async def approvals_page(page: Page, id: int = 0) -> None:
    add_difference_styles()
    page_header("Approvals", "Changes wait here for 24 hours. Nothing happens until you approve.")
    await _Approvals(page, first_id=id).show()


class _State(NamedTuple):
    items: list[ApprovalItem]
    calendar_versions: list[int]
    """A write to any calendar may have changed the overlaps."""


def _state(db: Db, actor: Actor) -> _State:
    return _State(
        approval_list.list_approvals(db, actor), [each.version for each in actor.calendars.values()]
    )


class _Shown(NamedTuple):
    items: list[ApprovalItem]
    overlaps: dict[int, Overlaps]


class _Approvals:
    def __init__(self, page: Page, first_id: int) -> None:
        self._page, self._first_id, self._deciding = page, first_id, False
        self._state: _State | None = None
        self._left_out: set[int] = set()
        self._latest = _Shown([], {})
        self._shown: _Shown | None = None
        self._list = Live(self._load, self._draw)

    async def show(self) -> None:
        """Draw the list. Overlaps are loaded afterwards, so that a slow provider does not hold up
        the page.
        """
        if any(item.placement for item in await self._page.read(approval_list.list_approvals)):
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
            items = await self._page.call(approval_list.as_seen_now, state.items)
            overlaps = await self._page.call(approval_list.overlaps_of, items)
            self._state, self._latest = state, _Shown(items, overlaps)
        return self._latest

    def _draw(self, shown: _Shown) -> None:
        is_redrawn, self._shown = self._shown is not None, shown
        choices: list[ui.button] = []
        waiting = _by_request(item for item in shown.items if item.difference)
        for items in sorted(waiting, key=lambda items: items[0].request_id != self._first_id):
            choices += self._draw_waiting(items, shown.overlaps)
        if not choices:
            purpose = "Where “Ask me first” is on, an assistant’s changes and booking links show up here."
            with empty_state("fact_check", "Nothing waits for you", purpose):
                link_button("Go to assistants", "/assistants")
        elif is_redrawn:
            _disable_briefly(choices)
        if decided := _by_request(item for item in shown.items if not item.difference):
            with Section("Decided lately"), rows():
                for items in decided[:20]:
                    self._draw_decided(items)

    def _draw_waiting(self, items: list[ApprovalItem], overlaps: dict[int, Overlaps]) -> list[ui.button]:
        first = items[0]
        asked = f"{_calendars(items)} · {self._page.when(first.created_at)}"
        with Section(
            f"{first.assistant} asks to {_wish(items)}",
            f"{asked} · expires {format_relative(first.expires_at)}",
        ):
            batch = BatchChoice(items, overlaps, self._left_out) if len(items) > 1 else None
            if batch is None and first.difference:
                difference_view(first.difference)
                if found := overlaps.get(first.id):
                    overlaps_view(found.events)
            if unchecked := dict.fromkeys(
                name for item in items if item.id in overlaps for name in overlaps[item.id].unchecked
            ):
                callout(f"Could not check for overlaps in: {', '.join(unchecked)}.", "warn")
            if any(item.difference and item.difference.involves_others for item in items):
                callout("Other people may get mail about this, which cannot be taken back.", "warn")
            with box("k-actions justify-end"):
                reject = button("Reject all" if batch else "Reject", lambda: self._reject(first))
                approve = button("Approve", lambda: self._approve(items), kind="primary")
            if batch:
                batch.count_on(approve)
            return [reject, approve]

    def _draw_decided(self, items: list[ApprovalItem]) -> None:
        first = min(items, key=lambda item: item.id)
        when = first.subject.when if first.subject and len(items) == 1 else None
        failure = next(
            (item.failure for item in sorted(items, key=lambda item: item.id) if item.failure), None
        )
        details = (when, _calendars(items), f"asked {self._page.when(first.created_at)}", failure)
        title = f"{first.assistant} asked to {_wish(items)}"
        statuses = Counter(item.status for item in items)
        with ListRow(title, " · ".join(filter(None, details))).badges:
            for status, count in sorted(statuses.items()):
                text, tone = _OUTCOMES[status]
                badge(f"{count} {text.lower()}" if len(statuses) > 1 else text, tone)

    async def _reject(self, item: ApprovalItem) -> None:
        await self._page.write(decisions.reject, item.request_id)
        toast("Rejected")
        await self.refresh()

    async def _approve(self, items: list[ApprovalItem]) -> None:
        left_out = self._left_out & {item.id for item in items} if len(items) > 1 else set()
        self._deciding = True
        try:
            warnings = await self._page.call(
                decisions.approve, items[0].request_id, left_out, booking_links.publish_approved
            )
        finally:
            self._deciding = False
        toast(" ".join(["Done.", *dict.fromkeys(warnings)]))
        await self.refresh()


def _by_request(items: Iterable[ApprovalItem]) -> list[list[ApprovalItem]]:
    requests = defaultdict[int, list[ApprovalItem]](list)
    for item in items:
        requests[item.request_id].append(item)
    return list(requests.values())


def _wish(items: list[ApprovalItem]) -> str:
    first = items[0]
    if len(items) > 1:
        return f"{'undo' if first.kind == 'undone' else 'make'} {len(items)} changes"
    subject = first.difference or first.subject
    return f"{ASKS_TO[first.kind]} {subject_of(subject) if subject else 'an event'}"


def _calendars(items: list[ApprovalItem]) -> str:
    return ", ".join(dict.fromkeys(item.calendar for item in items))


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
