"""The condition on which an imported tree refuses a row."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gainwood.export.programs.sql_cells import exact, listed, name
from gainwood.tables.values.cells import text_of
from gainwood.tree.model import Tree
from gainwood.tree.refusals.rows import reached_by_testing

_OF_THE_CELL = {"missing": " AND {} IS NULL", "unlisted": " AND {} IS NOT NULL", "all": ""}


def is_answered(tree: Tree, node: str) -> str:
    """Of the cells `c`, and the node at which their row ends."""
    cases = "".join(f"\n  WHEN {condition} THEN FALSE" for condition in _refusals(tree, node))
    return f"CASE{cases}\n  ELSE TRUE END"


def _refusals(tree: Tree, node: str) -> Iterator[str]:
    for feature in tree.accepted:
        is_invalid = " OR ".join(_invalid(tree, feature)) or "FALSE"
        edges = np.flatnonzero(np.diff(reached_by_testing(tree, feature), prepend=False, append=False))
        runs = " ".join(f"WHEN {node} BETWEEN {first} AND {end - 1} THEN TRUE" for first, end in edges.reshape(-1, 2))
        yield f"({is_invalid}) AND CASE {runs} END"
    by_condition = defaultdict(list)
    for at, refused in sorted(tree.about.refusing_nodes.items()):
        by_condition[_OF_THE_CELL[refused].format(_cell(tree, tree.nodes.feature[at]))].append(str(at))
    yield from (f"{node} IN ({', '.join(ids)}){condition}" for condition, ids in by_condition.items())


def _invalid(tree: Tree, feature: int) -> Iterator[str]:
    accepted, cell = tree.accepted[feature], _cell(tree, feature)
    if not accepted.missing:
        yield f"{cell} IS NULL"
    if not accepted.unseen:
        yield f"{cell} NOT IN {listed(map(text_of, tree.columns[feature].categories))}"
    for operator, bound in (("<", accepted.minimum), (">", accepted.maximum)):
        if bound is not None:
            yield f"{cell} {operator} {exact(bound)}"
    if accepted.step:
        yield f"{cell} / {accepted.step!r} <> ROUND({cell} / {accepted.step!r})"


def _cell(tree: Tree, feature: int) -> str:
    return f"c.{name(tree.columns[feature].name)}"
