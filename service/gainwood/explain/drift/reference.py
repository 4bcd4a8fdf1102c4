"""What a column's live counts are compared with: the training rows, in the same bins."""

from typing import NamedTuple

import numpy as np

from gainwood.explain.drift.bins import bins_by_code, category_counts_of
from gainwood.kernels import Floats
from gainwood.tables.spec import Column
from gainwood.tree.forest.model import single_leaf_of
from gainwood.tree.model import Model


class Reference(NamedTuple):
    bins: Floats
    missing: float | None  # None if it is not known.
    is_detailed: bool  # Otherwise it knows only the column's range, or has one bin for all categories.
    trimmed: float = 0.0  # Rows whose categories an export left behind. The tree now takes them as unseen.
    # By bin, the rows that may as well be unseen ones. New rows have a new category about as often as training had one
    # that occurs only once (Good and Turing).
    maybe_unseen: Floats = np.zeros(1)


def is_weighted(model: Model) -> bool:
    return bool(model.about.parameters.get("weight"))


def is_from_another_tool(model: Model) -> bool:
    """And not recounted since. Its file does not say how often a value was missing, and may list few categories."""
    return "imported_from" in model.about.parameters and not model.about.distributions


def counts_are_rows(model: Model) -> bool:
    return not is_from_another_tool(model) or bool(model.about.parameters.get("counts_are_rows", True))


def weights_are_copies(model: Model) -> bool:
    """Whether a row of weight 3 stood for three real rows."""
    about = model.about
    is_survey = any(warning.code == "survey_weights" for warning in about.warnings)
    return is_weighted(model) and about.parameters.get("weight_kind") != "sampling" and not is_survey


def rows_per_weight(model: Model) -> float:
    """How much a unit of the tree's weights tells, in rows. Unequal weights tell less than as many rows do."""
    distribution = next(iter(model.about.distributions.values()), None)
    if distribution is None or not sum(distribution.weights) or weights_are_copies(model):
        return 1.0
    return distribution.effective_count / sum(distribution.weights)


def reference_of(model: Model, column: Column, scale: float | None) -> Reference:
    """Under the row weights times `scale`, or without them if that is None."""
    distribution = model.about.distributions.get(column.name)
    if distribution is None:
        return _from_the_spec(model, column)
    has_weights = scale is not None and bool(distribution.weights)
    scale = scale if scale and has_weights else 1.0
    *known, missing = (scale * size for size in (distribution.weights if has_weights else distribution.counts))
    if not column.is_categorical:
        return Reference(np.array([0.0, *known, 0.0]), missing, True)
    rows = category_counts_of(model.about, column)
    sizes = np.array(distribution.category_weights) if has_weights else rows
    if rows is None or sizes is None or len(sizes) != len(rows) or not len(rows):
        return Reference(np.array([sum(known)]), missing, False, 0.0, np.array([sum(known)]))
    bins, is_trimmed = bins_by_code(model.about, column), rows.sum() < distribution.counts[0]
    # An export keeps the categories with enough rows, so luck has added to theirs.
    doubtful_share = np.minimum(2 / np.sqrt(rows.clip(1)), 1.0) if is_trimmed else rows == 1
    counts, maybe_unseen = (scale * np.bincount(bins, each).astype(float) for each in (sizes, sizes * doubtful_share))
    return Reference(counts, missing, True, max(sum(known) - counts.sum(), 0.0) * is_trimmed, maybe_unseen)


def _from_the_spec(model: Model, column: Column) -> Reference:
    """A tree from version 0.1.0, or one written by hand, knows a column's range and how often it was missing."""
    n_rows, is_foreign = single_leaf_of(model).count, is_from_another_tool(model)
    is_unknown = is_foreign or (column.missing_count and is_weighted(model))
    missing = None if is_unknown else min(column.missing_count, n_rows)
    known = n_rows - (missing or 0)
    if not column.is_categorical:
        return Reference(np.array([0.0, known, 0.0]), missing, False)
    is_trimmed = is_foreign or (column.distinct_count or 0) > len(column.categories)
    maybe_unseen = known if is_trimmed else min(len(column.categories), known)
    return Reference(np.array([float(known)]), missing, False, 0.0, np.array([float(maybe_unseen)]))
