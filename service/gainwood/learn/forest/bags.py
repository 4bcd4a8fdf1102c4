"""Which rows each member is grown on, and so which members may score a row."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats
from gainwood.learn.select.folds import Folds

_FULL_VOTE = 255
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

    def __init__(self, folds: Folds, tree_count: int) -> None:
        sample, self._unit = folds.sample, folds.units
        self.votes = np.zeros((tree_count, sample.n_rows), np.uint8)
        self._n_units, self._weight = int(self._unit.max()) + 1, sample.weights_or_ones
        self._copies: Floats | None = None
        if not folds.has_cases and self._n_units < sample.n_copies:
            self._copies = np.bincount(self._unit, sample.copies).astype(np.float64)
            firsts = np.unique(self._unit, return_index=True)[1]  # One row stands for all its copies.
            self._weight = np.zeros(sample.n_rows)
            self._weight[firsts] = (sample.weights_or_ones / sample.copies)[firsts]
        grid = min(_GRID_STEPS * sample.grid, max(sample.grid, 1.0))  # Whole weights stay whole.
        self._weight = np.ceil(self._weight / grid) * grid

    def draw(self, members: range, random: np.random.Generator) -> Floats:
        """For each member, each row's weight in its bag."""
        draws = self._draws(len(members), random)
        while (empty := ~draws.any(axis=1)).any():
            draws[empty] = self._draws(int(empty.sum()), random)
        unseen = draws == 0 if self._copies is None else (1.0 - 1.0 / self._copies) ** draws
        self.votes[members.start : members.stop] = (np.uint8(_FULL_VOTE) * unseen).take(self._unit, axis=1)
        return self._weight * draws.take(self._unit, axis=1)

    def _draws(self, n_members: int, random: np.random.Generator) -> NDArray[np.integer[Any]]:
        draws = _POISSON.take(random.integers(len(_POISSON), size=(n_members, self._n_units), dtype=np.uint16))
        if self._copies is None:
            return draws
        draws, several = draws.astype(np.int64), self._copies > 1
        draws[:, several] = random.poisson(self._copies[several], (n_members, np.count_nonzero(several)))
        return draws
