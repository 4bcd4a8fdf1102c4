"""`auto`: the methods worth trying on a table, and the best tree among them."""

from dataclasses import replace
from typing import Any

import numpy as np

from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import with_defaults
from gainwood.learn.sample import Sample
from gainwood.learn.select.choice import MOST_ROWS_OF_A_TINY_TABLE, choose, winner_of
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import SQUARED, as_scores
from gainwood.tree.nodes import LEAF
from gainwood.tree.report import Comparison

_CLASS_SHRINKAGE, _VALUE_SHRINKAGE = 1.0, 2.0  # In rows.
_MOST_CELLS_DISTILLED = 250_000  # Beyond this a forest costs much, and the real rows suffice.
_MOST_ORDINARY_CATEGORIES = 100  # A column with more lets a split fit noise, so trees are also tried without it.
_NOISELESS = 0.05  # Of a single leaf's held-out loss. Rows near a threshold are missed even without noise.
_ROWS_TO_COMPARE_ON = 10_000  # Once this many are held out, only the leading method goes through the other folds.


def methods_for(options: TrainingOptions, sample: Sample) -> list[Method]:
    """In order of preference. Whatever the options fix holds for them all."""
    tiny, larger_leaf = sample.n_copies <= MOST_ROWS_OF_A_TINY_TABLE, float(max(5, sample.n_copies // 2_000))
    small = sample.n_copies * len(sample.columns) <= _MOST_CELLS_DISTILLED
    most_categories = max((len(column.categories) for column in sample.columns), default=0)
    cart: dict[str, Any] = {"algorithm": "cart"}
    ways = [cart, cart | {"min_leaf_count": larger_leaf}]
    if not sample.n_classes:
        ways.append(cart | {"min_leaf_count": 4 * larger_leaf})
    elif not options.monotonic and not options.criterion:
        c45: list[dict[str, Any]] = [{"algorithm": "c4.5", "pruning": "error_based"}]
        c45 += [{"algorithm": "c4.5", "min_leaf_count": 1.0}] * small
        if options.min_leaf_count:  # C4.5 would hold only two of a split's branches to it.
            c45 = []
        by_entropy = [cart | {"criterion": "entropy"}] * (most_categories > 0)  # On numbers alone, that is ID3.
        ways = [{"algorithm": "id3"}, *c45, *ways, *by_entropy]

    def method(way: dict[str, Any]) -> Method:
        given = {name: value for name, value in vars(options).items() if value is not None and name != "algorithm"}
        shrinkage = 0.0 if options.monotonic else _CLASS_SHRINKAGE if sample.n_classes else _VALUE_SHRINKAGE
        return Method(with_defaults(options.model_copy(update={"pruning": "cost_complexity"} | way | given)), shrinkage)

    methods = [method(way) for way in ways if not (tiny and "min_leaf_count" in way)]
    if small and not tiny and sample.columns and not (options.pruning or options.min_leaf_count or options.monotonic):
        methods.append(replace(method(cart), distilled=True))
    if most_categories > _MOST_ORDINARY_CATEGORIES:
        narrow = [replace(each, most_categories=_MOST_ORDINARY_CATEGORIES) for each in methods]
        methods = [*narrow, *(each for each in methods if each.options.pruning == "error_based"), method(cart)]
    return [each for index, each in enumerate(methods) if each not in methods[:index]]


def best_of(methods: list[Method], trials: Trials) -> tuple[Trial, int, list[Comparison]]:
    """The winning trial, the step at which to cut it, and how each method did."""
    sample, n_folds = trials.sample, trials.folds.n_folds
    n_compared = min(n_folds, -(-_ROWS_TO_COMPARE_ON * n_folds // sample.n_copies)) if n_folds > 1 else 0
    trials.n_planned = len(methods) * (1 + n_compared) + n_folds - n_compared + 1
    entrants = trials.start(methods)
    trials.validate(entrants, n_compared)
    choices = choose(entrants, sample, automatic=True)
    winner = entrants[winner_of(choices)]
    if winner.method.distilled:
        winner = _flawless_and_smaller(entrants, choices, winner)
    step = choices[entrants.index(winner)][0]
    comparison = [_compared(trial, step, sample) for trial, (step, _) in zip(entrants, choices, strict=True)]
    if 0 < n_compared < n_folds:
        trials.validate([winner], n_folds)
        ((step, _),) = choose([winner], sample, automatic=True)
    winner, step = _earliest_alike(entrants, winner, step)
    trials.validate([winner], n_folds if n_compared else 0)
    index = entrants.index(winner)
    comparison[index] = replace(
        comparison[index] if n_compared < n_folds else _compared(winner, step, sample), chosen=True
    )
    if winner.method.distilled:
        return trials.restarted_at(winner, step), 0, comparison
    return winner, step, comparison


def _flawless_and_smaller(entrants: list[Trial], choices: list[tuple[int, float]], distilled: Trial) -> Trial:
    """Where a smaller tree gets every row right there is no noise to distil away, and the forest only blurs."""
    most_leaves = distilled.leaf_counts[choices[entrants.index(distilled)][0]]
    for trial, (step, _) in zip(entrants, choices, strict=True):
        held_out = trial.held_out
        is_noisy = held_out is None or held_out[step, SQUARED] > _NOISELESS * held_out[-1, SQUARED]
        if is_noisy or trial.leaf_counts[step] >= most_leaves:
            continue
        nodes = trial.cut(step).nodes
        mixed = nodes.variance > 0.0 if len(nodes.variance) else np.count_nonzero(nodes.class_counts, axis=1) > 1
        if not mixed[nodes.test == LEAF].any():
            return trial
    return distilled


def _earliest_alike(entrants: list[Trial], winner: Trial, step: int) -> tuple[Trial, int]:
    """Where algorithms grow the same tree, it goes by the name of the simplest."""
    nodes = winner.cut(step).nodes
    for trial in entrants[: entrants.index(winner)]:
        for own_step in np.flatnonzero(trial.leaf_counts == winner.leaf_counts[step]).tolist():
            own = trial.cut(own_step).nodes
            parts = ("feature", "child_start", "category_code", "category_branch", "weight", "class_counts", "mean")
            if trial.path.chosen in (None, own_step) and all(
                np.array_equal(getattr(own, part), getattr(nodes, part)) for part in parts
            ):
                return trial, own_step
    return winner, step


def _compared(trial: Trial, step: int, sample: Sample) -> Comparison:
    held_out, options = trial.held_out, trial.method.options
    names = ("criterion", "min_leaf_count", "pruning", "confidence_factor")
    parameters = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    return Comparison(
        algorithm=options.algorithm,
        parameters=parameters | trial.method.departures,
        leaf_count=round(trial.leaf_counts[step]),
        cross_validated={} if held_out is None else as_scores(held_out[step], sample.costs, trial.grown.nodes.variance),
        folds=len(trial.fold_losses),
        chosen=False,
    )
