"""A stored table as rows for an existing tree to learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import AbsentColumn, InvalidValue, Notice, did_you_mean
from gainwood.kernels import Flags, Floats, Ints
from gainwood.learn.checks import check_target_range
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_ranks
from gainwood.learn.plan import Plan
from gainwood.learn.roles import directions_of
from gainwood.learn.sample import Sample, prepare
from gainwood.tables.encode.stored import recode
from gainwood.tables.raw import find_name
from gainwood.tables.spec import MISSING, UNSEEN, Column, Label, label_order
from gainwood.tables.table import Table, profiled
from gainwood.tables.values.cells import listed
from gainwood.tree.candidates import Candidates
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, Nodes
from gainwood.tree.predict import MOST_ROWS_NAMED, predict
from gainwood.tree.refusals.rows import answering_all
from gainwood.tree.scores import usable_rows

Splits = TypeVar("Splits", Nodes, Candidates)


@dataclass(frozen=True, eq=False)
class Rows:
    """The usable rows of a dataset. The columns are the tree's, with these rows' ranges and any new categories."""

    described: Sample  # With ordered categories as they were.
    table: Table  # The same features, and then the target and any weight.
    dataset: Table
    used: NDArray[np.intp]  # The rows' places in the dataset.
    warnings: list[Notice]

    @cached_property
    def sample(self) -> Sample:
        return as_ranks(self.described)


def rows_for(tree: Tree, dataset: Table, options: TrainingOptions, also_required: list[str]) -> Rows:
    about = tree.about
    for name in (about.target.name, *tree.required_columns, *also_required):
        _required(dataset, name, "which the tree needs")
    features, target = recode(dataset, tree.columns, ()), recode(dataset, [about.target], ()).cells(0)
    weight = _weight(dataset, options.weight) if options.weight else None
    usable, warnings = usable_rows(about.target.name, target, weight, options.weight)
    if tree.classes and (unseen := np.flatnonzero(usable & (target == UNSEEN))).size:
        raise InvalidValue(
            f"{len(unseen):,} rows have a class that the tree never saw in '{about.target.name}': "
            f"{listed(_labels_at(dataset, about.target.name, unseen)[0])}. Leave them out, or train a new tree.",
            column=about.target.name,
            row=int(unseen[0]),
        )
    if (unplaced := np.flatnonzero(usable & _has_no_branch(tree, features))).size:
        usable[unplaced] = False
        detail = (
            f"{len(unplaced):,} of {dataset.n_rows:,} rows have a value that is new to a test, or to the order of a "
            "column, so no branch takes them. They were left out."
        )
        if not usable.any():
            raise InvalidValue(f"{detail} Name a dataset like the one that the tree was trained on.")
        warnings.append(Notice("rows_left_out", detail, None, unplaced[:MOST_ROWS_NAMED].tolist(), len(unplaced)))
    used = np.flatnonzero(usable)
    taken = slice(None) if usable.all() else used
    parts = [
        _with_new_categories(column, features.cells(at)[taken], dataset, used) for at, column in enumerate(tree.columns)
    ]
    parts.append((about.target, target[taken]))
    parts += [] if weight is None else [(Column(options.weight or "", "numeric"), weight[taken])]
    table = Table.of([column for column, _ in parts], [cells for _, cells in parts], len(used))
    described, notices = sample_of(tree, table, options)
    return Rows(described, table, dataset, used, warnings + notices)


def sample_of(tree: Tree, table: Table, options: TrainingOptions) -> tuple[Sample, list[Notice]]:
    """`table` is laid out as that of `Rows`. The sample has the tree's own costs and cut-off."""
    n_features = len(tree.columns)
    table = replace(table, columns=tuple(profiled(column, table.cells(at)) for at, column in enumerate(table.columns)))
    check_target_range(table.columns[n_features])
    options = options.model_copy(update={"ordered": None, "costs": None})
    weight = n_features + 1 if options.weight else None
    plan = Plan(options, table.columns, n_features, weight, None, None, tuple(range(n_features)), ())
    sample, _, warnings = prepare(table, plan)
    directions = directions_of(options, sample)
    return replace(sample, costs=tree.cost_matrix, cutoff=tree.cutoff, directions=directions), warnings


