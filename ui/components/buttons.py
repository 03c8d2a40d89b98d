"""Buttons that show when they are working, and ignore a second click meanwhile."""

import inspect
from collections.abc import Callable
from typing import Literal

from nicegui import ui

Kind = Literal["primary", "secondary", "quiet", "danger"]
Action = Callable[[], object]
"""A function without arguments, which may be async."""


def button(
    label: str, on_click: Action | None = None, *, kind: Kind = "secondary", icon: str | None = None
) -> ui.button:
    made = ui.button(label, color=None, icon=icon and f"o_{icon}").classes(f"k-button k-{kind}")
    if on_click:
        made.on_click(lambda: run_busy(made, on_click))
    return made


def icon_button(symbol: str, label: str, on_click: Action | None = None) -> ui.button:
    """A button that shows only an icon. The label is for screen readers and the tooltip."""
    made = button("", on_click, kind="quiet", icon=symbol).classes("k-icon-button")
    made.props.update({"aria-label": label, "title": label})
    return made


def link_button(label: str, target: str, *, kind: Kind = "secondary", icon: str | None = None) -> ui.button:
    made = button(label, kind=kind, icon=icon)
    made.props["href"] = target
    return made


def more_menu(label: str, actions: dict[str, Action]) -> ui.button:
    """The rarer actions of a row. Its menu is built at the first click, since most are never opened."""
    opener = icon_button("more_horiz", label).props("aria-haspopup=menu")

    def build() -> None:
        if not opener.default_slot.children:
            with opener, ui.menu(value=True).props("role=menu"):
                for text, action in actions.items():
                    _menu_item(opener, text, action)

    return opener.on_click(build)


def _menu_item(opener: ui.button, text: str, action: Action) -> None:
    ui.menu_item(text, lambda: run_busy(opener, action)).props("role=menuitem")


async def run_busy(pressed: ui.button, action: Action) -> None:
    if "aria-busy" in pressed.props:
        return
    pressed.props["aria-busy"] = "true"
    try:
        # The action may redraw the part of the page that holds the button.
        with pressed.client:
            if inspect.isawaitable(result := action()):
                await result
    finally:
        if not pressed.is_deleted:
            pressed.props(remove="aria-busy")
