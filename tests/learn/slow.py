"""ID3, C4.5 and CART written to be obviously right. They share no code with the learner that they check."""

from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations
from math import inf, log2, sqrt
from statistics import NormalDist
from typing import NamedTuple

STOP, BLEND = "stop", "blend"
EPSILON = 1e-6  # C4.5's, for weights and gains.


class Row(NamedTuple):
    cells: tuple  # Numbers and category codes; None if missing.
    y: float  # A class's index, or a value.
    weight: float


class Split(NamedTuple):
    feature: int
    threshold: float | None = None  # Infinite if it parts the known numbers from the missing.
    groups: dict | None = None  # Category → branch.
    missing: int | str = STOP
    unseen: int | str = STOP

    def branch(self, row, slack=0.0):
        cell = row.cells[self.feature]
        if cell is None:
            return self.missing
        return int(cell > self.threshold + slack) if self.groups is None else self.groups.get(cell, self.unseen)


@dataclass
class Node:
    weight: float
    answer: list  # The classes' shares, or the mean alone.
    split: Split | None = None
    children: list = field(default_factory=list)
    empty_branches: int = 0

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def leaf_count(self):
        return sum(node.empty_branches + (not node.children) for node in self.walk())

    def predict(self, row, slack=0.0):
        branch = self.split.branch(row, slack) if self.split else STOP
        if branch == STOP:
            return self.answer
        if branch != BLEND:
            return self.children[branch].predict(row, slack)
        parts = [[child.weight / self.weight * p for p in child.predict(row, slack)] for child in self.children]
        return [sum(shares) for shares in zip(*parts, strict=True)]


def weight_of(rows):
    return sum(row.weight for row in rows)


def bits(weights):
    """The total weight times the entropy."""
    total = sum(weights)
    return sum(weight * log2(total / weight) for weight in weights if weight > 1e-12)


def midpoint(low, high):
    return float((Decimal(repr(low)) + Decimal(repr(high))) / 2)


def known_and_missing(rows, feature):
    return [row for row in rows if row.cells[feature] is not None], [row for row in rows if row.cells[feature] is None]


def by_value(rows, feature):
    """The rows of each value, in order, with the missing ones last."""
    groups = {}
    for row in rows:
        groups.setdefault(row.cells[feature], []).append(row)
    return dict(sorted(groups.items(), key=lambda group: inf if group[0] is None else group[0]))


def plus(one, other, times=1):
    return [a + times * b for a, b in zip(one, other, strict=True)]


@dataclass
class Learner:
    n_categories: list  # By feature; None for a number.
    n_classes: int  # 0 for regression.
    min_leaf_count: float = 0.0
    max_depth: float = inf

    def sums(self, rows):
        """The weight of each class or, for regression, Σw, Σwy and Σwy²."""
        if not self.n_classes:
            return [sum(row.weight * row.y**power for row in rows) for power in range(3)]
        return [sum(row.weight for row in rows if row.y == label) for label in range(self.n_classes)]

    def size(self, sums):
        return sum(sums) if self.n_classes else sums[0]

    def leaf(self, rows):
        sums, weight = self.sums(rows), weight_of(rows)
        return Node(weight, [part / weight for part in (sums if self.n_classes else sums[1:2])])

    def cuts(self, known, feature, least_gap=0.0):
        """Each threshold between neighbouring values, with the sums on either side."""
        groups, left, total = by_value(known, feature), self.sums([]), self.sums(known)
        for low, high in zip(groups, list(groups)[1:], strict=False):
            left = plus(left, self.sums(groups[low]))
            if low + least_gap < high:
                yield midpoint(low, high), left, plus(total, left, -1)


