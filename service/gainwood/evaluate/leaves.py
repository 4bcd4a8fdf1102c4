"""Each leaf's predicted against its observed rate, and its share of the rows against training's."""

import numpy as np

from gainwood.criteria.stability import psi
from gainwood.errors import Notice
from gainwood.evaluate.intervals import means_by
from gainwood.evaluate.scored import Scored
from gainwood.evaluate.types import LeafScores
from gainwood.kernels import Floats, Ints, Longs, kernel
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, LEAF, STOP, Nodes
from gainwood.tree.predict import Predictions

MOST_LEAVES = 10_000
_ROUNDING = 1e-9  # Of a node's weight.


class Leaves:
    """Of one tree, for any of the rows that it has scored."""

    def __init__(self, predictions: Predictions) -> None:
        self._predictions, self._tree = predictions, predictions.tree
        self._is_blended = np.zeros(predictions.n_rows, np.bool_)
        self._is_blended[predictions.blended_rows] = True
        weight, children = self._tree.nodes.weight, self._tree.nodes.children
        kept = weight - np.bincount(self._tree.parents[children], weight[children], len(weight))
        self._in_training = np.where(kept > _ROUNDING * weight, kept, 0.0)

    def psi(self, scored: Scored) -> float:
        n_rows = scored.weight.sum() if scored.weight_kind == "frequency" else scored.row_count
        return psi(self._in_training, self._shares(scored) * n_rows)

    def listed(self, scored: Scored) -> tuple[list[LeafScores], list[Notice]]:
        tree, node_ids = self._tree, self._predictions.node_ids[scored.rows].astype(np.int64)
        means, shares = means_by(scored, node_ids, len(tree.nodes.test)), self._shares(scored)
        nodes, warnings = np.flatnonzero((tree.nodes.test == LEAF) | (means.weight > 0) | (shares > 0)), []
        if len(nodes) > MOST_LEAVES:
            detail = f"`leaves` lists only the {MOST_LEAVES:,} of {len(nodes):,} that have the most rows."
            warnings.append(Notice("leaves_left_out", f"{detail} The other figures cover them all."))
            nodes = np.sort(nodes[np.argsort(-means.weight[nodes], kind="stable")[:MOST_LEAVES]])
        forks = set(np.unique(node_ids[self._is_blended[scored.rows]]).tolist())
        training_shares, leaves = self._in_training / tree.nodes.weight[0], []
        for node in nodes.tolist():
            count, mean, observed, interval = means.figures(node)
            predicted, prediction = (
                (mean, None) if node in forks else (predicted_at(tree, node), tree.prediction_at(node))
            )
            leaves.append(
                LeafScores(
                    node,
                    count,
                    predicted,
                    observed,
                    interval,
                    prediction,
                    float(shares[node]),
                    float(training_shares[node]),
                    node in tree.about.fixed_predictions,
                )
            )
        return leaves, warnings

    def _shares(self, scored: Scored) -> Floats:
        """By node, the share of the rows that end there."""
        tree, table, blended = self._tree, scored.table, self._is_blended[scored.rows]
        node_ids = self._predictions.node_ids[scored.rows]
        shares = np.bincount(node_ids, np.where(blended, 0.0, scored.share), len(tree.nodes.test)).astype(np.float64)
        if blended.any():
            rows = scored.rows[blended]
            add_blended(
                tree.nodes,
                tree.slots,
                table.numbers,
                table.codes,
                rows,
                node_ids[blended],
                scored.share[blended],
                shares,
            )
        return shares


def output_at(tree: Tree, node: int) -> int:
    """The class that a node's rates speak of: the positive one, or else the one that it predicts. 0 for regression."""
    if tree.positive_class is not None:
        return tree.positive_class
    return int(tree.decisions[node]) if tree.classes else 0


def predicted_at(tree: Tree, node: int) -> float:
    return float(tree.nodes.answer[node, output_at(tree, node)])


@kernel
def add_blended(
    nodes: Nodes, slots: Ints, numbers: Floats, codes: Ints, rows: Longs, forks: Ints, weights: Floats, sums: Floats
) -> None:
    """Add the weight of each blended row to the `sums` of the nodes where its parts end."""
    for index, row in enumerate(rows):
        pending = [(forks[index], weights[index])]
        while pending:
            node, weight = pending.pop()
            is_leaf = nodes.test[node] == LEAF
            branch = STOP if is_leaf else branch_of(nodes, node, cell_at(nodes, node, slots, numbers, codes, row))
            first, end = nodes.child_start[node], nodes.child_start[node + 1]
            if branch == BLEND:
                for child in nodes.children[first:end]:
                    pending.append((child, weight * nodes.weight[child] / nodes.weight[node]))
            elif branch == STOP:
                sums[node] += weight
            else:
                pending.append((nodes.children[first + branch], weight))
