"""An alias's gate: a dataset on which a new tree may not score worse than the present one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gainwood.errors import DatabaseUnavailable, GainwoodError, GateFailed, InvalidOption, NotFound
from gainwood.store import datasets
from gainwood.store.database import Database
from gainwood.tables.raw import find_name
from gainwood.tables.table import Table

if TYPE_CHECKING:
    from gainwood.evaluate.scored import Scored
    from gainwood.kernels import Flags
    from gainwood.tree.forest.model import Forest
    from gainwood.tree.model import Model, Tree

Metric = Literal["roc_auc", "accuracy", "log_loss", "cost", "ks", "average_precision", "brier", "rmse", "mae", "r2"]

_LOWER_IS_BETTER = ("log_loss", "cost", "brier", "rmse", "mae")
_OF_REGRESSION = ("rmse", "mae", "r2")
_OF_TWO_CLASSES = ("ks", "average_precision", "brier")
_OF_KNOWN_CLASSES = ("roc_auc", *_OF_TWO_CLASSES)  # The others count an unknown class as a mistake.
_NOISE = 1e-12  # Relative. Sums in another order differ by less.


@dataclass(frozen=True)
class Gate:
    dataset: str
    metric: Metric
    tolerance: float
    target: str | None = None
    weight: str | None = None


class _Unscored(Exception):
    """Its message completes a sentence about a tree."""


def with_metric(gate: Mapping[str, Any], model: "Model") -> dict[str, Any]:
    """The gate as an alias stores it."""
    by_default = "rmse" if not model.classes else "roc_auc" if model.about.costs is None else "cost"
    return {**gate, "metric": gate.get("metric", by_default)}


def unusable_gate(database: Database, gate: Gate, model: "Tree | Forest") -> InvalidOption | None:
    """What speaks against giving this gate to an alias of this tree."""
    try:
        _figure(gate, _scored(_table(database, gate), gate, model, model))
    except _Unscored as cause:
        return InvalidOption(f"The gate cannot work, since the tree {cause}", option="gate")
    return None


def failed_gate(
    database: Database, alias: str, gate: Gate, present: "Tree | Forest | None", new: "Tree | Forest"
) -> GateFailed | None:
    """`present` is None if it cannot be loaded. The detail stands alone: it is all that `alias_detail` has."""
    scores: dict[str, float | None] = {"present_score": None, "new_score": None}
    subject = "the present tree"
    try:
        if present is None:
            raise _Unscored("cannot be loaded.")
        table = _table(database, gate)
        by_present = _scored(table, gate, present, present)
        scores["present_score"] = before = _figure(gate, by_present)
        subject = "the new tree"
        _require_comparable(gate, present, new)
        by_new = _scored(table, gate, present, new)
        _require_same_rows(gate, by_present, by_new)
        scores["new_score"] = after = _figure(gate, by_new)
    except (_Unscored, NotFound) as error:
        cause = f"{subject} {error}" if isinstance(error, _Unscored) else "its dataset is gone."
    else:
        loss = after - before if gate.metric in _LOWER_IS_BETTER else before - after
        if loss <= gate.tolerance + _NOISE * max(abs(before), abs(after)):
            return None
        cause = (
            f"on {gate.dataset} its {gate.metric} is {after:.6g} and the present tree's is {before:.6g}. That is "
            f"worse by {loss:.3g}, and the tolerance is {gate.tolerance:g}."
        )
    return GateFailed(
        f"The gate of the alias '{alias}' refuses the tree, since {cause} "
        "Choose another tree, or change the alias's `gate`: `force` does not lift it.",
        alias=alias,
        dataset=gate.dataset,
        metric=gate.metric,
        tolerance=gate.tolerance,
        **scores,
    )


def _table(database: Database, gate: Gate) -> Table:
    try:
        return datasets.load_table(database, datasets.get(database, gate.dataset))
    except (DatabaseUnavailable, NotFound):
        raise
    except GainwoodError as error:
        raise _Unscored(f"cannot be scored on {gate.dataset}, which cannot be loaded. {error.detail}") from None


def _scored(table: Table, gate: Gate, present: "Model", model: "Tree | Forest") -> "Scored":
    """Every tree is scored on the present one's terms, so that none passes by bringing weights of its own."""
    from gainwood.evaluate.labelled import score_table  # A worker imports this module, and has no use for numba.

    if bool(model.classes) == (gate.metric in _OF_REGRESSION):
        raise _Unscored(f"is for {model.task}, which has no {gate.metric}.")
    if gate.metric in _OF_TWO_CLASSES and len(model.classes) != 2:
        raise _Unscored(f"does not have two classes, and so has no {gate.metric}.")
    if gate.metric == "cost" and model.about.costs is None:
        raise _Unscored("was trained without `costs`, and so has no cost.")
    parameters = {**model.about.parameters, "weight": present.about.parameters.get("weight")}
    model = replace(model, about=replace(model.about, parameters=parameters))
    with _scoring(gate):
        scored = score_table(model, table, target=gate.target, weight=gate.weight)
    if model.classes and not _has_known_class(scored).any():
        raise _Unscored(f"knows none of the classes in {gate.dataset}.")
    if gate.metric == "cost":  # It has decided by its own costs, and pays the present tree's.
        return replace(scored, model=replace(model, about=replace(model.about, costs=present.about.costs)))
    return scored


