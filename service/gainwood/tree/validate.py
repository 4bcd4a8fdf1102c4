"""Kernels do not check bounds, so no tree from outside this process reaches one unchecked."""

from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidTree
from gainwood.kernels import Bytes, Floats, Ints, Longs
from gainwood.tables.spec import label_order
from gainwood.tree.candidates import OVERRULED, Candidates
from gainwood.tree.figures import N_FIGURES
from gainwood.tree.model import About, Tree, class_index
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, PRESENCE, STOP, Nodes

_DTYPES: dict[object, type] = {Bytes: np.uint8, Ints: np.int32, Floats: np.float64}
_FIELD_DTYPES = {
    group: {name: _DTYPES[hint] for name, hint in get_type_hints(group).items()} for group in (Nodes, Candidates)
}


def validate(tree: Tree) -> Tree:
    """The same tree, or `InvalidTree` with the `cause`."""
    _check_about(tree.about)
    _check_node_arrays(tree)
    _check_preorder(tree)
    _check_splits(tree, tree.nodes, tree.nodes.child_start)
    _check_routes(tree)
    _check_counts(tree)
    _check_candidates(tree)
    _check_edits(tree)
    _check_refusals(tree)
    return tree


def require(condition: Any, cause: str) -> None:
    if not np.all(condition):
        raise InvalidTree(f"This is not a valid tree: {cause}. Export it again.", cause=cause)


def _check_about(about: About) -> None:
    require(len({column.name for column in about.columns}) == len(about.columns), "a column name is repeated")
    for column in (about.target, *about.columns):
        keys = [label_order(category) for category in column.categories]
        in_order = all(low < high for low, high in zip(keys, keys[1:], strict=False))  # noqa: RUF007
        require(in_order, f"the categories of '{column.name}' are not sorted and distinct")
        require(column.is_categorical or not keys, f"the ordered column '{column.name}' has categories")
        levels = sorted(map(label_order, column.levels))
        require(not levels or levels == keys, f"the levels of '{column.name}' are not its categories")
    n_classes = len(about.target.categories)
    require(n_classes or not about.target.is_categorical, "it has no classes")
    if about.costs is not None:
        require(n_classes and [len(row) for row in about.costs] == [n_classes] * n_classes, "costs are not square")
        require(np.isfinite(about.costs) & (np.array(about.costs) >= 0), "a cost is negative or infinite")
    if about.cutoff is not None:
        fits = n_classes == 2 and about.costs is None and 0 <= about.cutoff <= 1
        require(fits, "its `cutoff` is no probability, or comes with costs or without two classes")
    require([isinstance(edit.get("description"), str) for edit in about.edits], "an edit has no `description`")


def _check_edits(tree: Tree) -> None:
    forced, fixed, test = tree.about.forced_tests, tree.about.fixed_predictions, tree.nodes.test
    if not (forced or fixed):
        return
    require(tree.about.algorithm != "forest", "a forest has forced tests or fixed predictions")
    require([0 <= node < len(test) and test[node] != LEAF for node in forced], "`forced_tests` names no split")
    # Another tool's split may have a class for the rows that stop at it.
    may_be_fixed = (test == LEAF) | (bool(tree.classes) and "imported_from" in tree.about.parameters)
    require([0 <= node < len(test) and may_be_fixed[node] for node in fixed], "`fixed_predictions` names no leaf")
    if tree.classes:
        require({*map(label_order, fixed.values())} <= {*map(label_order, tree.classes)}, "a fixed class is not known")
        given = [tree.decisions[node] == class_index(tree.classes, label) for node, label in fixed.items()]
    else:
        given = [tree.prediction_at(node) == value for node, value in fixed.items()]
    require(given, "a leaf cannot give its fixed prediction")


