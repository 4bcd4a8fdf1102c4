"""What a user should be told about a table's columns, and about the tree that they gave."""

import re

import numpy as np

from gainwood.errors import Notice
from gainwood.learn.sample import Sample
from gainwood.learn.select.choice import MOST_ROWS_OF_A_TINY_TABLE
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF

_FEWEST_ROWS_FOR_AN_ID = 5
_DISTINCT_SHARE_OF_AN_ID = 0.8
# Numbers that are all different are mostly measurements, so only a name marks them as an ID.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|row|row_?(id|num|number)|no|nr)\.?$)|[a-z](Id|ID)$|[编編序][号號]"
)
_GIVEAWAY = 0.99


def id_like(sample: Sample) -> list[int]:
    """The features that name rows rather than describe them."""
    found = []
    for index, column in enumerate(sample.columns):
        if column.is_categorical or (column.whole and column.type == "numeric" and _ID_NAME.search(column.name)):
            cells = sample.cells(index)
            n_distinct = column.distinct_count or len(np.unique(cells))
            n_known = len(cells) - column.missing_count  # Or more, with weights.
            if n_distinct >= max(_FEWEST_ROWS_FOR_AN_ID, _DISTINCT_SHARE_OF_AN_ID * n_known):
                n_known = sample.copies[cells >= 0 if column.is_categorical else ~np.isnan(cells)].sum()
                found += [index] * bool(n_distinct > _DISTINCT_SHARE_OF_AN_ID * n_known)
    return found


def id_warning(name: str, *, left_out: bool) -> Notice:
    advice = (
        "It was left out." if left_out else "A tree that splits on it will not carry over to new rows: `ignore` it."
    )
    return Notice("id_column", f"Column '{name}' differs in nearly every row, like an ID. {advice}", name)


def tree_warnings(tree: Tree, sample: Sample) -> list[Notice]:
    """For `auto`, whose users may not know what to look for."""
    scores, warnings = tree.about.scores, []
    if scores.cross_validated is None or sample.n_copies <= MOST_ROWS_OF_A_TINY_TABLE:
        return []
    metric = "accuracy" if tree.classes else "r2"
    unexplained = 1.0 - scores.cross_validated[metric] > (1.0 - _GIVEAWAY) * (1.0 - scores.baseline[metric])
    name, share = next(iter(tree.importance.items()), ("", 0.0))
    # In XOR the first column gains nothing, yet the second needs it.
    if share >= _GIVEAWAY and not unexplained and tree.columns[tree.nodes.feature[0]].name == name:
        detail = (
            f"Column '{name}' alone gives the target away. If it is not known when a decision is made, "
            "put it in `ignore`."
        )
        warnings.append(Notice("target_leak", detail, name))
    if tree.classes:
        predicted = set(tree.decisions[tree.nodes.test == LEAF].tolist())
        if never := [f"'{label}'" for index, label in enumerate(tree.classes) if index not in predicted]:
            detail = (
                f"No leaf predicts {', '.join(never[:10])}{' and others' * (len(never) > 10)}. If a rare class "
                "matters, use the probabilities, or send `costs` such as `balanced`."
            )
            warnings.append(Notice("class_never_predicted", detail, tree.about.target.name))
    return warnings
