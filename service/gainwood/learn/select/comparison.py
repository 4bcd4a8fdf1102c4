"""`auto`'s account of how each method did, and of what a forest scores beside them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.learn.select.choice import Choice
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.distil import trees_for_a_fold
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.forest_comparison import ForestFold, forest_entry, forest_fold
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import SQUARED, as_scores
from gainwood.learn.select.race import Race
from gainwood.tree.report import Comparison

_USUAL_TREES, _FEWEST_TREES, _LARGE_TABLE_FOREST_LEAF = 32, 8, 10  # Of a forest that is grown only to be compared.
_MOST_CELLS_FOR_THE_USUAL_FOREST = 250_000
_MOST_FOREST_ANSWERS = 2**27  # Rows times classes.
_FEWEST_FOREST_ROWS, _FOREST_SHARE = 25_000, 1 / 16  # Of a large table's training rows.


def trees_compared(
    methods: Sequence[Method], results: Sequence[Choice], winner: Choice, folds: Folds, n_folds: int
) -> list[Comparison]:
    """Each method by the last of its `results`, and the winner by the first folds, on which it met its rivals."""
    early = {fold: losses for fold, losses in winner.trial.fold_losses.items() if fold < n_folds}
    winner = winner._replace(trial=replace(winner.trial, fold_losses=early))
    latest = {methods.index(each.trial.method): each for each in (*results, winner)}
    return [_compared(latest[place], folds, chosen=latest[place] is winner) for place in sorted(latest)]


def _compared(choice: Choice, folds: Folds, *, chosen: bool) -> Comparison:
    trial, options = choice.trial, choice.trial.method.options
    names = ("criterion", "min_leaf_count", "pruning", "confidence_factor")
    parameters = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    parameters |= trial.method.departures(folds.weight_of(trial.method.shrinkages[choice.shrinkage]))
    if trial.learnt_from == "sample":
        parameters["sample_rows"] = round(trial.grown.nodes.weight[0] / folds.row_weight)
    scores = as_scores(choice.held_out, folds.sample.costs, trial.grown.nodes.variance) if trial.fold_losses else {}
    return Comparison(
        algorithm=options.algorithm,
        parameters=parameters,
        leaf_count=round(trial.leaf_counts[choice.step]),
        cross_validated=scores,
        folds=len(trial.fold_losses),
        chosen=chosen,
    )


def forest_compared(entrants: Sequence[Trial], trials: Trials, race: Race, n_folds: int) -> list[Comparison]:
    """On the winner's first folds: the better forest that a tree was distilled from, or else a small one of its own."""
    sample, first = trials.sample, entrants[0]
    if not n_folds or not sample.columns or sample.n_rows * sample.n_classes > _MOST_FOREST_ANSWERS:
        return []
    sampled: dict[str, Any] = {}
    try:
        if any(each.fold_forests for each in entrants):
            method, results = _best_teacher(entrants, trials, n_folds)
        else:
            method, results, sampled = _own_forest(first.method, trials, race, n_folds)
    except TreeTooLarge:
        return []
    entry = forest_entry(method, results, sample, trials.folds.row_weight, first.grown.nodes.variance)
    return [replace(entry, parameters=entry.parameters | sampled)]


def _best_teacher(entrants: Sequence[Trial], trials: Trials, n_folds: int) -> tuple[Method, list[ForestFold]]:
    """By squared error. If its tree dropped out, the forest goes through the other folds alone."""
    n_done = min(max(len(each.fold_forests) for each in entrants), n_folds)
    furthest = [each for each in entrants if len(each.fold_forests) >= n_done]
    done = [[each.fold_forests[fold] for fold in range(n_done)] for each in furthest]
    errors = np.array([sum(fold.losses[SQUARED] for fold in folds) for folds in done])
    best = int(errors.astype(np.float32).argmin())  # Rounded, as they are summed in the rows' order.
    method, results = furthest[best].method, done[best]
    return method, results + trials.validate_forest(method, results[0].tree_count, range(n_done, n_folds))


def _own_forest(
    like: Method, trials: Trials, race: Race, n_folds: int
) -> tuple[Method, list[ForestFold], dict[str, int]]:
    """With the parameter that names its sample, if it has one."""
    sample = trials.sample
    large = sample.n_rows * len(sample.columns) > _MOST_CELLS_FOR_THE_USUAL_FOREST
    options = like.options.model_copy(update={"algorithm": "cart", "criterion": like.growth.criterion})
    leaf = _LARGE_TABLE_FOREST_LEAF if large and sample.n_classes <= 2 else 1
    method = replace(like, options=options, forest_leaf=leaf)
    tree_count = _FEWEST_TREES if large else trees_for_a_fold(_USUAL_TREES, trials.folds.n_rows, sample)
    if n_folds > 1 or not race.sizes or race.training.n_rows <= _FEWEST_FOREST_ROWS:
        return method, trials.validate_forest(method, tree_count, range(n_folds)), {}
    rows = race.training.of_size(max(_FEWEST_FOREST_ROWS, _FOREST_SHARE * race.training.n_rows))
    own, tested = Folds(rows, options.seed), (race.held_out, race.held_out.weight)
    result = forest_fold(method, tree_count, own, rows.weight, *tested, trials.threads, trials.max_nodes)
    return method, [result], {"sample_rows": round(rows.total_weight / trials.folds.row_weight)}
