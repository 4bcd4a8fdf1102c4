"""Grows a tree on shards: a level at a time at the top, and each subtree in one task as soon as its rows fit there."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import add
from typing import cast

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Ints, Longs, Records
from gainwood.learn.grow.assemble import heaviest_splits
from gainwood.learn.grow.buffers import end_to_end
from gainwood.learn.grow.graft import concatenated, graft
from gainwood.learn.grow.grower import GrowthOptions, most_nodes
from gainwood.learn.grow.node_plan import REGROW, NodePlan, regrowing
from gainwood.learn.sample import Sample
from gainwood.learn.select.method import Grown
from gainwood.learn.sharded.grow.bins import Binning
from gainwood.learn.sharded.grow.placed import joined, move_down, node_moments, node_sums, place, places_of
from gainwood.learn.sharded.grow.search import Search
from gainwood.learn.sharded.grow.stumps import Level, Stumps, set_centres
from gainwood.learn.sharded.grow.subtrees import Subtree, grow_subtrees, most_rows
from gainwood.learn.sharded.rows import Shards
from gainwood.learn.sharded.runners import Kept
from gainwood.learn.state import Node
from gainwood.tree.candidates import MOST_NODES, Candidates, no_candidates, renumber
from gainwood.tree.nodes import LEAF, Nodes, select, subtree_sizes

_BYTES_FOR_A_CELL, _COPIES_OF_A_TABLE = 30, 3  # Beside its sums: its extremes and its place.
_FEWEST_CELLS = 8
# Measured, in the time that one row takes in one level. While the driver works on a node, every slot waits.
_LEVELS_AS_SLOW_AS_GATHERING, _ROWS_AS_SLOW_AS_A_NODE = 7, 60_000
_MOST_LEVELS = 30
_STATISTICS = ("weight", "class_counts", "mean", "variance", "answer")


@dataclass(frozen=True, eq=False)
class Weights:
    """Each row's, by shard. Those of weight 0 are left out."""

    kept: list[Kept]
    total: float

    def sum(self) -> float:
        return self.total