@dataclass
class Id3(Learner):
    def loss(self, sums):
        return bits(sums)

    def grow(self, rows, hint=None, depth=0):
        """No rule orders equally good groupings of categories, so among those the `hint` tree's is taken."""
        node = self.leaf(rows)
        if len({row.y for row in rows}) == 1 or depth == self.max_depth:
            return node
        least, tolerance = inf, 1e-10 * (node.weight if self.n_classes else self.sums(rows)[2])
        for feature, n_categories in enumerate(self.n_categories):
            options = self.groupings(rows, feature, hint) if n_categories else self.thresholds(rows, feature)
            for split, branches in options:
                loss = sum(map(self.loss, branches))
                if loss < least - tolerance and min(map(self.size, branches)) > self.min_leaf_count - 1e-9:
                    least, node.split, n_branches = loss, self.routed(split, branches), len(branches)
        for branch in range(n_branches if node.split else 0):
            below = hint.children[branch] if hint and branch < len(hint.children) else None
            node.children.append(self.grow([row for row in rows if node.split.branch(row) == branch], below, depth + 1))
        return node

    def routed(self, split, _branches):
        return split

    def thresholds(self, rows, feature):
        known, missing = known_and_missing(rows, feature)
        for threshold, left, right in self.cuts(known, feature):
            yield Split(feature, threshold, missing=1 if missing else STOP), [left, plus(right, self.sums(missing))]
            if missing:
                yield Split(feature, threshold, missing=0), [plus(left, self.sums(missing)), right]
        if known and missing:
            yield Split(feature, inf, missing=1), [self.sums(known), self.sums(missing)]

    def groupings(self, rows, feature, _hint):
        groups = by_value(rows, feature)
        if len(groups) > 1:
            branch_of = {value: branch for branch, value in enumerate(groups)}
            missing = branch_of.pop(None, STOP)
            yield Split(feature, groups=branch_of, missing=missing), [self.sums(own) for own in groups.values()]


@dataclass
class Cart(Id3):
    criterion: str = "gini"

    def loss(self, sums):
        if not self.n_classes:
            return sums[2] - sums[1] ** 2 / sums[0]
        return bits(sums) if self.criterion == "entropy" else sum(sums) - sum(part**2 for part in sums) / sum(sums)

    def routed(self, split, branches):
        heavier = int(self.size(branches[1]) > self.size(branches[0]) + 1e-9)
        missing = heavier if split.missing == STOP else split.missing
        return split._replace(missing=missing, unseen=STOP if split.groups is None else heavier)

    def groupings(self, rows, feature, hint):
        sums = {value: self.sums(own) for value, own in by_value(rows, feature).items()}
        values, total = list(sums), self.sums(rows)
        if len(values) <= 10:
            subsets = [subset for size in range(1, len(values)) for subset in combinations(values[1:], size)]
        else:  # Breiman's theorem, for two classes and regression.
            assert self.n_classes <= 2
            ordered = sorted(values, key=lambda value: sums[value][1] / self.size(sums[value]))
            subsets = [ordered[:size] for size in range(1, len(values))]
        if hint and hint.split and hint.split.feature == feature:
            subsets.insert(0, [value for value in values if hint.split.groups.get(value, hint.split.missing) == 1])
        for subset in map(set, subsets):
            branch_of = {value: int((value in subset) != (values[0] in subset)) for value in values}
            right = [sums[value] for value in values if branch_of[value]]
            if right:
                right, missing = [sum(parts) for parts in zip(*right, strict=True)], branch_of.pop(None, STOP)
                yield Split(feature, groups=branch_of, missing=missing), [plus(total, right, -1), right]


