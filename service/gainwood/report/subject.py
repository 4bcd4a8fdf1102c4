"""What a report is about: a tree, and the labelled table that it is scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np

from gainwood.errors import Notice
from gainwood.evaluate.scored import Scored
from gainwood.evaluate.subgroups import By
from gainwood.evaluate.types import Evaluation
from gainwood.explain.rules.types import Rule
from gainwood.tree.model import Tree
from gainwood.tree.report import Origin

# `training` and `edit`: the tree has learnt from this very table. `alike`: its rows seem to be training's.
Standing = Literal["training", "edit", "alike", "other"]


@dataclass(frozen=True)
class Subject:
    """A tree, and what the service knows of it besides."""

    tree: Tree
    id: str | None = None
    member: int | None = None  # If the tree is one of a forest's, whose `id` that is.
    made_at: datetime | None = None
    parent: str | None = None
    dataset: str | None = None  # The id of the table that it learnt from.
    rules: Mapping[str, Sequence[Rule]] = field(default_factory=dict)  # By alias.
    warnings: Sequence[Notice] = ()  # From reading the table that it learnt from.


@dataclass(frozen=True)
class Trial:
    """The tree's answers to a labelled table."""

    scored: Scored
    origin: Origin
    dataset: str | None = None
    by: Sequence[By] = ()
    warnings: Sequence[Notice] = ()  # From reading the table.


def standing_of(subject: Subject, trial: Trial, evaluation: Evaluation) -> Standing:
    about, digest = subject.tree.about, trial.origin.sha256
    if digest and about.origin and digest == about.origin.sha256:
        return "training"
    read_by_edits = [edit["origin"].get("sha256") for edit in about.edits if isinstance(edit.get("origin"), dict)]
    if digest and digest in [*read_by_edits, about.counted_on and about.counted_on.sha256]:
        return "edit"
    if trial.dataset and trial.dataset == subject.dataset:
        return "training"
    if trial.dataset and trial.dataset in [edit.get("dataset") for edit in about.edits]:
        return "edit"
    return "alike" if _repeats_training(subject.tree, evaluation) else "other"


def _repeats_training(tree: Tree, evaluation: Evaluation) -> bool:
    """The same rows in another order or format have another digest, but fill the leaves exactly as training's did."""
    leaves, counted_on = evaluation.leaves or [], tree.about.counted_on or tree.about.origin
    is_as_large = np.isclose(evaluation.count, tree.nodes.weight[0], rtol=1e-9) or (
        counted_on and evaluation.row_count == counted_on.row_count
    )
    shares = np.array([(leaf.share, leaf.training_share) for leaf in leaves])
    return bool(is_as_large and len(leaves) > 1 and np.allclose(shares[:, 0], shares[:, 1], rtol=1e-9, atol=0))
