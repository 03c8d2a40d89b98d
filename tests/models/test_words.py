from itertools import product

import pytest

from models.values.text import folded
from models.values.words import Words


@pytest.mark.parametrize(
    "spellings",
    [
        ("Müller", "Mueller", "MULLER"),
        ("Straße", "strasse"),
        ("Søren", "Soren", "Soeren", "Sören"),
        ("Århus", "Aarhus"),
        ("Łódź", "Lodz"),
        ("Nguyễn", "Nguyen"),
        ("Cæsar", "Caesar"),
        ("Işık", "ISIK"),
    ],
)
def test_each_spelling_finds_the_others(spellings):
    for query, text in product(spellings, repeat=2):
        assert Words(query).are_in(folded(f"See {text} today")), (query, text)


@pytest.mark.parametrize(
    ("query", "text"), [("Joe", "job"), ("guest", "August"), ("a.c", "abc"), ("tax due", "tax")]
)
def test_other_words_are_not_found(query, text):
    assert not Words(query).are_in(folded(text))


def test_every_part_of_a_text_finds_it():
    text = folded("Samuel's [Queue] (Zoë) 会議 c++ a\\b ^æ-å$")
    for first, last in product(range(len(text)), repeat=2):
        assert Words(text[first:last]).are_in(text)


@pytest.mark.parametrize("letters", ["ä", "å", "ae", "ø", "äe", "aa", "æ"])
def test_a_row_of_letters_with_several_spellings_fails_without_trying_every_combination(letters):
    for text in (letters, "a", "ae"):
        assert not Words(letters * 100 + "x").are_in(text * 300)
