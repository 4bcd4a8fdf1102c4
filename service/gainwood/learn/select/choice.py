"""Which trial, how far pruned and how much shrunk, the cross-validation speaks for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.costs import are_uneven
from gainwood.learn.prune.path import first_gone
from gainwood.learn.sample import Sample
from gainwood.learn.select.cross_validation import Trial
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.path_losses import COST, LOG_LOSS, MISRANKED, N_LOSSES, SQUARED, WEIGHT, training_losses
from gainwood.tree.nodes import LEAF

MOST_ROWS_OF_A_TINY_TABLE = 30  # With so few, folds show mostly noise, and would prune every tree to a leaf.

# What each loss counts for, by `metric`. Errors alone are blind to a rare class, and too coarse to tell steps apart.
_LOSS_WEIGHTS: dict[str | None, dict[int, float]] = {
    None: {COST: 0.5, SQUARED: 0.25, MISRANKED: 0.5},
    "accuracy": {COST: 1.0},
    "roc_auc": {MISRANKED: 1.0, SQUARED: 0.01},  # The Brier score decides where the ranking is the same.
    "log_loss": {LOG_LOSS: 1.0},
}
_LEAST_ERROR = 3.0  # In mistakes. Where held-out rows show none, new ones may well bring three.
_SIMILAR_SIZE = 0.5  # In the logarithm of the leaves.
_NOISELESS = 0.05  # Of a single leaf's held-out loss. Rows near a threshold are missed even without noise.
_ROWS_FOR_AN_EXACT_LEAF = 15  # On average, without those of the commonest class. Noise cannot be fitted with so few.


class _Preference(NamedTuple):
    """`auto` adds price × scale × ln(1 + leaves / scale) standard errors to a tree's loss: about `price` for a leaf."""

    price: float
    scale: float
    distilled_discount: float  # Across tables, a distilled tree wins most close calls on new rows.


_TWO_CLASSES, _MORE_CLASSES, _REGRESSION = (
    _Preference(0.02, 300, 0.5),
    _Preference(0.01, 100, 0.25),
    _Preference(0.06, 100, 0.5),
)


class Choice(NamedTuple):
    trial: Trial
    step: int
    shrinkage: int  # Its place among the method's.
    loss: float = 0.0

    @property
    def held_out(self) -> Floats:
        return self.trial.held_out()[self.shrinkage, self.step]  # type: ignore[no-any-return]


def choose(
    trials: Sequence[Trial], folds: Folds, *, automatic: bool, but: int | None = None, share: float = 1.0
) -> list[Choice]:
    """Each trial at its best, judged on all folds `but` one. Ties go to the smaller tree.

    If only a `share` of the rows was held out, a leaf costs what it would if all had been.
    """
    if not any(trial.fold_losses.keys() - {but} for trial in trials):
        return [_as_grown(trial, folds.sample) for trial in trials]
    losses = [_losses(trial, folds, but) for trial in trials]
    if folds.n_rows <= MOST_ROWS_OF_A_TINY_TABLE:
        grown = [_as_grown(trial, folds.sample) for trial in trials]
        return [
            each._replace(shrinkage=_first_least(loss[:, each.step])) for each, loss in zip(grown, losses, strict=True)
        ]
    if automatic:
        n_rows = trials[0].held_out(but)[0, 0, WEIGHT] / folds.row_weight
        noise = _standard_error(min(loss.min() for loss in losses), n_rows, folds.sample) * share**0.5
        price, scale, discount = {0: _REGRESSION, 2: _TWO_CLASSES}.get(folds.sample.n_classes, _MORE_CLASSES)
        discount *= not any(is_noiseless(trial, slice(None), but) for trial in trials)  # Then a forest only blurs.
        for trial, loss in zip(trials, losses, strict=True):
            loss += noise * (price * scale * np.log1p(trial.leaf_counts / scale) - discount * trial.method.distilled)
    elif are_uneven(folds.sample.costs) and trials[0].method.options.metric is None:
        losses = [_smoothed(trial.held_out(but)[..., COST], trial.leaf_counts) for trial in trials]
    return [_best_of(trial, loss) for trial, loss in zip(trials, losses, strict=True)]


def best(choices: Sequence[Choice], folds: Folds) -> Choice:
    """The one of least loss. But where a tree fits a table without noise, a larger or a shrunk one only blurs it."""
    winner = choices[_first_least(np.array([choice.loss for choice in choices]))]
    no_larger = [each for each in choices if each.trial.leaf_counts[each.step] <= winner.trial.leaf_counts[winner.step]]
    exact = (each for each in (no_larger if winner.trial.method.distilled else [winner]) if _is_exact(each, folds))
    return next((choice._replace(shrinkage=0) for choice in exact), winner)