def _check_refusals(tree: Tree) -> None:
    about, nodes = tree.about, tree.nodes
    is_forest = about.algorithm == "forest"
    require(is_forest or not about.exact_ties, "only a forest has `exact_ties`")
    if not (about.accepted or about.refusing_nodes):
        return
    require(not is_forest, "a forest refuses rows")
    columns = {column.name: column for column in tree.columns}
    for name, accepted in about.accepted.items():
        require(name in columns and accepted.step in (0, 1, 86_400), "`accepted` names no column, or a wrong `step`")
        is_of_numbers = accepted.step or accepted.minimum is not None or accepted.maximum is not None
        require(not is_of_numbers if columns[name].is_categorical else accepted.unseen, "`accepted` suits no column")
    require([0 <= node < len(nodes.test) for node in about.refusing_nodes], "`refusing_nodes` names no node")
    leaves = [(node, refused) for node, refused in about.refusing_nodes.items() if nodes.test[node] == LEAF]
    require(
        [node > 0 and refused == "all" for node, refused in leaves], "a leaf refuses only some rows, or is the root"
    )
    ids, forks = np.sort(list(about.refusing_nodes)), np.flatnonzero(nodes.missing_branch == BLEND)
    n_before, n_up_to_end = ids.searchsorted([forks + 1, forks + tree.subtree_sizes[forks]])
    require(n_before == n_up_to_end, "a node refuses rows within a blend")


def _check_arrays(group: Nodes | Candidates, n_rows: int, shapes: dict[str, tuple[int, ...]]) -> None:
    for name, array in group._asdict().items():
        fits = array.dtype == _FIELD_DTYPES[type(group)][name] and array.shape == shapes.get(name, (n_rows,))
        require(fits and array.flags.c_contiguous, f"'{name}' has the wrong type or shape")
        require(array.dtype != np.float64 or np.isfinite(array), f"'{name}' is not finite")


def _n_categories(tree: Tree) -> Longs:
    """By feature, with a 0 at the end for a leaf's -1."""
    return np.array([len(column.categories) for column in tree.columns] + [0])


def _check_runs(start: Ints, items: NDArray[Any], name: str) -> None:
    in_range = start[0] == 0 and start[-1] == len(items) and (start[1:] >= start[:-1]).all()
    require(in_range, f"the runs of '{name}' are out of range")


def _check_node_arrays(tree: Tree) -> None:
    nodes, n_nodes, n_classes = tree.nodes, tree.nodes.test.size, len(tree.classes)
    require(n_nodes, "it has no nodes")
    shapes = {
        "child_start": (n_nodes + 1,),
        "children": (n_nodes - 1,),
        "category_start": (n_nodes + 1,),
        "category_code": (nodes.category_code.size,),
        "category_branch": (nodes.category_code.size,),
        "class_counts": (n_nodes, n_classes),
        "blended_counts": (n_nodes if nodes.blended_counts.size else 0, n_classes),
        "mean": (0 if n_classes else n_nodes,),
        "variance": (0 if n_classes else n_nodes,),
        "answer": (n_nodes, n_classes or 1),
    }
    _check_arrays(nodes, n_nodes, shapes)
    _check_runs(nodes.child_start, nodes.children, "children")


def _check_preorder(tree: Tree) -> None:
    nodes, ids = tree.nodes, np.arange(len(tree.nodes.test))
    require(np.sort(nodes.children) == ids[1:], "a node is not the child of exactly one other")
    require(tree.parents < ids, "a node comes before its parent")
    parent = tree.parents[nodes.children]
    after_sibling = np.roll(nodes.children + tree.subtree_sizes[nodes.children], 1)
    first = nodes.child_start[parent] == ids[:-1]
    require(nodes.children == np.where(first, parent + 1, after_sibling), "the nodes are not in preorder")


def _check_splits(tree: Tree, splits: Nodes | Candidates, branch_start: Ints) -> None:
    inner, n_branches = splits.test != LEAF, np.diff(branch_start)
    require(splits.test <= PRESENCE, "a test is of no known kind")
    known_column = (splits.feature >= 0) & (splits.feature < len(tree.columns))
    require(np.where(inner, known_column, splits.feature == -1), "a test names no column")
    categorical = np.array([column.is_categorical for column in tree.columns] + [False])[splits.feature]
    require(categorical == (splits.test == CATEGORIES), "a test does not suit its column's type")
    require(categorical | (n_branches == 2 * inner), "a node has the wrong number of branches")
    _check_runs(splits.category_start, splits.category_code, "category_code")
    owner = np.repeat(np.arange(len(inner)), np.diff(splits.category_start))
    n_categories = _n_categories(tree)[splits.feature[owner]]
    code, branch = splits.category_code, splits.category_branch
    require((code >= 0) & (code < n_categories), "a test names no category")
    require((code[1:] > code[:-1]) | (owner[1:] != owner[:-1]), "a test's categories are not sorted")
    require((branch >= 0) & (branch < n_branches[owner]), "a category has no branch")


