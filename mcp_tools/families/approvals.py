"""The outcome of a write that waits for the user."""

from mcp_tools.arguments import Arguments, Id
from mcp_tools.registry import Call, tool
from services import booking_links
from services.events import outcome_for_assistant


class GetApproval(Arguments):
    approval_id: Id


@tool("get_approval", action="calendar.approvals")
def get_approval(call: Call, args: GetApproval) -> dict[str, object]:
    """What became of a write that answered pending: pending, approved, partly_approved, rejected, failed or
    expired. Only approved means done; pass on its warnings. Do not poll; ask once the user has decided."""
    outcome = outcome_for_assistant(call.db, call.actor, args.approval_id)
    link = booking_links.approved_link(call.db, call.actor, args.approval_id)
    return outcome | ({"link_id": link.id, "url": link.url} if link else {})
