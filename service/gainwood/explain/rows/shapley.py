"""Exact Shapley values of a tree's answer, with absent features averaged out by the nodes' counts.

Given only the features S, a row reaches a leaf with the weight Π (one[f] if f in S else zero[f]), over the
features f on its path. `one[f]` is the part of the row that passes the tests of f, and `zero[f]` the part of
the training count. For such a product, feature i's Shapley value is

    (one[i] - zero[i]) · ∫ Π over f ≠ i of factor[f](t) dt,  where factor(t) = zero·(1 - t) + one·t and 0 <= t <= 1.

The integrand is a polynomial, so Gauss-Legendre quadrature at a few points is exact. One pass down the tree
multiplies the factors and one pass up sums the leaves. Every factor is positive, so deep trees lose no digits.
"""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats, Ints, lean_kernel
from gainwood.tables.table import Table
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, LEAF, STOP, Nodes, add_down


class _Plan(NamedTuple):
    """What no row changes. A node stands for the branch that leads to it; the root, for no test at all."""

    parent: Ints
    earlier: Ints  # The last node on the path whose branch tests the same feature as this node does, or the root.
    share: Floats  # Of the parent's count.
    zero: Floats
    points: Floats
    weights: Floats


class Attribution:
    """Made once for a tree."""

    def __init__(self, tree: Tree) -> None:
        self._tree, nodes, parent = tree, tree.nodes, tree.parents
        earlier, share = np.zeros_like(parent), nodes.weight / nodes.weight[np.maximum(parent, 0)]
        zero = share.copy()
        _link_tests(nodes.feature, parent, earlier, zero)
        n_features = ((earlier == 0) & (nodes.test != LEAF)).astype(np.float64)
        add_down(parent, n_features)
        points, weights = np.polynomial.legendre.leggauss(max((int(n_features.max()) + 1) // 2, 1))
        self._plan = _Plan(parent, earlier, share, zero, (points + 1) / 2, weights / 2)
        leaves = nodes.test == LEAF
        offsets = nodes.answer[leaves] - nodes.answer[0]
        # The mean answer over the training rows, by class. The root's own answer differs if leaves were shrunk.
        self.base: Floats = nodes.answer[0] + nodes.weight[leaves] / nodes.weight[0] @ offsets

    def contributions(self, rows: Table, outputs: Ints) -> Floats:
        """Shape (n_rows, n_columns). Each row's add up to its answer for the class in `outputs`, less the base."""
        tree, plan = self._tree, self._plan
        result = np.zeros((rows.n_rows, len(tree.columns)))
        one, scratch = np.empty(len(plan.parent)), np.empty((3, len(plan.parent), len(plan.points)))
        _attribute(tree.nodes, plan, tree.slots, rows.numbers, rows.codes, outputs, self.base, one, scratch, result)
        return result


@lean_kernel
def _link_tests(feature: Ints, parent: Ints, earlier: Ints, zero: Floats) -> None:
    for node in range(1, len(parent)):
        zero[node] *= zero[earlier[parent[node]]]
        above = node if feature[node] >= 0 else 0
        while above and feature[parent[above]] != feature[node]:
            above = parent[above]
        earlier[node] = above


@lean_kernel
def _attribute(
    nodes: Nodes,
    plan: _Plan,
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    outputs: Ints,
    base: Floats,
    one: Floats,
    scratch: Floats,
    result: Floats,
) -> None:
    # By node and point: 1 / the factor of its branch's feature, the product of its path's factors, and the sum
    # of answer · product over the leaves below it. Answers are taken from the base, which may be far from zero.
    inverse, product, below = scratch[0], scratch[1], scratch[2]
    points, weights, zero, n_points = plan.points, plan.weights, plan.zero, len(plan.points)
    one[0] = 1.0
    for point in range(n_points):
        inverse[0, point] = product[0, point] = 1.0
    for row in range(len(result)):
        output = outputs[row]
        for node in range(len(one)):
            answer = nodes.answer[node, output] - base[output]
            if nodes.test[node] == LEAF:
                for point in range(n_points):
                    below[node, point] = answer * product[node, point]
                continue
            taken = branch_of(nodes, node, cell_at(nodes, node, slots, numbers, codes, row))
            earlier, first = plan.earlier[node], nodes.child_start[node]
            for branch in range(nodes.child_start[node + 1] - first):
                child = nodes.children[first + branch]
                passing = one[earlier] * (plan.share[child] if taken == BLEND else 1.0 if taken == branch else 0.0)
                one[child], counted = passing, zero[child]
                for point in range(n_points):
                    factor = counted + (passing - counted) * points[point]
                    inverse[child, point] = 1.0 / factor
                    product[child, point] = product[node, point] * inverse[earlier, point] * factor
            # A row that stops here reaches a leaf of no count, whose factor is one · t.
            stopping, credit = (one[earlier] if taken == STOP else 0.0), 0.0
            for point in range(n_points):
                others = answer * stopping * product[node, point] * inverse[earlier, point]
                below[node, point] = others * points[point]
                taken_back = points[point] * (one[earlier] - zero[earlier]) * inverse[earlier, point]
                credit += weights[point] * others * (1.0 - taken_back)
            result[row, nodes.feature[node]] += credit
        for node in range(len(one) - 1, 0, -1):
            # A branch credits its feature with all the leaves below, and takes back what an earlier one credited.
            parent, credit = plan.parent[node], 0.0
            earlier = plan.earlier[parent]
            gap, earlier_gap = one[node] - zero[node], one[earlier] - zero[earlier]
            for point in range(n_points):
                rate = gap * inverse[node, point] - earlier_gap * inverse[earlier, point]
                credit += weights[point] * below[node, point] * rate
                below[parent, point] += below[node, point]
            result[row, nodes.feature[parent]] += credit
