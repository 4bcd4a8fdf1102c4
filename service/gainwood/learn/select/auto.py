"""`auto`: the methods worth trying on a table, and the best tree among them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import with_defaults
from gainwood.learn.select.choice import (
    MOST_ROWS_OF_A_TINY_TABLE,
    Choice,
    best,
    choose,
    is_noiseless,
    standard_error,
    unbiased_losses,
)
from gainwood.learn.select.comparison import compared, forest_compared
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import SQUARED
from gainwood.learn.select.race import Race, rows_to_judge_on
from gainwood.tree.report import Comparison

_SHRINKAGES = (0.0, 1.0, 4.0, 16.0, 64.0, 256.0)  # In rows.
# Beyond this many cells a forest costs much, and the real rows suffice. One with large leaves is cheaper.
_MOST_CELLS_DISTILLED, _MOST_CELLS_DISTILLED_FOR_RANKING = 250_000, 1_000_000
_MOST_CELLS_DISTILLED_TWICE = 100_000  # With a rare class.
_REGRESSION_FOREST_LEAF = 3
_MOST_ORDINARY_CATEGORIES = 100  # A column with more lets a split fit noise, so trees are also tried without it.
_FEWEST_ROWS_TO_DROP_METHODS = 1_000
_ROWS_TO_COMPARE_ON = (500, 2_500, 10_000)  # Held out.
_CASES_TO_JUDGE_ON = 1_000
_USUAL_FINALISTS = 3  # Of a race. It only scales the progress.


def methods_for(options: TrainingOptions, folds: Folds) -> list[Method]:
    """In order of preference. Whatever the options fix holds for them all."""
    sample, n_rows, n_cells = folds.sample, folds.n_rows, folds.n_rows * len(folds.sample.columns)
    tiny, small = n_rows <= MOST_ROWS_OF_A_TINY_TABLE, n_cells <= _MOST_CELLS_DISTILLED
    larger_leaf = folds.weight_of(min(max(5, n_rows // 2_000), 25))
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
        # A tiny table's folds cannot say how much to shrink, and too much gives every leaf the root's answer.
        return Method(resolved, _SHRINKAGES[:2] if tiny else _SHRINKAGES, forest_leaf)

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
    folds, race = trials.folds, Race(trials)
    checkpoints, n_validated = _checkpoints(folds), _folds_to_validate_on(folds)
    n_finalists = min(len(methods), _USUAL_FINALISTS) if race.sizes else len(methods)
    trials.n_planned = bool(race.sizes) + n_finalists * (1 + checkpoints[-1]) + n_validated - checkpoints[-1] + 1
    allowed = trials.allowed(methods)
    finalists = race.finalists([each for each in allowed if not each.distilled])
    finalists += [each for each in allowed if each.distilled]
    try:
        entrants = _entered(finalists, trials)
        results, rivals = _through_the_folds(entrants, trials, checkpoints)
        winner = _earliest_alike([each.trial for each in rivals], leader := best(rivals))
        finalists = [winner.trial.method]
        if checkpoints[-1] < n_validated or winner.trial.learnt_from != "all":
            others = [
                each.trial for each in rivals if each.trial is not winner.trial and checkpoints[-1] == n_validated
            ]
            winner, expected = _on_all_rows(winner.trial, others, trials, n_validated)
        else:
            all_rivals = [each.trial for each in rivals]
            expected = unbiased_losses(all_rivals, leader, folds, automatic=True) if n_validated else None
    except TreeTooLarge:  # It fitted on fewer rows.
        if not (rest := [each for each in methods if each not in finalists]):
            raise
        return best_of(rest, trials)

    early = {fold: losses for fold, losses in winner.trial.fold_losses.items() if fold < checkpoints[-1]}
    results = [*race.results, *results, winner._replace(trial=replace(winner.trial, fold_losses=early))]
    latest = {methods.index(each.trial.method): each for each in results}
    comparison = [
        replace(compared(latest[place], folds), chosen=latest[place] is results[-1]) for place in sorted(latest)
    ]
    n_forest_folds = checkpoints[-1 if any(each.fold_forests for each in entrants) else 0]
    comparison += forest_compared(entrants, trials, race, n_forest_folds)
    if winner.trial.method.distilled:
        winner = Choice(trials.restarted_at(winner.trial, winner.step), 0, winner.shrinkage)
    return winner, expected, comparison


def _checkpoints(folds: Folds) -> list[int]:
    """The numbers of folds after which methods are compared. At the last, only the leader goes on."""
    sizes = _ROWS_TO_COMPARE_ON if folds.n_rows >= _FEWEST_ROWS_TO_DROP_METHODS else _ROWS_TO_COMPARE_ON[-1:]
    return sorted({min(folds.needed_to_hold_out(n_rows), folds.n_folds) for n_rows in sizes})


def _folds_to_validate_on(folds: Folds) -> int:
    """Enough for a narrow interval. Rows of one case tell less than as many separate ones."""
    n_rows = max(rows_to_judge_on(folds), _CASES_TO_JUDGE_ON * folds.n_rows / folds.n_cases)
    return min(folds.needed_to_hold_out(math.ceil(n_rows)), folds.n_folds)


def _entered(methods: list[Method], trials: Trials) -> list[Trial]:
    """On all but a small table, only the winner will be grown on all rows."""
    if trials.folds.n_rows < _FEWEST_ROWS_TO_DROP_METHODS or not trials.folds.n_folds:
        return trials.start(methods)
    plain = trials.start_on_a_fold([each for each in methods if not each.distilled])
    if any(is_noiseless(trial, slice(None)) for trial in plain):  # Then a forest only blurs.
        return plain
    with suppress(TreeTooLarge):
        plain += trials.start_on_a_fold([each for each in methods if each.distilled])
    return plain


def _through_the_folds(
    running: list[Trial], trials: Trials, checkpoints: list[int]
) -> tuple[list[Choice], list[Choice]]:
    """How each stood at each checkpoint, and at the last. One that trails by over a standard error stops there."""
    results: list[Choice] = []
    for n_folds in checkpoints:
        trials.validate(running, n_folds)
        choices = choose(running, trials.folds, automatic=True)
        results += choices
        if n_folds < checkpoints[-1]:
            leader = best(choices)
            limit = leader.loss + standard_error(leader, trials.folds)
            running = [choice.trial for choice in choices if choice.loss <= limit]
    return results, choices


def _on_all_rows(trial: Trial, rivals: list[Trial], trials: Trials, n_folds: int) -> tuple[Choice, Floats]:
    """The leader's final tree at its best, and the losses to expect of it."""
    folds, share = trials.folds, n_folds / trials.folds.n_folds
    trial = trials.completed(trial)
    trials.validate([trial], n_folds)
    winner = best(choose([trial], folds, automatic=True, share=share))
    if trial.method.least_alpha and winner.step == 0:  # A larger tree may be better still.
        (trial,) = trials.start_on_a_fold([replace(trial.method, least_alpha=0.0)])
        return _on_all_rows(trial, [], trials, n_folds)
    if n_folds == 1 < folds.n_folds:  # Each half of the fold is scored under the choice of the other.
        halved = trials.halved(trial)
        return winner, unbiased_losses([halved], winner._replace(trial=halved), folds, automatic=True, share=share)
    return winner, unbiased_losses([trial, *rivals], winner, folds, automatic=True, share=share)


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