def unbiased_losses(
    trials: Sequence[Trial], chosen: Choice, folds: Folds, *, automatic: bool, share: float = 1.0
) -> Floats:
    """Each fold's losses under the choice that the other folds would have made.

    The best of many scores is partly luck. This way no fold scores a choice that it had a part in.
    """
    if len(chosen.trial.fold_losses) < 2 or _is_exact(chosen, folds):
        return chosen.held_out
    total = np.zeros(N_LOSSES)
    for fold in sorted(chosen.trial.fold_losses):
        choices = choose(trials, folds, automatic=automatic, but=fold, share=share)
        trial, step, shrinkage, _ = choices[_first_least(np.array([choice.loss for choice in choices]))]
        total += trial.fold_losses[fold][shrinkage, step]
    return total


def standard_error(choice: Choice, folds: Folds) -> float:
    """Of its loss."""
    return _standard_error(max(choice.loss, 0.0), choice.held_out[WEIGHT] / folds.row_weight, folds.sample)


def _is_exact(choice: Choice, folds: Folds) -> bool:
    """Whether every leaf is pure, and that is no luck: held-out rows were nearly all right, or the leaves are few."""
    trial, step, whole = choice.trial, choice.step, choice.trial.grown.nodes
    to_explain = whole.weight[0] - whole.class_counts[0].max(initial=0.0)
    are_few = trial.leaf_counts[step] * _ROWS_FOR_AN_EXACT_LEAF * folds.row_weight <= to_explain
    if trial.fold_losses and not (are_few or is_noiseless(trial, step)):
        return False
    nodes = trial.cut(step).nodes
    mixed = nodes.variance > 0.0 if len(nodes.variance) else np.count_nonzero(nodes.class_counts, axis=1) > 1
    return not mixed[nodes.test == LEAF].any()


def is_noiseless(trial: Trial, steps: int | slice, but: int | None = None, within: float = _NOISELESS) -> bool:
    squared = trial.held_out(but)[0, :, SQUARED]
    return bool(np.min(squared[steps]) <= within * squared[-1])


def _as_grown(trial: Trial, sample: Sample) -> Choice:
    """By the squared error on the training rows, and then by size."""
    step, n_steps = trial.path.chosen or 0, len(trial.path.values)
    losses = training_losses(trial.grown.nodes, sample.costs, first_gone(trial.path.level, trial.path.values), n_steps)
    own, worst = losses[[step, -1], SQUARED]
    return Choice(trial, step, 0, float(own / (worst or 1.0) + 1e-6 * trial.leaf_counts[step]))


def _losses(trial: Trial, folds: Folds, but: int | None) -> Floats:
    """By shrinkage and step, counted in ordinary mistakes or, for regression, in squared error."""
    held_out, costs = np.maximum(trial.held_out(but), 0.0) / folds.row_weight, folds.sample.costs
    if not folds.sample.n_classes:
        return held_out[..., SQUARED].copy()
    if costs is not None:
        held_out[..., COST] /= costs.sum() / max(np.count_nonzero(costs), 1) or 1.0
    losses = sum(share * held_out[..., loss] for loss, share in _LOSS_WEIGHTS[trial.method.options.metric].items())
    assert isinstance(losses, np.ndarray)
    if len(losses) > 1:  # Where there is noise, no leaf may claim certainty.
        losses[0] = losses.max() + 1.0
    return losses


def _smoothed(losses: Floats, leaf_counts: Floats) -> Floats:
    """Each step's mean with those of a similar size. One dear mistake more or less should not decide."""
    size = np.log(leaf_counts)
    near = np.exp(-0.5 * ((size[:, None] - size) / _SIMILAR_SIZE) ** 2) * (
        np.abs(np.gradient(size)) if len(size) > 1 else 1.0
    )
    return losses @ (near / near.sum(axis=1, keepdims=True)).T  # type: ignore[no-any-return]


def _standard_error(loss: float, n_rows: float, sample: Sample) -> float:
    if not sample.n_classes:
        return float(loss * np.sqrt(2.0 / n_rows))
    return float(np.sqrt(max(loss * max(1.0 - loss / n_rows, 0.25), _LEAST_ERROR**2)))


def _best_of(trial: Trial, losses: Floats) -> Choice:
    step = trial.path.chosen
    if step is None:
        step = losses.shape[1] - 1 - _first_least(losses.min(axis=0)[::-1])
    shrinkage = _first_least(losses[:, step])
    return Choice(trial, step, shrinkage, float(losses[shrinkage, step]))


def _first_least(values: Floats) -> int:
    """But for rounding, since losses are summed in the order of the rows."""
    return int(np.argmax(values <= values.min() + 1e-9 * np.abs(values).max()))
