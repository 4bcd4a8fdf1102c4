"""Growing below a leaf. It is a training on the rows that reach the leaf, within what the whole tree's limits leave."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gainwood.errors import InvalidValue, TreeTooLarge
from gainwood.kernels import Floats, Ints
from gainwood.learn.edit.forced import forced_plan
from gainwood.learn.edit.monotonic import room_for
from gainwood.learn.edit.rows import Rows, position_of, sample_of, shares_reaching
from gainwood.learn.grow.assemble import heaviest_splits
from gainwood.learn.grow.graft import concatenated, graft
from gainwood.learn.grow.grower import Grower
from gainwood.learn.options import ForcedSplit
from gainwood.learn.ordered import as_groups, as_ranks, as_thresholds
from gainwood.learn.plan import Plan
from gainwood.learn.prune.levels import gone_at
from gainwood.learn.prune.path import levels
from gainwood.learn.prune.shrinkage import clip, monotonic_bounds, observed, shrunk
from gainwood.learn.roles import assign_roles
from gainwood.learn.select.choice import MOST_ROWS_OF_A_TINY_TABLE, choose
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Grown, Method, Progress, build, finished
from gainwood.tree.candidates import renumber
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, Nodes


def regrown(
    tree: Tree, leaf: int, split: ForcedSplit | None, rows: Rows, grower: Grower, method: Method, progress: Progress
) -> Tree:
    """`tree` has the counts of these rows."""
    sample, ranked = rows.sample, as_thresholds(tree.nodes, tree.columns)
    shares = shares_reaching(tree, leaf, rows.table)
    weight = np.maximum(np.rint(sample.weights_or_ones * shares / sample.grid), shares > 0.0) * sample.grid
    method = _within_limits(method, tree, leaf)
    if split:
        method = replace(method, first_test=forced_plan(split, rows.described, "split", weight))
    elif method.options.max_leaves == 1 or np.count_nonzero(weight) == 1:
        return tree
    if sample.directions is not None and not method.distilled:
        method = replace(method, bounds=tuple(monotonic_bounds(ranked, sample.directions, observed(ranked))[leaf]))

    if method.path_value is None:
        grown = _cross_validated(tree, rows, weight, method, grower, progress)
    else:
        grown = build(grower, method, weight, with_candidates=False, progress=progress)
        grown = _pruned_in_place(ranked, leaf, grown, method, sample.costs)
    grown = finished(grower, method, grown, weight)
    nodes, sources = graft(ranked, {leaf: grown.nodes})
    if len(nodes.test) > grower.max_nodes:
        raise TreeTooLarge(f"The tree grew past {grower.max_nodes:,} nodes. Prune it before you grow more.")
    nodes.answer[leaf : leaf + len(grown.nodes.test)] = _answers(tree, ranked, nodes, leaf, grown, sample.directions)

    new_id = np.full(len(ranked.test) + len(grown.nodes.test), -1, np.int32)
    new_id[sources] = np.arange(len(sources))
    below = as_groups(grown.candidates._replace(node=grown.candidates.node + leaf), tree.columns, nodes)
    candidates = concatenated([renumber(tree.candidates, new_id), below])
    about = replace(
        tree.about,
        forced_tests=sorted([*new_id[tree.about.forced_tests].tolist(), *[leaf] * bool(split)]),
        fixed_predictions={int(new_id[node]): label for node, label in tree.about.fixed_predictions.items()},
        refusing_nodes={int(new_id[node]): rows for node, rows in tree.about.refusing_nodes.items()},
    )
    keeping_candidates = [*heaviest_splits(nodes), *about.forced_tests]
    same_id = np.full(len(sources), -1, np.int32)
    same_id[keeping_candidates] = keeping_candidates
    return Tree(about, as_groups(nodes, tree.columns, nodes), renumber(candidates, same_id))


def _within_limits(method: Method, tree: Tree, leaf: int) -> Method:
    """With no room left, `max_leaves` is 1: then only a forced test is made."""
    options = method.options
    depth = options.max_depth and options.max_depth - int(tree.depths[leaf])
    leaves = options.max_leaves and options.max_leaves - (tree.leaf_count - 1)
    if any(room is not None and room < 1 for room in (depth, leaves)):
        depth = leaves = 1
    return replace(method, options=options.model_copy(update={"max_depth": depth, "max_leaves": leaves}))


def _pruned_in_place(tree: Nodes, leaf: int, grown: Grown, method: Method, costs: Floats | None) -> Grown:
    """A leaf's price is on the scale of the whole tree."""
    whole, own = graft(tree, {leaf: grown.nodes})[0], slice(leaf, leaf + len(grown.nodes.test))
    pinned = whole.test != LEAF
    pinned[own] = False if grown.pinned is None else grown.pinned
    level = levels(whole, method.path_method, method.growth.criterion, costs, pinned)
    return grown.without(gone_at(level[own], method.path_value or 0.0))


def _cross_validated(
    tree: Tree, rows: Rows, weight: Floats, method: Method, grower: Grower, progress: Progress
) -> Grown:
    """For a tree that has no price for a leaf: a distilled one, or an imported one without options."""
    here, options = np.flatnonzero(weight), method.options
    described, _ = sample_of(tree, rows.table.take(here), options)
    if not np.array_equal(weight[here], described.weights_or_ones):
        described = replace(described, weight=weight[here], grid=rows.sample.grid)
    dataset, folds = rows.dataset.take(rows.used[here]), None
    names = (options.target, options.weight, options.group, options.time)
    target, weighting, group, time = (position_of(dataset, name) for name in names)
    plan = Plan(options, dataset.columns, target or 0, weighting, group, time, (), ())
    with suppress(InvalidValue):  # These rows may have too few groups or times.
        folds = assign_roles(described, dataset, plan, validated=True)[1]
    is_too_few = not (folds and folds.n_folds) or folds.n_rows <= MOST_ROWS_OF_A_TINY_TABLE < rows.sample.n_copies
    folds = folds or Folds(as_ranks(described), options.seed)
    method = replace(method, shrinkages=(_shrinkage(tree) / folds.row_weight,))
    trials = Trials(folds.sample, folds, grower.threads, grower.max_nodes, progress)
    trials.n_planned = 1 + folds.n_folds
    (trial,) = trials.start([method])
    if is_too_few:
        return trial.cut(-1)
    trials.validate([trial], folds.n_folds)
    return trial.cut(choose([trial], folds, automatic=method.distilled)[0].step)


def _shrinkage(tree: Tree) -> float:
    return float(tree.about.parameters.get("shrinkage", 0.0))


def _answers(tree: Tree, before: Nodes, after: Nodes, leaf: int, grown: Grown, directions: Ints | None) -> Floats:
    """Of the new nodes. They are shrunk as the tree's others are, and the old leaf keeps its own."""
    if tree.about.parameters.get("prior") == "forest":
        answer = shrunk(grown.nodes, _shrinkage(tree), grown.prior, directions)
    else:
        answer = shrunk(after, _shrinkage(tree), None, directions)[leaf : leaf + len(grown.nodes.test)]
    answer[0] = before.answer[leaf]
    if directions is not None:
        clip(answer, *room_for(tree, before, leaf, directions))
    return answer