def _figure(gate: Gate, scored: "Scored") -> float:
    from gainwood.evaluate.metrics import main_scores

    with _scoring(gate):
        scores = main_scores(scored)
    figure: float | None = getattr(scores, gate.metric)
    if figure is None:
        raise _Unscored(f"has no {gate.metric} on {gate.dataset}, whose rows all have the same target.")
    # KS is as large for a tree that ranks the classes the wrong way round.
    return -figure if gate.metric == "ks" and scores.roc_auc is not None and scores.roc_auc < 0.5 else figure


@contextmanager
def _scoring(gate: Gate) -> Iterator[None]:
    try:
        yield
    except GainwoodError as error:
        raise _Unscored(f"cannot be scored on {gate.dataset}: {error.detail}") from None


def _has_known_class(scored: "Scored") -> "Flags":
    return scored.actual < len(scored.model.classes)


def _require_same_rows(gate: Gate, before: "Scored", after: "Scored") -> None:
    """No tree passes by being spared the rows that are hard to predict."""
    if n_spared := len(np.setdiff1d(before.rows, after.rows, assume_unique=True)):
        raise _Unscored(f"takes the target for missing in {n_spared:,} rows on which the present one is scored.")
    if gate.metric in _OF_KNOWN_CLASSES:
        unknown = np.isin(before.rows, after.rows[~_has_known_class(after)]) & _has_known_class(before)
        if unknown.any():
            label = before.classes[before.actual[unknown][0]]
            raise _Unscored(f"does not know the class {label!r}, which its {gate.metric} would leave out.")


def _require_comparable(gate: Gate, present: "Model", new: "Model") -> None:
    was, target = present.about.target.name, new.about.target.name
    if gate.target is None and find_name(target, [was]) is None:
        raise _Unscored(f"has the target {target!r} in place of {was!r}, and the gate names no `target`.")
    if gate.metric == "average_precision" and _positive_label(new) != _positive_label(present):
        raise _Unscored("has another positive class than the present one, so their precisions cannot be compared.")
    if gate.metric == "cost" and (new.classes, _costs_of(new)) != (present.classes, _costs_of(present)):
        raise _Unscored("has other costs than the present one, so the two cannot be compared by `cost`.")


def _costs_of(model: "Model") -> object:
    """Balanced costs follow the training rows, so they differ a little after each training."""
    return "balanced" if model.about.parameters.get("costs") == "balanced" else model.about.costs


def _positive_label(model: "Model") -> object:
    return None if model.positive_class is None else model.classes[model.positive_class]
