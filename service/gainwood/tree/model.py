"""A trained tree: its nodes, the columns that it reads, and its account of itself."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from gainwood.errors import Notice
from gainwood.kernels import Flags, Floats, Ints, Longs
from gainwood.tables.distribution import Distribution
from gainwood.tables.spec import Column, Label, label_order
from gainwood.tables.table import slots_of
from gainwood.tree.candidates import Candidates
from gainwood.tree.figures import GAIN, split_figures
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, Nodes, depths, parents, subtree_sizes
from gainwood.tree.refusals.types import Accepted, Refused
from gainwood.tree.report import BlendedRows, Comparison, Origin, PruningStep, TreeScores

Algorithm = Literal["id3", "c4.5", "cart"]
Task = Literal["classification", "regression"]

# Classes whose merits differ by less than this are tied, and the earlier one is predicted.
# A probability that falls short of a cut-off by no more than this reaches it.
DECISION_TOLERANCE = 1e-9
_NO_AND_YES = (("0", "1"), ("-1", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"))


class Cutoff(NamedTuple):
    """Of two classes, the `positive` one is predicted from this probability up."""

    probability: float
    positive: int

    @property
    def least(self) -> float:
        return self.probability - DECISION_TOLERANCE


@dataclass(frozen=True)
class About:
    """The part of a model that is stored as JSON."""

    algorithm: Algorithm | Literal["forest"]
    target: Column  # Categorical, with the classes as its categories, unless the task is regression.
    columns: tuple[Column, ...]  # The features that training could use, in the table's order.
    costs: list[list[float]] | None = None  # [actual class][predicted class]
    parameters: dict[str, Any] = field(default_factory=dict)  # The resolved training options.
    scores: TreeScores = field(default_factory=TreeScores)
    pruning_path: list[PruningStep] = field(default_factory=list)
    comparison: list[Comparison] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    fit_seconds: float = 0.0
    category_counts: dict[str, list[int]] = field(default_factory=dict)  # Rows by column and code, unweighted.
    blended_rows: list[BlendedRows] = field(default_factory=list)  # To score the tree once pruned. Unless too many.
    distributions: dict[str, Distribution] = field(default_factory=dict)  # By column, for drift.
    origin: Origin | None = None
    counted_on: Origin | None = None  # The table that the counts are of, if an edit took them from other rows.
    cutoff: float | None = None  # Never with costs.
    # Each change as it was asked for, with the `tree` that it was made on, a `description`, and the `origin` of any
    # rows that it read. Its `node` is an id in that tree.
    edits: list[dict[str, Any]] = field(default_factory=list)
    forced_tests: list[int] = field(default_factory=list)  # The nodes whose test was given, and not learnt.
    fixed_predictions: dict[int, Label] = field(default_factory=dict)  # By node. A number is also a leaf's answer.
    # Only an imported model has the next three.
    accepted: dict[str, Accepted] = field(default_factory=dict)  # By column. A row with another value is refused.
    refusing_nodes: dict[int, Refused] = field(default_factory=dict)
    exact_ties: bool = False  # The last digit of a forest's probabilities settles a tie, as in scikit-learn.
    fingerprint_version: Literal[1, 2] = 1  # 1 hashes all categories of a tested column, and 2 those that tests list.


@dataclass(frozen=True, eq=False)
class Model:
    """What a tree and a forest share."""

    about: About
    nodes: Nodes

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.about.columns

    @property
    def task(self) -> Task:
        return "classification" if self.about.target.is_categorical else "regression"

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.about.target.categories

    @cached_property
    def positive_class(self) -> int | None:
        """Of two classes, the index of the one that rates and ranking figures speak of."""
        if len(self.classes) != 2:
            return None
        named = self.about.parameters.get("positive_class")
        return (
            default_positive_class(self.classes, self.nodes.class_counts[0])
            if named is None
            else self.classes.index(named)
        )

    @property
    def node_count(self) -> int:
        """With C4.5's empty branches, as Weka counts."""
        return len(self.nodes.test) + int(self.nodes.empty_branches.sum())

    @property
    def leaf_count(self) -> int:
        return self.node_count - int(np.count_nonzero(self.nodes.test != LEAF))

    @cached_property
    def slots(self) -> Ints:
        return slots_of(self.columns)

    @cached_property
    def usual_ranges(self) -> Floats:
        """Each column's range in training, with its own width added on either side. Only numbers have one."""
        ranges = np.tile([-np.inf, np.inf], (len(self.columns), 1))
        for feature, column in enumerate(self.columns):
            if (
                column.type == "numeric"
                and (low := column.minimum) is not None
                and (high := column.maximum) is not None
            ):
                ranges[feature] = low - (high - low), high + (high - low)
        return ranges

    @cached_property
    def used_features(self) -> Ints:
        return np.flatnonzero(np.bincount(self.nodes.feature + 1)[1:]).astype(np.int32)  # A leaf's is -1.

    @cached_property
    def required_columns(self) -> list[str]:
        return [self.columns[feature].name for feature in self.used_features]

    @cached_property
    def listed_categories(self) -> dict[int, list[int]]:
        """For each column that is tested by category, the codes that any of its tests list."""
        owners = np.repeat(self.nodes.feature, np.diff(self.nodes.category_start))
        codes = self.nodes.category_code
        return {feature: np.unique(codes[owners == feature]).tolist() for feature in np.unique(owners).tolist()}

    @cached_property
    def cost_matrix(self) -> Floats | None:
        return None if self.about.costs is None else np.array(self.about.costs, dtype=np.float64)

    @cached_property
    def cutoff(self) -> Cutoff | None:
        return None if self.about.cutoff is None else Cutoff(self.about.cutoff, self.positive_class or 0)

    def decide(self, answers: Floats) -> Ints:
        """The class for each row of probabilities, by the model's costs or cut-off.

        A leaf with a fixed prediction overrules its probabilities, so for rows use `Predictions.decisions`.
        """
        return decide(answers, self.cost_matrix, self.cutoff, self.tie_tolerance)

    @property
    def tie_tolerance(self) -> float:
        return 0.0 if self.about.exact_ties else DECISION_TOLERANCE

    @cached_property
    def accepted(self) -> dict[int, Accepted]:
        """By feature, for those that the model tests."""
        names = zip(self.used_features.tolist(), self.required_columns, strict=True)
        return {feature: self.about.accepted[name] for feature, name in names if name in self.about.accepted}

    @cached_property
    def refuses_rows(self) -> bool:
        return bool(self.accepted or self.about.refusing_nodes)

    @cached_property
    def votes(self) -> Floats:
        """What each node counts for in a decision: its answer, or certainty of the class that was fixed for it."""
        if not (self.classes and (fixed := self.about.fixed_predictions)):
            return self.nodes.answer
        votes = self.nodes.answer.copy()
        votes[list(fixed)] = 0.0
        votes[list(fixed), [class_index(self.classes, label) for label in fixed.values()]] = 1.0
        return votes

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the tests and the answers: of what the model does, and nothing of how it came about."""
        nodes = self.nodes
        used = {feature: self.columns[feature] for feature in self.used_features.tolist()}
        codes = nodes.category_code.copy()
        if self.about.fingerprint_version > 1:
            owners = np.repeat(nodes.feature, np.diff(nodes.category_start))
            for feature, listed in self.listed_categories.items():
                used[feature] = replace(used[feature], categories=tuple(used[feature].categories[at] for at in listed))
                codes[owners == feature] = np.searchsorted(listed, codes[owners == feature])
        names = [(column.name, column.type, column.categories) for column in used.values()]
        digest = hashlib.sha256(msgspec.json.encode([names, self.classes, self.about.costs]))
        if self.cutoff or self.about.fixed_predictions:
            cutoff = self.cutoff and (self.cutoff.probability + 0.0, self.cutoff.positive)
            digest.update(msgspec.json.encode([cutoff, sorted(self.about.fixed_predictions.items())]))
        if self.refuses_rows or self.about.exact_ties:
            accepted = [(self.columns[feature].name, values) for feature, values in self.accepted.items()]
            refusing = sorted(self.about.refusing_nodes.items())
            digest.update(msgspec.json.encode([accepted, refusing, self.about.exact_ties]))
        inner = nodes.test != LEAF
        stops = (nodes.missing_branch < 0) | ((nodes.test == CATEGORIES) & (nodes.unseen_branch < 0))
        for array in (
            nodes.test,
            np.searchsorted(self.used_features, nodes.feature[inner]).astype(np.int32),
            nodes.threshold + 0.0,  # Makes -0.0 into 0.0.
            nodes.missing_branch,
            nodes.unseen_branch,
            nodes.child_start,
            nodes.category_start,
            codes,
            nodes.category_branch,
            nodes.answer[~inner | stops] + 0.0,
        ):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Tree(Model):
    candidates: Candidates

    @property
    def depth(self) -> int:
        return int(self.depths.max())

    @cached_property
    def blends(self) -> bool:
        return bool((self.nodes.missing_branch == BLEND).any())

    @cached_property
    def parents(self) -> Ints:
        return parents(self.nodes)

    @cached_property
    def depths(self) -> Ints:
        return depths(self.nodes)

    @cached_property
    def subtree_sizes(self) -> Ints:
        return subtree_sizes(self.nodes)

    @cached_property
    def meets_missing(self) -> Flags:
        """Whether a missing value can reach each inner node's test, or has gone another way at a test above."""
        nodes, parent = self.nodes, self.parents[self.nodes.children]
        missing, branch = nodes.missing_branch[parent], np.arange(len(parent)) - nodes.child_start[parent]
        closed = nodes.children[(missing != branch) & (missing != BLEND)]
        # With one run of all node ids for each feature, a subtree that is closed to its missing value is an interval.
        offset = nodes.feature.astype(np.int64) * len(nodes.test)
        starts, at = offset[self.parents[closed]] + closed, offset + np.arange(len(nodes.test))
        n_begun, n_ended = (
            np.sort(ends).searchsorted(at, "right") for ends in (starts, starts + self.subtree_sizes[closed])
        )
        return n_begun == n_ended  # type: ignore[no-any-return]

    @cached_property
    def refusing(self) -> Flags:
        """Whether each node refuses a row that ends there: with a missing value, and otherwise. Shape (2, n_nodes)."""
        flags = np.zeros((2, len(self.nodes.test)), np.bool_)
        for node, refused in self.about.refusing_nodes.items():
            flags[:, node] = refused != "unlisted", refused != "missing"
        return flags

    @cached_property
    def split_figures(self) -> Floats:
        return split_figures(self.nodes)

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each used column's share of the entropy, or the variance, that the splits remove. Largest first."""
        removed = removed_by_feature(self.nodes, self.split_figures, len(self.columns), self.nodes.weight[0])
        return importance_of(self.columns, self.used_features, removed)

    @cached_property
    def decisions(self) -> Ints:
        """The class that each node of a classification tree predicts."""
        return self.decide(self.votes)

    def prediction_at(self, node: int) -> Label:
        return self.classes[self.decisions[node]] if self.classes else float(self.nodes.answer[node, 0])


