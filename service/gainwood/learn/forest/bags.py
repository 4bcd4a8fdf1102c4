"""Which rows each member is grown on, and so which members may score a row."""

import math

import numpy as np

from gainwood.kernels import Bytes, Floats, Longs, inline_kernel, kernel, unsigned
from gainwood.learn.sample import Hashes, scrambled
from gainwood.learn.select.folds import Folds, salted

_FULL_VOTE = 255
_GRID_STEPS = 64  # A bag may weigh many times as much as the sample, and its sums must still be exact.
_MOST_DRAWN_SINGLY = 64  # Copies. The sum of so many draws is nearly normal.
_QUANTILE_BITS = 14
# The quantiles of Poisson(1). Looking one up is several times as fast as numpy's draw.
_POISSON = np.searchsorted(
    np.cumsum([1 / (math.e * math.factorial(times)) for times in range(12)]),
    (np.arange(2**_QUANTILE_BITS) + 0.5) / 2**_QUANTILE_BITS,
).astype(np.uint8)


class Bags:
    """Each case is drawn a Poisson number of times, once on average, and keeps its weight.

    A member votes on a row as far as it never saw it. Identical rows that are separate cases, as in a table of counts,
    are drawn together: after d draws among c copies, a share (1 − 1/c)^d of them is still unseen.
    """

    def __init__(self, folds: Folds, tree_count: int, seed: int) -> None:
        sample, self._unit = folds.sample, folds.units
        n_units, weight = int(self._unit.max()) + 1, sample.weights_or_ones
        self._copies: Floats = np.ones(n_units)
        if not folds.has_cases and n_units < sample.n_copies:
            self._copies = np.bincount(self._unit, sample.copies).astype(np.float64)
            weight = weight / sample.copies * folds.stands_for_its_kind
        grid = min(_GRID_STEPS * sample.grid, max(sample.grid, 1.0))  # Whole weights stay whole.
        self._weight = np.ceil(weight / grid) * grid
        # All of a member's chance comes from its key, so that neither threads nor batches change it.
        self._keys = salted(np.arange(tree_count, dtype=np.uint64), seed)
        self.seeds = self._keys >> np.uint64(34)  # For its nodes' features.
        self.votes = np.empty((tree_count, sample.n_rows), np.uint8)  # Filled in as the bags are taken.

    def take(self, members: slice) -> Floats:
        """For each member, each row's weight in its bag."""
        return _draw(self._keys[members], _POISSON, self._copies, self._unit, self._weight, self.votes[members])


@kernel
def _draw(keys: Hashes, poisson: Bytes, copies: Floats, unit_of: Longs, weight: Floats, votes: Bytes) -> Floats:
    """Also fills in the votes. A bag that comes out empty is drawn again."""
    bags, times, vote = np.empty(votes.shape), np.empty(len(copies)), np.empty(len(copies), np.uint8)
    for member, key in enumerate(keys):
        is_empty = True
        while is_empty:
            for unit in range(len(copies)):
                key, drawn = _times_drawn(key, poisson, copies[unit])
                unseen = (1.0 - 1.0 / copies[unit]) ** int(drawn) if copies[unit] > 1.0 else drawn == 0.0
                times[unit], vote[unit], is_empty = drawn, _FULL_VOTE * unseen, is_empty & (drawn == 0.0)
        for row in range(len(weight)):
            own = unsigned(unit_of[row])
            bags[member, row], votes[member, row] = weight[row] * times[own], vote[own]
    return bags


@inline_kernel
def _times_drawn(key: np.uint64, poisson: Bytes, copies: float) -> tuple[np.uint64, float]:
    """The next key, and a Poisson number with a mean of `copies`. For many, one with that mean and variance."""
    total = 0
    for _ in range(int(min(copies, _MOST_DRAWN_SINGLY))):
        key = np.add(key, np.uint64(1))
        total += int(poisson[scrambled(key) >> np.uint64(64 - _QUANTILE_BITS)])
    if copies <= _MOST_DRAWN_SINGLY:
        return key, float(total)
    return key, np.rint(copies + (total - _MOST_DRAWN_SINGLY) * np.sqrt(copies / _MOST_DRAWN_SINGLY))
