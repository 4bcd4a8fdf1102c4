"""The way that one row took, and how far its end can be trusted."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import compress, pairwise
from operator import itemgetter
from typing import Any

from gainwood.criteria.impurity import impurities
from gainwood.explain.cells import only
from gainwood.explain.region_walk import Router, Stands
from gainwood.explain.report import counts_as_list
from gainwood.explain.rows.types import Reason, Step
from gainwood.tables.spec import UNSEEN, Column, Label
from gainwood.tree.branches import ANYTHING, Values
from gainwood.tree.conditions import describe_rule, describe_values
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, LEAF, STOP, children_of
from gainwood.tree.rare_categories import common_bits
from gainwood.tree.regions import Region

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many standard deviations.
NOISE = 1e-9  # A change that is this small beside the others is rounding.
_MOST_PATHS_KEPT, _MOST_WORDINGS_KEPT = 256, 16
_ANY_NUMBER = 0.0

Shown = Mapping[int, dict[str, Any]]  # By feature, a row's cell as `value_of` gives it.


class Paths:
    """Made once for a tree. Rows that end at one node share a path, unless they differ in how it must be worded."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._tested = lru_cache(_MOST_PATHS_KEPT)(self._features_above)
        self._made = lru_cache(_MOST_PATHS_KEPT)(self._make)

    def of(self, cells: Mapping[int, float], end: int, *, hide_rare: bool) -> "Path":
        """`cells` has the row's cell for each feature in use."""
        kinds = [
            None if (cell := cells[feature]) != cell else cell if is_categorical else _ANY_NUMBER
            for feature, is_categorical in self._tested(end)
        ]
        return self._made(end, hide_rare, *kinds)

    def _features_above(self, end: int) -> list[tuple[int, bool]]:
        tree = self._router.tree
        features = sorted({*tree.nodes.feature[_ids_down_to(tree, end)].tolist()} - {-1})
        return [(feature, tree.columns[feature].is_categorical) for feature in features]

    def _make(self, end: int, hide_rare: bool, *kinds: float | None) -> "Path":
        cells = {at: math.nan if kind is None else kind for (at, _), kind in zip(self._tested(end), kinds, strict=True)}
        return Path(self._router, cells, end, common_bits(self._router.tree) if hide_rare else {})


