"""Choosing whom a task, a routine or an item is shared with."""

from nicegui import ui

from services.tasks.spaces import GroupDirectory

PERSONAL = 0


def group_field(directory: GroupDirectory, group_id: int | None) -> ui.select:
    """The choice of who shares something: `PERSONAL` or a group's id. It is hidden without groups."""
    field = ui.select(
        {PERSONAL: "Only me", **directory.groups}, label="Shared with", value=group_id or PERSONAL
    )
    field.visible = bool(directory.groups)
    return field
