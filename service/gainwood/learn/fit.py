"""A table and options in, a finished tree or forest out."""

import time
from dataclasses import replace
from typing import Any

from gainwood.errors import Notice
from gainwood.kernels import Floats
from gainwood.learn import advice
from gainwood.learn.costs import MIN_LEAF_COUNT_WITH_COSTS, are_uneven, default_confidence
from gainwood.learn.edit.forced import forced_plan
from gainwood.learn.forest.fit import fit_forest
from gainwood.learn.grow.grower import DEFAULT_MAX_NODES
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_groups, as_ranks
from gainwood.learn.plan import DEFAULT_MAX_CLASSES, Plan, make_plan, parameters_of
from gainwood.learn.prune.blended import blended_rows
from gainwood.learn.prune.path import report
from gainwood.learn.roles import assign_roles, positive_class_of
from gainwood.learn.sample import Sample, prepare
from gainwood.learn.select import auto
from gainwood.learn.select.choice import Choice, choose, unbiased_losses
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method, Progress, finished
from gainwood.learn.select.path_losses import as_scores, baseline_of
from gainwood.tables.table import Table
from gainwood.threads import meanwhile
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import About, Tree
from gainwood.tree.rare_categories import tests_names
from gainwood.tree.report import Comparison, TreeScores


def fit(
    table: Table,
    options: TrainingOptions,
    *,
    threads: int = 1,
    max_nodes: int = DEFAULT_MAX_NODES,
    max_classes: int = DEFAULT_MAX_CLASSES,
    progress: Progress = lambda _: None,
) -> Tree | Forest:
    started = time.perf_counter()
    plan = make_plan(options, table.columns, max_classes=max_classes)
    if plan.algorithm == "forest":
        forest = fit_forest(table, plan, threads, max_nodes, progress)
        return replace(forest, about=replace(forest.about, fit_seconds=time.perf_counter() - started))
    given, options, automatic = options, plan.options, plan.algorithm == "auto"
    described, table, warnings = prepare(table, plan)
    described, folds, notices = assign_roles(described, table, plan, is_validated(options))
    sample, distributions = folds.sample if folds else as_ranks(described), meanwhile(described.distributions, threads)
    trials = Trials(sample, folds, threads, max_nodes, progress)
    comparison: list[Comparison] = []
    first_test = None if options.first_split is None else forced_plan(options.first_split, described, "first_split")
    if automatic:
        methods = [replace(method, first_test=first_test) for method in auto.methods_for(options, trials.folds)]
        choice, expected, comparison = auto.best_of(methods, trials)
    else:
        choice, expected = by_name(Method(suited(options, given, sample), first_test=first_test), trials, folds)
    notices = [*warnings, *notices, *advice.against_monotonic(sample)]
    tree = finish(choice, expected, trials, described, plan, notices, comparison)
    about = replace(tree.about, distributions=distributions(), fit_seconds=time.perf_counter() - started)
    progress(1.0)
    return replace(tree, about=about)


def is_validated(options: TrainingOptions) -> bool:
    """Whether the training needs folds."""
    asked = options.cross_validate or (options.cross_validate is None and (options.group or options.time))
    return bool(options.algorithm == "auto" or asked or Method(options).path_value is None)


def finish(
    choice: Choice,
    expected: Floats | None,
    trials: Trials,
    described: Sample,
    plan: Plan,
    notices: list[Notice],
    comparison: list[Comparison],
) -> Tree:
    """The chosen tree with all that it says of itself, but for its distributions and its time."""
    tree = _chosen_tree(choice, expected, trials, described)
    folds = trials.folds if is_validated(plan.options) else None
    warnings = [*plan.warnings, *notices, *advice.limits_overruled(tree, plan.options)]
    warnings += advice.no_better_than_baseline(tree, folds) or (
        advice.tree_warnings(tree, trials.folds) if plan.algorithm == "auto" else []
    )
    return replace(tree, about=replace(tree.about, comparison=comparison, warnings=warnings))


def suited(options: TrainingOptions, given: TrainingOptions, sample: Sample) -> TrainingOptions:
    """The defaults that depend on the rows."""
    defaults: dict[str, Any] = {}
    if options.pruning == "error_based" and given.confidence_factor is None:
        defaults["confidence_factor"] = default_confidence(sample.costs)
        if options.min_leaf_count and given.min_leaf_count is None and are_uneven(sample.costs):
            defaults["min_leaf_count"] = MIN_LEAF_COUNT_WITH_COSTS
    if options.pruning == "cost_complexity" and given.pruning is None and given.alpha is None and sample.has_rare_class:
        # To Gini, telling 1% from 4% is worth next to nothing, so it would prune such splits before it prunes noise.
        defaults["pruning"] = "entropy_loss"
    return options.model_copy(update=defaults)


def by_name(
    method: Method, trials: Trials, folds: Folds | None, *, automatic: bool = False, most_folds: int | None = None
) -> tuple[Choice, Floats | None]:
    n_folds = min(folds.n_folds, most_folds or folds.n_folds) if folds else 0
    trials.n_planned = 1 + n_folds + bool(n_folds)
    (trial,) = trials.start([method])
    if not folds or not n_folds:
        return Choice(trial, trial.path.chosen or 0, 0), None
    trials.validate([trial], n_folds)
    share = n_folds / folds.n_folds
    (choice,) = choose([trial], folds, automatic=automatic, share=share)
    return choice, unbiased_losses([trial], choice, folds, automatic=automatic, share=share)


def _chosen_tree(choice: Choice, expected: Floats | None, trials: Trials, described: Sample) -> Tree:
    """`described` is the sample with its ordered categories as they were."""
    (trial, step, shrinkage, _), sample = choice, trials.sample
    method, path = trial.method, trial.path
    strength = trials.folds.weight_of(method.shrinkages[shrinkage]) if shrinkage else 0.0
    held_out = trial.held_out()[shrinkage] if trial.fold_losses else None
    whole = trial.grown.answering(strength, sample)
    steps = report(whole, path, sample.costs, sample.cutoff, held_out=held_out, chosen=step, sample=sample)
    baseline = baseline_of(whole, sample.costs, sample.cutoff) if method.first_test else steps[-1].training
    grown = finished(trials.grower, method, trial.cut(step))
    parameters = parameters_of(method.options) | method.departures(strength)
    if path.chosen is None:
        parameters[path.parameter] = steps[step].value
    if method.options.positive_class is not None:
        parameters["positive_class"] = sample.target_column.categories[positive_class_of(method.options, sample)]
    cross_validated = None if expected is None else as_scores(expected, sample.costs, grown.nodes.variance)
    about = About(
        algorithm=method.algorithm,
        target=sample.target_column,
        columns=described.columns,
        costs=None if sample.costs is None else sample.costs.tolist(),
        parameters=parameters,
        scores=TreeScores(steps[step].training, cross_validated, baseline, len(trial.fold_losses) or None),
        pruning_path=steps,
        blended_rows=blended_rows(grown.nodes, sample),
        category_counts=described.category_counts(),
        cutoff=method.options.cutoff,
        forced_tests=[0] if method.first_test else [],
    )
    nodes = as_groups(grown.answering(strength, sample), described.columns, grown.nodes)
    tree = Tree(about, nodes, as_groups(grown.candidates, described.columns, grown.nodes))
    return replace(tree, about=replace(about, fingerprint_version=2)) if tests_names(tree) else tree
