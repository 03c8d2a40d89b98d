"""The list of open invitations, to a group or to the server."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

from ui.components.layout import ListRow, Section, rows
from ui.components.times import format_relative

Invitation = TypeVar("Invitation")


def open_invitations(invitations: Sequence[Invitation], draw_row: Callable[[Invitation], None]) -> None:
    """Draws nothing if there are none."""
    if invitations:
        with Section("Open invitations"), rows():
            for invitation in invitations:
                draw_row(invitation)


def invitation_row(invitee: str, origin: str, expires_at: datetime) -> ListRow:
    return ListRow(invitee, f"{origin} · expires {format_relative(expires_at)}")
