from math import log

import pytest
from scipy.stats import entropy

from gainwood.criteria.stability import psi


def test_psi_is_the_sum_of_both_kullback_leibler_divergences():
    expected, actual = [50, 30, 20], [7, 7, 26]

    assert psi(expected, actual) == pytest.approx(entropy(expected, actual) + entropy(actual, expected))


def test_an_empty_bin_counts_as_half_a_row():
    assert psi([10, 0, 0], [8, 2, 0]) == pytest.approx(-0.2 * log(0.8) + 0.15 * log(0.2 / 0.05))


def test_a_bin_that_few_rows_are_expected_to_leave_empty_adds_nothing():
    assert psi([99_999, 1], [10, 0]) == pytest.approx(0, abs=1e-9)
    assert psi([3, 4], [0, 0]) == 0
