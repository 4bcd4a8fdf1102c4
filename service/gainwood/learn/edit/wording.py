"""Edits in words. They name a node by its conditions, since its id changes from tree to tree."""

from gainwood.learn.edit.options import Edit
from gainwood.tree.conditions import describe_branch, describe_label, describe_name, describe_region
from gainwood.tree.model import Model, Tree
from gainwood.tree.nodes import children_of
from gainwood.tree.regions import region_at
from gainwood.tree.report import Origin

_MOST_BRANCHES_NAMED = 5


def rows_at(tree: Tree, node: int) -> str:
    return f"the rows where {describe_region(tree.columns, region_at(tree, node))}" if node else "all rows"


def describe_edit(edit: Edit, edited: Model, counted_on: Origin | None) -> str:
    """One sentence. An edit leaves its node's id as it was. `counted_on` is given if the edit changed all counts."""
    changes = [_change(edit, edited)] if edit.changes else []
    if counted_on:
        table = describe_label(counted_on.name) if counted_on.name else "a dataset"
        changes.append(f"took all statistics from the {counted_on.row_count:,} rows of {table}")
    sentence = ", and ".join(changes)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _change(edit: Edit, edited: Model) -> str:
    if edit.node is None:
        assert edited.cutoff is not None
        label = describe_label(edited.classes[edited.cutoff.positive])
        return f"set the cut-off to predict {label} from a probability of {edit.cutoff!r} up"
    assert isinstance(edited, Tree)
    rows = rows_at(edited, edit.node)
    if edit.split:
        n_branches = len(children_of(edited.nodes, edit.node))
        named = [describe_branch(edited, edit.node, branch) for branch in range(min(n_branches, _MOST_BRANCHES_NAMED))]
        named += [f"{n_branches - len(named):,} more"] * (n_branches > len(named))
        column = describe_name(edited.columns[edited.nodes.feature[edit.node]])
        return f"forced a test of {column} ({'; '.join(named)}) for {rows}"
    if edit.prediction is not None:
        return f"fixed the prediction as {describe_label(edited.prediction_at(edit.node))} for {rows}"
    return f"grew the tree anew for {rows}" if edit.grow else f"made one leaf of {rows}"
