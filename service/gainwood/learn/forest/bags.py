"""Which rows each member is grown on, and so which members may score a row."""

import math

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Bytes, Floats, Longs, kernel, lean_kernel, unsigned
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
        empty = np.arange(tree_count)
        while len(empty):
            for members in np.array_split(empty, math.ceil(len(empty) * n_units / _DRAWS_AT_ONCE)):
                quantiles = random.integers(len(_POISSON), size=(len(members), n_units), dtype=np.uint16)
                _look_up(quantiles, _POISSON, copies, members, self._draws)
                self._copied_draws[members] = random.poisson(self._copies, (len(members), len(self._copies)))
            empty = np.flatnonzero(~self._draws.any(axis=1) & ~self._copied_draws.any(axis=1))
        self.votes = np.zeros((tree_count, sample.n_rows), np.uint8)  # Filled in as the bags are taken.

    def take(self, members: slice) -> Floats:
        """For each member, each row's weight in its bag."""
        copied = self._copied, self._copies, self._copied_draws[members]
        return _weigh(self._draws[members], *copied, self._unit, self._weight, self.votes[members])


@lean_kernel
def _look_up(quantiles: NDArray[np.uint16], poisson: Bytes, copies: Floats, members: Longs, draws: Bytes) -> None:
    for index, member in enumerate(members):
        own = draws[member]
        for unit in range(len(own)):
            own[unit] = poisson[quantiles[index, unit]] * (copies[unit] == 1.0)


@kernel
def _weigh(
    draws: Bytes,
    copied: Longs,
    copies: Floats,
    copied_draws: NDArray[np.float32],
    unit_of: Longs,
    weight: Floats,
    votes: Bytes,
) -> Floats:
    """Also fills in the votes."""
    bags, times, vote = np.empty(votes.shape), np.empty(draws.shape[1]), np.empty(draws.shape[1], np.uint8)
    for member in range(len(bags)):
        for unit in range(len(times)):
            times[unit], vote[unit] = draws[member, unit], _FULL_VOTE * (draws[member, unit] == 0)
        for index, unit in enumerate(copied):
            times[unit] = copied_draws[member, index]
            vote[unit] = _FULL_VOTE * (1.0 - 1.0 / copies[index]) ** times[unit]
        for row in range(len(weight)):
            own = unsigned(unit_of[row])
            bags[member, row], votes[member, row] = weight[row] * times[own], vote[own]
    return bags
