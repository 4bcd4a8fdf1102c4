"""What rows add to the sums of a table's cells."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.compiling.spans import span
from gainwood.kernels import Floats, Ints, Records, inline_kernel, kernel, unsigned
from gainwood.learn.grow.node_stats import moment_grid, moment_of
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.state import Node

Indices = NDArray[np.uint32]
Sums = NDArray[Any]  # Floats, or counts.


class Answers(NamedTuple):
    """By row. Each is empty where a sample's would be."""

    label: Ints
    target: Floats  # Or the moment, once that is known.
    weight: Floats

    @classmethod
    def of(cls, rows: Rows, weight: Floats | None) -> "Answers":
        """`weight` replaces the rows' own."""
        return cls(rows.labels, rows.target, rows.weight if weight is None else weight)

    def take(self, picked: NDArray[Any]) -> "Answers":
        return Answers._make(array.take(picked) if len(array) else array for array in self)


@kernel
def moments_of(places: Indices, answers: Answers, nodes: Records[Node]) -> Floats:
    """Each row's in its node, which is counted from 1."""
    moments, grids = np.zeros(len(answers.target)), np.empty(len(nodes))
    for at in range(len(nodes)):
        grids[at] = moment_grid(nodes[at].weight)
    for row in range(len(moments)):
        if places[row]:
            at, weight = unsigned(places[row] - 1), answers.weight[row] if len(answers.weight) else 1.0
            moments[row] = moment_of((answers.target[row] - nodes[at].centre) / nodes[at].unit, weight, grids[at])
    return moments


@kernel
def add_rows(cells: Indices, answers: Answers, first: int, table: Sums) -> None:
    """The answers from the `first` on, each to its cell's row of the table.

    That has the sums as the grower has them, then for regression the absolute moments, and last the number of rows,
    unless the sums tell that. `cells` may be overwritten.
    """
    label, target, weight = answers.label[first:], answers.target[first:], answers.weight[first:]
    if len(target):
        for index in range(len(cells)):
            cell, moment = cells[index], target[index]
            table[cell, 0] += weight[index] if len(weight) else 1.0
            table[cell, 1] += moment
            table[cell, 2] += abs(moment)
            table[cell, 3] += 1.0
    elif len(weight):
        for index in range(len(cells)):
            table[cells[index], unsigned(label[index])] += weight[index]
            table[cells[index], -1] += 1.0
    else:
        counts, width, n_grouped = table.reshape(-1), table.shape[1], len(cells) // 8 * 8 * (table.size <= 2**32)
        for index in range(n_grouped):
            cells[index] = cells[index] * width + label[index]
        for start in range(0, n_grouped, 8):
            a, b, c, d, e, f, g, h = eight(cells, start)
            counts[a] += 1
            counts[b] += 1
            counts[c] += 1
            counts[d] += 1
            counts[e] += 1
            counts[f] += 1
            counts[g] += 1
            counts[h] += 1
        for index in range(n_grouped, len(cells)):
            table[cells[index], label[index]] += 1


@inline_kernel
def eight(cells: Indices, start: int) -> tuple[int, ...]:
    """Read together, which is twice as fast: a write to a place that was itself just read holds up the next read."""
    own = span(cells, start, start + 8)
    return own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7]
