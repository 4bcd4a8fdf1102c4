"""How well a model answers for labelled rows, beside the trivial baseline: a single leaf of its training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gainwood.evaluate.cutoffs import calibration_of, cutoffs_of
from gainwood.evaluate.intervals import means_by, roc_auc_interval
from gainwood.evaluate.leaves import Leaves
from gainwood.evaluate.metrics import all_scores, main_scores
from gainwood.evaluate.scored import Scored, score_rows
from gainwood.evaluate.subgroups import By, subgroups
from gainwood.evaluate.types import Evaluation, Group
from gainwood.kernels import Floats, Ints
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree
from gainwood.tree.predict import Predictions


def evaluate(
    tree: Tree | Forest, rows: Table, target: Floats | Ints, weights: Floats | None = None, unseen: Sequence[Label] = ()
) -> Evaluation:
    """`rows` and `target` are encoded through the tree's columns. `unseen` has the label of each UNSEEN target."""
    return evaluation_of(score_rows(tree, rows, target, weights, unseen))


def evaluation_of(scored: Scored, by: By | None = None) -> Evaluation:
    groups = groups_of(scored, by) if by else None
    positive, leaves, scores = scored.model.positive_class, _leaves(scored), all_scores(scored)
    listed, warnings = leaves.listed(scored) if leaves else (None, [])
    return Evaluation(
        **vars(scores),
        **_beyond_scores(scored, leaves),
        weight=scored.weight_column,
        weight_kind=scored.weight_kind if scored.weight_column else None,
        group=scored.group_column,
        classes=scored.classes or None,
        positive_class=None if positive is None else scored.classes[positive],
        baseline=all_scores(replace(scored, is_baseline=True)),
        calibration=None if positive is None else calibration_of(scored),
        cutoffs=None if positive is None else cutoffs_of(scored),
        leaves=listed,
        by=by.column.name if by else None,
        groups=groups,
        warnings=scored.warnings + warnings,
    )


def groups_of(scored: Scored, by: By) -> list[Group]:
    leaves = _leaves(scored)
    return [
        Group(**name._asdict(), **vars(main_scores(rows)), **_beyond_scores(rows, leaves))
        for name, rows in subgroups(scored, by)
    ]


def _leaves(scored: Scored) -> Leaves | None:
    return Leaves(scored.predictions) if isinstance(scored.predictions, Predictions) else None


def _beyond_scores(scored: Scored, leaves: Leaves | None) -> dict[str, Any]:
    """What a `Summary` adds to the main scores."""
    count, predicted, observed, interval = means_by(scored, np.zeros_like(scored.rows), 1).figures(0)
    return {
        "row_count": scored.row_count,
        "count": count,
        "roc_auc_interval": None if scored.model.positive_class is None else roc_auc_interval(scored),
        "predicted": predicted,
        "observed": observed,
        "observed_interval": interval,
        "psi": leaves.psi(scored) if leaves else None,
    }
