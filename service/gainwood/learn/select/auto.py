"""`auto`: the methods worth trying on a table, and the best tree among them."""

from dataclasses import replace
from typing import Any

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import with_defaults
from gainwood.learn.select.choice import (
    MOST_ROWS_OF_A_TINY_TABLE,
    Choice,
)
from gainwood.learn.select.comparison import forest_compared, trees_compared
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.finals import (
    checkpoints_of,
    earliest_alike,
    entered,
    folds_to_validate_on,
    through_the_folds,
    winner_among,
)
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method
from gainwood.learn.select.race import Race
from gainwood.tree.report import Comparison

_SHRINKAGES = (0.0, 1.0, 4.0, 16.0, 64.0, 256.0)  # In rows.
# Beyond this many cells a forest costs much, and the real rows suffice. One with large leaves is cheaper.
_MOST_CELLS_DISTILLED, _MOST_CELLS_DISTILLED_FOR_RANKING = 250_000, 1_000_000
_MOST_CELLS_DISTILLED_TWICE = 100_000  # With a rare class.
_REGRESSION_FOREST_LEAF = 3
_MOST_ORDINARY_CATEGORIES = 100  # A column with more lets a split fit noise, so trees are also tried without it.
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
    folds, race, checkpoints = trials.folds, Race(trials), checkpoints_of(trials.folds)
    n_compared, n_entrants = checkpoints[-1], min(len(methods), _USUAL_FINALISTS) if race.sizes else len(methods)
    n_later = folds_to_validate_on(methods[0], folds) - n_compared
    trials.n_planned = bool(race.sizes) + n_entrants * (1 + n_compared) + n_later + 1
    allowed = trials.allowed(methods)
    in_hand = race.finalists([each for each in allowed if not each.distilled])
    in_hand += [each for each in allowed if each.distilled]
    try:
        entrants = entered(in_hand, trials)
        results, standing = through_the_folds(entrants, trials, checkpoints)
        in_hand = [earliest_alike(standing, folds).trial.method]
        winner, expected = winner_among(standing, trials)
    except TreeTooLarge:  # They may have fitted on fewer rows.
        if not (rest := [each for each in methods if each not in in_hand]):
            raise
        return best_of(rest, trials)
    comparison = trees_compared(methods, [*race.results, *results], winner, folds, n_compared)
    comparison += forest_compared(entrants, trials, race, n_compared)
    if winner.trial.method.distilled:
        winner = Choice(trials.restarted_at(winner.trial, winner.step), 0, winner.shrinkage)
    return winner, expected, comparison
