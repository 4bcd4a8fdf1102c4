"""A smaller tree from a stored one. Its nodes' statistics are all that this needs."""

import time
from dataclasses import replace

from gainwood.errors import InvalidOption
from gainwood.learn.options import PruningOptions
from gainwood.learn.plan import DEFAULT_CONFIDENCE, parameters_of, pruning_method
from gainwood.learn.prune.best_first import beyond_best_first
from gainwood.learn.prune.error_based import confidence_for, no_better_than_a_leaf
from gainwood.learn.prune.levels import gone_at, split_gains
from gainwood.learn.prune.path import levels, path_method, path_of, report
from gainwood.learn.select.method import Grown
from gainwood.tree.model import Tree
from gainwood.tree.nodes import depths
from gainwood.tree.report import TreeScores


def prune(tree: Tree, options: PruningOptions) -> Tree:
    started, costs = time.perf_counter(), tree.cost_matrix
    options = _resolved(options, regression=tree.task == "regression")
    criterion = (
        ("gini" if tree.about.parameters.get("criterion") == "gini" else "entropy") if tree.classes else "squared_error"
    )
    grown = Grown(tree.nodes, tree.candidates)
    if options.max_depth:
        grown = grown.without(depths(grown.nodes) >= options.max_depth)
    if options.max_leaves:
        gains = split_gains(grown.nodes, criterion, costs)
        grown = grown.without(beyond_best_first(grown.nodes, gains, options.max_leaves)[0])
    if options.confidence_factor:
        limit = confidence_for(options.confidence_factor, costs)
        grown = grown.without(no_better_than_a_leaf(grown.nodes, limit))
    elif options.pruning and options.value is not None:
        grown = grown.without(gone_at(levels(grown.nodes, options.pruning, criterion, costs), options.value))
    method = path_method(options.pruning or tree.about.parameters.get("pruning"))
    steps = report(grown.nodes, path_of(levels(grown.nodes, method, criterion, costs), method, 0.0), costs, None, 0)
    history = [*tree.about.parameters.get("pruned_further", []), parameters_of(options)]
    about = replace(
        tree.about,
        parameters=tree.about.parameters | {"pruned_further": history},
        scores=TreeScores(training=steps[0].training, baseline=steps[-1].training),
        pruning_path=steps,
        comparison=[],
        fit_seconds=time.perf_counter() - started,
    )
    return Tree(about, grown.nodes, grown.candidates)


def _resolved(options: PruningOptions, *, regression: bool) -> PruningOptions:
    method = pruning_method(options, regression=regression)
    if method == "error_based":
        confidence = options.confidence_factor or DEFAULT_CONFIDENCE
        return options.model_copy(update={"pruning": method, "confidence_factor": confidence})
    if method in (None, "none") and not (options.max_depth or options.max_leaves):
        raise InvalidOption("Say how far to prune: alpha, min_gain, confidence_factor, max_depth or max_leaves.")
    if method not in (None, "none") and options.value is None:
        parameter = "min_gain" if method == "min_gain" else "alpha"
        raise InvalidOption(
            f"pruning={method} needs `{parameter}` here, since a stored tree has no rows to cross-validate on. "
            "Its `pruning_path` lists values to choose from."
        )
    return options.model_copy(update={"pruning": method})
