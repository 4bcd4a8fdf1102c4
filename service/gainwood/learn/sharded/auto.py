"""`auto` on shards: the methods are compared on a sample, and the winner is grown and pruned on all rows."""

import math
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np

from gainwood.criteria.impurity import impurities
from gainwood.errors import Notice, TreeTooLarge
from gainwood.kernels import Floats, Longs
from gainwood.learn.fit import by_name
from gainwood.learn.grow.grower import RefusedTest
from gainwood.learn.grow.node_plan import NodePlan
from gainwood.learn.options import TrainingOptions
from gainwood.learn.sample import Hashes, Sample, hashed
from gainwood.learn.select import auto
from gainwood.learn.select.choice import Choice, is_noiseless
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.finals import folds_to_validate_on
from gainwood.learn.select.folds import Folds, order_keys
from gainwood.learn.select.method import Method
from gainwood.learn.select.race import with_floor
from gainwood.learn.sharded.census import ShardedCensus
from gainwood.learn.sharded.folds import ShardedFolds
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.sharded.tally import Tally
from gainwood.tree.report import Comparison

_MOST_SAMPLED_ROWS, _FEWEST_SAMPLED_ROWS = 250_000, 200
_BYTES_FOR_A_CELL, _BYTES_FOR_A_ROW = 32, 256  # Of the sample, while the methods race on it.
_MOST_LEAVES = 50_000  # At first. Splits that are worth less than this part of the root's impurity are not grown.
_FLOOR_STEP = 8
_ROWS_TO_JUDGE_ON = 1_000_000  # Held out. So many can both choose the pruning and score it, with next to no bias.


def best_of(
    options: TrainingOptions, first_test: NodePlan | None, trials: Trials, census: ShardedCensus
) -> tuple[Choice, Floats | None, list[Comparison], Notice]:
    folds = trials.folds
    assert isinstance(folds, ShardedFolds)
    sample, cases = _drawn(trials.sample, census, folds.cases, options.seed)
    methods = [
        replace(method, first_test=first_test)
        for method in auto.methods_for(options, folds)
        if not method.distilled and method.algorithm != "c4.5"
    ]
    own_folds = Folds(sample, options.seed, cases, repeated=folds.n_rows < folds.sample.n_copies)
    on_sample = Trials(sample, own_folds, 1, trials.max_nodes, lambda _: census.runner.between_tasks())
    try:
        winner, _, comparison = auto.best_of(methods, on_sample)
    except RefusedTest:  # The sample may lack the rows for it. All rows decide.
        winner, _, comparison = auto.best_of([replace(each, first_test=None) for each in methods], on_sample)
    comparison = [replace(each, parameters={"sample_rows": own_folds.n_rows} | each.parameters) for each in comparison]
    detail = (
        f"The table is too large for memory, so the ways of growing a tree were compared on {sample.n_rows:,} of its "
        f"{census.n_rows:,} rows, and `comparison` has their scores on those. The winner was then grown, pruned and "
        "cross-validated on all rows, which gave `scores` and the pruning path."
    )
    method = replace(with_floor(winner, trials.sample), first_test=first_test)
    return *_on_all_rows(method, _root_impurity(winner), trials), comparison, Notice("chosen_on_sample", detail)


def _on_all_rows(method: Method, impurity: float, trials: Trials) -> tuple[Choice, Floats | None]:
    """Where pruning is still to be chosen, a floor under the growth keeps the tree within the limit on its nodes."""
    folds = trials.folds
    n_folds = max(folds_to_validate_on(method, folds), folds.needed_to_hold_out(_ROWS_TO_JUDGE_ON))

    def grown(floor: float) -> tuple[Choice, Floats | None]:
        return by_name(replace(method, least_alpha=floor), trials, folds, automatic=True, most_folds=n_folds)

    if method.path_value is not None or method.path_method != "cost_complexity" or not impurity:
        return grown(0.0)
    floor = max(method.least_alpha, impurity / _MOST_LEAVES)
    while True:
        try:
            choice, expected = grown(floor)
            break
        except TreeTooLarge:
            if (floor := _FLOOR_STEP * floor) > _FLOOR_STEP**2 * impurity:
                raise
    if choice.step == 0 and choice.trial.fold_losses and not is_noiseless(choice.trial, 0, within=0.0):
        with suppress(TreeTooLarge):  # A larger tree may be better still.
            return grown(floor / _FLOOR_STEP**2)
    return choice, expected


def _root_impurity(choice: Choice) -> float:
    nodes, by_entropy = choice.trial.grown.nodes, choice.trial.method.growth.criterion == "entropy"
    return float(nodes.variance[0] if len(nodes.variance) else impurities(nodes.class_counts[:1], by_entropy)[0])


def _drawn(whole: Sample, census: ShardedCensus, cases: list[Hashes] | None, seed: int) -> tuple[Sample, Hashes | None]:
    """Every so-manyth row in the order of class and a hash of all else, so no order or cut of the rows matters."""
    runner, kept = census.runner, census.shards.kept
    fitting = runner.driver_bytes // (_BYTES_FOR_A_CELL * len(whole.columns) + _BYTES_FOR_A_ROW)
    stride = math.ceil(census.n_rows / np.clip(fitting, _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS))
    hashes = census.row_keys(whole)
    places = Tally(runner, runner.keep(_keys, kept, hashes, cases or hashes, seed=seed)).by_row("before")
    parts, keys = zip(*runner.collect(_picked, kept, places, cases or hashes, stride=stride), strict=True)
    plain = Sample(**{field.name: getattr(whole, field.name) for field in fields(Sample)})
    return Rows.joined(*parts).into(plain), None if cases is None else np.concatenate(keys)


def _keys(rows: Rows, hashes: Hashes, cases: Hashes, seed: int) -> Hashes:
    weights = [rows.weight] if len(rows.weight) else []
    return order_keys(hashed([cases >> np.uint64(11), *weights], hashes), rows.labels, seed)


def _picked(rows: Rows, places: Longs, cases: Hashes, stride: int) -> tuple[Rows, Hashes]:
    picked = np.flatnonzero(places % stride == 0)
    return rows.take(picked), cases[picked]
