"""What a user should be told about a tree, and the options that it was grown with."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import Notice
from gainwood.kernels import Floats
from gainwood.learn.options import PruningOptions
from gainwood.learn.sample import Sample
from gainwood.learn.select.choice import MOST_ROWS_OF_A_TINY_TABLE
from gainwood.learn.select.folds import Folds
from gainwood.tree.model import Model, Tree
from gainwood.tree.nodes import LEAF, children_of

# The warnings that a tree does not hand on to one that is made from it.
OF_ONE_TREE = ("no_better_than_baseline", "class_never_predicted", "limit_overruled", "edits_replaced", "nothing_grown")

_GIVEAWAY = 0.99
_BEYOND_CHANCE, _PLAINLY = 2.0, 3.0  # In standard errors.


def no_better_than_baseline(tree: Tree, folds: Folds | None = None) -> list[Notice]:
    """A single leaf is not, and neither is a tree that ranks or predicts held-out rows as well as chance would."""
    scores, counts = tree.about.scores.cross_validated or {}, tree.nodes.class_counts[0]
    if tree.leaf_count == 1:
        detail = "The tree is a single leaf, which gives every row the same answer. It is no better than guessing."
        if tree.about.algorithm == "c4.5":
            detail += " C4.5 keeps only splits that correct errors; `auto` also keeps those that separate risk."
        return [Notice("no_better_than_baseline", detail, tree.about.target.name)]
    return no_better_than_chance(tree, scores, counts, folds)


def no_better_than_chance(model: Model, scores: dict[str, float], counts: Floats, folds: Folds | None) -> list[Notice]:
    if not folds or folds.n_rows <= MOST_ROWS_OF_A_TINY_TABLE:
        return []
    if "roc_auc" in scores:
        are_few = folds.n_cases <= MOST_ROWS_OF_A_TINY_TABLE  # Then they are regions or the like, and no one's rows.
        shares, n_rows = counts / counts.sum(), float(folds.n_rows if are_few else min(folds.n_rows, folds.n_cases))
        n_rows *= (model.about.scores.folds or folds.n_folds or 1) / (folds.n_folds or 1)  # Those that were held out.
        auc_error = math.sqrt(np.mean(1 / (12 * n_rows * shares * (1 - shares))) / (len(shares) - 1))
        accuracy_error = math.sqrt(shares.max() * (1 - shares.max()) / n_rows)
        leads = (scores["roc_auc"] - 0.5) / auc_error, (scores["accuracy"] - shares.max()) / accuracy_error
        if max(leads) > _BEYOND_CHANCE:
            return []
        figure = f"ROC AUC is {scores['roc_auc']:.2f}, where chance gives 0.5"
    elif scores.get("r2", 1.0) > 0.0:
        return []
    else:
        figure = f"R² is {scores['r2']:.2f}"
    kind = "tree" if isinstance(model, Tree) else "forest"
    detail = f"On held-out rows the {kind} is no better than a single leaf: its {figure}. Its splits may be noise."
    return [Notice("no_better_than_baseline", detail, model.about.target.name)]


def against_monotonic(sample: Sample) -> list[Notice]:
    """The monotonic columns whose rank correlation with the target is plainly of the other sign."""
    warnings = []
    for index in np.flatnonzero([] if sample.directions is None else sample.directions).tolist():
        assert sample.directions is not None
        cells, name = sample.cells(index), sample.columns[index].name
        known = ~np.isnan(cells)
        weight, target = sample.weights_or_ones[known], (sample.labels if sample.n_classes else sample.target)[known]
        x, y = (_centred_ranks(values, weight) for values in (cells[known], target))
        spread = math.sqrt((weight @ x**2) * (weight @ y**2))
        if sample.directions[index] * (weight @ (x * y)) * math.sqrt(len(x)) < -_PLAINLY * spread:
            detail = (
                f"In the data, '{name}' plainly works against the direction that `monotonic` gives it, so the tree "
                "can hardly use it. Check the direction, and `positive_class`."
            )
            warnings.append(Notice("against_monotonic", detail, name))
    return warnings


def _centred_ranks(values: NDArray[Any], weight: Floats) -> Floats:
    place = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(place, weight) / (weight.sum() or 1.0)
    return np.asarray(shares.cumsum() - shares / 2 - 0.5)[place]


def tree_warnings(tree: Tree, folds: Folds) -> list[Notice]:
    """For `auto`, whose users may not know what to look for."""
    scores, warnings = tree.about.scores, []
    if scores.cross_validated is None or folds.n_rows <= MOST_ROWS_OF_A_TINY_TABLE:
        return []
    metric = "accuracy" if tree.classes else "r2"
    unexplained = 1.0 - scores.cross_validated[metric] > (1.0 - _GIVEAWAY) * (1.0 - scores.baseline[metric])
    name, share = next(iter(tree.importance.items()), ("", 0.0))
    # In XOR the first column gains nothing, yet the second needs it.
    if share >= _GIVEAWAY and not unexplained and tree.columns[tree.nodes.feature[0]].name == name:
        detail = (
            f"Column '{name}' alone gives the target away. If it is not known when a decision is made, "
            "put it in `ignore`."
        )
        warnings.append(Notice("target_leak", detail, name))
    return warnings + (class_never_predicted(tree) if tree.classes else [])


def class_never_predicted(tree: Tree) -> list[Notice]:
    predicted = set(tree.decisions[tree.nodes.test == LEAF].tolist())
    if not (never := [f"'{label}'" for index, label in enumerate(tree.classes) if index not in predicted]):
        return []
    advice = "If a rare class matters, use the probabilities, or send `costs` such as `balanced`."
    if tree.cutoff:
        advice = "Choose a `cutoff` between the leaves' probabilities."
    detail = f"No leaf predicts {', '.join(never[:10])}{' and others' * (len(never) > 10)}. {advice}"
    return [Notice("class_never_predicted", detail, tree.about.target.name)]


def limits_overruled(tree: Tree, options: PruningOptions) -> list[Notice]:
    """Forced tests and fixed predictions stand even where the tree is then larger or finer than the options allow."""
    if not (tree.about.forced_tests or tree.about.fixed_predictions):
        return []
    held = -2 if tree.about.algorithm == "c4.5" else 0  # It asks `min_leaf_count` of only two branches.
    counts = (np.sort(tree.nodes.weight[children_of(tree.nodes, node)])[held] for node in tree.about.forced_tests)
    least, leaves, depth = min(counts, default=math.inf), tree.leaf_count, tree.depth
    passed = {
        "max_leaves": leaves > (options.max_leaves or math.inf) and f"{leaves:,} leaves",
        "max_depth": depth > (options.max_depth or math.inf) and f"a depth of {depth:,}",
        "min_leaf_count": least < (getattr(options, "min_leaf_count", 0) or 0) and f"a branch of {least:g} rows",
    }
    detail = "To keep what was forced or fixed, the tree has {}, although `{}` is {:g}."
    return [
        Notice("limit_overruled", detail.format(found, option, getattr(options, option)))
        for option, found in passed.items()
        if found
    ]
