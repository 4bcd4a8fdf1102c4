"""The attribute lists, against numpy's sort."""

import numpy as np
import pytest

from gainwood.learn.index.attribute_lists import _sort, sort_again
from gainwood.learn.index.entries import MISSING_RANK, RANK_SHIFT, ROW_MASK

EXTREMES = [0.0, -0.0, 5e-324, -5e-324, 1e-323, 1.0, -1.0, 1.7e308, -1.7e308, np.nan, -np.nan]
KINDS = {
    "normal": lambda random, n: random.normal(size=n),
    "whole": lambda random, n: random.integers(-300, 300, n) * 1.0,
    "crowded": lambda random, n: np.where(random.random(n) < 0.01, -999.0, random.normal(40.7, 0.01, n)),
    "neighbours": lambda random, n: np.append(-1e300, 1.0 + random.integers(0, n, n - 1) * 2.0**-52),
    "extremes": lambda random, n: random.choice(EXTREMES, n),
    "any bits": lambda random, n: random.integers(-(2**63), 2**63 - 1, n).view(float),
    "all missing": lambda _, n: np.full(n, np.nan),
}


@pytest.mark.parametrize("n_rows", [1, 2, 63, 64, 4_095, 70_000])
@pytest.mark.parametrize("kind", KINDS)
def test_entries_have_the_order_and_the_ranks_of_their_values(kind, n_rows):
    random = np.random.default_rng(n_rows)
    values = KINDS[kind](random, n_rows)
    values[random.random(n_rows) < 0.05] = np.nan
    ranks = np.where(np.isnan(values), MISSING_RANK, np.unique(values, return_inverse=True)[1])
    lists, buffer = np.zeros((2, n_rows), np.int64), np.empty(n_rows, np.int64)

    _sort(values, np.zeros(n_rows, np.uint16), lists[1], buffer)

    assert np.array_equal(np.sort(lists[1] & ROW_MASK), np.arange(n_rows))
    assert np.array_equal(lists[1] >> RANK_SHIFT, ranks[lists[1] & ROW_MASK])
    assert np.array_equal(lists[1] >> RANK_SHIFT, np.sort(ranks))
    random.shuffle(lists[1])
    sort_again(lists, 1, buffer)
    assert np.array_equal(lists[1] >> RANK_SHIFT, np.sort(ranks))
