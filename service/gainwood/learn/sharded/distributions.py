"""How the rows are spread over each column: the steps of `tables.histograms`, a shard at a time."""

from typing import Any

import numpy as np

from gainwood.kernels import Floats, Longs
from gainwood.learn.sample import Sample
from gainwood.learn.sharded.rows import Rows, Shards, without_rows
from gainwood.learn.sharded.runners import added
from gainwood.learn.sharded.tally import Tally
from gainwood.tables import histograms
from gainwood.tables.distribution import Distribution
from gainwood.tables.spec import Column


def distributions_of(sample: Sample, shards: Shards) -> dict[str, Distribution]:
    runner, kept, n_rows, _ = shards
    hashed = histograms.hashed_slots(sample.columns, sample.slots, n_rows)
    chosen, edges = runner.reduce(_side_by_side, _sampled, kept, hashed=hashed, n_rows=n_rows), list[list[float]]()
    is_varied = histograms.is_varied(chosen, hashed)
    for column, slot in zip(sample.columns, sample.slots.tolist(), strict=True):
        if column.is_categorical:
            edges.append([])
        else:
            edges.append(
                histograms.edges_of(np.sort(chosen[slot]), column) if is_varied else _edges(column, slot, shards)
            )
    unit = histograms.square_unit(runner.reduce(max, _largest_weight, kept), n_rows) if len(sample.weight) else 0.0
    *sums, squares = runner.reduce(added, _sums, kept, spec=without_rows(sample), edges=edges, unit=unit)
    effective_count = sample.total_weight**2 / (squares * unit) if unit else 0.0
    return histograms.as_distributions(sample.columns, edges, sums, n_rows, effective_count)


def _sampled(rows: Rows, hashed: Longs, n_rows: int) -> Floats:
    return rows.numbers[:, histograms.sampled_rows(rows.numbers, hashed, n_rows)].copy()


def _side_by_side(one: Floats, other: Floats) -> Floats:
    return np.hstack([one, other])


def _largest_weight(rows: Rows) -> float:
    return float(rows.weight.max())


def _sums(rows: Rows, spec: Sample, edges: list[list[float]], unit: float) -> list[Any]:
    sums = histograms.sum_bins(spec.columns, spec.slots, rows.numbers, rows.codes, rows.weight, spec.grid, edges)
    return [*sums, histograms.sum_squares(rows.weight, unit)]


def _edges(column: Column, slot: int, shards: Shards) -> list[float]:
    """From all rows."""
    runner, n_known = shards.runner, shards.n_rows - column.missing_count
    if not len(places := histograms.decile_places(n_known)):
        return []
    values = runner.keep(_known, shards.kept, slot=slot)
    deciles, repeats = Tally(runner, values).keys_at(places)
    return histograms.edges_at(deciles, repeats, n_known, column)


def _known(rows: Rows, slot: int) -> Floats:
    values: Floats = rows.numbers[slot][~np.isnan(rows.numbers[slot])]
    return values