class ShardedGrower:
    """It stands in for a `Grower`, and gives the same trees. `sample` has only some of the rows."""

    threads = 1

    def __init__(self, sample: Sample, shards: Shards, max_nodes: int) -> None:
        self.sample, self.shards, self.max_nodes = sample, shards, most_nodes(sample, max_nodes)
        cell_bytes = _COPIES_OF_A_TABLE * (_BYTES_FOR_A_CELL + 8 * (sample.n_classes or 4))
        numbers = sample.slots[[not column.is_categorical for column in sample.columns]]
        self.binning = Binning(shards, numbers, max(shards.runner.driver_bytes // cell_bytes, _FEWEST_CELLS))

    def grow(
        self,
        growth: GrowthOptions,
        weight: Weights | None = None,
        *,
        plan: NodePlan | None = None,
        candidate_floor: float = np.inf,
        progress: Callable[[float], None] | None = None,
    ) -> tuple[Nodes, Candidates]:
        weights = weight.kept if weight else [None] * len(self.shards.kept)
        return _Growth(self, growth, weights, plan or regrowing(), candidate_floor, progress or (lambda _: None)).run()


@dataclass(eq=False)
class _Growth:
    grower: ShardedGrower
    growth: GrowthOptions
    weights: list[Kept]
    plan: NodePlan
    candidate_floor: float
    progress: Callable[[float], None]
    waiting: list[Subtree] = field(default_factory=list)

    def run(self) -> tuple[Nodes, Candidates]:
        sample, shards = self.grower.sample, self.grower.shards
        stumps = Stumps(sample, self.growth, self.plan, self.candidate_floor)
        tree, nodes, leaves = Grown(regrowing().tests, no_candidates(sample.n_classes)), stumps.root(), np.zeros(1, int)
        fitting = most_rows(sample, shards.n_rows, shards.runner)
        n_levels = math.log2(2 + shards.n_rows / fitting)  # If the tree is even.
        runner, placed, parents = shards.runner, list[Kept](), leaves
        while len(nodes):
            depth = int(nodes[0].depth)
            runner.stage = f"level {depth}"
            self.progress(0.5 * depth / (depth + n_levels / 2))
            where = {"tree": tree.nodes, "slots": sample.slots, "places": places_of(leaves, tree.nodes)}
            if depth:
                placed = runner.keep(move_down, placed, shards.kept, parents=parents, **where)
            else:
                placed = runner.keep(place, shards.kept, self.weights, **where)
            level = self._level(placed, nodes)
            opened, may_split = stumps.open(level)
            tree = _with_statistics(tree, leaves, opened) if depth else replace(tree, nodes=opened)
            gathered = may_split & (level.n_rows <= fitting)
            gathered &= self._is_gathering_faster(level.n_rows[gathered], depth)
            self.waiting += [self._subtree(leaves[at], level, at) for at in np.flatnonzero(gathered).tolist()]
            search = Search(stumps, self.grower.binning, level, placed, self.weights)
            found = search.histograms(np.flatnonzero(may_split & ~gathered).tolist())
            splits = {int(leaves[at]): split for at, each in found if (split := stumps.split(level, at, each))}
            tree, new_id = _grafted(tree, {leaf: stump for leaf, (stump, _) in splits.items()})
            self._check_size(len(tree.nodes.test))
            self.waiting = [each._replace(leaf=int(new_id[each.leaf])) for each in self.waiting]
            nodes = cast(Records[Node], end_to_end([nodes[:0], *(children for _, children in splits.values())]))
            parents = new_id[leaves].astype(np.int64)
            leaves = np.array([new_id[at] + 1 + child for at in splits for child in range(len(splits[at][1]))], int)
            del search, found
        del placed
        if self.waiting:
            tree, _ = _grafted(tree, self._subtrees(tree.nodes))
        return tree.nodes, tree.candidates

    def _level(self, placed: list[Kept], nodes: Records[Node]) -> Level:
        sample, runner = self.grower.sample, self.grower.shards.runner
        items = placed, self.grower.shards.kept, self.weights
        table, extremes = runner.reduce(joined, node_sums, *items, n_nodes=len(nodes), n_classes=sample.n_classes)
        totals = table[:, 1:].copy()
        if not sample.n_classes:
            set_centres(nodes, extremes)
            nodes["weight"] = nodes["scaled_weight"] = weight = totals[:, 0]
            near = (totals[:, 1] / weight).clip(extremes[:, 0], -extremes[:, 1])
            totals[:, 1], deviation, squares = runner.reduce(add, node_moments, *items, nodes=nodes, near_means=near)
            nodes["loss"] = np.maximum(squares - deviation**2 / weight, 0.0)
        return Level(nodes, totals, table[:, 0].astype(np.int64))

    def _is_gathering_faster(self, n_rows: Longs, depth: int) -> bool:
        """Than growing these nodes level by level. It is, unless few levels are left and their nodes are large."""
        n_levels, shards = min((self.growth.max_depth or math.inf) - depth, _MOST_LEVELS), self.grower.shards
        for_nodes = len(n_rows) * (2**n_levels - 1) * _ROWS_AS_SLOW_AS_A_NODE * shards.runner.n_slots
        to_find_rows = 0 if self.waiting else shards.n_rows
        return bool(_LEVELS_AS_SLOW_AS_GATHERING * n_rows.sum() + to_find_rows < n_levels * n_rows.sum() + for_nodes)

    def _subtree(self, leaf: int, level: Level, at: int) -> Subtree:
        node, deepest, (tests, actions) = level.nodes[at], self.growth.max_depth, self.plan
        growth = replace(self.growth, max_depth=deepest and deepest - int(node.depth), bounds=(node.lower, node.upper))
        plan = None
        if node.action != REGROW:
            below = np.arange(node.planned, node.planned + self._plan_sizes[node.planned], dtype=np.int32)
            plan = NodePlan(select(tests, below, tests.test[below] == LEAF), actions[below])
        return Subtree(int(leaf), int(level.n_rows[at]), growth, plan)

    @cached_property
    def _plan_sizes(self) -> Ints:
        return subtree_sizes(self.plan.tests)

    def _subtrees(self, tree: Nodes) -> dict[int, Grown]:
        sample, shards, grown = self.grower.sample, self.grower.shards, {}
        shards.runner.stage, n_nodes = "subtrees", len(tree.test)
        n_rows, n_done, heaviest = sum(each.n_rows for each in self.waiting), 0, np.empty(0)
        limits = {"candidate_floor": self.candidate_floor, "max_nodes": self.grower.max_nodes}
        for subtree, own in grow_subtrees(self.waiting, tree, sample, shards, self.weights, **limits):
            self._check_size(n_nodes := n_nodes + len(own.nodes.test) - 1)
            heaviest = np.sort(np.append(heaviest, own.nodes.weight[np.unique(own.candidates.node)]))[-MOST_NODES:]
            if len(heaviest) == MOST_NODES:  # Lighter splits will not keep their candidates.
                kept = np.where(own.nodes.weight >= heaviest[0], np.arange(len(own.nodes.test), dtype=np.int32), -1)
                own = replace(own, candidates=renumber(own.candidates, kept))
            grown[subtree.leaf] = own
            self.progress(0.5 + 0.5 * (n_done := n_done + subtree.n_rows) / n_rows)
        return grown

    def _check_size(self, n_nodes: int) -> None:
        if n_nodes > self.grower.max_nodes:
            raise TreeTooLarge(
                f"The tree grew past {self.grower.max_nodes:,} nodes. Limit it with max_depth or min_leaf_count, or "
                "leave out columns with very many values."
            )


def _with_statistics(tree: Grown, leaves: Ints, opened: Nodes) -> Grown:
    for name in _STATISTICS:
        if len(values := getattr(opened, name)):
            getattr(tree.nodes, name)[leaves] = values
    return tree


def _grafted(tree: Grown, subtrees: dict[int, Grown]) -> tuple[Grown, Ints]:
    """The tree with a subtree at each of these leaves, and the new id of each of its own nodes."""
    nodes, sources = graft(tree.nodes, {leaf: each.nodes for leaf, each in subtrees.items()})
    parts = [tree, *subtrees.values()]
    offsets = np.cumsum([0, *(len(part.nodes.test) for part in parts)], dtype=np.int32)
    recorded, heaviest = np.full(offsets[-1], -1, np.int32), heaviest_splits(nodes)
    recorded[sources[heaviest]] = heaviest
    candidates = concatenated([part.candidates for part in parts])
    candidates.node[:] += np.repeat(offsets[:-1], [len(part.candidates.node) for part in parts])
    new_id = np.empty(offsets[-1], np.int32)
    new_id[sources] = np.arange(len(sources))
    new_id[list(subtrees)] = new_id[offsets[1:-1]]
    return Grown(nodes, renumber(candidates, recorded)), new_id[: offsets[1]]
