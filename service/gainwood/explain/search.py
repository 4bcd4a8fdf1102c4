"""Finding nodes by the words of their conditions, and a node's conditions in full."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from gainwood.errors import InvalidOption
from gainwood.explain.report_types import Condition
from gainwood.kernels import Longs
from gainwood.tables.spec import Column
from gainwood.tree.branches import Values, branch_values
from gainwood.tree.conditions import describe_label, describe_name, describe_values
from gainwood.tree.model import Tree
from gainwood.tree.nodes import children_of
from gainwood.tree.regions import region_at

# "=" is no word, so that "job = clerk" also finds "job in {clerk, nurse}".
_WORD = re.compile(r"<=|[<>]|[^\s<>=,{}]+")
_SPELLINGS = str.maketrans({"≤": "<=", "≥": ">", "−": "-"})
_OWN_WORDS = "<= > is known or missing not in new to the tree anything"


def conditions_at(tree: Tree, node: int) -> list[Condition]:
    """All the tests on the way to a node, merged into one condition for each column."""
    tested = ((tree.columns[feature], values) for feature, values in region_at(tree, node).items())
    return [Condition(feature=column.name, condition=_in_full(column, values)) for column, values in tested]


def matching(tree: Tree, ids: Longs, search: str, start: int = 0) -> Iterator[int]:
    """Those of `ids` whose own condition has every word of `search`: the heaviest first, from the node `start` on."""
    words = _WORD.findall(search.translate(_SPELLINGS).casefold())
    if not words:
        raise InvalidOption("`search` has no word. Name a column, a category or a threshold.", option="search")
    patterns = [re.compile(r"(?<![\d.])" * word[0].isdigit() + re.escape(word)) for word in words]  # 30 is not in 130.
    may_match = cache(lambda feature: _may_have(tree.columns[feature], words))
    ids = ids[ids > 0]
    ids = ids[np.argsort(-tree.nodes.weight[ids], kind="stable")]
    ids = ids[np.cumsum(ids == start) > 0] if start else ids
    parents = tree.parents[ids]
    for node, parent, feature in zip(ids.tolist(), parents.tolist(), tree.nodes.feature[parents].tolist(), strict=True):
        if may_match(feature):
            branch = int(children_of(tree.nodes, parent).searchsorted(node))
            values = branch_values(tree.nodes, parent, branch, listed_only=True)
            if values.has_known and not tree.meets_missing[parent]:
                values = values._replace(missing=False)
            text = _in_full(tree.columns[feature], values).casefold()
            if all(pattern.search(text) for pattern in patterns):
                yield node


def _in_full(column: Column, values: Values) -> str:
    """As the node report words it, but with every category named."""
    shows_missing = values.missing and bool(column.missing_count or not values.has_known)
    return describe_values(column, values._replace(missing=shows_missing), exact=True)


def _may_have(column: Column, words: list[str]) -> bool:
    """False spares the wording of all the column's tests."""
    known = " ".join([describe_name(column), _OWN_WORDS, *map(describe_label, column.categories)]).casefold()
    return all(word in known or not (column.is_categorical or word[0].isalpha()) for word in words)
