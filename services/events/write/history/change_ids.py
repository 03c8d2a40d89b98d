"""The id under which an assistant can undo what one of its calls wrote."""

from models.system.secrets import checksum
from models.values.actor import Actor

_CHANGE, _REPLY = "c", "r"


def change_id_of(actor: Actor, *, is_reply: bool = False) -> str | None:
    """A checksum of the call's audit row, whose plain id would tell how much else happens here."""
    if not actor.is_assistant or actor.trail.entry_id is None:
        return None
    return (_REPLY if is_reply else _CHANGE) + checksum("change", actor.access_id, actor.trail.entry_id)[:12]


def names_a_reply(change_id: str) -> bool:
    """A reply leaves no undo record, so only its id can tell what it was."""
    return change_id.startswith(_REPLY) and len(change_id) == 13
