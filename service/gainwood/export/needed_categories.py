"""The categories that an export needs. The others are training data, and stay behind."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from gainwood.kernels import Flags, Ints
from gainwood.tables.values.codes import RESERVED_KEYS, loose_key
from gainwood.tree.candidates import Candidates, no_candidates
from gainwood.tree.model import Model, Tree
from gainwood.tree.nodes import Nodes, gather_runs
from gainwood.tree.rare_categories import FEWEST_COMMON_ROWS, row_counts

Kind = TypeVar("Kind", bound=Model)

_COMMON_SHARE = 0.2  # Enough in a table as small as a textbook's, whose candidates would otherwise lose their groups.


def needed_to_predict(tree: Model, feature: int) -> Flags:
    """By code: those that a test lists, and those spelt so like one that they would otherwise be read as it."""
    categories, listed = tree.columns[feature].categories, tree.listed_categories.get(feature, [])
    needed = np.zeros(len(categories), np.bool_)
    needed[listed] = True
    if needed.any() and not needed.all():
        keys = {loose_key(categories[code]) for code in listed} | RESERVED_KEYS
        needed |= [loose_key(label) in keys for label in categories]
    return needed


def with_needed_categories(tree: Kind) -> Kind:
    """A tree with the same answers and fingerprint. A candidate that lists a category which must go lists none."""
    about, first = tree.about, np.cumsum([0, *(len(column.categories) for column in tree.columns)])
    if not first[-1]:
        return tree
    # These run over the categories of all columns, laid end to end.
    kept, is_common = np.zeros(first[-1], np.bool_), np.zeros(first[-1], np.bool_)
    for feature, (column, counts) in enumerate(zip(tree.columns, row_counts(tree), strict=True)):
        own = slice(first[feature], first[feature + 1])
        is_common[own] = counts >= min(FEWEST_COMMON_ROWS, _COMMON_SHARE * max(tree.nodes.weight[0], counts.sum()))
        is_tested = feature in tree.listed_categories
        has_all = about.fingerprint_version == 1 or feature in tree.accepted
        if column.levels or (is_tested and has_all):  # The options, the hash or the valid values have them all.
            kept[own] = True
        elif is_tested:  # A common one stays too, so that it gets no warning of being unseen.
            kept[own] = needed_to_predict(tree, feature) | is_common[own]
    candidates = _without_groups_outside(candidates_of(tree), first, kept | is_common)
    kept[_places(candidates, first)] = True
    n_before = np.concatenate([[0], np.cumsum(kept)])

    def recoded(splits: Nodes | Candidates) -> Ints:
        places = _places(splits, first)
        return (n_before[places] - n_before[places - splits.category_code]).astype(np.int32)  # type: ignore[no-any-return]

    columns, category_counts = [], {}
    for feature, column in enumerate(tree.columns):
        codes = np.flatnonzero(kept[first[feature] : first[feature + 1]]).tolist()
        columns.append(replace(column, categories=tuple(column.categories[code] for code in codes)))
        if (stored := about.category_counts.get(column.name)) is not None and len(stored) == len(column.categories):
            category_counts[column.name] = [stored[code] for code in codes]
    about = replace(about, columns=tuple(columns), category_counts=category_counts)
    tree = replace(tree, about=about, nodes=tree.nodes._replace(category_code=recoded(tree.nodes)))
    if isinstance(tree, Tree):
        return replace(tree, candidates=candidates._replace(category_code=recoded(candidates)))
    return tree


def candidates_of(model: Model) -> Candidates:
    return model.candidates if isinstance(model, Tree) else no_candidates(len(model.classes))


def _owners(splits: Nodes | Candidates) -> Ints:
    return np.repeat(np.arange(len(splits.test), dtype=np.int32), np.diff(splits.category_start))


def _places(splits: Nodes | Candidates, first: Ints) -> Ints:
    return first[splits.feature[_owners(splits)]] + splits.category_code


def _without_groups_outside(candidates: Candidates, first: Ints, allowed: Flags) -> Candidates:
    emptied = np.zeros(len(candidates.test), np.bool_)
    emptied[_owners(candidates)[~allowed[_places(candidates, first)]]] = True
    start, left = gather_runs(candidates.category_start, np.arange(len(emptied)), emptied)
    codes, branches = candidates.category_code[left], candidates.category_branch[left]
    return candidates._replace(category_start=start, category_code=codes, category_branch=branches)
