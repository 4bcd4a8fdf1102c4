"""The methods go through the folds until one is left, and that one is grown on all rows."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats
from gainwood.learn.select.choice import (
    Choice,
    best,
    choose,
    is_noiseless,
    standard_error,
    unbiased_losses,
)
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import SQUARED
from gainwood.learn.select.subsample import rows_with

_FEWEST_ROWS_TO_DROP_METHODS = 1_000
_ROWS_TO_COMPARE_ON = (500, 2_500, 10_000)  # Held out.
_ROWS_TO_VALIDATE_ON, _ROWS_TO_VALIDATE_DISTILLED_ON = 100_000, 20_000  # Held out, for the winner.
_OF_THE_RARER_CLASS, _CASES = 300, 1_000  # Among them.


def checkpoints_of(folds: Folds) -> list[int]:
    """The numbers of folds after which methods are compared. At the last, only the leader goes on."""
    sizes = _ROWS_TO_COMPARE_ON if folds.n_rows >= _FEWEST_ROWS_TO_DROP_METHODS else _ROWS_TO_COMPARE_ON[-1:]
    return sorted({min(folds.needed_to_hold_out(n_rows), folds.n_folds) for n_rows in sizes})


def folds_to_validate_on(method: Method, folds: Folds) -> int:
    """Enough for a narrow interval. Rows of one case tell less than as many separate ones."""
    enough = _ROWS_TO_VALIDATE_DISTILLED_ON if method.distilled else _ROWS_TO_VALIDATE_ON
    n_rows = max(rows_with(enough, _OF_THE_RARER_CLASS, folds.sample), _CASES * folds.n_rows / folds.n_cases)
    return min(folds.needed_to_hold_out(math.ceil(n_rows)), folds.n_folds)


def entered(methods: list[Method], trials: Trials) -> list[Trial]:
    """On all but a small table, only the winner will be grown on all rows."""
    if trials.folds.n_rows < _FEWEST_ROWS_TO_DROP_METHODS or not trials.folds.n_folds:
        return trials.start(methods)
    plain = trials.start_on_a_fold([each for each in methods if not each.distilled])
    if any(is_noiseless(trial, slice(None)) for trial in plain):  # Then a forest only blurs.
        return plain
    with suppress(TreeTooLarge):
        plain += trials.start_on_a_fold([each for each in methods if each.distilled])
    return plain


def through_the_folds(
    running: list[Trial], trials: Trials, checkpoints: list[int]
) -> tuple[list[Choice], list[Choice]]:
    """How each stood at each checkpoint, and at the last. One that trails by over a standard error stops there."""
    results: list[Choice] = []
    for n_folds in checkpoints:
        trials.validate(running, n_folds)
        choices = choose(running, trials.folds, automatic=True)
        results += choices
        if n_folds < checkpoints[-1]:
            leader = best(choices, trials.folds)
            limit = leader.loss + standard_error(leader, trials.folds)
            running = [choice.trial for choice in choices if choice.loss <= limit]
    return results, choices


def winner_among(standing: list[Choice], trials: Trials) -> tuple[Choice, Floats | None]:
    """As a tree on all rows, with the losses to expect of it."""
    leader, winner, folds = best(standing, trials.folds), earliest_alike(standing, trials.folds), trials.folds
    rivals, n_folds = [each.trial for each in standing], folds_to_validate_on(winner.trial.method, folds)
    if len(winner.trial.fold_losses) < n_folds:
        return _on_all_rows(winner.trial, [], trials, n_folds)
    if winner.trial.learnt_from != "all":
        return _on_all_rows(winner.trial, [each for each in rivals if each is not winner.trial], trials, n_folds)
    return winner, unbiased_losses(rivals, leader, folds, automatic=True) if n_folds else None


def _on_all_rows(trial: Trial, rivals: list[Trial], trials: Trials, n_folds: int) -> tuple[Choice, Floats]:
    """The leader's final tree at its best, and the losses to expect of it."""
    folds, share = trials.folds, n_folds / trials.folds.n_folds
    trial = trials.completed(trial)
    trials.validate([trial], n_folds)
    winner = best(choose([trial], folds, automatic=True, share=share), folds)
    if trial.method.least_alpha and winner.step == 0:  # A larger tree may be better still.
        (trial,) = trials.start_on_a_fold([replace(trial.method, least_alpha=0.0)])
        return _on_all_rows(trial, [], trials, n_folds)
    if n_folds == 1 < folds.n_folds:  # Each half of the fold is scored under the choice of the other.
        halved = trials.halved(trial)
        return winner, unbiased_losses([halved], winner._replace(trial=halved), folds, automatic=True, share=share)
    return winner, unbiased_losses([trial, *rivals], winner, folds, automatic=True, share=share)


def earliest_alike(choices: list[Choice], folds: Folds) -> Choice:
    """The best. Where algorithms grow the same tree, it goes by the name of the simplest."""
    winner, entrants = best(choices, folds), [choice.trial for choice in choices]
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
