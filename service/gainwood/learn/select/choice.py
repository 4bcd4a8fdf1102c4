"""Which trial, and which step of its path, the cross-validation speaks for."""

from collections.abc import Sequence

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.prune.path import first_gone
from gainwood.learn.sample import Sample
from gainwood.learn.select.cross_validation import Trial
from gainwood.learn.select.path_losses import COST, SQUARED, WEIGHT, training_losses

MOST_ROWS_OF_A_TINY_TABLE = 30  # With so few, folds show mostly noise, and would prune every tree to a leaf.

_BRIER_SHARE = 0.25  # Errors alone are too coarse to tell steps apart, and are blind to a rare class.
# In standard errors of the least loss:
_PRICE_OF_SIZE = 0.1  # what a tree must gain to have e times the leaves,
_HEAD_START = 0.5  # and a distilled tree's allowance, since across tables it wins most close calls.


def choose(trials: Sequence[Trial], sample: Sample, *, automatic: bool) -> list[tuple[int, float]]:
    """Each trial's best step and its demerit there, lower being better. Ties go to the smaller tree.

    A named algorithm takes the least error, or cost. `auto` also heeds the probabilities and the tree's size.
    """
    if sample.n_copies <= MOST_ROWS_OF_A_TINY_TABLE:
        return [_as_grown(trial, sample) for trial in trials]
    losses = [_losses(trial, sample, _BRIER_SHARE if automatic else 0.0) for trial in trials]
    if automatic:
        noise = _standard_error(min(loss.min() for loss in losses), trials[0], sample)
        for trial, loss in zip(trials, losses, strict=True):
            loss += noise * (_PRICE_OF_SIZE * np.log(trial.leaf_counts) - _HEAD_START * trial.method.distilled)
    choices = [_best_step(trial, loss) for trial, loss in zip(trials, losses, strict=True)]
    winner = winner_of(choices)
    if automatic and sample.n_classes and trials[winner].leaf_counts[choices[winner][0]] == 1:
        # No split corrects errors, as when a class is rare. Splits may still tell its probability.
        return [_best_step(trial, _losses(trial, sample, 1.0)) for trial in trials]
    return choices


def winner_of(choices: Sequence[tuple[int, float]]) -> int:
    return int(np.flatnonzero(_least(np.array([demerit for _, demerit in choices])))[0])


def _as_grown(trial: Trial, sample: Sample) -> tuple[int, float]:
    """By training error, and then by size."""
    step, n_steps = trial.path.chosen or 0, len(trial.path.values)
    losses = training_losses(trial.grown.nodes, sample.costs, first_gone(trial.path.level, trial.path.values), n_steps)
    own, worst = losses[[step, -1], COST if sample.n_classes else SQUARED]
    return step, float(own / (worst or 1.0) + 1e-6 * trial.leaf_counts[step])


def _losses(trial: Trial, sample: Sample, brier_share: float) -> Floats:
    """By step, counted in ordinary mistakes or, for regression, in squared error."""
    held_out = trial.held_out
    assert held_out is not None
    held_out = np.maximum(held_out, 0.0) / sample.copy_weight
    if not sample.n_classes:
        return held_out[:, SQUARED]
    ordinary_cost = 1.0 if sample.costs is None else sample.costs.sum() / max(np.count_nonzero(sample.costs), 1) or 1.0
    return (1.0 - brier_share) * held_out[:, COST] / ordinary_cost + brier_share * held_out[:, SQUARED]


def _standard_error(loss: float, trial: Trial, sample: Sample) -> float:
    n_rows = sum(losses[0, WEIGHT] for losses in trial.fold_losses.values()) / sample.copy_weight
    if not sample.n_classes:
        return float(loss * np.sqrt(2.0 / n_rows))
    return float(np.sqrt(max(loss * (1.0 - loss / n_rows), 1.0)))


def _best_step(trial: Trial, losses: Floats) -> tuple[int, float]:
    step = int(np.flatnonzero(_least(losses))[-1]) if trial.path.chosen is None else trial.path.chosen
    return step, float(losses[step])


def _least(values: Floats) -> Floats:
    """Which are the least, but for rounding: losses are summed in the order of the rows."""
    return values <= values.min() + 1e-9 * np.abs(values).max()  # type: ignore[no-any-return]