@dataclass
class C45(Learner):
    min_leaf_count: float = 2.0
    confidence_factor: float | None = None  # None leaves the tree unpruned.
    j48_tolerances: bool = False  # J48 takes feature values within 1e-5, or 1e-6 of a threshold, to be equal.
    n_raised: int = 0

    @property
    def slack(self):
        return EPSILON if self.j48_tolerances else 0.0

    def grow(self, rows, _hint=None):
        self.all_rows = rows
        many = [n is not None and 0.3 * weight_of(rows) - n <= EPSILON for n in self.n_categories]
        self.averaged = [all(many) or not is_many for is_many in many]
        tree = self.collapsed(self.grown(rows, 0))
        return self.pruned(tree, rows) if self.confidence_factor else tree

    def grown(self, rows, depth):
        node = self.leaf(rows)
        if 2 * self.min_leaf_count - node.weight > EPSILON or errors(node) < EPSILON or depth == self.max_depth:
            return node
        candidates = [found for feature in range(len(self.n_categories)) if (found := self.candidate(rows, feature))]
        gains = [gain for split, gain, _ in candidates if self.averaged[split.feature]]
        chosen, best = None, 0.0
        for split, gain, information in candidates if gains else []:
            ratio = gain / information if information * node.weight >= EPSILON else 0.0
            if gain >= sum(gains) / len(gains) - 1e-3 and ratio - best > EPSILON:
                chosen, best = split, ratio
        if chosen:
            node.children = [self.grown(part, depth + 1) for part in self.divide(node, chosen, rows)]
        return node

    def candidate(self, rows, feature):
        """The feature's split, gain and split information, if it has one."""
        (known, missing), weight = known_and_missing(rows, feature), weight_of(rows)
        known_bits = bits(self.sums(known))

        def gain_of(branches):
            gain = (known_bits - sum(map(bits, branches))) / weight
            return gain if gain * weight_of(known) >= EPSILON else 0.0

        if self.n_categories[feature] is not None:
            split, branches = Split(feature, missing=BLEND), list(map(self.sums, by_value(known, feature).values()))
            if sum(self.min_leaf_count - sum(branch) < EPSILON for branch in branches) < 2:
                return None
            gain = gain_of(branches)
        else:
            least = 0.1 * weight_of(known) / self.n_classes
            least = self.min_leaf_count if least - self.min_leaf_count < EPSILON else min(least, 25)
            cuts = self.cuts(known, feature, 1e-5 if self.j48_tolerances else 0.0)
            cuts, gain = [cut for cut in cuts if least - min(sum(cut[1]), sum(cut[2])) < EPSILON], 0.0
            for threshold, *sides in cuts:
                if (own := gain_of(sides)) - gain > EPSILON:
                    gain, middle, branches = own, threshold, sides
            if not cuts or (gain := gain - log2(len(cuts)) / weight) < EPSILON:
                return None
            values = (row.cells[feature] for row in self.all_rows if row.cells[feature] is not None)
            split = Split(feature, max(value for value in values if value <= middle + self.slack), missing=BLEND)
        return split, gain, bits([*map(sum, branches), weight_of(missing)]) / weight

    def divide(self, node, split, rows):
        """Give the node this test, and return each branch's rows."""
        known, missing = known_and_missing(rows, split.feature)
        if split.threshold is None:
            split = split._replace(groups={value: i for i, value in enumerate(by_value(known, split.feature))})
            node.empty_branches = self.n_categories[split.feature] - len(split.groups)
        node.split, parts = split, [[] for _ in split.groups or range(2)]
        for row in known:
            parts[split.branch(row, self.slack)].append(row)
        shares = [weight_of(part) / weight_of(known) for part in parts]
        return [
            part + [row._replace(weight=row.weight * share) for row in missing if share > EPSILON]
            for part, share in zip(parts, shares, strict=True)
        ]

    def collapsed(self, node):
        if sum(errors(below) for below in node.walk() if not below.children) >= errors(node) - 1e-3:
            return Node(node.weight, node.answer)
        node.children = [self.collapsed(child) for child in node.children]
        return node

    def refilled(self, old, rows):
        """The same tests on other rows, which may fill branches that were empty."""
        node = self.leaf(rows)
        if old and old.split:
            parts, below = self.divide(node, old.split, rows), old.children
            if old.split.groups:
                below = [below[old.split.groups[v]] if v in old.split.groups else None for v in node.split.groups]
            node.children = [self.refilled(child, part) for child, part in zip(below, parts, strict=True)]
        return node

    def pruned(self, node, rows):
        if not node.children:
            return node
        parts = self.divide(node, node.split, rows)
        node.children = [self.pruned(child, part) for child, part in zip(node.children, parts, strict=True)]
        most = max(child.weight for child in node.children)
        heaviest = [child for child in node.children if most - child.weight < EPSILON][-1]
        leaf, raised = self.leaf(rows), self.refilled(heaviest, rows)
        as_tree, as_leaf, as_raised = (estimate(tree, self.confidence_factor) for tree in (node, leaf, raised))
        if as_leaf - (min(as_tree, as_raised) + 0.1) < EPSILON:
            return leaf
        if as_raised - (as_tree + 0.1) < EPSILON:
            self.n_raised += 1
            return self.pruned(raised, rows)
        return node


def errors(node):
    return node.weight * (1 - max(node.answer))


def estimate(tree, confidence):
    """C4.5's pessimistic count of a tree's errors."""
    leaves = [node for node in tree.walk() if not node.children]
    return sum(errors(leaf) + added_errors(leaf.weight, errors(leaf), confidence) for leaf in leaves)


def added_errors(n, e, confidence):
    if confidence > 0.5:
        return 0.0
    if e < 1:
        base = n * (1 - confidence ** (1 / n))
        return base + e * (added_errors(n, 1, confidence) - base)
    if e + 0.5 >= n:
        return max(n - e, 0)
    f, z = (e + 0.5) / n, NormalDist().inv_cdf(1 - confidence)
    return n * (f + z**2 / (2 * n) + z * sqrt(f * (1 - f) / n + z**2 / (4 * n**2))) / (1 + z**2 / n) - e
