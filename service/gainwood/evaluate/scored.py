"""Labelled rows with a model's answers to them. Every figure of an evaluation is computed from these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import Notice
from gainwood.evaluate.moments import Merged
from gainwood.evaluate.ranking import Ranking
from gainwood.kernels import Flags, Floats, Ints, Longs
from gainwood.tables.spec import UNSEEN, Label, label_order
from gainwood.tables.table import Table
from gainwood.tables.values.cells import listed
from gainwood.tree.forest.model import Forest, single_leaf_of
from gainwood.tree.forest.predict import ForestPredictions, predict_model
from gainwood.tree.model import Tree
from gainwood.tree.predict import MOST_ROWS_NAMED, Predictions
from gainwood.tree.scores import usable_rows

WeightKind = Literal["frequency", "sampling"]

MOST_UNSEEN_CLASSES = 100  # That get a row of their own in the confusion matrix.


@dataclass(frozen=True, eq=False)
class Scored:
    """`table`, `predictions`, `row_targets`, `row_weights` and `row_cases` have all rows, of which `rows` count."""

    model: Tree | Forest
    table: Table  # Through the model's columns.
    predictions: Predictions | ForestPredictions
    rows: Longs
    row_targets: Floats | Ints  # Values, or indices into `classes`.
    row_weights: Floats
    classes: list[Label | None]  # The model's, and then those that only the rows have.
    warnings: list[Notice]
    weight_kind: WeightKind = "frequency"
    row_cases: Longs | None = None  # Rows with the same number here are not independent.
    target_column: str | None = None  # The names are those in the labelled table.
    weight_column: str | None = None
    group_column: str | None = None
    is_baseline: bool = False  # Every row gets the answer of a single leaf.
    merged: Merged | None = None  # If each row stands for several, whose weights it has together and whose mean target.

    def only(self, positions: Longs) -> "Scored":
        return replace(self, rows=self.rows[positions])

    @cached_property
    def actual(self) -> Floats | Ints:
        return self.row_targets[self.rows]

    @cached_property
    def weight(self) -> Floats:
        return self.row_weights[self.rows]

    @cached_property
    def row_count(self) -> int:
        return len(self.rows) if self.merged is None else int(self.merged.n_rows[self.rows].sum())

    @cached_property
    def copies(self) -> Floats | float:
        """How many independent rows of equal weight each is worth."""
        if self.weight_kind == "frequency":
            return self.weight
        return 1.0 if self.merged is None else self.weight**2 / self.merged.by_square.weight[self.rows]

    @cached_property
    def variance_within(self) -> float:
        """The part of the targets' variance that merging has hidden."""
        return 0.0 if self.merged is None else float(self.share @ self.merged.by_weight.variance[self.rows])

    def deviations(self, means: Floats) -> Floats:
        """Of `observed`. For merged rows that are independent, the root of their mean square."""
        if self.merged is None or self.classes or self.cases is not None:
            return self.observed - means
        moments = self.merged.by_weight if self.weight_kind == "frequency" else self.merged.by_square
        return np.hypot(moments.mean[self.rows] - means, np.sqrt(moments.variance[self.rows]))

    @cached_property
    def share(self) -> Floats:
        """The weights, scaled to add up to 1."""
        return self.weight / float(self.weight.sum())

    @cached_property
    def cases(self) -> Longs | None:
        return None if self.row_cases is None else self.row_cases[self.rows]

    @cached_property
    def answers(self) -> Floats:
        """Probabilities, shape (n_rows, n_classes), or values, shape (n_rows, 1)."""
        answers = self.predictions.answers
        if self.is_baseline:
            return np.broadcast_to(single_leaf_of(self.model).answer, (len(self.rows), answers.shape[1]))
        return answers if len(self.rows) == len(answers) else answers.take(self.rows, axis=0)

    @cached_property
    def decisions(self) -> Ints:
        if self.is_baseline:
            return np.broadcast_to(self.model.decide(self.answers[:1]), len(self.rows))
        return self.predictions.decisions[self.rows]

    @cached_property
    def is_positive(self) -> Flags:
        return np.equal(self.actual, self.model.positive_class or 0)

    @cached_property
    def ranking(self) -> Ranking:
        """Of a model with two classes."""
        return self.ranking_of(self.model.positive_class or 0)

    def ranking_of(self, class_index: int) -> Ranking:
        return Ranking.of(self.answers[:, class_index], self.actual == class_index, self.share)

    @cached_property
    def predicted(self) -> Floats:
        """Each row's value, or its probability of the positive class or, with more classes, of the predicted one."""
        if not self.classes or self.model.positive_class is not None:
            return self.answers[:, self.model.positive_class or 0]
        return self.answers[np.arange(len(self.rows)), self.decisions]

    @cached_property
    def observed(self) -> Floats:
        """What `predicted` is to be compared with: the true value, or 1 where the row has that class."""
        if not self.classes:
            return self.actual.astype(np.float64, copy=False)
        happened = self.actual == self.decisions if self.model.positive_class is None else self.is_positive
        return happened.astype(np.float64)


