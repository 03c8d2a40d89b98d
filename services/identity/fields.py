"""Addresses, names and time zones, from the way people type them to the way they are stored."""

import re
import zoneinfo
from functools import cache

from email_validator import SPECIAL_USE_DOMAIN_NAMES, EmailNotValidError, validate_email

from models.values.errors import Invalid
from models.values.text import clean_line

MAX_NAME_LENGTH = 100
MAX_EMAIL_LENGTH = 254


def clean_email(typed: str) -> str:
    """The address in lower case, also from `Ada <ada@example.org>` or `mailto:ada@example.org`."""
    if len(typed) > MAX_EMAIL_LENGTH + MAX_NAME_LENGTH:
        raise Invalid(f"An email address has at most {MAX_EMAIL_LENGTH} characters.")
    bracketed = re.fullmatch(r"[^<>]*<([^<>]*)>", typed.strip())
    address = (bracketed[1] if bracketed else typed).strip().lower().removeprefix("mailto:")
    # An address is a login here, so home and test networks count. The validator refuses their
    # domains outright, and is shown them under an ordinary ending.
    ending = ".org" if re.split("[@.]", address)[-1] in SPECIAL_USE_DOMAIN_NAMES and "@" in address else ""
    try:
        return validate_email(address + ending, check_deliverability=False).normalized.removesuffix(ending)
    except EmailNotValidError as error:
        raise Invalid(f"That is not a valid email address. {error}") from None


def clean_name(typed: str) -> str:
    return clean_line(typed, "The name", MAX_NAME_LENGTH)


@cache
def timezone_names() -> list[str]:
    """The zones worth offering in a list. Old aliases are accepted too."""
    places = re.compile("(Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Europe|Indian|Pacific)/")
    return [*sorted(filter(places.match, zoneinfo.available_timezones())), "UTC"]
