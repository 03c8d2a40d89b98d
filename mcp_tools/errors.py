"""Words an error for an assistant, in the argument names of the tool that it called."""

from pydantic.alias_generators import to_camel

from models.values.errors import FieldName, KalendsError, Reason

# The advice that errors bring along is written for the short-named tools.
_PRIMECAL_ADVICE: dict[Reason | None, str] = {
    Reason.LOSSY_DESCRIPTION: (
        "Use `appendDescription`, or set `replaceDescription` if the user wants it replaced."
    ),
    Reason.ONLINE_MEETING: "Use `appendDescription` instead.",
    Reason.NOT_ORGANIZER: "",
    Reason.SEVERAL_WEEKDAYS: (
        "To change its days, give a `recurrenceRule` with the new ones as well. "
        "To move one date, use the scope `occurrence`."
    ),
}


def error_text(error: KalendsError, tool_name: str) -> str:
    """The argument at fault, the message and the advice."""
    is_primecal = tool_name.startswith("primecal_")
    advice = _PRIMECAL_ADVICE.get(error.reason, error.advice) if is_primecal else error.advice
    argument = f"`{_argument(error.field, is_primecal=is_primecal)}`:" if error.field else ""
    return " ".join(part for part in (argument, error.message, advice) if part)


def _argument(field: FieldName, *, is_primecal: bool) -> str:
    if field == "rule":
        return "recurrenceRule" if is_primecal else "recurrence"
    return to_camel(field) if is_primecal else field