def score_rows(
    model: Tree | Forest,
    rows: Table,
    target: Floats | Ints,
    weights: Floats | None,
    unseen: Sequence[Label],
    *,
    is_part: bool = False,
) -> Scored:
    """`rows` and `target` are encoded through the model's columns. `unseen` has the label of each UNSEEN target."""
    name = model.about.target.name
    usable, warnings = (_usable_in_part if is_part else usable_rows)(name, target, weights)
    classes: list[Label | None] = list(model.classes)
    if classes and len(unknown := np.flatnonzero(usable & (target == UNSEEN))):
        target, classes = _with_unseen_classes(classes, target, usable, unseen)
        labels = listed(label for label in classes[len(model.classes) :] if label is not None)
        detail = f"{len(unknown):,} rows have a class that the tree never saw in '{name}': {labels}."
        detail += " They count as wrong."
        warnings.append(Notice("unseen_class", detail, name, unknown[:MOST_ROWS_NAMED].tolist(), len(unknown)))
    predictions = predict_model(model, rows)
    return Scored(
        model,
        rows,
        predictions,
        np.flatnonzero(usable),
        target.astype(np.int32) if classes else target,
        np.ones(rows.n_rows) if weights is None else weights,
        classes,
        warnings + predictions.warnings,
        "frequency" if weights is None else _usual_kind(model, weights[usable]),
    )


def _usable_in_part(name: str, target: Floats | Ints, weights: Floats | None) -> tuple[Flags, list[Notice]]:
    """A part of a table may have no usable row, which is refused of a whole one. So one is added for the check."""
    padded: NDArray[Any] = np.pad(target, (0, 1))
    usable, warnings = usable_rows(name, padded, None if weights is None else np.append(weights, 1.0))
    return usable[:-1], warnings


def _usual_kind(model: Tree | Forest, weights: Floats) -> WeightKind:
    """Weights count independent rows only if they are whole, and training did not take them for copies of one case."""
    about = model.about
    trained_weight = about.parameters.get("weight")
    were_copies = trained_weight and any(warning.code == "repeated_rows" for warning in about.warnings)
    is_sampling = (
        were_copies or about.parameters.get("weight_kind") == "sampling" or (np.rint(weights) != weights).any()
    )
    return "sampling" if is_sampling else "frequency"


def _with_unseen_classes(
    classes: list[Label | None], target: Floats | Ints, usable: Flags, labels: Sequence[Label]
) -> tuple[Ints, list[Label | None]]:
    """The classes and their codes, with the commonest unseen ones added. Any others share the class None."""
    rows, keys = np.flatnonzero(target == UNSEEN), [label_order(label) for label in labels]
    counts = Counter(compress(keys, usable[rows]))
    named = sorted(sorted(counts, key=lambda key: (-counts[key], key))[:MOST_UNSEEN_CLASSES])
    code_of, other = {key: code for code, key in enumerate(named, len(classes))}, len(classes) + len(named)
    codes = target.astype(np.int32)
    codes[rows] = [code_of.get(key, other) for key in keys] or other
    return codes, [*classes, *(label for _, label in named), *([None] if other in codes[usable] else ())]
