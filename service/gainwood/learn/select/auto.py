"""`auto`: the methods worth trying on a table, and the best tree among them."""

from dataclasses import replace
from typing import Any

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import with_defaults
from gainwood.learn.select.choice import MOST_ROWS_OF_A_TINY_TABLE, Choice, best, choose, unbiased_losses
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.forest_comparison import best_forest
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import SQUARED, as_scores
from gainwood.tree.report import Comparison

_SHRINKAGES = (0.0, 1.0, 4.0, 16.0, 64.0, 256.0)  # In rows.
# Beyond this many cells a forest costs much, and the real rows suffice. One with large leaves is cheaper.
_MOST_CELLS_DISTILLED, _MOST_CELLS_DISTILLED_FOR_RANKING = 250_000, 1_000_000
_MOST_CELLS_DISTILLED_TWICE = 100_000  # With a rare class.
_REGRESSION_FOREST_LEAF = 3
_USUAL_TREES, _FEWEST_TREES, _LARGE_TABLE_FOREST_LEAF = 32, 8, 10  # Of a forest that is grown only to be compared.
_MOST_FOREST_ANSWERS = 2**27  # Rows times classes.
_MOST_ORDINARY_CATEGORIES = 100  # A column with more lets a split fit noise, so trees are also tried without it.
_ROWS_TO_COMPARE_ON = 10_000  # Once this many are held out, only the leading method goes through the other folds.


