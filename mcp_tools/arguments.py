"""Tool arguments: read leniently, as clients really send them, and refused with a message a model can use."""

from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, from_json

from models.tables.base import MAX_ID
from models.values.errors import Invalid


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give the id as a number")
    return value


_ID_CHECK = BeforeValidator(_not_a_flag)
Id = Annotated[
    int,
    _ID_CHECK,
    # A number that no database could hold is just another id that does not exist.
    AfterValidator(lambda number: number if 0 < number <= MAX_ID else 0),
]
Keyword = BeforeValidator(lambda text: str(text).strip().lower().replace("-", "_").replace(" ", "_"))
"""For a choice of fixed words, which may come as "In progress"."""

_CLIENT_KEYS = frozenset({"wait_for_previous", "toolCallId", "sessionId", "chatInput"})
"""Gemini CLI adds the first to calls and n8n the others. The model cannot leave them out."""


class Arguments(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _as_clients_send_them(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = from_json(given)
        if not isinstance(given, dict):
            return given
        fields = {name: field for own, field in cls.model_fields.items() for name in names_of(own, field)}
        if unknown := [name[:40] for name in given if name not in fields]:
            valid = ", ".join(names_of(*item)[0] for item in cls.model_fields.items()) or "none"
            raise ValueError(f"unknown argument {', '.join(unknown[:5])}; the arguments are: {valid}")
        tidied: dict[str, Any] = {}
        for name, sent in given.items():
            value = _tidied(name, sent, fields[name])
            main_name = names_of(name, fields[name])[0]
            if value is not None and str(tidied.setdefault(main_name, value)) != str(value):
                raise ValueError(f"{main_name} was given twice, with different values")
        return tidied


class CamelArguments(Arguments):
    """For the `primecal_*` tools, whose fields are in camelCase."""

    model_config = ConfigDict(alias_generator=to_camel)


def names_of(attribute: str, field: FieldInfo) -> list[str]:
    """What a field may be called in a request, its main name first."""
    alias = field.validation_alias
    if isinstance(alias, AliasChoices):
        return [str(choice) for choice in alias.choices]
    return [str(alias or attribute)]


A = TypeVar("A", bound=Arguments)


def parse(model: type[A], given: dict[str, Any] | None) -> A:
    meant = {name: value for name, value in (given or {}).items() if not _added_by_client(name, value)}
    try:
        return model.model_validate(meant)
    except ValidationError as error:
        problems = "; ".join(map(_described, error.errors(include_url=False)[:5]))
        raise Invalid(f"Fix the arguments and call again: {problems}.") from None


def _added_by_client(name: str, value: object) -> bool:
    # n8n's chat also adds this `action`. Any other may be a mistyped `actions`.
    return name in _CLIENT_KEYS or (name, value) == ("action", "sendMessage")


def _described(problem: ErrorDetails) -> str:
    where, what = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{where}: {what}" if where else what


def _tidied(name: str, value: Any, field: FieldInfo) -> Any:
    """Normalise an argument's value. A blank one becomes None, which means that it was not given."""
    if isinstance(value, str) and not value.strip():
        return None
    if value is not None and not isinstance(value, list) and _takes_list(field.annotation):
        value = _as_list(value)
    if any(
        isinstance(item, str) and "\0" in item for item in (value if isinstance(value, list) else [value])
    ):
        raise ValueError(f"{name} holds a NUL character")
    if _takes_id(field.rebuild_annotation()):
        value = _without_zero(value)
    return None if value == [] else value


def _takes_id(annotation: object) -> bool:
    return annotation is _ID_CHECK or any(map(_takes_id, get_args(annotation)))


def _without_zero(ids: Any) -> Any:
    """Drop an id of 0, which clients that fill in every field send for "none"."""
    if isinstance(ids, list):
        return [each for each in ids if not _is_zero(each)]
    return None if _is_zero(ids) else ids


def _is_zero(value: object) -> bool:
    return str(value).strip() in ("0", "0.0")


def _takes_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_takes_list, get_args(annotation)))


def _as_list(value: object) -> Any:
    if not isinstance(value, str):
        return [value]
    if value.lstrip().startswith("["):
        return from_json(value)
    return [item.strip() for item in value.split(",") if item.strip()]
