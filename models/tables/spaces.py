"""What tasks, routines and household items share: each is one user's own, or a group's."""

from collections.abc import Mapping

from sqlalchemy import JSON, Computed
from sqlmodel import Field

from models.tables.base import Row, owned_by, refers_to


class InSpace(Row):
    user_id: int = owned_by("user_account")
    """Who made it. If its group is deleted, it becomes this user's own."""
    group_id: int | None = refers_to("people_group")
    space: int = Field(
        default=None, sa_column_args=[Computed("coalesce(-group_id, user_id)", persisted=True)]
    )
    """The user's id, or the group's negated, so that one index serves both."""
    former_group_id: int | None = None
    """The deleted group that it came from, which still decides what assistants see it; 0 if unknown."""
    authors: dict[str, int] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """Field name → the access that wrote its text, whose hiding words never match that text."""

    @property
    def texts(self) -> dict[str, str]:
        """The texts that are searched for hiding words, by field name."""
        raise NotImplementedError

    @property
    def scope_group_id(self) -> int | None:
        """The group that an assistant needs in its scope to see this row."""
        return self.former_group_id if self.group_id is None else self.group_id

    def author_of(self, field: str) -> int | None:
        return (self.authors or {}).get(field)

    def note_author(self, access_id: int | None, before: Mapping[str, str] | None = None) -> None:
        """Record who wrote the texts that differ from `before`. None stands for a person."""
        changed = [name for name, text in self.texts.items() if text != (before or {}).get(name, "")]
        kept = {name: author for name, author in (self.authors or {}).items() if name not in changed}
        self.authors = (kept | dict.fromkeys(changed, access_id) if access_id else kept) or None

    def move_to(self, group_id: int | None) -> None:
        """Move the row to a group, or to its user if None. This lifts the limit set by a former group."""
        if group_id != self.group_id:
            self.group_id, self.former_group_id = group_id, None
