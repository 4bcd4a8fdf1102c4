"""Which rows a tree refuses, and why."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import NoAnswer, Notice
from gainwood.kernels import Flags, Ints
from gainwood.tables.spec import MISSING, UNSEEN, Column
from gainwood.tables.table import Table
from gainwood.tables.values.cells import listed
from gainwood.tree.branches import NOTHING, Values
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, LEAF, add_down, add_up, children_of
from gainwood.tree.refusals.types import Accepted

_INVALID = "which its source calls invalid (a PMML file with invalidValueTreatment='asIs' would not)"
_NO_SURROGATE = "its source gives none there, or needs a surrogate split or a blend that was not kept"


def refused_rows(tree: Tree, rows: Table, node_ids: Ints) -> Flags:
    """`node_ids` are the nodes at which the rows end."""
    refused = np.zeros(len(node_ids), np.bool_)
    for _, flags, _ in _faults(tree, rows, node_ids):
        refused |= flags
    return refused


def require_answers(tree: Tree, rows: Table, node_ids: Ints) -> None:
    refused = np.flatnonzero(refused_rows(tree, rows, node_ids))
    if not len(refused):
        return
    row, node = int(refused[0]), int(node_ids[refused[0]])
    feature, problem = next((at, problem) for at, flags, problem in _faults(tree, rows, node_ids) if flags[row])
    # A leaf is refused for the value that led to it.
    feature = int(tree.nodes.feature[tree.parents[node]]) if feature < 0 else feature
    name, others = tree.columns[feature].name, f" Nor has it for {len(refused) - 1:,} more." * (len(refused) > 1)
    raise NoAnswer(
        f"The imported tree has no answer for row {row}: column '{name}' {problem.replace('{node}', str(node))}."
        f"{others} Correct the row, or leave it out.",
        column=name,
        row=row,
        rows=refused[:100].tolist(),
        row_count=len(refused),
    )


def _faults(tree: Tree, rows: Table, node_ids: Ints) -> Iterator[tuple[int, Flags, str]]:
    """Each kind of fault with its feature, the rows that have it, and its wording."""
    for feature, accepted in tree.accepted.items():
        for flags, problem in _invalid(tree.columns[feature], accepted, rows.cells(feature)):
            if np.count_nonzero(flags):
                yield feature, flags & reached_by_testing(tree, feature).take(node_ids), problem
    of_missing, of_known = tree.refusing.take(node_ids, axis=1)
    if not (np.count_nonzero(of_missing) or np.count_nonzero(of_known)):
        return
    features = tree.nodes.feature.take(node_ids)
    for feature in np.unique(features[of_missing | of_known]).tolist():
        here = features == feature
        if feature < 0:
            yield feature, here & of_known, f"has a value that leads to node {{node}}, and {_NO_SURROGATE}"
            continue
        are_missing = _are_missing(tree.columns[feature], rows.cells(feature))
        yield feature, here & of_missing & are_missing, f"is missing where node {{node}} tests it, and {_NO_SURROGATE}"
        yield feature, here & of_known & ~are_missing, "has a category for which node {node} has no branch"


def _invalid(column: Column, accepted: Accepted, cells: NDArray[Any]) -> Iterator[tuple[Flags, str]]:
    if not accepted.missing:
        yield _are_missing(column, cells), "is missing, and the tree's source requires a value"
    if not accepted.unseen:
        yield cells == UNSEEN, f"has a category that is not listed, {_INVALID}"
    if accepted.minimum is not None:
        yield cells < accepted.minimum, f"is below {column.label(accepted.minimum)}, {_INVALID}"
    if accepted.maximum is not None:
        yield cells > accepted.maximum, f"is above {column.label(accepted.maximum)}, {_INVALID}"
    if accepted.step:
        kind = "a date without a time" if column.type == "datetime" else "an integer"
        yield cells % accepted.step > 0, f"is not {kind}, {_INVALID}"


def reached_by_testing(tree: Tree, feature: int) -> Flags:
    """The nodes at which a row that ends there has met a test of the feature, or may meet one in a blend."""
    tests = (tree.nodes.feature == feature).astype(np.float64)
    above, below = tests, tests.copy()
    add_down(tree.parents, above)
    add_up(tree.parents, below)
    return (above > 0) | ((below > 0) & (tree.nodes.missing_branch == BLEND))  # type: ignore[no-any-return]


def _are_missing(column: Column, cells: NDArray[Any]) -> Flags:
    return cells == MISSING if column.is_categorical else np.isnan(cells)  # type: ignore[no-any-return]


def accepted_part(tree: Tree, feature: int, values: Values) -> Values:
    if (accepted := tree.accepted.get(feature)) is None:
        return values
    bits = -1 if accepted.unseen else (1 << len(tree.columns[feature].categories)) - 1
    return values & Values(*accepted.span, bits, accepted.missing)


def answered_part(tree: Tree, node: int, branch: int, values: Values) -> Values:
    """Of the values that an inner node sends down a branch or to STOP, those that are not refused at once."""
    values = accepted_part(tree, int(tree.nodes.feature[node]), values)
    if branch < 0:
        of_missing, of_known = tree.refusing[:, node].tolist()
        return values & Values(bits=0 if of_known else -1, missing=not of_missing)
    return NOTHING if is_refusing_leaf(tree, int(children_of(tree.nodes, node)[branch])) else values


def is_refusing_leaf(tree: Tree, node: int) -> bool:
    return node in tree.about.refusing_nodes and bool(tree.nodes.test[node] == LEAF)


def answering_all(tree: Tree) -> Tree:
    """The same tree without its refusals."""
    return replace(tree, about=replace(tree.about, accepted={}, refusing_nodes={})) if tree.refuses_rows else tree


def with_refusal_warning(tree: Tree) -> Tree:
    kinds: dict[str, set[int]] = {"a missing value": set(), "an unlisted category": set(), "an invalid value": set()}
    missing, unlisted, invalid = kinds.values()
    for feature, accepted in tree.accepted.items():
        for features, applies in (
            (missing, not accepted.missing),
            (unlisted, not accepted.unseen),
            (invalid, accepted != Accepted(missing=accepted.missing, unseen=accepted.unseen)),
        ):
            features.update([feature] * applies)
    for node, refused in tree.about.refusing_nodes.items():
        if (feature := int(tree.nodes.feature[node])) < 0:
            invalid.add(int(tree.nodes.feature[tree.parents[node]]))
        else:
            missing.update([feature] * (refused != "unlisted"))
            unlisted.update([feature] * (refused != "missing"))
    parts = [f"{kind} in {listed(tree.columns[at].name for at in sorted(own))}" for kind, own in kinds.items() if own]
    detail = (
        "The tree refuses a row for which its source gives no answer, or needs a surrogate split or a blend that was "
        f"not kept. That can be a row with {'; or with '.join(parts)}."
    )
    warnings = [each for each in tree.about.warnings if each.code != "refuses_rows"]
    warnings += [Notice("refuses_rows", detail)] if parts else []
    return replace(tree, about=replace(tree.about, warnings=warnings))
