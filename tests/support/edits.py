"""Edits below HTTP."""

from gainwood.learn.edit.apply import Dataset, apply_edit
from gainwood.learn.edit.options import Edit
from gainwood.tree.forest.stored import pack_model, unpack_model
from gainwood.tree.nodes import LEAF
from gainwood.tree.report import Origin
from tests.support.trees import table_of


def edit(tree, rows=None, **change):
    """The edited tree as it would be loaded again, and so validated. `rows` is a table, or a dict of lists."""
    table = table_of(rows) if isinstance(rows, dict) else rows
    dataset = table and Dataset(table, Origin("rows.csv", None, table.n_rows))
    edited = apply_edit(tree, "tr_old", Edit(**change, dataset=table and "ds_rows"), dataset)
    return unpack_model(bytearray().join(pack_model(edited)))


def with_leaves_reversed(tree, every=2):
    """Some of its leaves are fixed to a class that they would not predict, or to another value."""
    for leaf in (tree.nodes.test == LEAF).nonzero()[0][::every].tolist():
        other = tree.classes[tree.decisions[leaf] - 1] if tree.classes else leaf + 0.5
        tree = edit(tree, node=leaf, prediction=other)
    return tree


def warning_codes(tree):
    return [warning.code for warning in tree.about.warnings]
