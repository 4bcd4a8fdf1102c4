"""Where the live rows went in a tree, against where the training rows went.

A row counts at the node that decided it and at all above. One that C4.5 blends is decided at the first fork that it
meets, so training's blended rows are left at theirs too.
"""

import math
from statistics import NormalDist

import numpy as np

from gainwood.criteria.stability import psi
from gainwood.explain.drift import chance
from gainwood.explain.drift.types import BranchDrift, SplitDrift
from gainwood.explain.report import condition_of
from gainwood.kernels import Floats, Ints, Longs, lean_kernel
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, add_up, children_of

MOST_SPLITS = 10
MOST_BRANCHES = 10  # Of one split.
_LEAST_MOVED_SHARE = 0.01  # Of all live rows.


class Flows:
    """The rows that reach each node, and those that end there."""

    def __init__(self, tree: Tree, decided: Longs) -> None:
        self._tree, self._live_ends = tree, decided.astype(np.float64)
        self.live = _reaching(tree, self._live_ends)
        self._training_ends = _training_ends(tree, self.live)
        self.training = _reaching(tree, self._training_ends)

    def distances(self, scale: float) -> tuple[float, float]:
        """½ Σ |live share − training share| over the nodes, and about what that would be by chance alone."""
        n_live, n_trained = self.live[0], self.training[0]
        shares = self._training_ends / n_trained
        variances = shares * np.maximum(1 - shares, 0)
        by_chance = np.sqrt(2 / math.pi * variances * (1 / n_live + 1 / (scale * n_trained)))
        distance = np.abs(self._live_ends / n_live - shares).sum() / 2
        return float(distance), float(np.minimum(by_chance, 2 * variances).sum() / 2)

    def drifted_splits(self, scale: float) -> list[SplitDrift]:
        """`scale` turns the tree's weights into rows."""
        tree, fewest = self._tree, max(chance.FEWEST_ROWS, _LEAST_MOVED_SHARE * self.live[0])
        is_judged = (tree.nodes.test != LEAF) & (self.live >= fewest) & (self.training > 0)
        # A split's ways are its children, and itself if rows end there.
        children = 1 + np.flatnonzero(is_judged[tree.parents[1:]])
        ends = np.flatnonzero(is_judged & (self._live_ends + self._training_ends > 0))
        owners = np.concatenate([tree.parents[children], ends])
        if not len(owners):
            return []
        live = np.concatenate([self.live[children], self._live_ends[ends]])
        training = np.concatenate([self.training[children], self._training_ends[ends]])
        n_live, n_trained = self.live[owners], self.training[owners]
        gap = live / n_live - training / n_trained
        moved = np.bincount(owners, np.abs(gap) * n_live / 2)
        # A test is fitted to the training rows, which may have put one row on the wrong side for each value it names.
        slack = np.maximum(np.diff(tree.nodes.category_start), 1)[owners]
        nearer = scale * training + np.clip(scale * n_trained * gap, -slack, slack)
        least_z = NormalDist().inv_cdf(1 - chance.FALSE_ALARM_RATE / 2 / len(owners))
        beyond_chance = np.unique(owners[chance.share_z(nearer, scale * n_trained, live, n_live) >= least_z])
        drifted = [
            node
            for node in beyond_chance[moved[beyond_chance] >= _LEAST_MOVED_SHARE * self.live[0]].tolist()
            if psi(training[owners == node], live[owners == node]) >= chance.LEAST_PSI
        ]
        return [self._split(node, moved[node]) for node in sorted(drifted, key=lambda node: -moved[node])[:MOST_SPLITS]]

    def _split(self, node: int, n_moved: float) -> SplitDrift:
        tree, n_live, n_trained = self._tree, self.live[node], self.training[node]
        ways = [(child, self.live[child], self.training[child]) for child in children_of(tree.nodes, node).tolist()]
        if self._live_ends[node] or self._training_ends[node]:
            ways.append((node, self._live_ends[node], self._training_ends[node]))
        ways.sort(key=lambda way: -abs(way[1] / n_live - way[2] / n_trained))
        branches = [
            BranchDrift(
                id=way,
                condition=None if way == node else condition_of(tree, way),
                live_share=float(live / n_live),
                training_share=float(training / n_trained),
            )
            for way, live, training in ways[:MOST_BRANCHES]
        ]
        return SplitDrift(
            id=node,
            feature=tree.columns[tree.nodes.feature[node]].name,
            live_count=int(n_live),
            distance=float(n_moved / n_live),
            moved_share=float(n_moved / self.live[0]),
            branches=branches,
        )


def _reaching(tree: Tree, ends: Floats) -> Floats:
    reaching = ends.copy()
    add_up(tree.parents, reaching)
    return reaching


def _training_ends(tree: Tree, live: Floats) -> Floats:
    """The training rows that a prediction would leave at each node."""
    nodes, is_leaf, kinds = tree.nodes, tree.nodes.test == LEAF, tree.about.blended_rows
    ends: Floats = nodes.weight * is_leaf
    if not nodes.blended_counts.any():
        return ends
    if kinds and all(kind.leaves and is_leaf[kind.leaves].all() for kind in kinds):
        for kind in kinds:
            np.subtract.at(ends, kind.leaves, kind.weight * np.array(kind.shares))  # Pruning may have joined leaves.
            fork, last = min(kind.leaves), max(kind.leaves)
            while last >= fork + tree.subtree_sizes[fork]:
                fork = tree.parents[fork]
            ends[fork] += kind.weight
        if ends.min() > -1e-6 * nodes.weight[0] and math.isclose(ends.sum(), nodes.weight[0], rel_tol=1e-6):
            return np.where(ends > 1e-12 * nodes.weight[0], ends, 0.0)
    ends = np.zeros(len(ends))
    nearest_ends(nodes.child_start, nodes.children, nodes.weight, nodes.blended_counts.sum(axis=1), live, ends)
    return ends


@lean_kernel
def nearest_ends(
    child_start: Ints, children: Ints, weight: Floats, blended: Floats, live: Floats, ends: Floats
) -> None:
    """For a tree that has not kept its blended rows. Below a fork, its counts mix whole rows with parts of those.

    So they only bound how many whole rows took each way. Within the bounds, take what is nearest to the live shares.
    """
    ends[0] = weight[0]  # Until a node's turn, its entry has the rows that reach it.
    for node in range(len(weight)):
        own, n_whole = children[child_start[node] : child_start[node + 1]], ends[node]
        if not len(own):
            continue
        known, per_live = 1 - blended[node] / weight[node], n_whole / max(live[node], 1.0)
        live_ends, n_placed = live[node], 0.0
        for child in own:
            ends[child] = min(known * weight[child], per_live * live[child])
            live_ends, n_placed = live_ends - live[child], n_placed + ends[child]
        ends[node] = min(blended[node], per_live * live_ends)
        n_placed += ends[node]
        if n_whole - n_placed > 1e-12 * weight[0]:  # The rest go where there is room.
            filled = min((n_whole - n_placed) / max(weight[node] - n_placed, 1e-300), 1.0)
            ends[node] += filled * (blended[node] - ends[node])
            for child in own:
                ends[child] += filled * (known * weight[child] - ends[child])
