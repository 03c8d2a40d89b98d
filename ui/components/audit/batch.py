"""The changes of a batch that waits for approval, each of which can be left out."""

from nicegui import ui

from models.values.text import counted
from services.events import ApprovalItem, Difference, Overlaps
from ui.components import badge, box, callout
from ui.components.audit.difference import ASKS_TO, difference_view, subject_of, summary_of

_OVERLAPS_NAMED = 5


def overlaps_view(events: list[str]) -> None:
    if events:
        lines = [f"It would overlap {counted(len(events), 'event')}:", *events[:_OVERLAPS_NAMED]]
        if len(events) > _OVERLAPS_NAMED:
            lines.append(f"and {len(events) - _OVERLAPS_NAMED} more")
        with box("w-full whitespace-pre-line"):
            callout("\n".join(lines), "warn")


class BatchChoice:
    """`left_out` belongs to the page, so that the choice survives a redraw."""

    def __init__(self, items: list[ApprovalItem], overlaps: dict[int, Overlaps], left_out: set[int]) -> None:
        self._items, self._overlaps, self._left_out = items, overlaps, left_out
        self._warnings: dict[int, ui.element] = {}
        self._shown: dict[int, list[str]] = {}
        self._approve: ui.button | None = None
        with box("w-full flex flex-col gap-3"):
            for item in items:
                if item.difference:
                    self._draw(item, item.difference)

    def count_on(self, approve: ui.button) -> None:
        """Make the button say how many changes it approves."""
        self._approve = approve
        self._update()

    def _draw(self, item: ApprovalItem, change: Difference) -> None:
        title = f"{ASKS_TO[item.kind].capitalize()} {subject_of(change)}"
        details = [summary_of(change)]
        if any(other.calendar != item.calendar for other in self._items):
            details.append(item.calendar)
        with box("w-full flex flex-nowrap items-start"):
            tick = ui.checkbox(value=item.id not in self._left_out).classes("mt-2")
            tick.props["aria-label"] = title
            tick.on_value_change(lambda event: self._choose(item.id, is_kept=bool(event.value)))
            with box("grow min-w-0"):
                with ui.expansion(title, caption=" · ".join(filter(None, details))).classes("w-full"):
                    difference_view(change)
                if change.involves_others:
                    badge("May send mail", "warn").classes("ml-4")
                self._warnings[item.id] = box("w-full")

    def _choose(self, item_id: int, *, is_kept: bool) -> None:
        (self._left_out.discard if is_kept else self._left_out.add)(item_id)
        self._update()

    def _update(self) -> None:
        """Leaving one change out can add or remove an overlap of another."""
        kept = [item.id for item in self._items if item.id not in self._left_out]
        for item_id, place in self._warnings.items():
            found = self._overlaps.get(item_id)
            events = found.without(self._left_out) if found and item_id in kept else []
            if events != self._shown.get(item_id, []):
                self._shown[item_id] = events
                with place.clear():
                    overlaps_view(events)
        if self._approve:
            is_all = len(kept) == len(self._items)
            self._approve.text = "Approve all" if is_all else f"Approve {len(kept)} of {len(self._items)}"
