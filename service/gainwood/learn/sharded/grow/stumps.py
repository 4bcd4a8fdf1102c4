"""The grower, at work on a node's sums in place of its rows: it opens the node, searches it and divides it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Flags, Floats, Longs, Records, lean_kernel, records
from gainwood.learn.grow.assemble import assemble_candidates, assemble_nodes
from gainwood.learn.grow.buffers import ThreadBuffers
from gainwood.learn.grow.grower import Grower, GrowthOptions, RefusedTest
from gainwood.learn.grow.loop import DIVIDE, OPEN, SEARCH, grow
from gainwood.learn.grow.node_plan import FORCE_FEATURE, REGROW, NodePlan
from gainwood.learn.grow.node_stats import centre_and_unit
from gainwood.learn.sample import Sample
from gainwood.learn.select.method import Grown
from gainwood.learn.split.planned import BrokenPlan
from gainwood.learn.state import BINNED, Data, Feature, Node, Work
from gainwood.tree.nodes import THRESHOLD, Nodes


class Histogram(NamedTuple):
    """One feature at one node. A row of a table starts with the sums."""

    table: Floats  # By category or, for a number, by cell.
    missing: Floats
    values: Floats  # A number's lowest in each cell.


class Level(NamedTuple):
    nodes: Records[Node]
    totals: Floats  # (n_nodes, width)
    n_rows: Longs


class Stumps(Grower):
    def __init__(self, sample: Sample, growth: GrowthOptions, plan: NodePlan, candidate_floor: float) -> None:
        super().__init__(replace(sample, columns=(), slots=sample.slots[:0], directions=None))
        self.sample, self.width, self._plan, self._bounds = sample, sample.n_classes or 2, plan, growth.bounds
        self.rules, self.scoring = self._rules(growth, candidate_floor), self._scoring(growth)
        self._categorical = np.array([column.is_categorical for column in sample.columns], np.bool_)
        self._directions = np.zeros(len(sample.columns), np.int32) if sample.directions is None else sample.directions
        self.directions = self._directions[~self._categorical]  # Of the numbers.

    def root(self) -> Records[Node]:
        root = records(Node, 1)
        root["n_offered"], root["unit"], (root["lower"], root["upper"]) = self.rules.features_per_node, 1, self._bounds
        return root

    def open(self, level: Level) -> tuple[Nodes, Flags]:
        """Fills in the level's records. Returns its nodes as leaves, and whether each may be split."""
        data, own = self._buffers_for([Histogram(*[np.empty(0)] * 3)] * len(self.sample.columns))
        may_split = np.zeros(len(level.nodes), np.bool_)
        level.nodes["parent"], level.nodes["branch"] = -1, range(len(level.nodes))
        for place, totals in enumerate(level.totals):
            own.queue(level.nodes[place : place + 1])
            own.state.totals[:] = totals
            may_split[place] = self._step(data, own, OPEN)
            level.nodes[place : place + 1] = own.state.node
        return assemble_nodes([own], self.sample, False)[0], may_split

    def split(self, level: Level, place: int, histograms: Sequence[Histogram]) -> tuple[Grown, Records[Node]] | None:
        """The node with its best split, and its children, whose statistics are still to be found."""
        data, own = self._buffers_for(histograms)
        state, node = own.state, level.nodes[place : place + 1].copy()
        node["branch"], state.totals[:] = 0, level.totals[place]
        for index, (first, histogram) in enumerate(zip(data.features["first_bin"], histograms, strict=True)):
            table = state.table[first:][: len(histogram.table) + 1]
            table[:-1], table[-1] = histogram.table[:, : self.width], histogram.missing[: self.width]
            present = np.flatnonzero(table.any(axis=1))
            state.present[first:][: len(present)], state.splits["n_present"][index] = present, len(present)
        own.queue(node)
        if not self._step(data, own, OPEN | SEARCH | DIVIDE):
            return None
        children = own.pending[np.argsort(own.pending["branch"])]
        for _ in children:
            own.make_room()
            self._step(data, own, OPEN)
        nodes, new_ids = assemble_nodes([own], self.sample, False)
        return Grown(nodes, assemble_candidates([own], nodes, new_ids)), children

    def given_threshold(self, node: Node) -> tuple[int, float] | None:
        """If the plan has one: its feature's place among the numbers, and its value."""
        tests, at = self._plan.tests, node.planned
        if node.action in (REGROW, FORCE_FEATURE) or tests.test[at] != THRESHOLD:
            return None
        return int(np.count_nonzero(~self._categorical[: tests.feature[at]])), float(tests.threshold[at])

    def _buffers_for(self, histograms: Sequence[Histogram]) -> tuple[Data, ThreadBuffers]:
        features, n_bins = records(Feature, len(histograms)), np.array([len(each.table) for each in histograms], int)
        features["storage"], features["categorical"], features["direction"] = (
            BINNED,
            self._categorical,
            self._directions,
        )
        features["place"], features["n_bins"] = range(len(features)), n_bins
        features["first_bin"] = (n_bins + 1).cumsum() - n_bins - 1
        values = np.zeros((len(features), 1 + max((len(each.values) for each in histograms), default=0)))
        for own, histogram in zip(values, histograms, strict=True):
            own[: len(histogram.values)] = histogram.values
        lists = np.empty((1, (n_bins.max(initial=0) + 1) * self.width), np.int64)  # Buffers take their size from it.
        no_rows = np.empty((len(features), 0), np.uint8)
        data = self._data._replace(features=features, bins=no_rows, bin_values=values, lists=lists)
        return data, ThreadBuffers(data, self.sample.n_classes, False, 0)

    def _step(self, data: Data, own: ThreadBuffers, steps: int) -> bool:
        try:
            return grow(Work(self.rules, self.scoring, data, own.state, own.scratch, own.output, self._plan), steps)
        except BrokenPlan as fault:
            raise RefusedTest(f"The forced test {fault}. Force another.") from None


@lean_kernel
def set_centres(nodes: Records[Node], extremes: Floats) -> None:
    """From each node's lowest target, and its highest negated."""
    for at in range(len(nodes)):
        centre, unit = centre_and_unit(extremes[at, 0], -extremes[at, 1])
        nodes[at].centre, nodes[at].unit = centre, unit
