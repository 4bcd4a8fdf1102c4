"""Quinlan's weather table: 9 yes and 5 no, split on outlook. The figures are those of Mitchell's and Witten's books."""

import numpy as np
import pytest

from gainwood.criteria.gain import conditional_impurity, information_gain
from gainwood.criteria.gain_ratio import gain_ratio, split_information
from gainwood.criteria.impurity import entropy, gini

OUTLOOK = np.array([[2.0, 3.0], [4.0, 0.0], [3.0, 2.0]])


def test_entropy_and_gini():
    assert entropy(OUTLOOK.sum(axis=0)) == pytest.approx(0.940, abs=1e-3)
    assert gini(OUTLOOK.sum(axis=0)) == pytest.approx(1 - (9 / 14) ** 2 - (5 / 14) ** 2)


def test_gain_split_information_and_gain_ratio():
    gain = information_gain.py_func(OUTLOOK.sum(axis=0), conditional_impurity(OUTLOOK, True))
    information = split_information.py_func(OUTLOOK.sum(axis=1))

    assert (gain, information) == pytest.approx((0.247, 1.577), abs=1e-3)
    assert gain_ratio.py_func(gain, information) == pytest.approx(0.156, abs=1e-3)