class Path:
    """From the root to the node that decided a row. Of a number in `cells`, it matters only whether it is missing.

    Of a feature in `nameable`, it names only those categories and the row's own.
    """

    def __init__(self, router: Router, cells: dict[int, float], end: int, nameable: Mapping[int, int]) -> None:
        self._nameable = {
            at: bits | 1 << int(cells[at]) if cells.get(at, -1) >= 0 else bits for at, bits in nameable.items()
        }
        self._tree = tree = router.tree
        self._router, self._cells, self._ids = router, cells, _ids_down_to(tree, end)
        self._region: Region = {}
        self._tests: list[tuple[int, Values]] = []
        conditions = [
            self._pass(node, int(children_of(tree.nodes, node).searchsorted(child)))
            for node, child in pairwise(self._ids)
        ]
        self.blends = False
        if tree.nodes.test[end] != LEAF:
            self.blends = tree.nodes.missing_branch[end] == BLEND and math.isnan(cells[int(tree.nodes.feature[end])])
            self._pass(end, BLEND if self.blends else STOP)
        self.features = list(self._region)
        self._unusual = {feature for feature in self._region if self._is_unusual(feature)}
        self._steps = self._steps_without_values(conditions)
        self._rule: str | None = None
        self._moves: dict[tuple[int, float], tuple[list[float], float]] = {}
        self._merged = lru_cache(_MOST_WORDINGS_KEPT)(self._merge)

    def _pass(self, node: int, branch: int) -> str:
        """Narrow the region by a branch, and word it so that it is true of this row."""
        feature = int(self._tree.nodes.feature[node])
        column, cell = self._tree.columns[feature], self._cells[feature]
        values = self._router.branch_values(node, branch, listed_only=True)
        if (column.is_categorical or math.isnan(cell)) and not values.holds(column, cell):
            values = self._router.branch_values(node, branch)
        self._region[feature] = self._region.get(feature, ANYTHING) & values
        values = values._replace(missing=self._region[feature].missing)
        self._tests.append((feature, values))
        return self._describe(feature, values)

    def _is_unusual(self, feature: int) -> bool:
        cell = self._cells[feature]
        return math.isnan(cell) or _is_unseen(self._tree.columns[feature], cell)

    def _describe(self, feature: int, values: Values) -> str:
        column, nameable = self._tree.columns[feature], self._nameable.get(feature, -1)
        return describe_values(column, values, exact=self._is_unusual(feature), brief=True, nameable=nameable)

    def _steps_without_values(self, conditions: list[str]) -> list[Any]:
        nodes, ids = self._tree.nodes, self._ids
        name = "entropy" if self._tree.classes else "variance"
        figures = impurities(nodes.class_counts[ids], True) if self._tree.classes else nodes.variance[ids]
        parts = zip(ids, [None, *conditions], counts_as_list(nodes.weight[ids]), figures.tolist(), strict=True)
        return [
            {"id": node, "condition": condition, "feature": None, "value": None, "count": count, name: figure}
            for node, condition, count, figure in parts
        ]

    def steps(self, values: Shown) -> list[Step]:
        root, *others = self._steps
        return [root.copy(), *[step | values[feature] for step, (feature, _) in zip(others, self._tests, strict=False)]]

    def rule(self, prediction: Label) -> str:
        rule = self._rule
        if rule is None or self.blends:  # Only then can the rows of one path get different predictions.
            rule = describe_rule(self._tree, self._region, prediction, exact=self._unusual, nameable=self._nameable)
            self._rule = rule
        return f"{rule[:-1]} for this row, by a blend of the branches below." if self.blends else rule

    def reasons(self, values: Shown, contributions: list[float], output: int, direction: float) -> list[Reason]:
        """The conditions that moved this column of the answer in this direction.

        A column must contribute that way as a whole, and those of its tests that moved the answer back are left out:
        of `500 < score <= 600`, the reason for a refusal is `score <= 600`. A test that moved nothing stays, since it
        may have made a later one matter. A fixed prediction rests on all of its conditions, and on no probability.
        """
        if (output, direction) not in self._moves:
            answers = direction * self._tree.nodes.answer[self._ids, output]
            moves = [*(answers[1:] - answers[:-1]).tolist(), 0.0]  # A test where the row stops or blends has no child.
            self._moves[output, direction] = moves, float(answers.max() - answers.min())
        moves, spread = self._moves[output, direction]
        noise = NOISE * (spread + max(map(abs, contributions), default=0.0))
        is_fixed = self._ids[-1] in self._tree.about.fixed_predictions
        kept = [
            is_fixed or (move >= -noise and direction * contributions[feature] > noise)
            for (feature, _), move in zip(self._tests, moves, strict=False)
        ]
        reasons: list[Any] = [
            {**values[feature], "condition": condition, "contribution": contributions[feature]}
            for feature, condition in self._merged(tuple(kept))
        ]
        return sorted(reasons, key=itemgetter("contribution"), reverse=direction > 0)

    def _merge(self, kept: tuple[bool, ...]) -> list[tuple[int, str]]:
        """The kept tests, as one condition for each column."""
        region: Region = {}
        for feature, values in compress(self._tests, kept):
            region[feature] = region.get(feature, ANYTHING) & values
        return [(feature, self._describe(feature, values)) for feature, values in region.items()]


def _ids_down_to(tree: Tree, end: int) -> list[int]:
    ids = [end]
    while ids[-1]:
        ids.append(int(tree.parents[ids[-1]]))
    return ids[::-1]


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