def methods_for(options: TrainingOptions, folds: Folds) -> list[Method]:
    """In order of preference. Whatever the options fix holds for them all."""
    sample, n_rows, n_cells = folds.sample, folds.n_rows, folds.n_rows * len(folds.sample.columns)
    tiny, small = n_rows <= MOST_ROWS_OF_A_TINY_TABLE, n_cells <= _MOST_CELLS_DISTILLED
    larger_leaf = folds.weight_of(max(5, n_rows // 2_000))
    most_categories = max((len(column.categories) for column in sample.columns), default=0)
    cart: dict[str, Any] = {"algorithm": "cart"}
    ways = [cart, cart | {"min_leaf_count": larger_leaf}]
    if not sample.n_classes:
        ways.append(cart | {"min_leaf_count": 4 * larger_leaf})
    elif not options.criterion:
        ways += [cart | {"criterion": "entropy"}] * (most_categories > 0)  # On numbers alone, that is ID3.
        ways += [cart | {"criterion": "entropy", "min_leaf_count": 4 * larger_leaf}] * (sample.n_classes == 2)
        c45: list[dict[str, Any]] = [{"algorithm": "c4.5", "pruning": "error_based"}]
        c45 += [{"algorithm": "c4.5", "min_leaf_count": 1.0}] * small
        if not options.monotonic:  # C4.5 would hold only two of a split's branches to `min_leaf_count`.
            ways = [{"algorithm": "id3"}, *([] if options.min_leaf_count else c45), *ways]

    def method(way: dict[str, Any], forest_leaf: int = 0) -> Method:
        given = {name: value for name, value in vars(options).items() if value is not None and name != "algorithm"}
        resolved = with_defaults(options.model_copy(update={"pruning": "cost_complexity"} | way | given))
        return Method(resolved, _SHRINKAGES, forest_leaf)

    methods = [method(way) for way in ways if not (tiny and "min_leaf_count" in way)]
    if not tiny and sample.columns and not (options.pruning or options.min_leaf_count):
        if n_cells <= (_MOST_CELLS_DISTILLED_TWICE if sample.has_rare_class else _MOST_CELLS_DISTILLED):
            methods.append(method(cart, 1 if sample.n_classes else _REGRESSION_FOREST_LEAF))
        if sample.n_classes == 2 and n_cells <= _MOST_CELLS_DISTILLED_FOR_RANKING:
            methods.append(method(cart, min(max(n_rows // 60, 3), 15)))
    if most_categories > _MOST_ORDINARY_CATEGORIES:
        narrow = [replace(each, most_categories=_MOST_ORDINARY_CATEGORIES) for each in methods]
        methods = [*narrow, *(each for each in methods if each.options.pruning == "error_based"), method(cart)]
    return [each for index, each in enumerate(methods) if each not in methods[:index]]


def best_of(methods: list[Method], trials: Trials) -> tuple[Choice, Floats | None, list[Comparison]]:
    """The winner, the losses that it can be expected to have on new rows, and how each method did."""
    folds, n_folds = trials.folds, trials.folds.n_folds
    n_compared = min(n_folds, folds.needed_to_hold_out(_ROWS_TO_COMPARE_ON))
    trials.n_planned = len(methods) * (1 + n_compared) + n_folds - n_compared + 1
    rivals = entrants = trials.start(methods)
    trials.validate(entrants, n_compared)
    choices = choose(entrants, folds, automatic=True)
    winner, comparison = best(choices), [_compared(choice, folds) for choice in choices]
    if n_compared < n_folds:
        rivals = [winner.trial]
        trials.validate(rivals, n_folds)
        winner = best(choose(rivals, folds, automatic=True))
    expected = unbiased_losses(rivals, winner, folds, automatic=True) if n_folds else None
    winner = _earliest_alike(entrants, winner)
    trials.validate([winner.trial], n_folds)
    index = entrants.index(winner.trial)
    comparison[index] = replace(comparison[index] if n_compared < n_folds else _compared(winner, folds), chosen=True)
    comparison += _forest_compared(entrants, trials, n_compared)
    if winner.trial.method.distilled:
        winner = Choice(trials.restarted_at(winner.trial, winner.step), 0, winner.shrinkage)
    return winner, expected, comparison


def _forest_compared(entrants: list[Trial], trials: Trials, n_folds: int) -> list[Comparison]:
    """The better of the forests that trees were distilled from or, if there were none, a small one of its own."""
    sample, first = trials.sample, entrants[0]
    if not n_folds or not sample.columns or sample.n_rows * sample.n_classes > _MOST_FOREST_ANSWERS:
        return []
    forests = [
        (each.method, [each.fold_forests[fold] for fold in range(n_folds)]) for each in entrants if each.fold_forests
    ]
    if not forests:
        large = sample.n_rows * len(sample.columns) > _MOST_CELLS_DISTILLED
        options = first.method.options.model_copy(
            update={"algorithm": "cart", "criterion": first.method.growth.criterion}
        )
        leaf = _LARGE_TABLE_FOREST_LEAF if large and sample.n_classes <= 2 else 1
        method = replace(first.method, options=options, forest_leaf=leaf)
        try:
            forests = [(method, trials.validate_forest(method, _FEWEST_TREES if large else _USUAL_TREES, n_folds))]
        except TreeTooLarge:
            return []
    return [best_forest(forests, sample, trials.folds.row_weight, first.grown.nodes.variance)]


def _earliest_alike(entrants: list[Trial], winner: Choice) -> Choice:
    """Where algorithms grow the same tree, it goes by the name of the simplest."""
    nodes, n_leaves = winner.trial.cut(winner.step).nodes, winner.trial.leaf_counts[winner.step]
    for trial in entrants[: entrants.index(winner.trial)]:
        for step in np.flatnonzero(trial.leaf_counts == n_leaves).tolist():
            own = trial.cut(step).nodes
            parts = ("feature", "child_start", "category_code", "category_branch", "weight", "class_counts", "mean")
            if trial.path.chosen in (None, step) and all(
                np.array_equal(getattr(own, part), getattr(nodes, part)) for part in parts
            ):
                if winner.trial.method.distilled and winner.shrinkage:  # It was towards another prior.
                    return Choice(trial, step, 1 + int(trial.held_out()[1:, step, SQUARED].argmin()))
                return Choice(trial, step, winner.shrinkage)
    return winner


def _compared(choice: Choice, folds: Folds) -> Comparison:
    trial, options = choice.trial, choice.trial.method.options
    names = ("criterion", "min_leaf_count", "pruning", "confidence_factor")
    parameters = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    scores = as_scores(choice.held_out, folds.sample.costs, trial.grown.nodes.variance) if trial.fold_losses else {}
    return Comparison(
        algorithm=options.algorithm,
        parameters=parameters | trial.method.departures(folds.weight_of(trial.method.shrinkages[choice.shrinkage])),
        leaf_count=round(trial.leaf_counts[choice.step]),
        cross_validated=scores,
        folds=len(trial.fold_losses),
        chosen=False,
    )
