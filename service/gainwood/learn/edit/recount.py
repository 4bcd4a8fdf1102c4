"""The same tests, with all statistics from other rows."""

from dataclasses import replace

import numpy as np

from gainwood.errors import InvalidOption
from gainwood.kernels import Ints
from gainwood.learn.edit.rows import Rows, in_columns, shares_reaching
from gainwood.learn.edit.wording import rows_at
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import keeping
from gainwood.learn.ordered import as_groups, as_thresholds
from gainwood.learn.prune.shrinkage import directions_of_tests, observed, shrunk
from gainwood.learn.split.c45_thresholds import snap_thresholds
from gainwood.tree.branches import branch_values
from gainwood.tree.conditions import describe_branch
from gainwood.tree.model import Tree, default_positive_class
from gainwood.tree.nodes import LEAF, Nodes, children_of
from gainwood.tree.unverified import is_unverified, lasting_predictions

_FIRST_STATISTIC = Nodes._fields.index("weight")
_SHRINKAGE_WITHOUT_FOREST = 1.0  # Just enough that no leaf claims certainty.


def recounted(tree: Tree, rows: Rows, grower: Grower, growth: GrowthOptions, *, are_own: bool) -> tuple[Tree, bool]:
    """The tree over the rows' columns, and whether its counts changed. If they did not, neither do its answers.

    `are_own` says that the rows come from the very file that the tree was counted on.
    """
    described = rows.described
    tree = in_columns(tree, described.columns)
    about = replace(
        tree.about,
        target=tree.about.target if tree.classes else described.target_column,
        category_counts=described.category_counts(),
        distributions=described.distributions(),
    )
    ranked = as_thresholds(tree.nodes, tree.columns)
    plan = keeping(ranked, pinned=True)
    # An unverified tree has lost its candidates, and other rows may have the same counts but other candidates.
    keeps_candidates = are_own and not is_unverified(about)
    counted, candidates = grower.grow(growth, plan=plan, candidate_floor=np.inf if keeps_candidates else 0.0)
    if len(counted.test) < len(ranked.test):
        raise _empty_branch(tree, int((counted.test != ranked.test[: len(counted.test)]).argmax()), rows)
    is_same = not is_unverified(about) and _has_same_counts(counted, ranked)
    if keeps_candidates and is_same:
        return replace(tree, about=about), False
    if keeps_candidates:  # The same file, read in another way.
        _, candidates = grower.grow(growth, plan=plan, candidate_floor=0.0)
    if growth.choices.penalises_thresholds:
        snap_thresholds(counted, candidates, counted.test != LEAF, grower.sorted_values, grower.threads)
    tree = Tree(about, tree.nodes, as_groups(candidates, tree.columns, counted))
    if is_same:
        return tree, False
    _check_directions(tree, ranked, counted, rows)
    return _with_statistics(tree, counted, described.directions), True


def _with_statistics(tree: Tree, counted: Nodes, directions: Ints | None) -> Tree:
    parameters = dict(tree.about.parameters)
    if parameters.pop("prior", None) == "forest":  # Its answers came from the old rows.
        parameters["shrinkage"] = min(parameters.get("shrinkage", 0.0), _SHRINKAGE_WITHOUT_FOREST)
    positive = tree.positive_class
    if positive is not None and positive != default_positive_class(tree.classes, counted.class_counts[0]):
        parameters["positive_class"] = tree.classes[positive]  # Or the cut-off would change sides.
    answer = shrunk(counted, float(parameters.get("shrinkage", 0.0)), None, directions)
    nodes = Nodes._make([*tree.nodes[:_FIRST_STATISTIC], *counted[_FIRST_STATISTIC:]])._replace(answer=answer)
    about = replace(tree.about, parameters=parameters, fixed_predictions=lasting_predictions(tree))
    return Tree(about, nodes, tree.candidates)


def _has_same_counts(one: Nodes, other: Nodes) -> bool:
    """But for rounding, which C4.5's parts of rows bring."""
    pairs = ((getattr(one, name), getattr(other, name)) for name in ("weight", "class_counts", "mean", "variance"))
    return all(np.allclose(own, others, rtol=1e-7, atol=0.0) for own, others in pairs)


def _empty_branch(tree: Tree, node: int, rows: Rows) -> InvalidOption:
    feature = int(tree.nodes.feature[node])
    cells = rows.table.cells(feature)[shares_reaching(tree, node, rows.table) > 0.0]
    branch = next(
        branch
        for branch in range(len(children_of(tree.nodes, node)))
        if not branch_values(tree.nodes, node, branch).holds_each(tree.columns[feature], cells).any()
    )
    return InvalidOption(
        f"The dataset leaves a branch without rows: of {rows_at(tree, node)}, none meets the condition "
        f"{describe_branch(tree, node, branch)}. Make that node a leaf first, prune the tree, or use more rows.",
        option="dataset",
        node=node,
    )


def _check_directions(tree: Tree, before: Nodes, after: Nodes, rows: Rows) -> None:
    if rows.sample.directions is None:
        return
    direction = directions_of_tests(before, rows.sample.directions)
    tests = np.flatnonzero(direction)
    low, high = (before.children[before.child_start[tests] + branch] for branch in (0, 1))
    was, now = (direction[tests] * (observed(each)[high, -1] - observed(each)[low, -1]) for each in (before, after))
    for node in tests[(now < 0.0) & (was >= 0.0)].tolist():
        name = tree.columns[before.feature[node]].name
        raise InvalidOption(
            f"In this dataset, the test of '{name}' for {rows_at(tree, node)} goes against `monotonic`. "
            "Make that node a leaf first, or grow it anew on this dataset.",
            column=name,
            node=node,
        )
