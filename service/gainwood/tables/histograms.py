"""Measuring how the training rows are spread over each column. The order of the rows changes nothing."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, lean_kernel
from gainwood.tables.distribution import Distribution
from gainwood.tables.spec import MISSING, Column

_MOST_BINS, _FEWEST_ROWS_IN_A_BIN = 10, 5
_SAMPLE_ROWS = 2_000  # They place a decile to within 1% of the rows.
_HASHED_BITS = 32
_BLOCK = 2048  # Rows that stay in the processor's nearest cache.


def distributions_of(
    columns: Sequence[Column], slots: Ints, numbers: Floats, codes: Ints, weight: Floats, grid: float
) -> dict[str, Distribution]:
    """`weight` has multiples of `grid`, or is empty. A sample of the rows gives the edges, and all are counted."""
    n_rows, units = numbers.shape[1], np.rint(weight / grid).astype(np.int64)
    numeric = {slot: column for column, slot in zip(columns, slots.tolist(), strict=True) if not column.is_categorical}
    sample, effective_count, found = _sample(numeric, numbers), _effective_count(weight), {}
    for column, slot in zip(columns, slots.tolist(), strict=True):
        if column.is_categorical:
            by_code = np.bincount(codes[slot] - MISSING, weight, len(column.categories) + 1) if len(weight) else weight
            weights = [float(by_code[1:].sum()), float(by_code[0])] if len(weight) else []
            counts = [n_rows - column.missing_count, column.missing_count]
            found[column.name] = Distribution(counts, [], weights, by_code[1:].tolist(), effective_count)
            continue
        edges = sorted(set(_edges(np.sort(numbers[slot, sample]), column)))
        sums = np.zeros((2, len(edges) + 2), np.int64)
        _sum_bins(numbers[slot], units, np.array([*edges, np.inf]), sums)
        weights = (sums[1] * grid).tolist() if len(weight) else []
        found[column.name] = Distribution(sums[0].tolist(), edges, weights, [], effective_count)
    return found


def _sample(columns: dict[int, Column], numbers: Floats) -> Longs | slice:
    """Rows chosen by a hash of their most varied cells. All rows, if they are few or too few of them differ."""
    n_rows = numbers.shape[1]
    if n_rows <= 4 * _SAMPLE_ROWS or not columns:
        return slice(None)
    bits = {slot: math.log2(column.distinct_count or n_rows) for slot, column in columns.items()}
    slots = np.array(sorted(bits, key=lambda slot: -bits[slot]))
    slots = slots[: 1 + np.searchsorted(np.cumsum([bits[slot] for slot in slots]), _HASHED_BITS)]
    multipliers = np.cumprod(np.full(len(slots), 0x9E3779B97F4A7C15, np.uint64))
    least, chosen = np.uint64(2**64 - 2**64 * _SAMPLE_ROWS // n_rows), []
    for start in range(0, n_rows, 8 * _BLOCK):
        cells = numbers[:, start : start + 8 * _BLOCK].view(np.uint64)
        hashes = sum(cells[slot] * multiplier for slot, multiplier in zip(slots, multipliers, strict=True))
        chosen.append(start + np.flatnonzero(hashes >= least))
    rows = np.concatenate(chosen)
    cells = numbers[np.ix_(slots, rows)].view(np.uint64)
    n_distinct = len(np.unique(multipliers @ (cells ^ cells >> np.uint64(32))))  # Equal rows are chosen together.
    return rows if n_distinct >= _SAMPLE_ROWS // 4 else slice(None)


def _edges(ordered: Floats, column: Column) -> Iterator[float]:
    """The deciles. A value that alone would fill a bin, as 0 often does, has one to itself."""
    n_known = int(ordered.searchsorted(np.nan))
    n_bins = min(max(n_known // _FEWEST_ROWS_IN_A_BIN, 2), _MOST_BINS)
    values = ordered[np.arange(1, n_bins) * n_known // n_bins - 1] if n_known > 1 else ordered[:0]
    repeats = ordered.searchsorted(values, "right") - ordered.searchsorted(values)
    for value, n_repeats in zip((values + 0.0).tolist(), repeats.tolist(), strict=True):
        if value != column.maximum:
            yield value
        if value != column.minimum and n_repeats * n_bins >= n_known:
            yield math.nextafter(value, -math.inf)


def _effective_count(weight: Floats) -> float:
    """The squares are rounded so that they add up exactly."""
    if not len(weight):
        return 0.0
    unit = float(weight.max()) ** 2 * len(weight) / 2**52
    return float(weight.sum() ** 2 / (np.rint(weight * weight / unit).sum() * unit))


@lean_kernel
def _sum_bins(cells: Floats, weights: Longs, edges: Floats, sums: Longs) -> None:
    """Fill `sums` with the rows and the weight up to each edge from the one before, and last with the missing ones.

    Comparing a block of cells with each edge takes a few vector instructions, and searching the edges far more.
    """
    for start in range(0, len(cells), _BLOCK):
        block, own = cells[start : start + _BLOCK], weights[start : start + _BLOCK]
        for at in range(len(edges)):
            edge, count, weight = edges[at], 0, 0
            for row in range(len(block)):
                count += block[row] <= edge
            for row in range(len(own)):
                weight += own[row] * (block[row] <= edge)
            sums[0, at] += count
            sums[1, at] += weight
        sums[0, -1] += len(block)
        for row in range(len(own)):
            sums[1, -1] += own[row]
    for at in range(len(edges), 0, -1):
        sums[0, at] -= sums[0, at - 1]
        sums[1, at] -= sums[1, at - 1]
