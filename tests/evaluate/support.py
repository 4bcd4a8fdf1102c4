"""Rows that get whatever probabilities a test wants, and a tree with other rows to score it on."""

from dataclasses import replace
from functools import cache

import numpy as np

from gainwood.evaluate.scored import score_rows
from gainwood.tables.encode.stored import recode
from gainwood.tree.forest.predict import ForestPredictions
from tests.learn import samples
from tests.support.trees import encode, train


@cache
def _scored(regression):
    tree = train({"x": [1, 2, 2], "y": [0.5, 1.5, 2.5] if regression else [0, 1, 1]})
    return score_rows(tree, encode(tree, [{"x": 1}]), np.zeros(1, float if regression else np.int32), None, ())


def answered(probability, y, weights=None, *, kind="frequency", cases=None, regression=False):
    """Rows of the classes 0 and 1 with these probabilities of 1, or of a regression with these predictions."""
    scored, probability = _scored(regression), np.asarray(probability, float)
    answers = probability[:, None] if regression else np.column_stack([1 - probability, probability])
    return replace(
        scored,
        predictions=ForestPredictions(scored.model, answers, []),
        rows=np.arange(len(y)),
        row_targets=np.asarray(y, float if regression else np.int32),
        row_weights=np.ones(len(y)) if weights is None else np.asarray(weights, float),
        weight_kind=kind,
        row_cases=cases,
    )


def held_out(n_classes, **options):
    """A tree, other rows, their targets and the tree's own."""
    table = samples.generated(0, 1_000, n_classes=n_classes, missing=0.1, noise=1.5)
    tree, y = train(table.subset(np.arange(600)), min_leaf_count=25, **options), samples.column_of(table, "y")
    return tree, recode(table.take(np.arange(600, 1_000)), tree.columns, ()), y[600:], y[:600]
