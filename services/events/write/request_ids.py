"""A `request_id` makes one event, however often and to whichever calendars it is sent."""

from sqlmodel import col, select

from models.system.database import Db, lock
from models.tables.access import Access
from models.tables.approvals import UndoRecord
from models.tables.calendars import EventHandle, UnconfirmedWrite
from models.values.actor import Actor
from models.values.errors import Conflict
from services.events.write.requests import Create, Plan


def claim_request_id(db: Db, actor: Actor, plan: Plan) -> None:
    """Refuse a key that another calendar has taken, as through another process or an approval.

    Call it in the transaction that notes the write. Within one calendar, the provider keeps the key unique.
    """
    request = plan.request
    if not (isinstance(request, Create) and request.has_request_id and actor.access_id):
        return
    lock(db, Access, actor.access_id)
    # In this order, because a write that ends meanwhile moves its key from the first table to the second.
    sent_to = select(UnconfirmedWrite.calendar_id).where(UnconfirmedWrite.key == request.key)
    made_in = select(EventHandle.calendar_id).where(EventHandle.request_key == request.key)
    if {*db.exec(sent_to), *db.exec(made_in)} - {plan.calendar.id}:
        raise Conflict(
            "This request was already sent to another calendar, so no second event was made.",
            field="request_id",
            advice="Repeat the call in a moment to get that event.",
            retriable=True,
        )


def change_that_created(db: Db, actor: Actor, handle_id: int) -> str | None:
    """The id of the change that made this event, unless undoing that would take back more."""
    own = UndoRecord.access_id == actor.access_id
    about_it = select(UndoRecord).where(own, UndoRecord.handle_ids == f",{handle_id},")
    first = db.exec(about_it.order_by(col(UndoRecord.id))).first()
    if first is None or first.difference["kind"] != "created":
        return None
    others = select(UndoRecord.id).where(
        own, UndoRecord.change_id == first.change_id, UndoRecord.id != first.id
    )
    return None if db.exec(others).first() else first.change_id
