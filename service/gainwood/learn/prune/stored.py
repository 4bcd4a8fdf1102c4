"""A smaller tree from a stored one. Its nodes' statistics are all that this needs."""

import time
from dataclasses import replace

import numpy as np

from gainwood.errors import InvalidOption
from gainwood.kernels import Flags, Floats
from gainwood.learn import advice
from gainwood.learn.costs import default_confidence
from gainwood.learn.edit.monotonic import check_fixed
from gainwood.learn.options import PruningOptions
from gainwood.learn.plan import parameters_of, pruning_method
from gainwood.learn.prune.best_first import beyond_best_first
from gainwood.learn.prune.blended import after_pruning, blended_losses, blended_rows
from gainwood.learn.prune.error_based import confidence_for, no_better_than_a_leaf
from gainwood.learn.prune.levels import gone_at, split_gains
from gainwood.learn.prune.path import levels, path_method, path_of, report
from gainwood.learn.sample import Sample
from gainwood.learn.select.path_losses import as_scores, baseline_of
from gainwood.tree.candidates import renumber
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, add_up, collapse
from gainwood.tree.refusals.rows import with_refusal_warning
from gainwood.tree.report import PruningStep, TreeScores
from gainwood.tree.unverified import lasting_predictions


def prune(tree: Tree, options: PruningOptions) -> Tree:
    """Forced tests and fixed predictions stay, with the tests above them."""
    started, costs, criterion = time.perf_counter(), tree.cost_matrix, _criterion(tree)
    options = _resolved(options, tree)

    def without(to_leaf: Flags) -> Tree:
        pinned = _pinned(tree)
        return cut_back(tree, to_leaf if pinned is None else to_leaf & ~pinned)

    if options.max_depth:
        tree = without(tree.depths >= options.max_depth)
    if options.max_leaves:
        gains = split_gains(tree.nodes, criterion, costs, _pinned(tree))
        tree = without(beyond_best_first(tree.nodes, gains, options.max_leaves)[0])
    if options.confidence_factor:
        tree = without(no_better_than_a_leaf(tree.nodes, confidence_for(options.confidence_factor, costs)))
    elif options.pruning and options.value is not None:
        tree = without(gone_at(levels(tree.nodes, options.pruning, criterion, costs, _pinned(tree)), options.value))
    check_fixed(tree)
    tree = rescored(tree, options.pruning or tree.about.parameters.get("pruning"))
    about = tree.about
    history = [*about.parameters.get("pruned_further", []), parameters_of(options)]
    warnings = [each for each in about.warnings if each.code not in advice.OF_ONE_TREE]
    warnings += advice.no_better_than_baseline(tree) + advice.limits_overruled(tree, options)
    if tree.cutoff or any(each.code == "class_never_predicted" for each in about.warnings):
        warnings += advice.class_never_predicted(tree)
    parameters, seconds = about.parameters | {"pruned_further": history}, time.perf_counter() - started
    return with_refusal_warning(
        replace(tree, about=replace(about, parameters=parameters, warnings=warnings, fit_seconds=seconds))
    )


def cut_back(tree: Tree, to_leaf: Flags) -> Tree:
    """The tree with these nodes as leaves, and with its account of single nodes under their new ids."""
    nodes, kept = collapse(tree.nodes, to_leaf)
    new_id = np.full(len(to_leaf), -1, np.int32)
    new_id[kept] = np.arange(len(kept))
    split_id, about = np.where(to_leaf, -1, new_id), tree.about
    about = replace(
        about,
        forced_tests=[node for node in split_id[about.forced_tests].tolist() if node >= 0],
        fixed_predictions={int(new_id[at]): label for at, label in about.fixed_predictions.items() if new_id[at] >= 0},
        refusing_nodes={int(split_id[at]): rows for at, rows in about.refusing_nodes.items() if split_id[at] >= 0},
        blended_rows=after_pruning(about.blended_rows, kept) if nodes.blended_counts.any() else [],
    )
    return Tree(about, nodes, renumber(tree.candidates, split_id))


def rescored(tree: Tree, pruning: str | None, sample: Sample | None = None) -> Tree:
    """With its own training scores and pruning path, and no figure of the tree that it was made from."""
    nodes, costs, method = tree.nodes, tree.cost_matrix, path_method(pruning)
    level = levels(nodes, method, _criterion(tree), costs, _pinned(tree))
    steps = report(nodes, path_of(level, method, 0.0), costs, tree.cutoff, sample=sample, votes=tree.votes)
    if sample is None and nodes.blended_counts.any():
        steps = [_with_blends(step, tree, level) for step in steps]
    about = replace(
        tree.about,
        scores=TreeScores(training=steps[0].training, baseline=baseline_of(nodes, costs, tree.cutoff)),
        pruning_path=steps,
        comparison=[],
        blended_rows=blended_rows(nodes, sample) if sample else tree.about.blended_rows,
    )
    return replace(tree, about=about)


def _criterion(tree: Tree) -> str:
    if not tree.classes:
        return "squared_error"
    return "gini" if tree.about.parameters.get("criterion") == "gini" else "entropy"


def _pinned(tree: Tree) -> Flags | None:
    """The splits that are forced, or that lead to a forced one or to a fixed prediction."""
    if not (given := [*tree.about.forced_tests, *lasting_predictions(tree)]):
        return None
    n_below = np.bincount(given, minlength=len(tree.nodes.test)).astype(np.float64)
    add_up(tree.parents, n_below)
    return (n_below > 0) & (tree.nodes.test != LEAF)  # type: ignore[no-any-return]


def _with_blends(step: PruningStep, tree: Tree, level: Floats) -> PruningStep:
    """Where rows are blended and the tree has not kept them, it states no score rather than a wrong one."""
    cut, kept = collapse(tree.nodes, gone_at(level, step.value))
    if not cut.blended_counts.any():
        return step
    if not (rows := after_pruning(tree.about.blended_rows, kept)):
        return replace(step, training={})
    losses = blended_losses(cut, tree.votes[kept], rows, tree.cost_matrix, tree.cutoff)
    return replace(step, training=as_scores(losses, tree.cost_matrix, cut.variance))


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