def shares_ending_at(tree: Tree, nodes: Flags, rows: Table) -> Floats:
    """How much of each row gets its answer from these nodes: all or none, unless C4.5 shares the row out."""
    about = replace(answering_all(tree).about, fixed_predictions={})
    return predict(
        replace(tree, about=about, nodes=tree.nodes._replace(answer=nodes[:, None].astype(np.float64))), rows
    ).answers[:, 0]


def shares_reaching(tree: Tree, node: int, rows: Table) -> Floats:
    ids = np.arange(len(tree.nodes.test))
    return shares_ending_at(tree, (node <= ids) & (ids < node + tree.subtree_sizes[node]), rows)


def in_columns(tree: Tree, columns: tuple[Column, ...]) -> Tree:
    """The same tree over columns that may have gained categories."""
    moves = {
        feature: _codes_in(new, old.categories)
        for feature, (old, new) in enumerate(zip(tree.columns, columns, strict=True))
        if len(new.categories) > len(old.categories)
    }

    def recoded(splits: Splits) -> Splits:
        codes, owners = splits.category_code.copy(), np.repeat(splits.feature, np.diff(splits.category_start))
        for feature, moved in moves.items():
            codes[owners == feature] = moved[codes[owners == feature]]
        return splits._replace(category_code=codes)

    return Tree(replace(tree.about, columns=columns), recoded(tree.nodes), recoded(tree.candidates))


def position_of(dataset: Table, name: str | None) -> int | None:
    names = [column.name for column in dataset.columns]
    return names.index(found) if name and (found := find_name(name, names)) else None


def _required(dataset: Table, name: str, role: str) -> int:
    if (at := position_of(dataset, name)) is None:
        advice = did_you_mean(name, [column.name for column in dataset.columns]) or " Store the table with it."
        raise AbsentColumn(f"The dataset lacks the column '{name}', {role}.{advice}", column=name)
    return at


def _weight(dataset: Table, name: str) -> Floats:
    at = _required(dataset, name, "which is the tree's `weight`")
    if (found := dataset.columns[at].type) != "numeric":
        raise InvalidValue(f"The weight column '{name}' is {found}. Weights must be numbers.", column=name)
    return dataset.cells(at)


def _has_no_branch(tree: Tree, features: Table) -> Flags:
    """A node's count is the sum of its children's, so a row that stops at a test cannot be counted."""
    stops = shares_ending_at(tree, tree.nodes.test != LEAF, features) > 0.0
    for at, column in enumerate(tree.columns):
        if column.levels:
            stops |= features.cells(at) == UNSEEN
    return stops


def _with_new_categories(
    column: Column, cells: NDArray[Any], dataset: Table, used: NDArray[np.intp]
) -> tuple[Column, NDArray[Any]]:
    if not column.is_categorical or not (unseen := cells == UNSEEN).any():
        return column, cells
    labels, index = _labels_at(dataset, column.name, used[unseen])
    categories = sorted({*map(label_order, (*column.categories, *labels))})
    wider = replace(column, categories=tuple(label for _, label in categories))
    codes = np.append(_codes_in(wider, column.categories), [UNSEEN, MISSING])[cells]
    codes[unseen] = _codes_in(wider, labels)[index]
    return wider, codes


def _labels_at(dataset: Table, name: str, rows: NDArray[np.intp]) -> tuple[list[Label], NDArray[np.intp]]:
    """The distinct values that these rows have in a column, and each row's place among them."""
    at = position_of(dataset, name)
    assert at is not None
    values, index = np.unique(dataset.cells(at)[rows], return_inverse=True)
    return [dataset.columns[at].class_label(value) for value in values.tolist()], index


def _codes_in(column: Column, labels: tuple[Label, ...] | list[Label]) -> Ints:
    code = {label_order(label): at for at, label in enumerate(column.categories)}
    return np.array([code[label_order(label)] for label in labels], np.int32)
