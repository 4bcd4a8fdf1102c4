"""Sets up each tree that is grown on a sample: its rules, its rows and the threads' workshops."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gainwood.kernels import Floats, Ints, Record, Records
from gainwood.learn.costs import class_factors
from gainwood.learn.grow.assemble import assemble_candidates, assemble_nodes, single_leaf
from gainwood.learn.grow.buffers import Workshop
from gainwood.learn.grow.parallel import Growth
from gainwood.learn.index.attribute_lists import presort, sort_again
from gainwood.learn.index.entries import ROW_MASK
from gainwood.learn.index.partition import partition_in_two
from gainwood.learn.sample import Sample
from gainwood.learn.state import (
    BINNED,
    C45,
    CART,
    ENTROPY,
    FREE,
    GINI,
    ID3,
    NODE,
    RULES,
    SQUARED_ERROR,
    Scoring,
)
from gainwood.threads import share_out
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import Nodes

DEFAULT_MAX_NODES = 5_000_000
_MOST_CLASS_COUNTS = 2**27  # Nodes times classes: a gibibyte of counts.
_CELLS_WORTH_THREADS = 60_000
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
        threads = threads if sample.n_rows * len(sample.columns) >= _CELLS_WORTH_THREADS else 1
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
            workshops = [Workshop(self._data, self.sample.n_classes, blends, thread) for thread in range(self.threads)]
            self._workshops_by_blending[blends] = workshops
        workshops = self._workshops_by_blending[blends]
        n_rows, weight = self._restore_lists(self.sample.weight if weight is None else weight, workshops)
        if blends and not len(weight):
            weight = np.ones(self.sample.n_rows)
        for workshop in workshops:
            workshop.start(weight)
        rules = self._rules(recipe, extend, ledger_floor)
        data, scoring = self._data._replace(weight=weight), self._scoring(recipe)
        growth = Growth(rules, scoring, data, guide or single_leaf(), workshops, self.max_nodes, progress)
        growth.run(_root(n_rows, recipe.seed, guided=guide is not None))
        nodes, new_ids = assemble_nodes(workshops, self.sample, recipe.algorithm == "c4.5")
        return nodes, assemble_candidates(workshops, nodes, new_ids)

    def sorted_values(self, index: int) -> Floats:
        """Of a number. Any missing ones come last."""
        data, feature = self._data, self._data.features[index]
        if feature["storage"] == BINNED:
            return data.bin_values[feature["place"], : feature["n_bins"]]
        sort_again(data.lists, int(feature["place"]), np.empty(self.sample.n_rows, np.int64))
        values: Floats = self.sample.cells(index).take(data.lists[feature["place"]] & ROW_MASK)
        return values

    def _restore_lists(self, weight: Floats, workshops: list[Workshop]) -> tuple[int, Floats]:
        """Sort the lists again, which is cheaper than keeping a copy, and put the rows of weight 0 last."""
        n_left_out = len(weight) - int(np.count_nonzero(weight))
        left_out = np.packbits(np.append(weight == 0.0, np.zeros(-len(weight) % 64, bool)), bitorder="little").view(
            np.int64
        )

        def restore(thread: int, index: int) -> None:
            if not self._in_order:
                sort_again(self._data.lists, index, workshops[thread].scratch.buffer)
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
