"""A table and options in, a finished tree out."""

import time
from dataclasses import replace

import numpy as np

from gainwood.learn.build import Grown, Progress, build, criterion_of, with_candidates
from gainwood.learn.folds import deal
from gainwood.learn.grower import DEFAULT_MAX_NODES, Grower
from gainwood.learn.levels import gone_at, levels
from gainwood.learn.losses import COST, SQUARED, row_losses
from gainwood.learn.options import TrainingOptions
from gainwood.learn.path import first_gone, path_of, report
from gainwood.learn.plan import DEFAULT_MAX_CLASSES, make_plan, parameters_of, with_defaults
from gainwood.learn.sample import Sample, prepare
from gainwood.tables.table import Table
from gainwood.tree.model import About, Tree
from gainwood.tree.nodes import THRESHOLD
from gainwood.tree.report import TreeScores


def fit(
    table: Table,
    options: TrainingOptions,
    *,
    threads: int = 1,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_classes: int = DEFAULT_MAX_CLASSES,
    progress: Progress | None = None,
) -> Tree:
    started = time.perf_counter()
    plan = make_plan(options, table.columns, max_classes=max_classes)
    sample, warnings = prepare(table, plan)
    options = plan.options
    if options.algorithm == "auto":
        options = with_defaults(options.model_copy(update={"algorithm": "cart"}))
    signs = {"increasing": 1, "decreasing": -1}
    directions = np.array([signs.get((options.monotonic or {}).get(c.name), 0) for c in sample.columns], np.int32)
    grower = Grower(sample, threads, max_nodes, directions)
    criterion = criterion_of(options.algorithm, options.criterion)
    grown = build(grower, options, with_candidates=options.pruning in ("none", "error_based"), progress=progress)
    value = options.min_gain if options.alpha is None else options.alpha
    path = path_of(grown.nodes, options.pruning, criterion, sample.costs, value)
    chosen, held_out = path.chosen, None
    if chosen is None:
        folds = deal(sample, options.seed)
        chosen = 0
        if folds.n_folds > 1:
            held_out = 0
            for fold in range(folds.n_folds):
                out = folds.held_out(fold)
                nodes = build(grower, options, folds.weight - out).nodes
                gone = first_gone(levels(nodes, path.method, criterion, sample.costs), path.typical)
                held_out = held_out + row_losses(nodes, sample, out, gone, len(path.values))
            chosen = len(held_out) - 1 - int(held_out[::-1, COST if sample.n_classes else SQUARED].argmin())
    steps = report(grown.nodes, path, sample.costs, held_out, chosen, sample)
    grown = with_candidates(grower, options, grown.without(gone_at(path.level, path.values[chosen])))
    if options.algorithm == "c4.5":
        _snap_thresholds(grown, sample)
    about = About(
        algorithm=options.algorithm,
        target=sample.target_column,
        columns=sample.columns,
        costs=None if sample.costs is None else sample.costs.tolist(),
        parameters=parameters_of(options),
        scores=TreeScores(steps[chosen].training, steps[chosen].cross_validated, steps[-1].training),
        pruning_path=steps,
        warnings=[*plan.warnings, *warnings],
    )
    return Tree(replace(about, fit_seconds=time.perf_counter() - started), grown.nodes, grown.candidates)


def _snap_thresholds(grown: Grown, sample: Sample) -> None:
    """C4.5 moves each threshold down to a value that occurs in the table. No training row changes sides."""
    ordered = {}
    for splits in (grown.nodes, grown.candidates):
        cuts = np.flatnonzero(splits.test == THRESHOLD)
        cuts = cuts[np.argsort(splits.feature[cuts], kind="stable")]
        features, starts = np.unique(splits.feature[cuts], return_index=True)
        for feature, own in zip(features.tolist(), np.split(cuts, starts[1:]), strict=False):
            if feature not in ordered:
                ordered[feature] = np.sort(sample.numbers[sample.slots[feature]])
            values = ordered[feature]
            splits.threshold[own] = values[np.searchsorted(values, splits.threshold[own], "right") - 1] + 0.0
