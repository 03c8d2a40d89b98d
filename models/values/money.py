"""Currencies, and amounts in their minor units."""

import re
from decimal import Decimal
from functools import cache

from babel import numbers
from babel.core import get_global

from models.values.errors import Invalid

MAX_PRICE = 99_999_999

# Babel's digits are those that people usually write (none for RSD or ALL), not those of the minor unit.
_DIGITS = dict.fromkeys("bif clp djf gnf isk jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split(), 0)  # noqa: SIM905
_DIGITS |= dict.fromkeys(("bhd", "iqd", "jod", "kwd", "lyd", "omr", "tnd"), 3)
# Stripe documents both none and two decimals for it; a wrong guess charges a hundred times too much.
_REFUSED = "ugx"
# Stripe's minimum charges in minor units, where they are not 50.
_SMALLEST_CHARGES = {
    "aed": 200, "czk": 1500, "dkk": 250, "gbp": 30, "hkd": 400, "huf": 17500, "mxn": 1000,
    "myr": 200, "nok": 300, "pln": 200, "ron": 200, "sek": 300, "thb": 1000,
}  # fmt: skip


def smallest_charge(currency: str) -> int:
    """The least that Stripe charges. It may ask for more if it pays the account out in another currency."""
    return _SMALLEST_CHARGES.get(currency, 50)


def minor_digits(currency: str) -> int:
    return _DIGITS.get(currency, 2)


@cache
def currency_names() -> dict[str, str]:
    """The currencies in use today, by lower-case code."""
    territories = get_global("territory_currencies")
    codes = {code for territory in territories for code in numbers.get_territory_currencies(territory)}
    names = {code.lower(): numbers.get_currency_name(code, locale="en") for code in sorted(codes)}
    return {code: name for code, name in names.items() if code != _REFUSED}


def clean_currency(typed: str) -> str:
    code = typed.strip().lower()
    if code == _REFUSED:
        raise Invalid("UGX is not supported, because Stripe's rules for its amounts are ambiguous.")
    if code not in currency_names():
        raise Invalid(
            f"{typed[:20]!r} is not a currency in use. Give a three-letter code such as eur or usd."
        )
    return code


def major_units(amount: int, currency: str) -> Decimal:
    return Decimal(amount).scaleb(-minor_digits(currency))


def format_money(amount: int, currency: str) -> str:
    pattern = f"¤#,##0.{'0' * minor_digits(currency)}".rstrip(".")
    return numbers.format_currency(
        major_units(amount, currency), currency.upper(), pattern, locale="en", currency_digits=False
    )


def parse_price(typed: str, currency: str) -> int:
    """Minor units from `12.50`, `12,5`, `€ 1.200,50` or the like. Nothing is rounded."""
    symbol = numbers.get_currency_symbol(currency.upper(), locale="en").lower()
    text = re.sub(r"[\s'’]|[.,]-$", "", typed[:40].lower().replace(currency, "").replace(symbol, ""))
    if not text:
        return 0
    digits = minor_digits(currency)
    if digits and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and not (digits == 3 and "." in text):
        raise Invalid(f"{text} could mean thousands or decimals. Write it like 1200 or 1.20.")
    found = re.fullmatch(r"(\d*|[1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d{1,3}))?", text)
    grouped = not digits and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text)
    if found is None:
        raise Invalid(f"{typed[:40]!r} is not a price in {currency.upper()}. Write it like 12.50.")
    whole, fraction = (text, "") if grouped else (found[1], (found[3] or "").rstrip("0"))
    if len(fraction) > digits:
        raise Invalid(f"Prices in {currency.upper()} have {digits or 'no'} decimals.")
    amount = int("0" + re.sub(r"\D", "", whole) + fraction.ljust(digits, "0"))
    if amount > MAX_PRICE:
        raise Invalid(f"A price can be at most {format_money(MAX_PRICE, currency)}.")
    return amount
