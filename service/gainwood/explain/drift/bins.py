"""The bins that a column's live values are counted in.

Stored counts refer to them by position, so a tree's bins must stay the same from one version to the next.
"""

import math

import numpy as np

from gainwood.kernels import Floats, Ints, Longs
from gainwood.tables.spec import Column
from gainwood.tree.model import About

_MOST_BINS = 64
_SHARED_BINS = 16
# The commonest of many categories owe some of their rows to luck. With this many, the luck is too small to matter.
_FEWEST_ROWS_OF_OWN_BIN = 50


def edges_of(about: About, column: Column) -> Floats:
    """Training's edges between two more: the first bin is below training's range, and the last above it."""
    lowest = -math.inf if column.minimum is None else math.nextafter(column.minimum, -math.inf)
    highest = math.inf if column.maximum is None else column.maximum
    distribution = about.distributions.get(column.name)
    return np.array([lowest, *(distribution.edges if distribution else ()), highest])


def category_counts_of(about: About, column: Column) -> Longs | None:
    counts = about.category_counts.get(column.name)
    is_kept = counts is not None and len(counts) == len(column.categories) and column.name in about.distributions
    return np.array(counts, np.int64) if is_kept else None


def bins_by_code(about: About, column: Column) -> Ints:
    """A bin for each category. Of very many, the commonest have their own and the rest share a few."""
    codes, counts = np.arange(len(column.categories), dtype=np.int32), category_counts_of(about, column)
    if counts is None:
        return np.zeros_like(codes)
    if len(codes) <= _MOST_BINS:
        return codes
    common = np.flatnonzero(counts >= _FEWEST_ROWS_OF_OWN_BIN)
    common = common[np.argsort(-counts[common], kind="stable")[: _MOST_BINS - _SHARED_BINS]]
    bins = codes % _SHARED_BINS
    bins[common] = _SHARED_BINS + np.arange(len(common))
    return bins
