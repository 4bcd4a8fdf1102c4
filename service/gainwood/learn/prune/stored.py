"""A smaller tree from a stored one. Its nodes' statistics are all that this needs."""

import time
from dataclasses import replace

import numpy as np

from gainwood.errors import InvalidOption
from gainwood.kernels import Floats, Ints
from gainwood.learn.advice import no_better_than_baseline
from gainwood.learn.costs import default_confidence
from gainwood.learn.options import PruningOptions
from gainwood.learn.plan import parameters_of, pruning_method
from gainwood.learn.prune.best_first import beyond_best_first
from gainwood.learn.prune.blended import after_pruning, blended_losses
from gainwood.learn.prune.error_based import confidence_for, no_better_than_a_leaf
from gainwood.learn.prune.levels import gone_at, split_gains
from gainwood.learn.prune.path import levels, path_method, path_of, report
from gainwood.learn.select.method import Grown
from gainwood.learn.select.path_losses import as_scores
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, Nodes, collapse, depths, subtree_sizes
from gainwood.tree.report import BlendedRows, PruningStep, TreeScores


def prune(tree: Tree, options: PruningOptions) -> Tree:
    started, costs = time.perf_counter(), tree.cost_matrix
    options = _resolved(options, tree)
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
    level = levels(grown.nodes, method, criterion, costs)
    steps, rows = report(grown.nodes, path_of(level, method, 0.0), costs, None, 0), tree.about.blended_rows
    if grown.nodes.blended_counts.any():
        rows = after_pruning(rows, _kept(tree.nodes, grown.nodes))
        steps = [_rescored(step, grown.nodes, level, rows, costs) for step in steps]
    history = [*tree.about.parameters.get("pruned_further", []), parameters_of(options)]
    about = replace(
        tree.about,
        parameters=tree.about.parameters | {"pruned_further": history},
        scores=TreeScores(training=steps[0].training, baseline=steps[-1].training),
        pruning_path=steps,
        comparison=[],
        blended_rows=rows if grown.nodes.blended_counts.any() else [],
        fit_seconds=time.perf_counter() - started,
    )
    pruned = Tree(about, grown.nodes, grown.candidates)
    warnings = [each for each in about.warnings if each.code != "no_better_than_baseline" or pruned.leaf_count > 1]
    return replace(pruned, about=replace(about, warnings=warnings + no_better_than_baseline(pruned)))


def _kept(nodes: Nodes, pruned: Nodes) -> Ints:
    """The old id of each node that is left. Both are in preorder, so a leaf only skips its old subtree."""
    kept, sizes = [0], subtree_sizes(nodes)
    for test in pruned.test[:-1]:
        kept.append(kept[-1] + (int(sizes[kept[-1]]) if test == LEAF else 1))
    return np.array(kept, np.int32)


def _rescored(
    step: PruningStep, nodes: Nodes, level: Floats, rows: list[BlendedRows], costs: Floats | None
) -> PruningStep:
    """Where rows are blended and the tree has not kept them, it states no score rather than a wrong one."""
    cut, kept = collapse(nodes, gone_at(level, step.value))
    if not cut.blended_counts.any():
        return step
    losses = blended_losses(cut, after_pruning(rows, kept), costs) if rows else None
    return replace(step, training={} if losses is None else as_scores(losses, costs, cut.variance))


def _resolved(options: PruningOptions, tree: Tree) -> PruningOptions:
    method = pruning_method(options, regression=tree.task == "regression")
    if method == "cost_complexity" and not options.pruning and tree.about.parameters.get("pruning") == "entropy_loss":
        method = "entropy_loss"  # An `alpha` from the tree's own path is on that scale.
    if method == "error_based":
        confidence = options.confidence_factor or default_confidence(tree.cost_matrix)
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
