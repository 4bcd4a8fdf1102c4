"""A share is printed in one way, and is never rounded to a certainty."""

import pytest

from gainwood.cli.views import trees as views
from gainwood.shares import percent


@pytest.mark.parametrize(
    ("share", "digits", "text"),
    [
        (0.0, 1, "0%"),
        (-0.0, 1, "0%"),
        (5e-324, 1, "<0.1%"),
        (0.0004, 1, "<0.1%"),
        (0.001, 1, "0.1%"),
        (1 / 16, 1, "6.3%"),
        (0.5, 1, "50.0%"),
        (0.999, 1, "99.9%"),
        (0.9996, 1, ">99.9%"),
        (1 - 2**-53, 1, ">99.9%"),
        (1.0, 1, "100%"),
        (0.004, 0, "<1%"),
        (0.125, 0, "13%"),
        (0.996, 0, ">99%"),
        (0.9996, 2, "99.96%"),
    ],
)
def test_only_0_and_1_are_printed_as_certain(share, digits, text):
    assert percent(share, digits) == text


def test_the_command_line_aligns_a_bound_like_any_figure():
    _, _, first, second = views.importance({"a": 0.9996, "b": 0.0004})

    assert (first, second) == ("  a  >99.9%  " + "█" * 20, "  b   <0.1%")
