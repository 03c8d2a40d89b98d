"""An assistant's change, before and after."""

from nicegui import ui

from services.events import Difference, Subject
from ui.components import stylesheet

_SCOPES = {
    "occurrence": "one date of a series",
    "following": "this and all later dates",
    "series": "the whole series",
}
ASKS_TO = {"created": "create", "updated": "change", "deleted": "delete", "answered": "answer"}
DID = {"created": "created", "updated": "changed", "deleted": "deleted", "moved": "moved"}


def add_difference_styles() -> None:
    stylesheet("difference")


def subject_of(change: Difference | Subject) -> str:
    return f"“{change.title}”" + (f", {_SCOPES[change.scope]}" if change.scope else "")


def difference_view(change: Difference) -> None:
    """Draw a change as before and after. A created or deleted event gets a single column."""
    is_whole = not (change.before and change.after)
    with ui.element("dl").classes(f"k-difference k-difference-{change.kind}"):
        for label in change.before | change.after:
            before, after = change.before.get(label), change.after.get(label)
            with ui.element("dt"):
                ui.label(label)
            with ui.element("dd"):
                if is_whole or before == after:
                    ui.label(before or after or "")
                    continue
                for tag, word, value in (("del", "Before", before), ("ins", "After", after)):
                    with ui.element(tag):
                        ui.label(word).classes("k-difference-word")
                        ui.label(value or "Not set").classes("" if value else "k-muted italic")
