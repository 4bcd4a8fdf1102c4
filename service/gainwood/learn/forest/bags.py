"""Which rows each member is grown on, and so which members may score a row."""

import math

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.select.folds import Folds

_FULL_VOTE = 255
_DRAWS_AT_ONCE = 2**18
_GRID_STEPS = 64  # A bag may weigh many times as much as the sample, and its sums must still be exact.
# The quantiles of Poisson(1). Looking one up is several times as fast as numpy's draw.
_POISSON = np.searchsorted(
    np.cumsum([1 / (math.e * math.factorial(times)) for times in range(12)]), (np.arange(2**16) + 0.5) / 2**16
).astype(np.uint8)


class Bags:
    """Each case is drawn a Poisson number of times, once on average, and keeps its weight.

    A member votes on a row as far as it never saw it. Identical rows that are separate cases, as in a table of counts,
    are drawn together: after d draws among c copies, a share (1 − 1/c)^d of them is still unseen.
    """

    def __init__(self, folds: Folds, tree_count: int, random: np.random.Generator) -> None:
        sample, self._unit = folds.sample, folds.units
        n_units, weight = int(self._unit.max()) + 1, sample.weights_or_ones
        copies: Floats = np.ones(n_units)
        if not folds.has_cases and n_units < sample.n_copies:
            copies, of_one_copy = np.bincount(self._unit, sample.copies).astype(np.float64), weight / sample.copies
            firsts, weight = np.unique(self._unit, return_index=True)[1], np.zeros(sample.n_rows)
            weight[firsts] = of_one_copy[firsts]  # One row stands for all its copies.
        grid = min(_GRID_STEPS * sample.grid, max(sample.grid, 1.0))  # Whole weights stay whole.
        self._weight = np.ceil(weight / grid) * grid
        self._copied = np.flatnonzero(copies > 1)
        self._copies = copies[self._copied]
        # All is drawn here, in one order, so that neither threads nor batches change a bag.
        self._draws = np.zeros((tree_count, n_units), np.uint8)
        self._copied_draws = np.zeros((tree_count, len(self._copied)), np.float32)
        while len(empty := np.flatnonzero(~self._draws.any(axis=1) & ~self._copied_draws.any(axis=1))):
            for members in np.array_split(empty, math.ceil(len(empty) * n_units / _DRAWS_AT_ONCE)):
                quantiles = random.integers(len(_POISSON), size=(len(members), n_units), dtype=np.uint16)
                self._draws[members] = _POISSON.take(quantiles) * (copies == 1)
                self._copied_draws[members] = random.poisson(self._copies, (len(members), len(self._copies)))
        self.votes = np.zeros((tree_count, sample.n_rows), np.uint8)  # Filled in as the bags are taken.

    def take(self, members: slice) -> Floats:
        """For each member, each row's weight in its bag."""
        draws, votes = self._draws[members].astype(np.float64), np.uint8(_FULL_VOTE) * (self._draws[members] == 0)
        draws[:, self._copied] = self._copied_draws[members]
        votes[:, self._copied] = _FULL_VOTE * (1.0 - 1.0 / self._copies) ** self._copied_draws[members]
        self.votes[members] = votes.take(self._unit, axis=1)
        return self._weight * draws.take(self._unit, axis=1)
