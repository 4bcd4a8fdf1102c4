"""Each number's bin, found once for all levels and all trees. No result depends on where the bins' edges lie."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, kernel, lean_kernel, signed, unsigned
from gainwood.learn.sharded.rows import Rows, Shards

Bins = NDArray[np.uint16]  # 0 for a missing value.

MOST_BITS = 15
_MOST_QUANTILE_BITS = 7
_BLOCK = 512


def bits_for(n_rows: float) -> int:
    """About 2√n bins. In wider ones, chance alone lets most bins of a useless column hold its best cut."""
    return min(math.ceil(math.log2(2 * math.sqrt(n_rows))), MOST_BITS)


@dataclass(eq=False)
class Binning:
    """There are 2 ** `bits` bins: the quantiles of a sample, each cut into equal parts."""

    shards: Shards
    slots: Ints
    most_cells: int

    @cached_property
    def bits(self) -> int:
        fitting = (self.most_cells // max(len(self.slots), 1)).bit_length() - 1
        return max(min(bits_for(self.shards.n_rows) + 1, MOST_BITS, fitting), 1)

    @cached_property
    def kept(self) -> list[Any]:
        """By shard, shape (n_numbers, n_rows)."""
        n_quantiles = 1 << min(self.bits, _MOST_QUANTILE_BITS)
        edges = np.zeros((len(self.slots), n_quantiles + 1))
        for own, values in zip(edges, self.shards.sampled.numbers[self.slots], strict=True):
            if len(known := np.sort(values[~np.isnan(values)])):
                own[:] = known[np.arange(n_quantiles + 1) * (len(known) - 1) // n_quantiles]
        n_parts = (1 << self.bits) // n_quantiles
        return self.shards.runner.keep(_binned, self.shards.kept, slots=self.slots, edges=edges, n_parts=n_parts)

    def extremes(self, numbers: Longs, bits: int) -> tuple[Floats, Floats]:
        """The table's lowest and highest value in each of so many wider bins. Shape (n_numbers, 2 ** bits)."""
        both = self._extremes[numbers, 1:].transpose(2, 0, 1)
        for _ in range(self.bits - bits):  # Many times as fast as `min` along a short axis.
            both = np.minimum(both[..., ::2], both[..., 1::2], order="C")
        return both[0] + 0.0, 0.0 - both[1]  # With one zero.

    @cached_property
    def _extremes(self) -> Floats:
        runner, n_bins = self.shards.runner, 1 << self.bits
        return runner.reduce(np.minimum, _extremes, self.shards.kept, self.kept, slots=self.slots, n_bins=n_bins)


def _binned(rows: Rows, slots: Ints, edges: Floats, n_parts: int) -> Bins:
    bins = np.empty((len(slots), rows.n_rows), np.uint16)
    with np.errstate(all="ignore"):
        scales = np.nan_to_num(n_parts / np.diff(edges), posinf=0.0)
    for place, slot in enumerate(slots):
        _find_bins(rows.numbers[slot], edges[place], scales[place], n_parts, bins[place])
    return bins


@kernel
def _find_bins(values: Floats, edges: Floats, scales: Floats, n_parts: int, bins: Bins) -> None:
    """A binary search, each step of which is taken for a block of values, so that none waits for the last."""
    quantile = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(values), _BLOCK):
        block, own, step = values[start : start + _BLOCK], bins[start : start + _BLOCK], len(scales) // 2
        quantile[:] = 0
        while step:
            for row in range(len(block)):
                quantile[row] += step * (edges[unsigned(quantile[row] + step)] <= block[row])
            step //= 2
        for row in range(len(block)):
            part = (block[row] - edges[quantile[row]]) * scales[quantile[row]]
            whole = signed(min(part, n_parts - 1.0) if part > 0.0 else 0.0)
            own[row] = 0 if np.isnan(block[row]) else 1 + quantile[row] * n_parts + whole


def _extremes(rows: Rows, bins: Bins, slots: Ints, n_bins: int) -> Floats:
    extremes = np.full((len(slots), n_bins + 1, 2), np.inf)
    for place, slot in enumerate(slots):
        find_extremes(rows.numbers[slot], bins[place], extremes[place])
    return extremes


@lean_kernel
def find_extremes(values: Floats, cells: NDArray[Any], extremes: Floats) -> None:
    """Each cell's lowest value, and its highest negated, so that one minimum joins both."""
    for row in range(len(values)):
        cell, value = unsigned(cells[row]), values[row]
        extremes[cell, 0] = value if value < extremes[cell, 0] else extremes[cell, 0]
        extremes[cell, 1] = -value if -value < extremes[cell, 1] else extremes[cell, 1]
