import pytest

from models.values.errors import Invalid
from models.values.money import clean_currency, format_money, parse_price
from services.reservations.hours import format_day_hours, parse_closures, parse_week


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("9-17", "09:00–17:00"),
        (" 2pm to 6 PM; 9.30 – 12:00 ", "09:30–12:00, 14:00–18:00"),
        ("0900-1700", "09:00–17:00"),
        ("9-5pm", "09:00–17:00"),
        ("18:00-00:00", "18:00–24:00"),
        ("22:00-02:00", "22:00–02:00"),
        ("Closed", ""),
    ],
)
def test_opening_hours_are_read_as_people_write_them(typed, stored):
    assert format_day_hours(parse_week([typed] * 7)[0]) == stored
    assert parse_week([stored] * 7) == parse_week([typed] * 7)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("9-5", "ambiguous"),
        ("2-6pm", "ambiguous"),
        ("9-12, 11-14", "overlap"),
        ("01:00-05:00, 22:00-02:00", "overlap"),
        ("9-25", "not a span"),
        ("mornings", "not a span"),
    ],
)
def test_doubtful_opening_hours_are_refused_with_the_reason(typed, why):
    with pytest.raises(Invalid, match=why):
        parse_week([typed] * 7)


def test_closed_dates_are_days_or_spans():
    assert parse_closures("2030-12-24\r\n2030-08-01 to 2030-08-14, ") == [
        ["2030-08-01", "2030-08-14"],
        ["2030-12-24", "2030-12-24"],
    ]
    for typed in ("03/04/2030", "2030-02-30", "2030-08-14 – 2030-08-01"):
        with pytest.raises(Invalid):
            parse_closures(typed)


@pytest.mark.parametrize(
    ("typed", "currency", "amount", "shown"),
    [
        ("12,5", "eur", 1250, "€12.50"),
        ("€ 1.200,50", "eur", 120050, "€1,200.50"),
        ("1,200.50 USD", "usd", 120050, "$1,200.50"),
        ("1,200", "jpy", 1200, "¥1,200"),
        ("12.505", "kwd", 12505, "KWD12.505"),
        ("500", "rsd", 50000, "RSD500.00"),
    ],
)
def test_prices_become_minor_units(typed, currency, amount, shown):
    assert (parse_price(typed, currency), format_money(amount, currency)) == (amount, shown)


@pytest.mark.parametrize(
    ("typed", "currency"),
    [("1.200", "eur"), ("0.125", "eur"), ("9.5", "jpy"), ("-3", "eur"), ("$5", "eur"), ("9" * 60, "eur")],
)
def test_a_price_is_never_guessed_or_rounded(typed, currency):
    with pytest.raises(Invalid):
        parse_price(typed, currency)


@pytest.mark.parametrize("typed", ["euro", "dem", "xxx", "ugx"])
def test_only_currencies_that_can_be_charged_safely_are_taken(typed):
    with pytest.raises(Invalid):
        clean_currency(typed)