def _check_routes(tree: Tree) -> None:
    nodes, n_branches = tree.nodes, np.diff(tree.nodes.child_start)
    require((n_branches >= 2) == (nodes.test != LEAF), "a node has the wrong number of branches")
    missing, unseen = nodes.missing_branch, nodes.unseen_branch
    require((missing >= BLEND) & (missing < n_branches), "missing values have no branch")
    require((nodes.test != LEAF) | (missing == STOP), "a leaf routes missing values")
    require((nodes.test != PRESENCE) | (missing == 1), "a test for missing values does not route them")
    require((unseen >= STOP) & (unseen < n_branches), "unseen values have no branch")
    require((missing != BLEND) | (unseen == STOP), "a node that blends also routes unseen values")
    n_seen = np.maximum(_n_categories(tree), [*(column.distinct_count or 0 for column in tree.columns), 0])
    unlisted = np.where(nodes.test == CATEGORIES, n_seen[nodes.feature], 0) - np.diff(nodes.category_start)
    require((nodes.empty_branches >= 0) & (nodes.empty_branches <= unlisted), "empty branches are miscounted")


def _check_counts(tree: Tree) -> None:
    nodes = tree.nodes
    require(nodes.weight > 0, "a node has no rows")
    slack = 1e-6 * nodes.weight + 1e-9 * nodes.weight[0]
    below = np.bincount(tree.parents[1:], nodes.weight[1:], len(nodes.weight))
    require((nodes.test == LEAF) | (np.abs(below - nodes.weight) <= slack), "children's counts do not add up")
    for counts in (nodes.class_counts, nodes.blended_counts, nodes.variance):
        require(counts >= 0, "a count or a variance is negative")
    if tree.classes:
        require(np.abs(nodes.class_counts.sum(axis=1) - nodes.weight) <= slack, "class counts do not add up")
        adds_up = np.abs(nodes.answer.sum(axis=1) - 1) < 1e-6
        require(adds_up.all() and (nodes.answer >= 0).all(), "probabilities do not add up to 1")
    for rows in tree.about.blended_rows:
        fits = 0 <= rows.label < len(tree.classes) and len(rows.leaves) == len(rows.shares) and rows.weight > 0
        require(fits and all(0 <= leaf < len(nodes.test) for leaf in rows.leaves), "its blended rows are wrong")
    if len(nodes.blended_counts):
        require(nodes.blended_counts.sum(axis=1) < nodes.weight, "a node blends all of its rows")


def _check_candidates(tree: Tree) -> None:
    candidates, n_candidates = tree.candidates, tree.candidates.node.size
    width = len(tree.classes) or 2
    shapes = {
        "figures": (n_candidates, N_FIGURES),
        "branch_start": (n_candidates + 1,),
        "branches": (candidates.branches.size // width, width),
        "category_start": (n_candidates + 1,),
        "category_code": (candidates.category_code.size,),
        "category_branch": (candidates.category_code.size,),
    }
    _check_arrays(candidates, n_candidates, shapes)
    _check_runs(candidates.branch_start, candidates.branches, "branches")
    _check_splits(tree, candidates, candidates.branch_start)
    missing, n_listed = candidates.missing_branch, np.diff(candidates.branch_start)
    require((missing >= BLEND) & (missing < n_listed), "a candidate's missing values have no branch")
    node = candidates.node
    in_order = (np.diff(node) >= 0).all() and ((node >= 0) & (node < len(tree.nodes.test))).all()
    require(in_order and (tree.nodes.test[node] != LEAF).all(), "a candidate belongs to no split")
    require((candidates.verdict <= OVERRULED) & (candidates.test != LEAF), "a candidate has no test or verdict")
