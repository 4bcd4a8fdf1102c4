"""The way that one row took, and how far its end can be trusted."""

import math
from collections.abc import Mapping
from typing import Any

from gainwood.criteria.impurity import impurities
from gainwood.explain.cells import only
from gainwood.explain.region_walk import Router, Stands
from gainwood.explain.report import counts_as_list
from gainwood.explain.rows.types import Reason, Step
from gainwood.kernels import Floats
from gainwood.tables.spec import UNSEEN, Column, Label
from gainwood.tree.branches import ANYTHING, Values
from gainwood.tree.conditions import describe_rule, describe_values
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, LEAF, STOP, children_of
from gainwood.tree.regions import Region

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many standard deviations.
NOISE = 1e-9  # A change that is this small beside the others is rounding.


class Path:
    """From the root to the node that decided a row. `cells` has the row's cell for each feature in use.

    Of a feature in `nameable`, it names only those categories and the row's own.
    """

    def __init__(self, router: Router, cells: dict[int, float], end: int, nameable: Mapping[int, int]) -> None:
        self._nameable = {at: bits | 1 << int(cells[at]) if cells[at] >= 0 else bits for at, bits in nameable.items()}
        self._tree = tree = router.tree
        self._router, self._cells, self._ids = router, cells, [end]
        while self._ids[-1]:
            self._ids.append(int(tree.parents[self._ids[-1]]))
        self._ids.reverse()
        self._region: Region = {}
        self._tests: list[tuple[int, Values]] = []
        self._conditions = [
            self._pass(node, int(children_of(tree.nodes, node).searchsorted(child)))
            for node, child in zip(self._ids, self._ids[1:], strict=False)
        ]
        self.blends = False
        if tree.nodes.test[end] != LEAF:
            self.blends = tree.nodes.missing_branch[end] == BLEND and math.isnan(cells[int(tree.nodes.feature[end])])
            self._pass(end, BLEND if self.blends else STOP)
        self._unusual = {feature for feature in self._region if self._is_unusual(feature)}

    def _pass(self, node: int, branch: int) -> tuple[int, str]:
        """Narrow the region by a branch, and word it so that it is true of this row."""
        feature = int(self._tree.nodes.feature[node])
        column, cell = self._tree.columns[feature], self._cells[feature]
        values = self._router.branch_values(node, branch, listed_only=True)
        if not values.holds(column, cell):
            values = self._router.branch_values(node, branch)
        self._region[feature] = self._region.get(feature, ANYTHING) & values
        values = values._replace(missing=self._region[feature].missing)
        self._tests.append((feature, values))
        return feature, self._describe(feature, values)

    def _is_unusual(self, feature: int) -> bool:
        cell = self._cells[feature]
        return math.isnan(cell) or _is_unseen(self._tree.columns[feature], cell)

    def _describe(self, feature: int, values: Values) -> str:
        column, nameable = self._tree.columns[feature], self._nameable.get(feature, -1)
        return describe_values(column, values, exact=self._is_unusual(feature), brief=True, nameable=nameable)

    def _value(self, feature: int) -> dict[str, Any]:
        return value_of(self._tree.columns[feature], self._cells[feature])

    def steps(self) -> list[Step]:
        nodes, ids = self._tree.nodes, self._ids
        name = "entropy" if self._tree.classes else "variance"
        figures = impurities(nodes.class_counts[ids], True) if self._tree.classes else nodes.variance[ids]
        tests: list[dict[str, Any]] = [{"condition": None, "feature": None, "value": None}]
        tests += [{"condition": condition, **self._value(feature)} for feature, condition in self._conditions]
        parts = zip(ids, tests, counts_as_list(nodes.weight[ids]), figures.tolist(), strict=True)
        steps: list[Any] = [{"id": node, **test, "count": count, name: figure} for node, test, count, figure in parts]
        return steps

    def rule(self, prediction: Label) -> str:
        rule = describe_rule(self._tree, self._region, prediction, exact=self._unusual, nameable=self._nameable)
        return f"{rule[:-1]} for this row, by a blend of the branches below." if self.blends else rule

    def reasons(self, contributions: Floats, output: int, direction: float) -> list[Reason]:
        """The conditions that moved this column of the answer in this direction.

        A column must contribute that way as a whole, and those of its tests that moved the answer back are left out:
        of `500 < score <= 600`, the reason for a refusal is `score <= 600`. A test that moved nothing stays, since it
        may have made a later one matter. A fixed prediction rests on all of its conditions, and on no probability.
        """
        answers = direction * self._tree.nodes.answer[self._ids, output]
        noise = NOISE * float(answers.max() - answers.min() + abs(contributions).max(initial=0.0))
        moves = [*(answers[1:] - answers[:-1]).tolist(), 0.0]  # A test at which the row stops or blends has no child.
        region: Region = {}
        is_fixed = self._ids[-1] in self._tree.about.fixed_predictions
        for (feature, values), move in zip(self._tests, moves, strict=False):
            if is_fixed or (move >= -noise and direction * contributions[feature] > noise):
                region[feature] = region.get(feature, ANYTHING) & values
        reasons: list[Any] = [
            self._value(feature)
            | {"condition": self._describe(feature, values), "contribution": float(contributions[feature])}
            for feature, values in region.items()
        ]
        return sorted(reasons, key=lambda reason: -direction * reason["contribution"])


def value_of(column: Column, cell: float) -> dict[str, Any]:
    if _is_unseen(column, cell):
        return {"feature": column.name, "value": None, "unseen": True}
    return {"feature": column.name, "value": None if math.isnan(cell) else column.label(cell)}


def _is_unseen(column: Column, cell: float) -> bool:
    return column.is_categorical and cell == UNSEEN


def blended_ends(router: Router, cells: dict[int, float]) -> Stands:
    """The nodes that answer for a row, with their shares."""
    walk = router.start({feature: only(router.tree.columns[feature], cell) for feature, cell in cells.items()})
    ends: list[tuple[int, float]] = []
    while walk.pending:
        ends += walk.ended
        node = walk.pending[-1][0]
        among = router.branches_near(node, cells[int(router.tree.nodes.feature[node])])
        walk = router.turns(walk._replace(ended=()), among)[0].walk
    return (*ends, *walk.ended)


def wilson_interval(probability: float, tree: Tree, ends: Stands) -> tuple[float, float]:
    """A blend counts as the one leaf that would make its probability as precise."""
    count = 1 / sum(share**2 / float(tree.nodes.weight[node]) for node, share in ends)
    trust = count / (count + _Z**2)
    centre = trust * probability + (1 - trust) / 2
    spread = math.sqrt(max(trust * (1 - trust) * probability * (1 - probability), 0.0) + (1 - trust) ** 2 / 4)
    return max(min(centre - spread, probability), 0.0), min(max(centre + spread, probability), 1.0)
