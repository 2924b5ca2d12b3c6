import pytest

from wikkg_generator.verification.dimensions import is_of_another_dimension


@pytest.mark.parametrize(
    ("question", "answer", "is_other"),
    [
        ("How tall is the mast?", "42 kg", True),
        ("How tall is the mast?", "42 m", False),
        ("What is the top speed?", "175 kg", True),
        ("How many months does it run?", "$415 a month", True),
        ("How long is the lease?", "24 months", False),
        ("How long is the cable?", "3 metres", False),
        ("What is the price of 5 kg?", "£9", False),
        ("What is the load?", "175 kg", False),
        ("How heavy is it?", "two people can lift it", False),
    ],
)
def test_a_figure_in_the_wrong_kind_of_unit_is_told(question, answer, is_other):
    assert is_of_another_dimension(question, answer) == is_other
