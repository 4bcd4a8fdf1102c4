"""A table in shards and options in, and out the tree that `fit` would make of it in memory."""

import time
from dataclasses import replace
from typing import cast

import numpy as np

from gainwood.learn import advice
from gainwood.learn.edit.forced import forced_plan
from gainwood.learn.fit import by_name, finish, is_validated, suited
from gainwood.learn.grow.grower import DEFAULT_MAX_NODES
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_ranks
from gainwood.learn.plan import DEFAULT_MAX_CLASSES, make_plan
from gainwood.learn.roles import assign_roles_by
from gainwood.learn.sample import Sample
from gainwood.learn.select.method import Method, Progress
from gainwood.learn.sharded import auto
from gainwood.learn.sharded.census import ShardedCensus
from gainwood.learn.sharded.distributions import distributions_of
from gainwood.learn.sharded.offered import as_offered
from gainwood.learn.sharded.rows import Summary, load, monotonic_columns
from gainwood.learn.sharded.runners import Runner
from gainwood.learn.sharded.trials import ShardedTrials
from gainwood.learn.sharded.usable import usable_table
from gainwood.tables.shards import ShardedTable
from gainwood.tables.spec import MISSING
from gainwood.tree.model import Tree
from gainwood.tree.report import Comparison

_PREPARING = 0.1  # Of the progress: what comes before the first tree is grown.


def fit_sharded(
    table: ShardedTable,
    options: TrainingOptions,
    *,
    runner: Runner,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_classes: int = DEFAULT_MAX_CLASSES,
    progress: Progress = lambda _: None,
) -> Tree:
    """`progress` is called between tasks, and an exception from it stops the work."""
    started, done = time.perf_counter(), 0.0
    plan, left_out = as_offered(make_plan(options, table.columns, max_classes=max_classes))

    def advance(share: float = 0.0) -> None:
        nonlocal done
        progress(done := max(done, share))

    runner.between_tasks, runner.stage = advance, "reading"
    table, warnings = usable_table(table, plan, runner)
    summary, shards, weight_warnings = load(table, plan, runner)
    advance(_PREPARING / 2)
    runner.stage, census = "folds", ShardedCensus(table, summary, shards)
    described, folds, notices = assign_roles_by(census, summary, table.columns, plan, is_validated(plan.options))
    runner.stage = "distributions"
    described, distributions = cast(Summary, described), distributions_of(described, shards)
    sample = folds.sample if folds else as_ranks(described)
    notices = [*left_out, *warnings, *weight_warnings, *notices]
    notices += advice.against_monotonic(monotonic_columns(sample, shards))

    advance(_PREPARING)
    trials = ShardedTrials(
        sample, shards, folds, max_nodes, lambda share: advance(_PREPARING + (1 - _PREPARING) * share)
    )
    comparison: list[Comparison] = []
    split = plan.options.first_split
    first_test = None if split is None else forced_plan(split, _with_every_value(described), "first_split")
    if plan.algorithm == "auto":
        runner.stage = "sampling"
        choice, expected, comparison, notice = auto.best_of(plan.options, first_test, trials, census)
        notices.append(notice)
    else:
        del census
        method = Method(suited(plan.options, options, sample), first_test=first_test)
        choice, expected = by_name(method, trials, folds)
    tree = finish(choice, expected, trials, described, plan, notices, comparison)
    advance(1.0)
    about = replace(tree.about, distributions=distributions, fit_seconds=time.perf_counter() - started)
    return replace(tree, about=about)


def _with_every_value(sample: Summary) -> Sample:
    """With made-up rows that have each category that occurs, and each number's extremes. They check a forced test."""
    n_rows = 2 + max(len(column.categories) for column in sample.columns)
    numbers, codes = np.empty((len(sample.numbers), n_rows)), np.empty((len(sample.codes), n_rows), np.int32)
    for column, slot in zip(sample.columns, sample.slots, strict=True):
        if column.is_categorical:
            present = [*np.flatnonzero(sample.counts[column.name]), *[MISSING] * bool(column.missing_count)]
            codes[slot] = np.resize(present, n_rows)
        else:
            numbers[slot] = np.resize(np.array([column.minimum, column.maximum], np.float64), n_rows)
    return replace(sample, numbers=numbers, codes=codes)
