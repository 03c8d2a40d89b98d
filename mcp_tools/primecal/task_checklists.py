"""A task's checklist."""

from pydantic import AliasChoices, Field

from mcp_tools.arguments import CamelArguments, Id
from mcp_tools.primecal.task_tool import task_tool
from mcp_tools.primecal.tasks import OneTask
from mcp_tools.registry import Call
from mcp_tools.results import Collection
from models.tables.tasks import ChecklistItem
from services.tasks import checklists
from services.tasks.fields import MAX_TITLE


def _checklist_json(items: list[ChecklistItem]) -> Collection:
    return Collection(
        [
            {
                "id": item.id,
                "taskId": item.task_id,
                "title": item.title,
                "isDone": item.is_done,
                "order": order,
            }
            for order, item in enumerate(items)
        ]
    )


@task_tool("primecal_tasks_checklist_list", action="tasks.checklist.list")
def list_checklist(call: Call, args: OneTask) -> Collection:
    """List a task's checklist in order."""
    return _checklist_json(checklists.checklist(call.db, call.actor, args.task_id))


class AddItem(OneTask):
    title: str = Field(max_length=MAX_TITLE)


@task_tool("primecal_tasks_checklist_add", action="tasks.checklist.update")
def add_item(call: Call, args: AddItem) -> Collection:
    """Add an item to the end of a task's checklist, as in "add 'book the venue' to my party planning".
    Returns the whole checklist."""
    return _checklist_json(checklists.add_item(call.db, call.actor, args.task_id, args.title))


class OneItem(CamelArguments):
    task_id: Id
    item_id: Id = Field(validation_alias=AliasChoices("itemId", "id"))


class UpdateItem(OneItem):
    title: str | None = Field(None, max_length=MAX_TITLE)
    is_done: bool | None = None
    order: int | None = Field(None, ge=0, description="Its new place; 0 is the top.")


@task_tool("primecal_tasks_checklist_update", action="tasks.checklist.update", destructive=True)
def update_item(call: Call, args: UpdateItem) -> Collection:
    """Tick, rename or move a checklist item. Returns the whole checklist."""
    return _checklist_json(
        checklists.update_item(
            call.db,
            call.actor,
            args.task_id,
            args.item_id,
            title=args.title,
            is_done=args.is_done,
            position=args.order,
        )
    )


@task_tool("primecal_tasks_checklist_remove", action="tasks.checklist.update", destructive=True)
def remove_item(call: Call, args: OneItem) -> Collection:
    """Remove a checklist item. Returns the whole checklist."""
    return _checklist_json(checklists.remove_item(call.db, call.actor, args.task_id, args.item_id))