def removed_by_feature(nodes: Nodes, figures: Floats, n_features: int, total_weight: float) -> Floats:
    """The entropy, or the variance, that the splits on each feature remove."""
    inner = nodes.test != LEAF
    removed = nodes.weight[inner] / total_weight * figures[inner, GAIN]
    return np.bincount(nodes.feature[inner], removed, n_features).astype(np.float64)


def importance_of(columns: Sequence[Column], used: Ints | Longs, removed: Floats) -> dict[str, float]:
    ranked, shares = used[np.argsort(-removed[used], kind="stable")], (removed / (removed.sum() or 1.0)).tolist()
    return {columns[feature].name: shares[feature] for feature in ranked.tolist()}


def class_index(classes: Sequence[Label], label: Label) -> int:
    """Unlike `index`, it keeps `True` and `1` apart."""
    return list(map(label_order, classes)).index(label_order(label))


def affirmative_class(classes: Sequence[Label]) -> int | None:
    """Which of two classes says yes, if the other says no."""
    for words in _NO_AND_YES:
        if sorted(found := [str(label).strip().lower() for label in classes]) == sorted(words):
            return found.index(words[1])
    return None


def default_positive_class(classes: Sequence[Label], class_counts: Floats) -> int:
    """1, true or yes where the labels are such, and otherwise the rarer."""
    affirmative = affirmative_class(classes)
    return int(class_counts[1] <= class_counts[0]) if affirmative is None else affirmative


def scaled_costs(costs: Floats) -> Floats:
    """On the scale on which ties are judged, so that the unit of the costs changes no decision."""
    return costs / float(costs.max() or 1.0)


def decide(
    probabilities: Floats, costs: Floats | None, cutoff: Cutoff | None = None, tolerance: float = DECISION_TOLERANCE
) -> Ints:
    """For each row the likeliest class, or the one of least expected cost, or the one that the cut-off gives."""
    if cutoff:
        reached = probabilities[:, cutoff.positive] >= cutoff.least
        return np.where(reached, cutoff.positive, 1 - cutoff.positive).astype(np.int32)
    merit = probabilities if costs is None else -(probabilities @ scaled_costs(costs))
    best = merit.max(axis=1, keepdims=True)
    return (merit >= best - tolerance).argmax(axis=1).astype(np.int32)  # type: ignore[no-any-return]
