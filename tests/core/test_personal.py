"""Stand-ins for personal values."""

import pytest

from inspector.core.personal import StandIns


@pytest.mark.parametrize(
    "value", ["ana@shop.example", "4242-4242-4242-4242", "378282246310005", "(415) 867-5309", "+44 20 7946 0958"]
)
def test_a_value_gets_one_stand_in_which_is_not_replaced_again(value):
    replaced = StandIns()(f"Use {value}.")
    assert value not in replaced
    assert StandIns()(f"Use {value}.") == replaced
    assert StandIns()(replaced) == replaced


@pytest.mark.parametrize("value", ["ORD-48187", "2026-05-15", "1747300000000", "1,204.50", "10.0.0.1", "a@b"])
def test_other_values_stay(value):
    assert StandIns()(f"Use {value}.") == f"Use {value}."


def test_a_whole_name_goes_before_a_part_of_it():
    assert StandIns({"Ana": "A", "Ana Silva": "Customer"})("Ana Silva is Ana.") == "Customer is A."
