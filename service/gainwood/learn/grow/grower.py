"""Sets up each tree that is grown on a sample: its rules, its rows and the threads' buffers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gainwood.errors import InvalidOption
from gainwood.kernels import Floats, Records, record, records
from gainwood.learn.algorithms import Choices
from gainwood.learn.costs import class_factors
from gainwood.learn.grow.assemble import assemble_candidates, assemble_nodes
from gainwood.learn.grow.buffers import ThreadBuffers
from gainwood.learn.grow.node_plan import NodePlan, regrowing
from gainwood.learn.grow.parallel import Growth
from gainwood.learn.index.attribute_lists import presort, sort_again
from gainwood.learn.index.entries import ROW_MASK
from gainwood.learn.index.partition import partition_in_two
from gainwood.learn.sample import Sample
from gainwood.learn.split.planned import BrokenPlan
from gainwood.learn.state import BINNED, ENTROPY, GINI, SQUARED_ERROR, Node, Rules, Scoring
from gainwood.learn.sums import all_classes
from gainwood.threads import share_out
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import BLEND, Nodes

DEFAULT_MAX_NODES = 5_000_000
_MOST_CLASS_COUNTS = 2**27  # Nodes times classes: a gibibyte of counts.
_CELLS_WORTH_THREADS = 60_000
_MOST_LOOKED_UP = 2**21
_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "squared_error": SQUARED_ERROR}


@dataclass(frozen=True)
class GrowthOptions:
    """How to grow a tree."""

    choices: Choices
    criterion: str
    min_leaf_count: float | None = None
    max_depth: int | None = None
    most_categories: int = 0
    min_loss: float = 0.0
    features_per_node: int = 0
    seed: int = 0
    chance_gain: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)  # On all answers, from monotonic splits above the root.


class RefusedTest(InvalidOption):
    """A forced test cannot be made on these rows."""


def most_nodes(sample: Sample, max_nodes: int) -> int:
    return min(max_nodes, _MOST_CLASS_COUNTS // max(sample.n_classes, 1))


class Grower:
    """Grows any number of trees on one sample, one after another, from one sort."""

    def __init__(self, sample: Sample, threads: int = 1, max_nodes: int = DEFAULT_MAX_NODES) -> None:
        threads = threads if sample.n_rows * len(sample.columns) >= _CELLS_WORTH_THREADS else 1
        self.sample, self.threads = sample, threads
        self.max_nodes = most_nodes(sample, max_nodes)
        self._data = presort(sample, threads)
        if sample.directions is not None:
            self._data.features["direction"] = sample.directions
        self._factors = class_factors(sample.costs, sample.class_weights) if sample.n_classes else np.ones(2)
        self._x_log_x = np.empty(0)
        self._buffers_by_blending: dict[bool, list[ThreadBuffers]] = {}
        self._in_order = True

    def grow(
        self,
        growth: GrowthOptions,
        weight: Floats | None = None,
        *,
        plan: NodePlan | None = None,
        candidate_floor: float = np.inf,
        progress: Callable[[float], None] | None = None,
    ) -> tuple[Nodes, Candidates]:
        """The tree, with the candidates of its heaviest nodes that weigh `candidate_floor` or more.

        `weight` replaces the sample's, and leaves out rows of weight 0. Without a `plan`, the whole tree is grown anew.
        """
        may_blend = growth.choices.missing == "fractional" or (plan is not None and BLEND in plan.tests.missing_branch)
        blends = may_blend and any(column.missing_count for column in self.sample.columns)
        per_thread = self._buffers(blends)
        n_rows, weight = self._restore_lists(self.sample.weight if weight is None else weight, per_thread)
        if blends and not len(weight):
            weight = np.ones(self.sample.n_rows)
        root = records(Node, 1)
        root[0].stop, root[0].seed = n_rows, growth.seed
        return self._grow_from(root, growth, weight, per_thread, plan, candidate_floor, progress)

    def sorted_values(self, index: int) -> Floats:
        """Of a number. Any missing ones come last."""
        data, feature = self._data, self._data.features[index]
        if feature.storage == BINNED:
            return data.bin_values[feature.place, : feature.n_bins]
        sort_again(data.lists, int(feature.place), np.empty(self.sample.n_rows, np.int64))
        values: Floats = self.sample.cells(index).take(data.lists[feature.place] & ROW_MASK)
        return values

    def _buffers(self, blends: bool) -> list[ThreadBuffers]:
        if blends not in self._buffers_by_blending:
            per_thread = [
                ThreadBuffers(self._data, self.sample.n_classes, blends, thread) for thread in range(self.threads)
            ]
            self._buffers_by_blending[blends] = per_thread
        return self._buffers_by_blending[blends]

    def _grow_from(
        self,
        roots: Records[Node],
        growth: GrowthOptions,
        weight: Floats,
        per_thread: list[ThreadBuffers],
        plan: NodePlan | None = None,
        candidate_floor: float = np.inf,
        progress: Callable[[float], None] | None = None,
    ) -> tuple[Nodes, Candidates]:
        for own in per_thread:
            own.start(weight)
        rules = self._rules(growth, candidate_floor)
        data, scoring = self._data._replace(weight=weight), self._scoring(growth)
        roots["parent"], roots["n_offered"] = -1, rules.features_per_node
        roots["lower"], roots["upper"], roots["unit"] = *growth.bounds, 1.0
        try:
            Growth(rules, scoring, data, plan or regrowing(), per_thread, self.max_nodes, progress).run(roots)
        except BrokenPlan as fault:
            raise RefusedTest(f"The forced test {fault}. Force another.") from None
        nodes, new_ids = assemble_nodes(per_thread, self.sample, growth.choices.small_branches)
        return nodes, assemble_candidates(per_thread, nodes, new_ids)

    def _restore_lists(self, weight: Floats, per_thread: list[ThreadBuffers]) -> tuple[int, Floats]:
        """Sort the lists again, which is cheaper than keeping a copy, and put the rows of weight 0 last."""
        n_left_out = len(weight) - int(np.count_nonzero(weight))
        left_out = np.packbits(np.append(weight == 0.0, np.zeros(-len(weight) % 64, bool)), bitorder="little").view(
            np.int64
        )

        def restore(thread: int, index: int) -> None:
            if not self._in_order:
                sort_again(self._data.lists, index, per_thread[thread].scratch.buffer)
            if n_left_out:
                partition_in_two(self._data.lists[index], left_out, per_thread[thread].scratch.buffer)

        if n_left_out or not self._in_order:
            share_out(restore, range(len(self._data.lists)), self.threads)
        self._in_order = False
        all_ones = np.count_nonzero(weight == 1.0) + n_left_out == len(weight)
        return self.sample.n_rows - n_left_out, weight[:0] if all_ones else weight

    def _rules(self, growth: GrowthOptions, candidate_floor: float) -> Rules:
        choices = growth.choices
        return record(
            Rules,
            by_gain_ratio=choices.chooses_by == "gain_ratio",
            multiway=choices.categories == "multiway",
            fractional=choices.missing == "fractional",
            follows_heavier=choices.unseen == "heavier_branch",
            small_branches=choices.small_branches,
            penalises_thresholds=choices.penalises_thresholds,
            slack=choices.tolerance,
            max_depth=growth.max_depth or 2**31,
            min_leaf=(growth.min_leaf_count or 0.0) * (1.0 if choices.tolerance else 1.0 - 1e-9),  # Ten of 0.1 make 1.
            min_loss=growth.min_loss,
            most_categories=growth.most_categories or 2**31,
            chance_gain=growth.chance_gain,
            features_per_node=growth.features_per_node or 2**31,
            grid=self.sample.grid,
            candidate_floor=candidate_floor,
            least_rows=0,
        )

    def _scoring(self, growth: GrowthOptions) -> Scoring:
        if growth.criterion == "entropy" and not len(self._x_log_x):
            whole = np.arange(min(int(self.sample.total_weight), 4 * self.sample.n_rows, _MOST_LOOKED_UP) + 1.0)
            self._x_log_x = whole * np.log2(np.maximum(whole, 1.0))
        return Scoring(_CRITERIA[growth.criterion], self._factors, self._x_log_x, all_classes(len(self._factors)))
