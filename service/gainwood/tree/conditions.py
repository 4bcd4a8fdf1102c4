"""Branches and regions in words.

A condition speaks of known values unless it says "missing". It says "or missing" where training had missing
values in the column. With `exact` it does so wherever they belong, names every category, and is worded so that
it is also right about categories that the node does not list.
"""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence

from gainwood.tables.spec import Column, Label
from gainwood.tree.branches import ANYTHING, Values, branch_values, codes_in
from gainwood.tree.model import Tree
from gainwood.tree.regions import Region

MOST_CATEGORIES_NAMED = 20  # In one condition, unless it is exact.
_READS_AS_SYNTAX = re.compile(r'[,{}()"]|\b(and|or|missing)\b|^$')


def describe_label(label: Label) -> str:
    """Text is quoted only where it could be taken for a part of the sentence."""
    if isinstance(label, str) and label.isprintable() and not _READS_AS_SYNTAX.search(label):
        return label
    return _quoted(label)


def describe_name(column: Column) -> str:
    return column.name if column.name.isprintable() else _quoted(column.name)


def _quoted(label: Label) -> str:
    """As JSON, with all escaped that a terminal or a page would obey and not show."""
    text = json.dumps(label, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)


def describe_branch(tree: Tree, node: int, branch: int, *, exact: bool = False) -> str:
    """The condition for taking a branch of an inner node, or for its STOP or BLEND."""
    values = branch_values(tree.nodes, node, branch, listed_only=not exact)
    if values.missing and values.has_known and not tree.meets_missing[node]:
        values = values._replace(missing=False)
    return describe_values(tree.columns[tree.nodes.feature[node]], values, exact=exact or branch < 0)


def describe_values(
    column: Column, values: Values, *, exact: bool = False, brief: bool = False, nameable: int = -1
) -> str:
    """`brief` shortens a long list even in an exact condition. Categories not among `nameable` are only counted."""
    name = describe_name(column)
    if not values.has_known:
        return f"{name} is missing" if values.missing else f"{name} has no possible value"
    if values._replace(missing=True) == ANYTHING:
        return f"{name} is anything" if values.missing else f"{name} is known"
    if column.is_categorical:
        known = _categories(
            name, column, values, exact, None if exact and not brief else MOST_CATEGORIES_NAMED, nameable
        )
    else:
        known = _interval(name, column, values)
    return f"{known} or missing" if values.missing and (exact or column.missing_count) else known


def _interval(name: str, column: Column, values: Values) -> str:
    if values.low == -math.inf:
        return f"{name} <= {column.label(values.high)}"
    if values.high == math.inf:
        return f"{name} > {column.label(values.low)}"
    return f"{column.label(values.low)} < {name} <= {column.label(values.high)}"


def _categories(name: str, column: Column, values: Values, exact: bool, most_named: int | None, nameable: int) -> str:
    n_excluded = (~values.bits).bit_count()
    n_included = len(column.categories) - n_excluded
    if values.has_unseen and not n_included:
        return f"{name} is new to the tree"
    negated = values.has_unseen and (exact or n_excluded < n_included)
    bits = ~values.bits if negated else values.bits & ((1 << len(column.categories)) - 1)
    named = [describe_label(column.categories[code]) for code in codes_in(bits & nameable, most_named)]
    n_others = bits.bit_count() - len(named)
    if len(named) == 1 and not n_others:
        return f"{name} {'!=' if negated else '='} {named[0]}"
    others = f" and {n_others:,} more" if named else f"{n_others:,} rare value{'s' * (n_others > 1)}"
    return f"{name} {'not in' if negated else 'in'} {{{', '.join(named)}{others if n_others else ''}}}"


def describe_region(
    columns: Sequence[Column],
    region: Region,
    *,
    exact: bool | Collection[int] = False,
    nameable: Mapping[int, int] = {},
) -> str:
    """One condition for each column, joined by "and". `exact` may name columns to word exactly but briefly."""
    conditions = [
        describe_values(columns[feature], values, exact=exact, nameable=nameable.get(feature, -1))
        if isinstance(exact, bool)
        else describe_values(
            columns[feature], values, exact=feature in exact, brief=True, nameable=nameable.get(feature, -1)
        )
        for feature, values in region.items()
        if values != ANYTHING
    ]
    if len(conditions) > 1:
        conditions = [f"({text})" if text.endswith(" or missing") else text for text in conditions]
    return " and ".join(conditions) or "always"


def describe_rule(
    tree: Tree,
    region: Region,
    prediction: Label,
    *,
    exact: bool | Collection[int] = False,
    nameable: Mapping[int, int] = {},
) -> str:
    """A sentence such as "If 30 < age <= 45 and job = clerk, then loan = approved." """
    outcome = f"{describe_name(tree.about.target)} = {describe_label(prediction)}"
    if not region:
        return f"Always {outcome}."
    return f"If {describe_region(tree.columns, region, exact=exact, nameable=nameable)}, then {outcome}."
