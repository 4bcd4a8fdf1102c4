"""`auto`'s account of how each method did, and of what a forest scores beside them."""

from collections.abc import Sequence
from dataclasses import replace

from gainwood.errors import TreeTooLarge
from gainwood.learn.select.choice import Choice
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.forest_comparison import best_forest, forest_fold
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import as_scores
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


def forest_compared(entrants: Sequence[Trial], trials: Trials, race: Race, checkpoints: list[int]) -> list[Comparison]:
    """The better of the forests that trees were distilled from or, if there were none, a small one of its own."""
    sample, first = trials.sample, entrants[0]
    if not checkpoints[0] or not sample.columns or sample.n_rows * sample.n_classes > _MOST_FOREST_ANSWERS:
        return []
    row_weight, variance = trials.folds.row_weight, first.grown.nodes.variance
    if most := min(max(len(each.fold_forests) for each in entrants), checkpoints[-1]):
        furthest = [each for each in entrants if len(each.fold_forests) >= most]
        forests = [(each.method, [each.fold_forests[fold] for fold in range(most)]) for each in furthest]
        return [best_forest(forests, sample, row_weight, variance)]
    large = sample.n_rows * len(sample.columns) > _MOST_CELLS_FOR_THE_USUAL_FOREST
    options = first.method.options.model_copy(update={"algorithm": "cart", "criterion": first.method.growth.criterion})
    leaf = _LARGE_TABLE_FOREST_LEAF if large and sample.n_classes <= 2 else 1
    method = replace(first.method, options=options, forest_leaf=leaf)
    tree_count, sampled = _FEWEST_TREES if large else _USUAL_TREES, {}
    try:
        if race.sizes and race.training.n_rows > _FEWEST_FOREST_ROWS:
            rows = race.training.of_size(max(_FEWEST_FOREST_ROWS, _FOREST_SHARE * race.training.n_rows))
            own, sampled = Folds(rows, options.seed), {"sample_rows": round(rows.total_weight / row_weight)}
            tested = race.held_out, race.held_out.weight
            results = [forest_fold(method, tree_count, own, rows.weight, *tested, trials.threads, trials.max_nodes)]
        else:
            results = trials.validate_forest(method, tree_count, checkpoints[0])
    except TreeTooLarge:
        return []
    entry = best_forest([(method, results)], sample, row_weight, variance)
    return [replace(entry, parameters=entry.parameters | sampled)]
