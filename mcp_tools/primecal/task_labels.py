"""The user's labels for tasks."""

from pydantic import AliasChoices, Field

from mcp_tools.arguments import CamelArguments, Id
from mcp_tools.registry import Call, tool
from mcp_tools.results import Collection
from services.tasks import labels
from services.tasks.views import label_json


@tool("primecal_tasks_labels_list", action="tasks.labels.list")
def list_labels(call: Call, args: CamelArguments) -> Collection:
    """List the user's task labels."""
    return Collection([label_json(label) for label in labels.list_labels(call.db, call.actor)])


class CreateLabel(CamelArguments):
    name: str = Field(max_length=labels.MAX_NAME)
    color: str | None = Field(None, description="Such as #3b82f6.")


@tool("primecal_tasks_labels_create", action="tasks.labels.create")
def create_label(call: Call, args: CreateLabel) -> dict[str, object]:
    """Create a label, to put on tasks through their labelIds."""
    return label_json(labels.create_label(call.db, call.actor, args.name, args.color))


class OneLabel(CamelArguments):
    label_id: Id = Field(validation_alias=AliasChoices("labelId", "id"))


class UpdateLabel(OneLabel):
    name: str | None = Field(None, max_length=labels.MAX_NAME)
    color: str | None = None


@tool("primecal_tasks_labels_update", action="tasks.labels.update", destructive=True)
def update_label(call: Call, args: UpdateLabel) -> dict[str, object]:
    """Rename a label or change its colour."""
    return label_json(labels.update_label(call.db, call.actor, args.label_id, args.name, args.color))


@tool("primecal_tasks_labels_delete", action="tasks.labels.delete", destructive=True)
def delete_label(call: Call, args: OneLabel) -> dict[str, object]:
    """Delete a label. The tasks that had it stay."""
    labels.delete_label(call.db, call.actor, args.label_id)
    return {"id": args.label_id, "deleted": True}
