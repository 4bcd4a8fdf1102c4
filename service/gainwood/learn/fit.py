"""A table and options in, a finished tree out."""

import time
from dataclasses import replace

import numpy as np

from gainwood.kernels import Ints
from gainwood.learn import advice
from gainwood.learn.grow.grower import DEFAULT_MAX_NODES
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import DEFAULT_MAX_CLASSES, make_plan, parameters_of
from gainwood.learn.prune.path import report
from gainwood.learn.prune.shrinkage import shrunk
from gainwood.learn.sample import Sample, prepare
from gainwood.learn.select import auto
from gainwood.learn.select.choice import choose
from gainwood.learn.select.cross_validation import Trial, Trials
from gainwood.learn.select.folds import deal
from gainwood.learn.select.method import Method, Progress, with_candidates
from gainwood.learn.split.c45_thresholds import snap_thresholds
from gainwood.tables.table import Table
from gainwood.tree.model import About, Tree
from gainwood.tree.report import Comparison, TreeScores


def fit(
    table: Table,
    options: TrainingOptions,
    *,
    threads: int = 1,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_classes: int = DEFAULT_MAX_CLASSES,
    progress: Progress = lambda _: None,
) -> Tree:
    started = time.perf_counter()
    plan = make_plan(options, table.columns, max_classes=max_classes)
    options, automatic = plan.options, plan.algorithm == "auto"
    sample, warnings = prepare(table, plan)
    ids = advice.id_like(sample)
    warnings += [advice.id_warning(sample.columns[index].name, left_out=automatic) for index in ids]
    if automatic:
        sample = sample.without_features(ids)

    validated = automatic or options.cross_validate or Method(options).path_value is None
    folds = deal(sample, options.seed) if validated else None
    trials = Trials(sample, folds, threads, max_nodes, _directions(options, sample), progress)
    comparison: list[Comparison] = []
    if automatic:
        trial, step, comparison = auto.best_of(auto.methods_for(options, sample), trials)
    else:
        trial, step = _by_name(Method(options), trials, folds.n_folds if folds and folds.n_folds > 1 else 0)

    tree = _finish(trial, step, trials)
    warnings = [*plan.warnings, *warnings, *(advice.tree_warnings(tree, sample) if automatic else ())]
    progress(1.0)
    about = replace(tree.about, comparison=comparison, warnings=warnings, fit_seconds=time.perf_counter() - started)
    return replace(tree, about=about)


def _directions(options: TrainingOptions, sample: Sample) -> Ints:
    signs = {name: 1 if way == "increasing" else -1 for name, way in (options.monotonic or {}).items()}
    return np.array([signs.get(column.name, 0) for column in sample.columns], np.int32)


def _by_name(method: Method, trials: Trials, n_folds: int) -> tuple[Trial, int]:
    trials.n_planned = 1 + n_folds + bool(n_folds)
    (trial,) = trials.start([method])
    trials.validate([trial], n_folds)
    if trial.path.chosen is not None:
        return trial, trial.path.chosen
    return trial, choose([trial], trials.sample, automatic=False)[0][0]


def _finish(trial: Trial, step: int, trials: Trials) -> Tree:
    method, sample, path = trial.method, trials.sample, trial.path
    strength = method.shrinkage * sample.copy_weight
    steps = report(shrunk(trial.grown.nodes, strength), path, sample.costs, trial.held_out, step, sample)
    grown = with_candidates(trials.grower, method, trial.cut(step))
    if method.growth.choices.penalises_thresholds:
        snap_thresholds((grown.nodes, grown.candidates), trials.grower.sorted_values, trials.grower.threads)
    cross_validated = {path.parameter: steps[step].value} if path.chosen is None else {}
    about = About(
        algorithm=method.algorithm,
        target=sample.target_column,
        columns=sample.columns,
        costs=None if sample.costs is None else sample.costs.tolist(),
        parameters=parameters_of(method.options) | cross_validated | method.departures,
        scores=TreeScores(
            steps[step].training, steps[step].cross_validated, steps[-1].training, len(trial.fold_losses) or None
        ),
        pruning_path=steps,
        category_counts=sample.category_counts(),
        fingerprint_version=2,
    )
    return Tree(about, shrunk(grown.nodes, strength), grown.candidates)
