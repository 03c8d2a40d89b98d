"""Checks on numbers, choices, notes and colours, whose refusals name the field and its limit."""

import re
from collections.abc import Collection
from typing import TypeVar

from models.values.errors import Invalid

N = TypeVar("N", int, float)


def bounded(number: N, what: str, low: N, high: N) -> N:
    if not low <= number <= high:
        raise Invalid(f"{what} must be between {low} and {high}.")
    return number


def one_of(value: str, what: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise Invalid(f"{what} must be one of: {', '.join(choices)}.")
    return value


def limited(text: str, what: str, limit: int) -> str:
    """Tidy an optional text, which may have several lines, and refuse it if it is too long."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()
    if len(text) > limit:
        raise Invalid(f"{what} can have at most {limit:,} characters.")
    return text


def hex_color(text: str) -> str:
    digits = text.strip().removeprefix("#").lower()
    if not re.fullmatch(r"([0-9a-f]{3}){1,2}", digits):
        raise Invalid("A colour is given in hex, such as #3b82f6.")
    return "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))
