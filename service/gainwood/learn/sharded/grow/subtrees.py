"""The rows of a node that fits in one task are gathered, and the grower finishes its subtree there."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import NodePlan
from gainwood.learn.sample import Sample
from gainwood.learn.select.method import Grown
from gainwood.learn.sharded.grow.sums import place
from gainwood.learn.sharded.rows import Rows, Shards, without_rows
from gainwood.learn.sharded.runners import Kept, Runner
from gainwood.tree.nodes import Nodes

_SUBTREES_FOR_A_SLOT = 2  # At least, or the largest would keep the others waiting.
_FEWEST_CELLS_TO_SHARE = 1_000_000
_FEWEST_ROWS = 8
_BUNDLED_SHARE = 0.25  # Of the most rows. The rows of several nodes are held twice.


class Subtree(NamedTuple):
    """One that is still to be grown."""

    leaf: int  # Its root in the tree so far.
    n_rows: int
    growth: GrowthOptions
    plan: NodePlan | None


def most_rows(sample: Sample, n_rows: int, runner: Runner) -> int:
    """Of a node that is gathered."""
    table = 8 * len(sample.numbers) + 4 * len(sample.codes) + 16
    lists = sum(1 if (column.distinct_count or n_rows) < 256 else 8 for column in sample.columns)
    fitting = runner.task_bytes // (table + lists + (48 if sample.n_classes else 64))
    shared = max(n_rows // (_SUBTREES_FOR_A_SLOT * runner.n_slots), _FEWEST_CELLS_TO_SHARE // (len(sample.columns) + 1))
    return max(min(fitting, shared, 2**25), _FEWEST_ROWS)


def grow_subtrees(
    subtrees: list[Subtree], tree: Nodes, sample: Sample, shards: Shards, weights: list[Kept], **limits: Any
) -> Iterator[tuple[Subtree, Grown]]:
    """As they complete. Small ones share a task, and the largest start first."""
    subtrees, runner = sorted(subtrees, key=lambda subtree: -subtree.n_rows), shards.runner
    room, starts, n_rows = _BUNDLED_SHARE * most_rows(sample, shards.n_rows, runner), [], np.inf
    for at, subtree in enumerate(subtrees):
        if (n_rows := n_rows + subtree.n_rows) > room:
            starts.append(at)
            n_rows = subtree.n_rows
    places, bounds = np.full(len(tree.test), -1, np.int32), [*starts, len(subtrees)]
    places[[subtree.leaf for subtree in subtrees]] = range(len(subtrees))
    cutting = {"tree": tree, "slots": sample.slots, "places": places, "bounds": bounds}
    parts = runner.split(_cut, len(starts), shards.kept, weights, **cutting)
    bundles = [_Bundle(subtrees[start:end]) for start, end in pairwise(bounds)]
    for index, grown in runner.each(_grow, parts, bundles, sample=without_rows(sample), **limits):
        yield from zip(bundles[index].subtrees, grown, strict=True)


class _Bundle:
    def __init__(self, subtrees: list[Subtree]) -> None:
        self.subtrees = subtrees


class _Part(NamedTuple):
    """One shard's rows of a bundle, by node."""

    columns: list[list[NDArray[Any]]]  # For each array of `Rows`, those of its columns that have cells.
    sizes: NDArray[np.intp]


def _cut(rows: Rows, weight: Floats | None, tree: Nodes, slots: Ints, places: Ints, bounds: list[int]) -> list[_Part]:
    placed = place(rows, weight, tree, slots, places)
    order = np.argsort(placed.node.astype(np.min_scalar_type(bounds[-1])), kind="stable")  # Narrow keys sort faster.
    rows = (rows if weight is None else rows._replace(weight=weight)).take(placed.row[order])
    sizes = np.bincount(placed.node, minlength=bounds[-1])
    starts = np.append(0, sizes.cumsum())
    return [
        _Part([list(np.atleast_2d(array)[:, starts[low] : starts[high]]) for array in rows], sizes[low:high])
        for low, high in pairwise(bounds)
    ]


def _gathered(parts: Sequence[_Part], n_rows: int) -> tuple[Rows, Ints]:
    """The rows, and each one's node."""
    arrays, node, start = list[NDArray[Any]](), np.empty(n_rows, np.int32), 0
    for columns, sizes in parts:
        if not (own := slice(start, start := start + sizes.sum())).start < own.stop:
            continue
        if not arrays:
            kinds = zip(columns, (np.float64, np.int32, np.int32, np.float64, np.float64), strict=True)
            arrays = [np.empty((len(each), n_rows * all(map(len, each))), kind) for each, kind in kinds]
        node[own] = np.repeat(np.arange(len(sizes)), sizes)
        for array, cells in zip(arrays, columns, strict=True):
            for column, values in zip(array, cells, strict=True):
                column[own] = values
    return Rows(*arrays[:2], *(array[0] for array in arrays[2:])), node


def _grow(
    parts: Sequence[_Part], bundle: _Bundle, sample: Sample, candidate_floor: float, max_nodes: int
) -> list[Grown]:
    sizes = [subtree.n_rows for subtree in bundle.subtrees]
    rows, node = _gathered(parts, sum(sizes))
    by_node = map(rows.take, np.split(np.argsort(node), np.cumsum(sizes[:-1]))) if len(sizes) > 1 else [rows]
    return [
        Grown(
            *Grower(own.into(sample), 1, max_nodes).grow(each.growth, plan=each.plan, candidate_floor=candidate_floor)
        )
        for each, own in zip(bundle.subtrees, by_node, strict=True)
    ]
