"""Measuring how the training rows are spread over each column. The order of the rows changes nothing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    n_rows, hashed = numbers.shape[1], hashed_slots(columns, slots, numbers.shape[1])
    sample = numbers[:, sampled_rows(numbers, hashed, n_rows)]
    sample = sample if is_varied(sample, hashed) else numbers
    edges = [
        [] if column.is_categorical else edges_of(np.sort(sample[slot]), column)
        for column, slot in zip(columns, slots, strict=True)
    ]
    sums = sum_bins(columns, slots, numbers, codes, weight, grid, edges)
    unit = square_unit(float(weight.max(initial=0.0)), n_rows)
    effective_count = float(weight.sum() ** 2 / (sum_squares(weight, unit) * unit)) if len(weight) else 0.0
    return as_distributions(columns, edges, sums, n_rows, effective_count)


def hashed_slots(columns: Sequence[Column], slots: Ints, n_rows: int) -> Longs:
    """The most varied numbers, whose hash chooses the sample. None, if the rows are few."""
    numeric = {slot: column for column, slot in zip(columns, slots.tolist(), strict=True) if not column.is_categorical}
    bits = {slot: math.log2(column.distinct_count or n_rows) for slot, column in numeric.items()}
    ranked = np.array(sorted(bits, key=lambda slot: -bits[slot]) if n_rows > 4 * _SAMPLE_ROWS else [], np.int64)
    return ranked[: 1 + np.searchsorted(np.cumsum([bits[slot] for slot in ranked]), _HASHED_BITS)]


def sampled_rows(numbers: Floats, hashed: Longs, n_rows: int) -> Longs | slice:
    """Among these rows of a table that has `n_rows`."""
    if not len(hashed):
        return slice(None)
    least, chosen = np.uint64(2**64 - 2**64 * _SAMPLE_ROWS // n_rows), []
    room, multipliers = np.empty((2, 8 * _BLOCK), np.uint64), _multipliers(hashed)  # New memory would take longer.
    for start in range(0, numbers.shape[1], 8 * _BLOCK):
        cells = numbers[:, start : start + 8 * _BLOCK].view(np.uint64)
        hashes, product = room[:, : cells.shape[1]]
        hashes[:] = 0
        for slot, multiplier in zip(hashed, multipliers, strict=True):
            hashes += np.multiply(cells[slot], multiplier, out=product)
        chosen.append(start + np.flatnonzero(hashes >= least))
    return np.concatenate(chosen)


def is_varied(sample: Floats, hashed: Longs) -> bool:
    """Equal rows are chosen together. If too few differ, it takes all rows."""
    cells = sample[hashed].view(np.uint64)
    return (
        not len(hashed) or len(np.unique(_multipliers(hashed) @ (cells ^ cells >> np.uint64(32)))) >= _SAMPLE_ROWS // 4
    )


def _multipliers(hashed: Longs) -> NDArray[np.uint64]:
    return np.cumprod(np.full(len(hashed), 0x9E3779B97F4A7C15, np.uint64), dtype=np.uint64)


def edges_of(ordered: Floats, column: Column) -> list[float]:
    n_known = int(ordered.searchsorted(np.nan))
    values = ordered[decile_places(n_known)]
    return edges_at(values, ordered.searchsorted(values, "right") - ordered.searchsorted(values), n_known, column)


def decile_places(n_known: int) -> Longs:
    n_bins = min(max(n_known // _FEWEST_ROWS_IN_A_BIN, 2), _MOST_BINS) if n_known > 1 else 1
    return np.arange(1, n_bins) * n_known // n_bins - 1


def edges_at(deciles: Floats, repeats: Longs, n_known: int, column: Column) -> list[float]:
    """A value that alone would fill a bin, as 0 often does, has one to itself."""
    edges = set()
    for value, n_repeats in zip((deciles + 0.0).tolist(), repeats.tolist(), strict=True):
        if value != column.maximum:
            edges.add(value)
        if value != column.minimum and n_repeats * (len(deciles) + 1) >= n_known:
            edges.add(math.nextafter(value, -math.inf))
    return sorted(edges)


def sum_bins(
    columns: Sequence[Column],
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    weight: Floats,
    grid: float,
    edges: list[list[float]],
) -> list[Floats]:
    """For a number, the rows and the weight in each bin. For a category, any weight by code, that of none first."""
    units = np.rint(weight / grid).astype(np.int64)
    found: list[NDArray[Any]] = []
    for column, slot, own in zip(columns, slots, edges, strict=True):
        if column.is_categorical:
            found.append(
                np.bincount(codes[slot] - MISSING, weight, len(column.categories) + 1) if len(weight) else weight
            )
        else:
            sums = np.zeros((2, len(own) + 2), np.int64)
            _sum_bins(numbers[slot], units, np.array([*own, np.inf]), sums)
            found.append(sums * [[1.0], [grid]])
    return found


def as_distributions(
    columns: Sequence[Column], edges: list[list[float]], sums: list[Floats], n_rows: int, effective_count: float
) -> dict[str, Distribution]:
    """`effective_count` is 0 without weights."""
    found = {}
    for column, own_edges, own in zip(columns, edges, sums, strict=True):
        if column.is_categorical:
            weights = [float(own[1:].sum()), float(own[0])] if effective_count else []
            counts = [n_rows - column.missing_count, column.missing_count]
            found[column.name] = Distribution(counts, [], weights, own[1:].tolist(), effective_count)
        else:
            counts, weights = own[0].astype(np.int64).tolist(), own[1].tolist() if effective_count else []
            found[column.name] = Distribution(counts, own_edges, weights, [], effective_count)
    return found


def square_unit(largest_weight: float, n_rows: int) -> float:
    return largest_weight**2 * n_rows / 2**52


def sum_squares(weight: Floats, unit: float) -> float:
    """In these units. The squares are rounded so that they add up exactly."""
    return float(np.rint(weight * weight / unit).sum())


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
