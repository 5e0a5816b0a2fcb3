"""Pseudonyms for personal values."""

import json

import pytest

from inspector.core.personal import Pseudonyms


@pytest.mark.parametrize(
    "value", ["ana@shop.example", "4242-4242-4242-4242", "378282246310005", "(415) 867-5309", "+44 20 7946 0958"]
)
def test_a_value_gets_one_pseudonym_which_is_not_replaced_again(value):
    replaced = Pseudonyms()(f"Use {value}.")
    assert value not in replaced
    assert Pseudonyms()(f"Use {value}.") == replaced
    assert Pseudonyms()(replaced) == replaced


@pytest.mark.parametrize("value", ["ORD-48187", "2026-05-15", "1747300000000", "1,204.50", "10.0.0.1", "a@b"])
def test_other_values_stay(value):
    assert Pseudonyms()(f"Use {value}.") == f"Use {value}."


def test_a_whole_name_goes_before_a_part_of_it():
    assert Pseudonyms({"Ana": "A", "Ana Silva": "Customer"})("Ana Silva is Ana.") == "Customer is A."


@pytest.mark.parametrize("text", ["4111 1111 1111 1111 12/27", "4111111111111111 123", '"card:\\n4111111111111111"'])
def test_a_card_is_found_beside_other_digits_and_inside_json(text):
    assert "4111" not in Pseudonyms()(text)


def test_a_name_is_replaced_as_a_whole_word_and_inside_json():
    replaced = Pseudonyms({"José": "Customer", "sage": "herb"})
    assert replaced(json.dumps({"message": "José likes sage"})) == '{"message": "Customer likes herb"}'


def test_two_values_with_one_digest_get_two_pseudonyms():
    first, second = "user32@corp.com", "user294@corp.com"
    assert Pseudonyms()(first) == Pseudonyms()(second)
    assert len(set(Pseudonyms()(f"{first} {second}").split())) == 2
