"""What is left of rows that have been merged into one. Sums over rows can be had from it as from the rows."""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats, Longs


class Moments(NamedTuple):
    """For each merged row, the sum of some weights, and the targets' mean and variance under them."""

    weight: Floats
    mean: Floats
    variance: Floats

    def pooled(self, groups: Longs, first: Longs) -> "Moments":
        """`first` has the first member of each group. Counting from it keeps the digits of large, close values."""

        def average(values: Floats) -> Floats:
            return np.bincount(groups, self.weight * values) / np.where(weight > 0, weight, 1.0)

        weight = np.bincount(groups, self.weight).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = self.mean - self.mean[first][groups]
            shift = average(offsets)
            return Moments(weight, self.mean[first] + shift, average(self.variance + (offsets - shift[groups]) ** 2))


class Merged(NamedTuple):
    n_rows: Longs
    by_weight: Moments
    by_square: Moments  # Of the weights. The variance of a mean needs these under sampling weights.
