"""Runs the growing kernel: threads share each large node's features, and then take a subtree each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats, Ints, Record, Records
from gainwood.learn.assemble import assemble_candidates, assemble_nodes, single_leaf
from gainwood.learn.costs import class_factors
from gainwood.learn.grow import ALL_STEPS, DIVIDE, OPEN, SEARCH, grow
from gainwood.learn.partition import partition, partition_in_two
from gainwood.learn.presort import presort
from gainwood.learn.sample import Sample
from gainwood.learn.search import search
from gainwood.learn.state import (
    C45,
    CANDIDATE_SHELF,
    CART,
    ENTROPY,
    FREE,
    GINI,
    ID3,
    NODE,
    NODE_SHELF,
    RULES,
    SQUARED_ERROR,
    Scoring,
)
from gainwood.learn.workshop import Workshop
from gainwood.threads import share_out
from gainwood.tree.candidates import CHOSEN, MOST_NODES, Candidates
from gainwood.tree.nodes import Nodes

DEFAULT_MAX_NODES = 5_000_000
_MOST_CLASS_COUNTS = 2**27  # Nodes times classes: a gibibyte of counts.
_CELLS_WORTH_A_THREAD = 20_000  # As a subtree.
_CELLS_WORTH_SHARING = 150_000  # As one node.
_MOST_LOOKED_UP = 2**21
_ALGORITHMS = {"id3": ID3, "c4.5": C45, "cart": CART}
_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "squared_error": SQUARED_ERROR}


@dataclass(frozen=True)
class Recipe:
    """How to grow a tree."""

    algorithm: str
    criterion: str
    min_leaf_count: float | None = None
    max_depth: int | None = None
    most_categories: int = 0
    min_loss: float = 0.0
    features_per_node: int = 0
    seed: int = 0


class Grower:
    """Grows any number of trees on one sample, one after another, from one sort."""

    def __init__(
        self, sample: Sample, threads: int = 1, max_nodes: int = DEFAULT_MAX_NODES, directions: Ints | None = None
    ) -> None:
        self.sample, self.threads = sample, threads
        self.max_nodes = min(max_nodes, _MOST_CLASS_COUNTS // max(sample.n_classes, 1))
        self._data = presort(sample, threads)
        if directions is not None:
            self._data.features["direction"] = directions
        self._factors = class_factors(sample.costs, sample.class_weights) if sample.n_classes else np.ones(2)
        self._x_log_x = np.empty(0)
        self._workshops_by_blending: dict[bool, list[Workshop]] = {}
        self._in_order = True

    def grow(
        self,
        recipe: Recipe,
        weight: Floats | None = None,
        *,
        guide: Nodes | None = None,
        extend: bool = False,
        ledger_floor: float = np.inf,
        progress: Callable[[float], None] | None = None,
    ) -> tuple[Nodes, Candidates]:
        """The tree, with the candidates of its heaviest nodes that weigh `ledger_floor` or more.

        `weight` replaces the sample's, and leaves out rows of weight 0. With a `guide` the tree takes the guide's
        tests, with statistics from these rows, and grows on below them only if told to `extend` them.
        """
        blends = recipe.algorithm == "c4.5" and any(column.missing_count for column in self.sample.columns)
        if blends not in self._workshops_by_blending:
            workshops = [Workshop(self._data, self.sample.n_classes, blends) for _ in range(self.threads)]
            self._workshops_by_blending[blends] = workshops
        workshops = self._workshops_by_blending[blends]
        n_rows, weight = self._restore_lists(self.sample.weight if weight is None else weight, workshops)
        if blends and not len(weight):
            weight = np.ones(self.sample.n_rows)
        for workshop in workshops:
            workshop.start(weight)
        rules = self._rules(recipe, extend, ledger_floor)
        data, scoring = self._data._replace(weight=weight), self._scoring(recipe)
        growth = _Growth(rules, scoring, data, guide or single_leaf(), workshops, self.max_nodes, progress)
        growth.run(_root(n_rows, recipe.seed, guided=guide is not None))
        nodes, new_ids = assemble_nodes(workshops, self.sample, recipe.algorithm == "c4.5")
        return nodes, assemble_candidates(workshops, nodes, new_ids)

    def _restore_lists(self, weight: Floats, workshops: list[Workshop]) -> tuple[int, Floats]:
        """Sort the lists again, which is cheaper than keeping a copy, and put the rows of weight 0 last."""
        n_left_out = len(weight) - int(np.count_nonzero(weight))
        left_out = np.packbits(np.append(weight == 0.0, np.zeros(-len(weight) % 64, bool)), bitorder="little").view(
            np.int64
        )

        def restore(thread: int, index: int) -> None:
            if not self._in_order:
                self._data.lists[index].sort()
            if n_left_out:
                partition_in_two(self._data.lists[index], left_out, workshops[thread].scratch.buffer)

        if n_left_out or not self._in_order:
            share_out(restore, range(len(self._data.lists)), self.threads)
        self._in_order = False
        all_ones = np.count_nonzero(weight == 1.0) + n_left_out == len(weight)
        return self.sample.n_rows - n_left_out, weight[:0] if all_ones else weight

    def _rules(self, recipe: Recipe, extend: bool, ledger_floor: float) -> Record:
        rules = np.zeros(1, RULES)[0]
        rules.algorithm, rules.max_depth = _ALGORITHMS[recipe.algorithm], recipe.max_depth or 2**31
        # Ten rows of 0.1 make a leaf of 1. C4.5 has its own tolerance.
        rules.min_leaf = (recipe.min_leaf_count or 0.0) * (1.0 if recipe.algorithm == "c4.5" else 1.0 - 1e-9)
        rules.min_loss, rules.features_per_node = recipe.min_loss, recipe.features_per_node
        rules.most_categories = recipe.most_categories or 2**31
        rules.grid, rules.extends_guide, rules.ledger_floor = self.sample.grid, extend, ledger_floor
        return rules

    def _scoring(self, recipe: Recipe) -> Scoring:
        if recipe.criterion == "entropy" and not len(self._x_log_x):
            whole = np.arange(min(int(self.sample.total_weight), 4 * self.sample.n_rows, _MOST_LOOKED_UP) + 1.0)
            self._x_log_x = whole * np.log2(np.maximum(whole, 1.0))
        return Scoring(_CRITERIA[recipe.criterion], self._factors, self._x_log_x)


def _root(n_rows: int, seed: int, guided: bool) -> Records:
    roots = np.zeros(1, NODE)
    root = roots[0]
    root.stop, root.parent, root.guide, root.seed = n_rows, -1, 0 if guided else FREE, seed
    root.lower, root.upper, root.unit = -np.inf, np.inf, 1.0
    return roots


@dataclass
class _Growth:
    """One tree's growth."""

    rules: Record
    scoring: Scoring
    data: Any
    guide: Nodes
    workshops: list[Workshop]
    max_nodes: int
    progress: Callable[[float], None] | None
    rows_done: int = 0

    def run(self, root: Records) -> None:
        first = self.workshops[0]
        first.queue(root)
        if len(self.workshops) == 1:
            return self._finish(first)
        while self._bring_forward_large_node(first):
            self._grow_together(first)
        subtrees = first.pending.copy()
        subtrees["parent"] = -2 - subtrees["parent"]  # Marks a parent as the first workshop's.
        sizes = subtrees["stop"] - subtrees["start"] + subtrees["missing_stop"] - subtrees["missing_start"]
        subtrees = subtrees[np.argsort(-sizes, kind="stable")]

        def grow_subtrees(thread: int, batch: Records) -> None:
            self.workshops[thread].shelves.used[0] = len(batch)
            self.workshops[thread].make_room()
            self.workshops[thread].queue(batch)
            self._finish(self.workshops[thread])

        n_batches = min(len(subtrees), 16 * len(self.workshops))
        batches = [subtrees[batch::n_batches] for batch in range(n_batches)]
        share_out(grow_subtrees, batches, len(self.workshops))
        return None

    def _bring_forward_large_node(self, workshop: Workshop) -> bool:
        """Put the largest pending node next, if it is too large a part of the work to leave to one thread."""
        pending = workshop.pending
        sizes = (pending["stop"] - pending["start"]) * (pending["missing_start"] == pending["missing_stop"])
        if not len(pending) or sizes.max() * len(self.data.features) < _CELLS_WORTH_A_THREAD:
            return False
        largest = int(sizes.argmax())
        pending[[largest, -1]] = pending[[-1, largest]]
        return bool(3 * len(self.workshops) * sizes[largest] > sizes.sum())

    def _grow_together(self, workshop: Workshop) -> None:
        self._pause(workshop)
        bench, lists, node = workshop.bench, self.data.lists, workshop.bench.node[0]
        if not self._step(workshop, OPEN):
            return
        shared = (node.stop - node.start) * len(self.data.features) >= _CELLS_WORTH_SHARING

        def in_ranges(work: Callable[..., None], first: int, end: int, *arguments: Any) -> None:
            threads = len(self.workshops) if shared else 1
            width = max((end - first) // (8 * threads) if shared else end, 1)

            def work_range(thread: int, start: int) -> None:
                work(*arguments, bench, self.workshops[thread].scratch, lists, start, min(start + width, end))

            share_out(work_range, range(first, end, width), threads)

        if node.guide == FREE or node.recorded:
            in_ranges(search, 0, len(self.data.features), self.rules, self.scoring, self.data)
        else:
            self._step(workshop, SEARCH)
        if self._step(workshop, DIVIDE):
            in_ranges(partition, 1, int(node.n_lists))

    def _finish(self, workshop: Workshop) -> None:
        while len(workshop.pending):
            before = _n_rows(workshop.pending) if self.progress else 0
            self._step(workshop, ALL_STEPS)
            self._pause(workshop)
            if self.progress:
                self.rows_done += before - _n_rows(workshop.pending)
                self.progress(self.rows_done / self.data.lists.shape[1])

    def _step(self, workshop: Workshop, steps: int) -> bool:
        return grow(
            self.rules, self.scoring, self.data, workshop.bench, workshop.scratch, workshop.shelves, self.guide, steps
        )

    def _pause(self, workshop: Workshop) -> None:
        if sum(other.shelves.used[NODE_SHELF] for other in self.workshops) > self.max_nodes:
            raise TreeTooLarge(
                f"The tree grew past {self.max_nodes:,} nodes. Limit it with max_depth or min_leaf_count, or "
                "leave out columns with very many values."
            )
        workshop.make_room()
        if workshop.shelves.used[CANDIDATE_SHELF] > MOST_NODES:  # Nodes lighter than all of these will not be kept.
            drafts = workshop.filled(NODE_SHELF, "drafts")
            candidates = workshop.filled(CANDIDATE_SHELF, "candidates")
            weights = drafts["weight"][candidates["node"][candidates["verdict"] == CHOSEN]]
            if len(weights) > MOST_NODES:
                self.rules.ledger_floor = max(self.rules.ledger_floor, np.partition(weights, -MOST_NODES)[-MOST_NODES])


def _n_rows(nodes: Records) -> int:
    return int((nodes["stop"] - nodes["start"]).sum())
