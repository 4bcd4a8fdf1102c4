"""The rows of a node that fits in one task are gathered, and the grower finishes its subtree there."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, kernel, unsigned
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import NodePlan
from gainwood.learn.sample import Sample
from gainwood.learn.select.method import Grown
from gainwood.learn.sharded.grow.answers import Answers, Indices
from gainwood.learn.sharded.grow.placed import place, places_of
from gainwood.learn.sharded.rows import Rows, Shards, without_rows
from gainwood.learn.sharded.runners import Kept, Runner
from gainwood.tree.nodes import Nodes

_SUBTREES_FOR_A_SLOT = 2  # At least, or the largest would keep the others waiting.
_FEWEST_SUBTREES = 4
_FEWEST_CELLS_TO_SHARE = 1_000_000
_FEWEST_ROWS = 8
_MOST_ROUNDS, _BUNDLES_FOR_A_SLOT = 4, 8  # Each round reads the whole table, and copies only its own part.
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
    n_subtrees = max(_SUBTREES_FOR_A_SLOT * runner.n_slots, _FEWEST_SUBTREES)
    shared = max(n_rows // n_subtrees, _FEWEST_CELLS_TO_SHARE // (len(sample.columns) + 1))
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
    places, bounds = places_of(np.array([each.leaf for each in subtrees]), tree), np.append(starts, len(subtrees))
    by_node = runner.keep(_by_node, shards.kept, weights, tree=tree, slots=sample.slots, places=places)
    groups = runner.grouped(shards.kept, weights, by_node, are_copied=True)
    before = np.cumsum([0, *(each.n_rows for each in subtrees)])[bounds]
    n_rounds = min(max(len(starts) // (_BUNDLES_FOR_A_SLOT * runner.n_slots), 1), _MOST_ROUNDS)
    for first, last in pairwise(np.unique(before.searchsorted(np.linspace(0, before[-1], n_rounds + 1)))):
        own = bounds[first : last + 1]
        parts = runner.split(_cut, last - first, *groups, bounds=own)
        bundles = [_Bundle(subtrees[start:end]) for start, end in pairwise(own)]
        for index, grown in runner.each(_grow, parts, bundles, sample=without_rows(sample), **limits):
            yield from zip(bundles[index].subtrees, grown, strict=True)
        del parts


class _Bundle:
    def __init__(self, subtrees: list[Subtree]) -> None:
        self.subtrees = subtrees


class _Part(NamedTuple):
    """One shard's rows of a bundle, by node."""

    columns: list[list[NDArray[Any]]]  # For each array of `Rows`, those of its columns that have cells.
    sizes: NDArray[np.intp]


def _by_node(rows: Rows, weight: Floats | None, tree: Nodes, slots: Ints, places: Indices) -> tuple[Longs, Ints]:
    return _sorted(place(rows, weight, tree, slots, places).astype(np.uint32), int(places.max()))


@kernel
def _sorted(places: Indices, n_places: int) -> tuple[Longs, Ints]:
    """A counting sort that leaves out 0: where each place's run starts, and the order."""
    start, order = np.zeros(n_places + 2, np.int64), np.empty(len(places), np.int32)
    for index in range(len(places)):
        start[unsigned(places[index] + 1)] += 1
    start = start.cumsum()
    free = start.copy()
    for index in range(len(places)):
        order[unsigned(free[places[index]])] = index
        free[places[index]] += 1
    return start[1:] - start[1], order[start[1] :]


def _cut(
    rows: Sequence[Rows], weights: Sequence[Floats | None], by_node: Sequence[tuple[Longs, Ints]], bounds: Longs
) -> list[list[_Part]]:
    """By bundle and then by shard. A bundle has the nodes from one of the bounds up to the next."""
    bundles: list[list[_Part]] = [[] for _ in bounds[1:]]
    for own, weight, (start, row) in zip(rows, weights, by_node, strict=True):
        first, picked = start[bounds[0]], row[start[bounds[0]] : start[bounds[-1]]].astype(np.intp)
        arrays: list[NDArray[Any]] = [own.numbers.take(picked, axis=1), own.codes.take(picked, axis=1)]
        arrays += [np.atleast_2d(array) for array in Answers.of(own, weight).take(picked)]
        for parts, (low, high) in zip(bundles, pairwise(bounds), strict=True):
            columns = [list(array[:, start[low] - first : start[high] - first]) for array in arrays]
            parts.append(_Part(columns, np.diff(start[low : high + 1])))
    return bundles


def _gathered(parts: Iterable[_Part], n_rows: int) -> tuple[Rows, Ints]:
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
    parts: Sequence[list[_Part]], bundle: _Bundle, sample: Sample, candidate_floor: float, max_nodes: int
) -> list[Grown]:
    sizes = [subtree.n_rows for subtree in bundle.subtrees]
    rows, node = _gathered(chain.from_iterable(parts), sum(sizes))
    by_node = map(rows.take, np.split(np.argsort(node), np.cumsum(sizes[:-1]))) if len(sizes) > 1 else [rows]
    return [
        Grown(
            *Grower(own.into(sample), 1, max_nodes).grow(each.growth, plan=each.plan, candidate_floor=candidate_floor)
        )
        for each, own in zip(bundle.subtrees, by_node, strict=True)
    ]
